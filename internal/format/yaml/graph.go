package yaml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// checkGraph looks at the tasks together. tasks are in the order of the DAG's.
func (r *reader) checkGraph(g *dag.Graph, tasks []taskDraft) {
	followable := r.checkFollows(g, tasks)
	order := g.Order()
	if len(order) < len(tasks) {
		for _, cycle := range g.Cycles() {
			r.refuseCycle(g, tasks, cycle)
		}
	}
	l := newLayout(g, tasks, order)
	r.checkReads(l)
	if followable {
		r.checkBranches(l)
	}
}

func (r *reader) refuseCycle(g *dag.Graph, tasks []taskDraft, cycle []models.TaskID) {
	const shown = 20
	i, _ := g.Index(cycle[0])
	t := &tasks[i]
	at := t.edgesAt[slices.IndexFunc(t.Upstream, func(e dag.Edge) bool { return e.From == cycle[1%len(cycle)] })]
	if len(cycle) == 1 {
		r.errorf(at, "task %q depends on itself, which is a cycle: remove this dependency", t.ID)
		return
	}
	var path strings.Builder
	for _, id := range cycle[:min(len(cycle), shown)] {
		fmt.Fprintf(&path, "%s -> ", id)
	}
	if len(cycle) > shown {
		fmt.Fprintf(&path, "(%d more) -> ", len(cycle)-shown)
	}
	r.errorf(at, "the tasks form a cycle, each depending on the next: %s%s: remove one of these dependencies", path.String(), t.ID)
}

// checkFollows reports whether every task that a switch names is its direct child.
func (r *reader) checkFollows(g *dag.Graph, tasks []taskDraft) bool {
	ok := true
	// parent holds, for each task, the latest switch that it was seen to depend on.
	parent := slices.Repeat([]int{-1}, len(tasks))
	for i := range tasks {
		if len(tasks[i].follows) == 0 {
			continue
		}
		for _, link := range g.Children(i) {
			parent[link.To] = i
		}
		for _, next := range tasks[i].follows {
			if child, _ := g.Index(next.value); parent[child] != i {
				ok = false
				if !tasks[child].lacksEdges {
					r.errorf(next.node, "the switch %q can only choose tasks that depend on it: add %[1]q to the depends_on of %q", tasks[i].ID, next.value)
				}
			}
		}
	}
	return ok
}

// layout numbers tasks so that each comes after its upstreams. It leaves out those whose ancestors
// are not all known, because of a cycle or a faulty dependency.
type layout struct {
	tasks   []*taskDraft
	parents [][]int
	ranks   map[models.TaskID]int
}

func newLayout(g *dag.Graph, tasks []taskDraft, order []int) *layout {
	l := &layout{ranks: make(map[models.TaskID]int, len(order))}
	for _, i := range order {
		complete := !tasks[i].lacksEdges
		parents := make([]int, len(g.Tasks[i].Upstream))
		for j, edge := range g.Tasks[i].Upstream {
			rank, known := l.ranks[edge.From]
			parents[j], complete = rank, complete && known
		}
		if complete {
			l.ranks[tasks[i].ID] = len(l.tasks)
			l.tasks, l.parents = append(l.tasks, &tasks[i]), append(l.parents, parents)
		}
	}
	return l
}

// question asks whether a task that is read is upstream of its reader.
type question struct {
	taskRead
	source, reader int
}

// checkReads finds the templates that read a task which may not have run yet.
func (r *reader) checkReads(l *layout) {
	var open []question
	child := make([]int, len(l.tasks))
	for reader, t := range l.tasks {
		for _, parent := range l.parents[reader] {
			child[parent] = reader
		}
		for _, read := range t.reads {
			switch source, known := l.ranks[read.task]; {
			case !known || source >= reader:
				r.refuseRead(t, read)
			case child[source] != reader:
				open = append(open, question{read, source, reader})
			}
		}
	}
	slices.SortStableFunc(open, func(a, b question) int { return cmp.Compare(a.source, b.source) })

	// One pass answers for 64 neighbouring sources, and goes only as far as their last reader.
	reached := make([]uint64, len(l.tasks))
	for len(open) > 0 {
		first, last, count := open[0].source, 0, 0
		for ; count < len(open) && open[count].source < first+64; count++ {
			last = max(last, open[count].reader)
		}
		for rank := first; rank <= last; rank++ {
			reached[rank] = 1 << (rank - first)
			for _, parent := range l.parents[rank] {
				reached[rank] |= reached[parent]
			}
		}
		for _, q := range open[:count] {
			if reached[q.reader]&(1<<(q.source-first)) == 0 {
				r.refuseRead(l.tasks[q.reader], q.taskRead)
			}
		}
		clear(reached[first : last+1])
		open = open[count:]
	}
}

func (r *reader) refuseRead(t *taskDraft, read taskRead) {
	list, what := &r.warnings, "state"
	if read.outputs {
		list, what = &r.errors, "outputs"
	}
	if list.full {
		return
	}
	id := string(read.task)
	offset := strings.Index(read.in.text, "tasks."+id+"."+what)
	if offset < 0 {
		offset = strings.Index(read.in.text, id)
	}
	fix := fmt.Sprintf("add %q to its depends_on", id)
	if read.task == t.ID {
		fix = "read another task"
	}
	list.addf(read.in.within(offset), "task %q reads the %s of %q, which is not upstream of it and may not have run yet: %s", t.ID, what, id, fix)
}
