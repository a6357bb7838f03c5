package yaml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// checkGraph makes the checks that need all tasks. The drafts are in the same order as the DAG's tasks.
func (r *reader) checkGraph(g *dag.Graph, tasks []taskDraft) {
	followable := r.checkSwitchTargets(g, tasks)
	order := g.Order()
	if len(order) < len(tasks) {
		for _, cycle := range g.Cycles() {
			r.refuseCycle(g, tasks, cycle)
		}
	}
	ranked := newRankedGraph(g, tasks, order)
	r.checkReads(ranked)
	if followable {
		r.checkBranches(ranked)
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

// checkSwitchTargets reports whether every task that a switch names depends directly on that switch.
func (r *reader) checkSwitchTargets(g *dag.Graph, tasks []taskDraft) bool {
	ok := true
	// parent[child] is set to the switch that is being checked if the task child depends directly on that switch.
	parent := slices.Repeat([]int{-1}, len(tasks))
	for i := range tasks {
		if len(tasks[i].switchTargets) == 0 {
			continue
		}
		for _, link := range g.Children(i) {
			parent[link.To] = i
		}
		for _, next := range tasks[i].switchTargets {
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

// rankedGraph numbers tasks so that each has a higher rank than its upstream tasks. It leaves out tasks whose ancestors
// are not all known, because of a cycle or an invalid dependency.
type rankedGraph struct {
	tasks   []*taskDraft
	parents [][]int
	ranks   map[models.TaskID]int
}

func newRankedGraph(g *dag.Graph, tasks []taskDraft, order []int) *rankedGraph {
	ranked := &rankedGraph{ranks: make(map[models.TaskID]int, len(order))}
	for _, i := range order {
		complete := !tasks[i].lacksEdges
		parents := make([]int, len(g.Tasks[i].Upstream))
		for j, edge := range g.Tasks[i].Upstream {
			rank, known := ranked.ranks[edge.From]
			parents[j], complete = rank, complete && known
		}
		if complete {
			ranked.ranks[tasks[i].ID] = len(ranked.tasks)
			ranked.tasks, ranked.parents = append(ranked.tasks, &tasks[i]), append(ranked.parents, parents)
		}
	}
	return ranked
}

// indirectRead records that a template of the task reader reads the task source, which is not its direct parent. Both
// are given by their ranks. The read is valid only if source is an ancestor of reader.
type indirectRead struct {
	taskRead
	source, reader int
}

// checkReads finds the templates that read a task which may not have run yet.
func (r *reader) checkReads(ranked *rankedGraph) {
	var open []indirectRead
	child := make([]int, len(ranked.tasks))
	for reader, t := range ranked.tasks {
		for _, parent := range ranked.parents[reader] {
			child[parent] = reader
		}
		for _, read := range t.reads {
			switch source, known := ranked.ranks[read.task]; {
			case !known || source >= reader:
				r.refuseRead(t, read)
			case child[source] != reader:
				open = append(open, indirectRead{read, source, reader})
			}
		}
	}
	slices.SortStableFunc(open, func(a, b indirectRead) int { return cmp.Compare(a.source, b.source) })

	// Check ancestry for 64 source tasks at a time. Bit i of reached[rank] is set if the task of that rank descends
	// from the task of rank first+i. A pass stops at the last task that reads any of the 64.
	reached := make([]uint64, len(ranked.tasks))
	for len(open) > 0 {
		first, last, count := open[0].source, 0, 0
		for ; count < len(open) && open[count].source < first+64; count++ {
			last = max(last, open[count].reader)
		}
		for rank := first; rank <= last; rank++ {
			reached[rank] = 1 << (rank - first)
			for _, parent := range ranked.parents[rank] {
				reached[rank] |= reached[parent]
			}
		}
		for _, read := range open[:count] {
			if reached[read.reader]&(1<<(read.source-first)) == 0 {
				r.refuseRead(ranked.tasks[read.reader], read.taskRead)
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
