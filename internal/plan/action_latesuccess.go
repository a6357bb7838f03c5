package plan

import (
	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/models"
)

// LateVerdict says what becomes of a result that a worker reports after its claim has ended.
type LateVerdict int

const (
	// IgnoreLate is for a result that tells nothing new, such as one that is reported twice.
	IgnoreLate LateVerdict = iota
	// TakeLate replaces the attempt's state with the result, if UndoResult allows that.
	TakeLate
	// RefuseLate leaves the attempt's state as it is, and notes the result.
	RefuseLate
)

// JudgeLate compares a late result with its attempt as the database holds it.
func JudgeLate(a *models.Attempt, result *claim.Result) LateVerdict {
	sameClaim := a.Token == result.Token
	done := result.State == models.AttemptSuccess || result.State == models.AttemptSkipped
	namesJob := result.State == models.AttemptWaiting && result.Phase == models.PhasePoll && result.Outputs != "" && a.Outputs == ""
	switch {
	case a.State.Open():
		if lateResultAdvances(a, result, done || namesJob && a.Phase == models.PhaseFind) {
			return TakeLate
		}
		return IgnoreLate
	case a.State == result.State:
		return IgnoreLate
	case a.State == models.AttemptLost && sameClaim && a.StopCause == nil && (done || result.State == models.AttemptQueued):
		return TakeLate
	case a.State == models.AttemptFailed && a.Phase.FollowsJob() && a.Final && a.Outputs == "" && a.StopCause == nil && (done || namesJob):
		// A search for the job has failed as "outcome unknown", but the late result of the submit tells the outcome.
		return TakeLate
	case done || namesJob || result.State == models.AttemptFailed:
		return RefuseLate
	default:
		return IgnoreLate
	}
}

// lateResultAdvances reports whether a late result of a check, a submit or a poll takes an open attempt further. After
// the loss of its worker such an attempt stays open, and may have been claimed again for another check or poll.
func lateResultAdvances(a *models.Attempt, result *claim.Result, decisive bool) bool {
	switch {
	case a.Phase != models.PhaseCheck && !a.Phase.FollowsJob():
		return false
	case a.Token != result.Token:
		// A check or a poll changes nothing, so the newer claim may be cut short.
		return decisive
	case result.State == models.AttemptQueued:
		// The submit never ran, so there is no job to search for.
		return a.Phase == models.PhaseFind
	case result.State == models.AttemptWaiting:
		return result.Outputs != "" && result.Outputs != a.Outputs || a.Phase == models.PhaseFind && result.Phase == models.PhasePoll
	default:
		return true
	}
}

// TooLateError says why a late result cannot be taken.
type TooLateError string

const (
	ErrAttemptEnded TooLateError = "the attempt had been given up"
	ErrRetryClaimed TooLateError = "the next attempt had begun"
	ErrTaskChanged  TooLateError = "the task had been cleared, marked or cancelled"
	ErrRunWentOn    TooLateError = "the run had gone on without it"
	ErrParentWentOn TooLateError = "the run that started this one had gone on without it"
)

func (e TooLateError) Error() string { return string(e) }

// Note returns the remark that an attempt gets when its result is refused.
func (e TooLateError) Note(result *claim.Result) *models.Cause {
	reported := "the result " + string(result.State)
	if result.State == models.AttemptWaiting {
		reported = "that its job was submitted"
	}
	return models.Cause{Kind: models.CauseLateResult, Text: reported + ", which was not taken since " + string(e)}.Because(result.Cause)
}

// UndoResult takes back what a run has made of an attempt's loss or failure. It makes the attempt the task instance's
// current one again, so that the next pass follows the attempt as usual. The caller must make sure that no later
// attempt has started.
func UndoResult(facts RunFacts, ended *models.Attempt) (RunPlan, error) {
	r := newRunEdit(facts)
	if ended.State.Open() {
		return RunPlan{Run: r.run}, nil
	}
	i, row, err := r.find(ended.InstanceKey)
	if err != nil || row == nil {
		return RunPlan{}, ErrTaskChanged
	}
	charged := &row.Failures
	if ended.State == models.AttemptLost {
		charged = &row.Losses
	}
	switch failedOfIt := row.State == models.TaskFailed && row.Cause.Equal(ended.Cause); {
	case row.Tries == ended.Number && (row.State == models.TaskQueued || row.State == models.TaskRunning || row.State == models.TaskWaiting):
		// The planner has yet to see the attempt's end.
		return RunPlan{Run: r.run}, nil
	case *charged == 0, row.State.Finished() && !failedOfIt:
		return RunPlan{}, ErrTaskChanged
	case r.run.Ending != "", r.run.State == models.RunCancelled, failedOfIt && !r.undoFailure(i, row):
		return RunPlan{}, ErrRunWentOn
	}
	r.reopen(row)
	*charged--
	row.Tries, row.WakeAt = ended.Number, nil
	return r.plan(nil), nil
}

// undoFailure clears the tasks that could not run because an instance of task i failed. It returns false if the run has
// acted on the failure, as by running a rollback or by stopping tasks that had started.
func (r *runEdit) undoFailure(i int, row *models.TaskInstance) bool {
	// Under this policy a failure cancels all tasks that have not started. If another task has failed too, the planner
	// cancels them again.
	finishesRunning := r.graph.OnFailureOf(&r.run) == models.FinishRunning
	for _, other := range r.live() {
		if other.State != models.TaskCancelled {
			continue
		}
		if !finishesRunning || other.StartedAt != nil || other.MapIndex != models.NoIndex {
			return false
		}
		j, _ := r.graph.Index(other.TaskID)
		r.clearTask(j)
	}
	for _, j := range r.graph.Descendants(i).Sorted() {
		switch r.whole(j).State {
		case models.TaskPending:
		case models.TaskUpstreamFailed:
			r.clearTask(j)
		default:
			return false
		}
	}
	if whole := r.whole(i); whole != row {
		r.reopen(whole)
	}
	r.reopenBlocks(i)
	return true
}
