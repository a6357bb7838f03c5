package plan

import (
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// membership links a block and its members.
type membership struct {
	// block is the block that the task is a member of, or nil.
	block   *task
	members []*task
	// membersLeft counts the unfinished members.
	membersLeft int
}

// isOpenBlock reports whether the instance is a block that has started and waits for its members.
func (ti *instance) isOpenBlock() bool {
	return ti.task.Block != nil && ti.row.State == models.TaskRunning
}

func (s *State) beginBlock(ti *instance) {
	s.markStarted(ti)
	s.setState(ti, models.TaskRunning)
	s.markMembersForReview(ti.task)
	ti.markForReview(s)
}

func (s *State) markMembersForReview(block *task) {
	for _, member := range block.members {
		member.whole.markForReview(s)
	}
}

// finishBlock gives a block its result once every member has one.
func (s *State) finishBlock(ti *instance) {
	t := ti.task
	if t.membersLeft > 0 {
		return
	}
	switch culprit := firstUnsuccessful(slices.Values(t.members)); {
	case culprit == nil:
		ends := slices.DeleteFunc(slices.Clone(t.members), func(member *task) bool { return len(ti.run.graph.Children(member.index)) > 0 })
		s.setOutputs(ti, mergeOutputs(ends))
		s.finish(ti, models.TaskSuccess, nil)
	case culprit.row.State == models.TaskCancelled:
		s.finish(ti, models.TaskCancelled, culprit.noSuccessCause())
	default:
		s.finish(ti, models.TaskFailed, culprit.noSuccessCause().Abridged())
	}
}

// finishWithBlock ends a member whose block has finished without running it, as when the block was skipped.
func (s *State) finishWithBlock(ti *instance) {
	block := &ti.task.block.whole
	state, why := block.row.State, models.Causef("its block %s was %s", block.name(), block.row.State)
	switch state {
	case models.TaskSuccess:
		state, why = models.TaskSkipped, models.Causef("its block %s has succeeded without it", block.name())
	case models.TaskFailed, models.TaskUpstreamFailed:
		state, why = models.TaskUpstreamFailed, models.Causef("its block %s could not run", block.name())
	default:
	}
	s.edit(ti).Excused = outcomeOf(&block.row) == models.TaskSuccess
	s.finish(ti, state, why)
}

// reopenBlocks sets the finished blocks around a task running again, so that they take their result from their members
// anew.
func (r *runEdit) reopenBlocks(i int) {
	for block := range r.graph.BlocksAround(i) {
		if row := r.whole(block); row.State.Finished() && row.StartedAt != nil {
			r.reopen(row)
		}
	}
}
