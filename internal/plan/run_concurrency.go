package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// predecessor is the task of an earlier run that a task instance waits for. If task is nil, it waits for that whole
// run.
type predecessor struct {
	run  *run
	task *task
}

// predecessorOf returns what a task instance must wait for under its run's concurrency option, or false if nothing.
func predecessorOf(ti *instance) (predecessor, bool) {
	r, how := ti.run, ti.run.row.Options.Concurrency
	if how == models.SideBySide || how == models.SkipIfOpen || ti.task.Block != nil || ti.retrying() || r.row.Ending != "" {
		return predecessor{}, false
	}
	for _, key := range slices.Sorted(maps.Keys(r.dag.started)) {
		earlier := r.dag.started[key]
		// A run with a later date is not waited for, because depends_on_past may make it wait for this run.
		if key >= r.row.Key || earlier.row.LogicalDate.After(r.row.LogicalDate) {
			continue
		}
		if how == models.BehindRun {
			return predecessor{run: earlier}, true
		}
		if t := earlier.unfinishedAt(ti.task.ID, how); t != nil {
			return predecessor{earlier, t}, true
		}
	}
	return predecessor{}, false
}

// unfinishedAt returns the run's task with this id if it is unfinished. Otherwise, with BehindChildren, it returns an
// unfinished child of that task. It returns nil if there is nothing to wait for.
func (r *run) unfinishedAt(id models.TaskID, how models.Concurrency) *task {
	i, known := r.graph.Index(id)
	if !known {
		return nil
	}
	t := &r.tasks[i]
	if !t.whole.row.State.Finished() {
		return t
	}
	if how != models.BehindChildren {
		return nil
	}
	// The last member of a block has no children of its own, so the block's children are used.
	for len(r.graph.Children(t.index)) == 0 && t.block != nil {
		t = t.block
	}
	for _, link := range r.graph.Children(t.index) {
		if child := &r.tasks[link.To]; !child.whole.row.State.Finished() {
			return child
		}
	}
	return nil
}

// waitsForEarlierRun reports whether a task instance has a predecessor. If so, the instance is marked for review when
// the predecessor finishes.
func waitsForEarlierRun(ti *instance) bool {
	a, waits := predecessorOf(ti)
	if waits {
		if a.run.followers == nil {
			a.run.followers = map[*task]map[models.InstanceKey]bool{}
		}
		include(a.run.followers, a.task, ti.row.InstanceKey, +1)
	}
	return waits
}

// releaseFollowers marks for review the instances that wait for a task of the run. They are looked up by key, because
// their own runs may have been reloaded since.
func (s *State) releaseFollowers(r *run, t *task) {
	for key := range r.followers[t] {
		if ti := s.instance(key); ti != nil {
			ti.markForReview(s)
		}
	}
	delete(r.followers, t)
}

func (s *State) releaseAllFollowers(r *run) {
	for t := range r.followers {
		s.releaseFollowers(r, t)
	}
}

func (a predecessor) explain() WaitReason {
	row := &a.run.row
	if a.task == nil {
		return WaitReason{AwaitsRun, fmt.Sprintf("it follows run %s, which has not ended", row.RunID), fmt.Sprintf("see what that waits for: `tideway why %s %s`", row.DagID, row.RunID)}
	}
	return WaitReason{
		AwaitsRun, fmt.Sprintf("it follows run %s, where task %s has not finished", row.RunID, a.task.ID),
		fmt.Sprintf("see what that waits for: `tideway why %s %s %s`", row.DagID, row.RunID, a.task.ID),
	}
}
