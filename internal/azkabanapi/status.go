package azkabanapi

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// status is Azkaban's name for the state of a flow or a job.
type status string

const (
	ready           status = "READY"
	preparing       status = "PREPARING"
	queued          status = "QUEUED"
	running         status = "RUNNING"
	paused          status = "PAUSED"
	killing         status = "KILLING"
	failedFinishing status = "FAILED_FINISHING"
	disabled        status = "DISABLED"
	succeeded       status = "SUCCEEDED"
	failedSucceeded status = "FAILED_SUCCEEDED"
	skipped         status = "SKIPPED"
	failed          status = "FAILED"
	killed          status = "KILLED"
	cancelled       status = "CANCELLED"
)

func flowStatus(run *ops.RunRecord) status {
	switch {
	case run.State == models.RunSuccess:
		return succeeded
	case run.State.Finished() && run.StartedAt == nil:
		// Azkaban marks an execution that is cancelled while it is queued as FAILED.
		return failed
	case run.State == models.RunCancelled,
		run.State == models.RunFailed && run.Graph.OnFailureOf(&models.DagRun{Options: run.Options}) == models.CancelOthers,
		run.State == models.RunFailed && onlyKillsFailed(run):
		return killed
	case run.State == models.RunFailed:
		return failed
	case run.Stopping:
		return killing
	case run.State == models.RunQueued:
		return preparing
	case run.State == models.RunPaused:
		return paused
	}
	for i := range run.Tasks {
		if failsFlow(run, i) {
			return failedFinishing
		}
	}
	return running
}

// failsFlow reports whether task i has failed in a way that also fails its flow, and any flow that embeds that flow.
func failsFlow(run *ops.RunRecord, i int) bool {
	return run.Tasks[i].State == models.TaskFailed && !run.Tasks[i].Excused && !run.Graph.Tasks[i].FailureHandled
}

// onlyKillsFailed reports whether a run has failed jobs, and all of them failed because an SLA killed them.
func onlyKillsFailed(run *ops.RunRecord) (only bool) {
	for i := range run.Tasks {
		if failsFlow(run, i) && run.Graph.Tasks[i].Block == nil {
			if only = wasKilled(&run.Tasks[i]); !only {
				break
			}
		}
	}
	return only
}

func wasKilled(task *ops.TaskRecord) bool {
	return len(task.Attempts) > 0 && task.Attempts[len(task.Attempts)-1].State == models.AttemptCancelled
}

func jobStatus(run *ops.RunRecord, i int) status {
	task := &run.Tasks[i]
	switch task.State {
	case models.TaskPending:
		if isDisabled(run, i) {
			return disabled
		}
		return ready
	case models.TaskScheduled, models.TaskQueued, models.TaskUpForRetry:
		return queued
	case models.TaskSuccess:
		return succeeded
	case models.TaskSkipped:
		return skipped
	case models.TaskFailed:
		if task.Excused {
			return failedSucceeded
		}
		if wasKilled(task) {
			return killed
		}
		return failed
	case models.TaskUpstreamFailed, models.TaskCancelled:
		if task.State == models.TaskCancelled && wasRunning(task) {
			return killed
		}
		return cancelled
	default:
		if run.Stopping {
			return killing
		}
		if slices.ContainsFunc(run.Graph.AllMembers(i), func(member int) bool { return failsFlow(run, member) }) {
			return failedFinishing
		}
		return running
	}
}

func isDisabled(run *ops.RunRecord, i int) bool {
	return slices.ContainsFunc(slices.AppendSeq([]int{i}, run.Graph.BlocksAround(i)), func(j int) bool {
		return slices.Contains(run.Skip, run.Graph.Tasks[j].ID)
	})
}

// wasRunning reports whether a cancelled task was stopped while it ran, and not before or between its attempts.
func wasRunning(task *ops.TaskRecord) bool {
	if len(task.Attempts) == 0 {
		return task.StartedAt != nil
	}
	last := &task.Attempts[len(task.Attempts)-1]
	return last.StartedAt != nil && last.State != models.AttemptFailed
}

func attemptStatus(attempt *ops.Attempt) status {
	switch attempt.State {
	case models.AttemptSuccess:
		return succeeded
	case models.AttemptSkipped:
		return skipped
	case models.AttemptCancelled:
		return killed
	default:
		return failed
	}
}
