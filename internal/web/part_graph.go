package web

import (
	"cmp"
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

func mostUrgent(counts map[models.TaskState]int) models.TaskState {
	if at := slices.IndexFunc(statesByUrgency, func(state models.TaskState) bool { return counts[state] > 0 }); at >= 0 {
		return statesByUrgency[at]
	}
	return ""
}

func urgencyRank(state string) int {
	if at := slices.Index(statesByUrgency, models.TaskState(state)); at >= 0 {
		return at
	}
	return len(statesByUrgency)
}

// drawTasks draws a DAG, with the task states of run if that is not nil. Groups and blocks are folded into one box,
// unless the query's "open" lists them or its "around" names a task inside.
func (s *site) drawTasks(r *http.Request, graph *dag.Graph, run *ops.Timeline) *taskGraph {
	g, query := &taskGraph{diagram: &diagram{}}, r.URL.Query()
	open := query["open"]
	withOpen := func(groups []string) string {
		query["open"] = groups
		return "?" + query.Encode()
	}
	for i, name := range open {
		g.Open = append(g.Open, openGroup{Name: name, FoldURL: withOpen(slices.Delete(slices.Clone(open), i, i+1))})
	}
	for focus := graph.Task(models.TaskID(query.Get("around"))); focus != nil; focus = graph.Task(focus.Within) {
		open = append(slices.Clip(open), focus.Group, string(focus.Within))
	}
	boxOf, groups, members := make([]int, len(graph.Tasks)), map[string]int{}, map[int]map[models.TaskState]int{}
	for i := range graph.Tasks {
		task, state := &graph.Tasks[i], models.TaskState("")
		if block, folded := foldedInto(graph, i, open); folded {
			boxOf[i] = boxOf[block]
			g.Boxes[boxOf[i]].Class, g.Boxes[boxOf[i]].URL = "folded", withOpen(append(slices.Clip(open), string(graph.Tasks[block].ID)))
			continue
		}
		if task.Group == "" || slices.Contains(open, task.Group) {
			boxOf[i], g.Boxes = len(g.Boxes), append(g.Boxes, s.taskBox(graph, i, run))
			continue
		}
		if _, has := groups[task.Group]; !has {
			groups[task.Group], members[len(g.Boxes)] = len(g.Boxes), map[models.TaskState]int{}
			g.Boxes = append(g.Boxes, box{Key: "/" + task.Group, Label: task.Group, Class: "folded", URL: withOpen(append(slices.Clip(open), task.Group))})
		}
		if run != nil {
			state = run.Tasks[i].State
			if run.Tasks[i].Excused && state == models.TaskFailed {
				state = models.TaskSuccess
			}
		}
		boxOf[i] = groups[task.Group]
		members[boxOf[i]][state]++
	}
	for at, counts := range members {
		g.Boxes[at].State, g.Boxes[at].Note = string(mostUrgent(counts)), cmp.Or(describeCounts(counts), plural(counts[""], "task"))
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

// foldedInto returns the outermost folded block that contains task i.
func foldedInto(graph *dag.Graph, i int, open []string) (outermost int, folded bool) {
	for block := range graph.BlocksAround(i) {
		if !slices.Contains(open, string(graph.Tasks[block].ID)) {
			outermost, folded = block, true
		}
	}
	return outermost, folded
}

// connect adds the arrows. An open block points to its first members, and its final members point to its dependents.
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
