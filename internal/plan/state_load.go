package plan

import (
	"cmp"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// applyRuns loads the runs in the order of their keys, so that a sub-DAG's run finds its parent.
func (s *State) applyRuns(runs []RunFacts) {
	ordered := make([]*RunFacts, len(runs))
	for i := range runs {
		ordered[i] = &runs[i]
	}
	slices.SortStableFunc(ordered, func(a, b *RunFacts) int { return cmp.Compare(a.Run.Key, b.Run.Key) })
	for _, facts := range ordered {
		s.applyRun(facts)
	}
}

// applyRun builds a run from its rows, and replaces the planner's earlier copy.
func (s *State) applyRun(facts *RunFacts) {
	defer Subject{Run: facts.Run.Key}.nameInPanic()
	if old := s.runs[facts.Run.Key]; old != nil {
		s.dropRun(old)
	}
	r := &run{row: facts.Run, graph: facts.Graph, dag: s.dag(facts.Run.DagID)}
	s.joinShare(r)
	r.addTasks()
	for _, row := range facts.Instances {
		if t := r.task(row.TaskID); t != nil {
			t.instance(row.MapIndex).row = row
		}
	}
	for _, attempt := range facts.Attempts {
		s.setAttempt(r.taskOrRemoved(attempt.TaskID).instance(attempt.MapIndex), &attempt)
	}
	for i := range r.tasks {
		s.countTask(&r.tasks[i])
	}
	s.holdRows(r)
	s.indexRun(r, +1)
	s.markAllForReview(r)
}

func (r *run) addTasks() {
	ranks, weights, priorities := r.graph.Ranks(), r.graph.Weights(), r.graph.Priorities()
	r.tasks = make([]task, len(r.graph.Tasks))
	for i := range r.tasks {
		t := &r.tasks[i]
		*t = task{Task: &r.graph.Tasks[i], index: i, rank: ranks[i], weight: weights[i], priority: priorities[i]}
		t.whole = instance{run: r, task: t, row: newInstance(r.row.Key, t.ID, models.NoIndex)}
		t.upstream.total = len(t.Upstream)
	}
	for i := range r.tasks {
		for _, member := range r.graph.Members(i) {
			block := &r.tasks[i]
			block.members, r.tasks[member].block = append(block.members, &r.tasks[member]), block
			block.membersLeft++
		}
	}
	// A setup must finish before the tasks that it covers, and they must finish before the teardown. Edges alone do not
	// ensure this order after a clear that leaves finished tasks in between.
	for _, pair := range r.graph.SetupTeardowns() {
		setup, teardown := &r.tasks[pair.Setup], &r.tasks[pair.Teardown]
		for _, i := range pair.Between {
			setup.precede(&r.tasks[i])
			r.tasks[i].precede(teardown)
		}
	}
}

func (r *run) taskOrRemoved(id models.TaskID) *task {
	if t := r.task(id); t != nil {
		return t
	}
	t := &task{Task: &dag.Task{ID: id}, index: removedTask}
	t.whole = instance{run: r, task: t, row: newInstance(r.row.Key, id, models.NoIndex)}
	if r.removedTasks == nil {
		r.removedTasks = map[models.TaskID]*task{}
	}
	r.removedTasks[id] = t
	return t
}

// countTask computes, for a freshly loaded task, the counters that setState and finish keep up to date afterwards.
func (s *State) countTask(t *task) {
	r := t.whole.run
	if t.whole.row.Items > 0 {
		t.instance(t.whole.row.Items - 1)
	}
	for _, item := range t.liveItems() {
		t.countItem(item.row.State, +1)
		t.mostRetries = max(t.mostRetries, item.retries())
		r.noteFailure(item)
	}
	if t.whole.row.State.Finished() {
		r.noteFailure(&t.whole)
		s.propagateResult(t)
	} else {
		r.unfinished++
		if t.Precondition {
			r.preconditionsLeft++
		}
	}
}

func (s *State) dropRun(r *run) {
	for ti := range r.instances() {
		s.setAttempt(ti, nil)
		s.stopWaiting(ti)
		s.dropQuestion(ti)
	}
	r.hold(r.held.negated())
	s.indexRun(r, -1)
	s.releaseAllFollowers(r)
	s.alarms.remove(r)
	s.runsToReview.remove(r)
	r.dag.runQueue.remove(r)
}

// indexRun adds a run to the State's indexes and counters, or removes it if sign is -1.
func (s *State) indexRun(r *run, sign int) {
	d, key := r.dag, r.row.Key
	if sign > 0 {
		s.runs[key], d.runs[key] = r, r
		if r.row.StartedAt != nil && r.row.State != models.RunQueued {
			r.countAsStarted()
		}
		if r.preconditionsLeft > 0 && r.row.StartedAt == nil {
			d.awaitingPreconditions[key] = r
		}
		if r.row.Parent != nil {
			s.children[r.row.Parent.AttemptKey] = r
		}
	} else {
		delete(s.runs, key)
		delete(d.runs, key)
		delete(d.started, key)
		delete(d.awaitingPreconditions, key)
		if r.row.Parent != nil {
			delete(s.children, r.row.Parent.AttemptKey)
		}
	}
	if r.row.Kind != models.SubRun && r.row.Backfill == 0 {
		d.regularRuns += sign
	}
	if r.graph.DependsOnPast() {
		s.countDependsOnPast(d, sign)
	}
	s.usage.countSticky(r, sign)
	s.askAgainAboutRun(r)
	d.markForReview(s)
}
