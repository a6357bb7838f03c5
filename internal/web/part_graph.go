package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/web/layout"
	"github.com/tideway-scheduler/tideway/models"
)

// taskGraph is the diagram of a DAG or of a run.
type taskGraph struct {
	*diagram
	// Open holds the groups that are unfolded.
	Open []openGroup
}

type openGroup struct{ Name, FoldURL string }

// statesByUrgency has the most urgent state first. A folded group shows the most urgent state of its tasks, and a graph
// that is too large to draw is centred on its most urgent task.
var statesByUrgency = []models.TaskState{
	models.TaskFailed, models.TaskRunning, models.TaskUpForRetry, models.TaskWaiting, models.TaskQueued, models.TaskScheduled,
	models.TaskUpstreamFailed, models.TaskCancelled, models.TaskPending, models.TaskSuccess, models.TaskSkipped,
}

func urgencyRank[State ~string](state State) int {
	if at := slices.Index(statesByUrgency, models.TaskState(state)); at >= 0 {
		return at
	}
	return len(statesByUrgency)
}

// drawTasks draws a DAG, with the task states of run if that is not nil. Groups and blocks are folded into one box,
// unless the query's "open" lists them or its "around" names a task inside.
func (s *site) drawTasks(r *http.Request, graph *dag.Graph, run *ops.Timeline) *taskGraph {
	g, open := &taskGraph{diagram: &diagram{}}, r.URL.Query()["open"]
	for i, name := range open {
		g.Open = append(g.Open, openGroup{Name: name, FoldURL: openURL(r, open[:i], open[i+1:]...)})
	}
	for task := graph.Task(models.TaskID(r.URL.Query().Get("around"))); task != nil; task = graph.Task(task.Within) {
		open = append(open, task.Group, string(task.Within))
	}

	// boxOf holds the index of the box that stands for each task, and grouped the tasks of each folded group.
	boxOf, grouped := make([]int, len(graph.Tasks)), map[string][]int{}
	for i := range graph.Tasks {
		group := graph.Tasks[i].Group
		switch block, folded := foldedInto(graph, i, open); {
		case folded:
			boxOf[i] = boxOf[block]
			g.Boxes[boxOf[i]].Class, g.Boxes[boxOf[i]].URL = "folded", openURL(r, open, string(graph.Tasks[block].ID))
		case group == "" || slices.Contains(open, group):
			boxOf[i], g.Boxes = len(g.Boxes), append(g.Boxes, s.taskBox(graph, i, run))
		case grouped[group] == nil:
			boxOf[i], grouped[group] = len(g.Boxes), []int{i}
			g.Boxes = append(g.Boxes, box{Key: "/" + group, Label: group, Class: "folded", URL: openURL(r, open, group)})
		default:
			boxOf[i], grouped[group] = boxOf[grouped[group][0]], append(grouped[group], i)
		}
	}
	for _, tasks := range grouped {
		b := &g.Boxes[boxOf[tasks[0]]]
		b.State, b.Note = describeGroup(run, tasks)
	}
	g.connect(graph, boxOf)

	focus := 0
	for i, b := range g.Boxes {
		if urgencyRank(b.State) < urgencyRank(g.Boxes[focus].State) {
			focus = i
		}
	}
	g.draw(r, focus)
	return g
}

// openURL returns the URL of the page with exactly the given groups and blocks open.
func openURL(r *http.Request, open []string, more ...string) string {
	query := r.URL.Query()
	query["open"] = slices.Concat(open, more)
	return "?" + query.Encode()
}

// describeGroup returns the state and the caption of a folded group's box. run is nil when only the DAG is drawn.
func describeGroup(run *ops.Timeline, tasks []int) (state, note string) {
	if run == nil {
		return "", plural(len(tasks), "task")
	}
	counts := map[models.TaskState]int{}
	for _, i := range tasks {
		if task := &run.Tasks[i]; task.Excused && task.State == models.TaskFailed {
			counts[models.TaskSuccess]++
		} else {
			counts[task.State]++
		}
	}
	mostUrgent := slices.MinFunc(slices.Collect(maps.Keys(counts)), func(a, b models.TaskState) int { return urgencyRank(a) - urgencyRank(b) })
	return string(mostUrgent), describeCounts(counts)
}

// foldedInto returns the outermost folded block that contains task i.
func foldedInto(graph *dag.Graph, i int, open []string) (outermost int, folded bool) {
	for block := range graph.BlocksAround(i) {
		if !slices.Contains(open, string(graph.Tasks[block].ID)) {
			outermost, folded = block, true
		}
	}
	return outermost, folded
}

// connect adds the arrows between the boxes. For an unfolded block, arrows lead from the block to its first members,
// and from its last members to the tasks that depend on the block.
func (g *taskGraph) connect(graph *dag.Graph, boxOf []int) {
	drawn := map[layout.Edge]bool{}
	draw := func(from, to int, when dag.EdgeCondition) {
		if edge := (layout.Edge{From: boxOf[from], To: boxOf[to]}); edge.From != edge.To && !drawn[edge] {
			a := arrow{Edge: edge}
			if when == dag.OnFailure || when == dag.OnAlways {
				a.Class, a.Title = "on-"+string(when), "when: "+string(when)
			}
			drawn[edge], g.Arrows = true, append(g.Arrows, a)
		}
	}
	for i := range graph.Tasks {
		for _, member := range graph.Members(i) {
			if len(graph.Tasks[member].Upstream) == 0 {
				draw(i, member, dag.OnResult)
			}
		}
		for _, last := range finalTasks(graph, i) {
			for _, link := range graph.Children(i) {
				draw(last, link.To, link.When)
			}
		}
	}
}

// finalTasks returns the members that block i ends with, or just i if the task is no block.
func finalTasks(graph *dag.Graph, i int) (last []int) {
	for _, member := range graph.Members(i) {
		if len(graph.Children(member)) == 0 {
			last = append(last, finalTasks(graph, member)...)
		}
	}
	if last == nil {
		return []int{i}
	}
	return last
}

func (s *site) taskBox(graph *dag.Graph, i int, run *ops.Timeline) box {
	task := &graph.Tasks[i]
	b := box{Key: string(task.ID), Label: string(task.ID), Note: describeKind(task)}
	if task.Mapped() || task.SubDag != nil {
		b.Class = "folded"
	}
	if run == nil {
		b.URL = s.dagURL(graph.ID) + "?task=" + url.QueryEscape(string(task.ID))
		if task.SubDag != nil && task.SubDag.ID.Language == "" {
			b.URL = s.dagURL(models.DagID(task.SubDag.ID.Source)) + "/graph"
		}
		return b
	}
	timed := &run.Tasks[i]
	b.State, b.URL = displayState(timed.State, timed.Excused), s.taskURL(timed.In(run.Ref()))
	b.Note = cmp.Or(describeCounts(timed.Items), b.State)
	if timed.Items == nil && timed.State.Finished() && timed.StartedAt != nil {
		b.Note += " in " + took(timed.StartedAt, timed.EndedAt)
	}
	return b
}

// kindName names a task's kind. A built-in step is named by its key in the DAG file.
func kindName(kind dag.Kind, step dag.StepName) string {
	return cmp.Or(string(step), strings.ReplaceAll(string(kind), "_", " "))
}

func describeKind(task *dag.Task) string {
	kind := kindName(task.Kind(), task.StepName())
	switch {
	case task.Type != "":
		kind = task.Type
	case task.SubDag != nil:
		kind = "runs " + task.SubDag.ID.Source
	case task.Kind() == dag.DagWait:
		kind = "waits for " + string(task.Wait.Dag.ID)
	}
	if task.Mapped() {
		return "for each: " + kind
	}
	return kind
}
