package plan

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// membership is a task's place among blocks.
type membership struct {
	// block is the one that the task is a member of, or nil.
	block   *task
	members []*task
	// membersLeft counts those that are unfinished.
	membersLeft int
}

// isOpenBlock reports whether the instance is a block that has started and waits for its members.
func (n *node) isOpenBlock() bool { return n.task.Block != nil && n.row.State == models.TaskRunning }

func (s *State) beginBlock(n *node) {
	s.markStarted(n)
	s.setState(n, models.TaskRunning)
	s.wakeMembers(n.task)
	n.wake(s)
}

func (s *State) wakeMembers(block *task) {
	for _, member := range block.members {
		member.whole.wake(s)
	}
}

// gatherBlock gives a block its result once every member has one.
func (s *State) gatherBlock(n *node) {
	t := n.task
	if t.membersLeft > 0 {
		return
	}
	switch culprit := culpritAmong(slices.Values(t.members)); {
	case culprit == nil:
		ends := slices.DeleteFunc(slices.Clone(t.members), func(member *task) bool { return len(n.run.graph.Children(member.index)) > 0 })
		s.edit(n).Outputs = mergeOutputs(ends)
		s.finish(n, models.TaskSuccess, "")
	case culprit.row.State == models.TaskCancelled:
		s.finish(n, models.TaskCancelled, culprit.describeLapse())
	default:
		s.finish(n, models.TaskFailed, shorten(culprit.describeLapse()))
	}
}

// followBlock gives a pending member the result of a block that has ended without it.
func (s *State) followBlock(n *node) {
	block := &n.task.block.whole
	state, why := block.row.State, fmt.Sprintf("its block %s was %s", block.name(), block.row.State)
	switch state {
	case models.TaskSuccess:
		state, why = models.TaskSkipped, fmt.Sprintf("its block %s has succeeded without it", block.name())
	case models.TaskFailed, models.TaskUpstreamFailed:
		state, why = models.TaskUpstreamFailed, fmt.Sprintf("its block %s could not run", block.name())
	default:
	}
	s.edit(n).Excused = outcomeOf(&block.row) == models.TaskSuccess
	s.finish(n, state, why)
}

// reopenBlocks has the blocks around a task gather their members' results anew, if they have started.
func (r *roster) reopenBlocks(i int) {
	for block := range r.graph.BlocksAround(i) {
		if row := r.whole(block); row.State.Finished() && row.StartedAt != nil {
			r.reopen(row)
		}
	}
}
