package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// StateError says that an action does not fit the state of its run or task, and which state it needs.
type StateError struct{ error }

func (e StateError) Unwrap() error { return e.error }

func wrongState(format string, args ...any) error { return StateError{fmt.Errorf(format, args...)} }

func needsRun(run *models.DagRun, action, needed string) error {
	state := "is " + string(run.State)
	if run.Ending != "" {
		state = "is being stopped"
	} else if run.State.Finished() {
		state = "has ended as " + string(run.State)
	}
	return wrongState("run %s %s: only a run that is %s can be %s", run.RunID, state, needed, action)
}

// Cancel stops a run. The run ends at once, unless attempts must stop or teardowns must run first.
func Cancel(facts RunFacts, cause *models.Cause, now time.Time) (RunPlan, error) {
	plan := RunPlan{Run: facts.Run, RunChanged: true}
	run := &plan.Run
	switch {
	case run.State.Finished():
		return plan, needsRun(run, "cancelled", "queued, running or paused")
	case run.Ending == "":
		run.Ending, run.Cause = models.RunCancelled, cause
	}
	isTeardown := func(id models.TaskID) bool {
		task := facts.Graph.Task(id)
		return task != nil && task.Teardown != nil && run.StartedAt != nil
	}
	for i := range facts.Attempts {
		if a := &facts.Attempts[i]; a.State.Open() && a.StopCause == nil && !isTeardown(a.TaskID) {
			plan.Stops = append(plan.Stops, Stop{Attempt: a.AttemptKey, Cause: run.Cause})
		}
	}
	unfinished := slices.DeleteFunc(newRunEdit(facts).live(), func(row *models.TaskInstance) bool { return row.State.Finished() })
	if len(facts.Attempts) > 0 || slices.ContainsFunc(unfinished, func(row *models.TaskInstance) bool { return isTeardown(row.TaskID) }) {
		return plan, nil
	}

	now = stored(now)
	for _, row := range unfinished {
		row.State, row.Cause, row.WakeAt, row.EndedAt = models.TaskCancelled, run.Cause, nil, &now
		plan.Instances = append(plan.Instances, *row)
	}
	run.State, run.Ending, run.EndedAt = run.Ending, "", &now
	// The event follows run.State, because a run that was already being stopped keeps that earlier result.
	plan.Notifications = copyPerRule(newNotification(run, resultEvent(run.State), run.Cause, now), facts.Graph.NotifyOf(run))
	return plan, nil
}

// Pause keeps a run from starting more tasks. Tasks that have already started go on.
func Pause(facts RunFacts) (RunPlan, error) {
	run := facts.Run
	if run.State.Finished() || run.Ending != "" || run.State == models.RunPaused {
		return RunPlan{}, needsRun(&run, "paused", "queued or running")
	}
	if run.State == models.RunQueued {
		// A start time would make the paused run count towards max_active_runs.
		run.StartedAt = nil
	}
	run.State = models.RunPaused
	return RunPlan{Run: run, RunChanged: true}, nil
}

// Resume undoes Pause.
func Resume(facts RunFacts) (RunPlan, error) {
	run := facts.Run
	if run.State != models.RunPaused || run.Ending != "" {
		return RunPlan{}, needsRun(&run, "resumed", "paused")
	}
	if run.State = models.RunRunning; run.StartedAt == nil {
		run.State = models.RunQueued
	}
	return RunPlan{Run: run, RunChanged: true}, nil
}

// Decision is a person's answer to an approval.
type Decision struct {
	Approved bool
	By, Note string
}

// Decide ends a wait for an approval.
func Decide(facts RunFacts, key models.InstanceKey, decision Decision, now time.Time) (RunPlan, error) {
	task, row := facts.Graph.Task(key.TaskID), newRunEdit(facts).rows[key]
	if task == nil || row == nil || task.Kind() != dag.ApprovalWait {
		return RunPlan{}, wrongState("task %s is not a wait for an approval", key.Name())
	}
	at := slices.IndexFunc(facts.Attempts, func(a models.Attempt) bool { return a.InstanceKey == key })
	if at < 0 || row.State != models.TaskWaiting {
		return RunPlan{}, wrongState("the state of task %s is %s: it can be approved or rejected only while it is waiting", key.Name(), row.State)
	}
	attempt := facts.Attempts[at]
	if attempt.State != models.AttemptWaiting || attempt.StopCause != nil {
		return RunPlan{}, wrongState("task %s has had its answer or was stopped: it can be approved or rejected only while it is waiting", key.Name())
	}
	outputs, err := dag.EncodeValue(dag.Values{"by": decision.By, "note": decision.Note})
	// The note is masked, so that an encrypted value that someone pastes into it is not decrypted for the downstream
	// tasks.
	attempt.State, attempt.Cause, attempt.Outputs, attempt.EndedAt = models.AttemptSuccess, nil, dag.Masked(outputs), new(stored(now))
	if !decision.Approved {
		attempt.State, attempt.Final = models.AttemptFailed, true
		attempt.Cause = models.Causef("rejected by %s", decision.By).Because(cmp.Or(models.Quote(decision.Note), models.Causef("no reason was given")))
	}
	return RunPlan{Run: facts.Run, Update: []models.Attempt{attempt}}, err
}
