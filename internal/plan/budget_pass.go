package plan

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// A pass may spend stepsPerPass on evaluating expressions and writing rows. Once all DAGs together have spent that
// much, each DAG that has spent leastSteps has used up its allowance, and its remaining task instances are postponed to
// the next pass. So neither one large DAG nor many at once can make the others wait for long.

const (
	stepsPerPass dag.Steps = 4_000_000
	// rowsPerPass is how many task instances an allowance pays for, if it is spent on nothing else.
	rowsPerPass = 2000
	stepsPerRow = stepsPerPass / rowsPerPass
	// leastSteps pays for the ordinary steps of a DAG, such as the end of some tasks and the start of the next.
	leastSteps = 50 * stepsPerRow
	// rowsPerRun is what writing a run costs besides its task instances, as each run takes a statement of its own.
	rowsPerRun = 4
	// rowsPerReopening is what retrying a sub-DAG's run costs in addition, since the store reads and writes that run.
	rowsPerReopening = 8 * rowsPerRun
)

// stepsToStore returns the work of encoding JSON and writing it to the database.
func stepsToStore(json models.JSON) dag.Steps { return dag.Steps(len(json) / 2) }

// passUse is what a DAG's runs, with their sub-DAGs, have used in one pass.
type passUse struct {
	pass  int
	spent dag.Steps
	// launched is the load of the sub-DAG runs that this pass has created. A run's load is counted in dagState.held only
	// once the run has been read back from the database.
	launched load
}

func (s *State) passUseOf(r *run) *passUse {
	if r.owner.thisPass.pass != s.passes {
		r.owner.thisPass = passUse{pass: s.passes}
	}
	return &r.owner.thisPass
}

func (s *State) spend(r *run, steps dag.Steps) {
	s.passUseOf(r).spent += steps
	s.thisPass.spent += steps
}

func (s *State) allowanceIsSpent(r *run) bool {
	return s.thisPass.spent >= stepsPerPass && s.passUseOf(r).spent >= leastSteps
}

func stepsToCreate(graph *dag.Graph) dag.Steps {
	return dag.Steps(rowsPerRun+len(graph.Tasks)) * stepsPerRow
}

// ticksPerPass returns how many runs the ticks of a DAG may get in this pass.
func (s *State) ticksPerPass(graph *dag.Graph) int {
	return max(1, int(max(leastSteps, stepsPerPass-s.thisPass.spent)/stepsToCreate(graph)))
}

// reviewRunOrPostpone reviews a run, unless its DAG has spent its allowance, as when thousands of sub-DAG runs start or
// stop together. A run that waits for max_active_runs is not postponed, or a later run could start in its place.
func (s *State) reviewRunOrPostpone(r *run) {
	if s.allowanceIsSpent(r) && (r.row.Parent != nil || !r.awaitsStart()) {
		s.setAlarm(r, s.now)
	} else {
		s.reviewRun(r)
	}
}

// settleBudget charges the expressions that were just evaluated to the run's allowance, and starts a new budget.
func (s *State) settleBudget(r *run) {
	s.spend(r, s.budget.Spent)
	s.budget = dag.Budget{}
}

// byPostponed orders postponed instances as they would have been reviewed.
type byPostponed struct{ byRank }

func (byPostponed) index(ti *instance) *heapIndex { return &ti.inPostponed }

// mayBePostponed reports whether an instance's review can wait for a later pass. The review of an attempt that was
// given to the workers cannot, since it frees slots and stops processes. There are only as many of those as slots.
// A person's cancel, though, ends any number of waiting attempts at once.
func (ti *instance) mayBePostponed() bool {
	if ti.attempt != nil {
		return ti.attempt.State == models.AttemptWaiting || ti.attempt.State == models.AttemptCancelled
	}
	return ti.live() && !ti.row.State.Finished()
}

// reviewOrPostpone reviews an instance, unless that can wait and its DAG has spent its allowance.
func (s *State) reviewOrPostpone(ti *instance) {
	if s.allowanceIsSpent(ti.run) && ti.mayBePostponed() {
		s.stopWaiting(ti)
		ti.run.postponed.add(ti)
		return
	}
	ti.run.postponed.remove(ti)
	s.review(ti)
	s.settleBudget(ti.run)
}

// nextToReview returns the run's next instance to review in this pass, or nil.
func (s *State) nextToReview(r *run) *instance {
	switch {
	case !r.toReview.empty():
		return r.toReview.pop()
	case r.postponed.empty():
		return nil
	case s.allowanceIsSpent(r):
		s.setAlarm(r, s.now)
		return nil
	default:
		return r.postponed.pop()
	}
}
