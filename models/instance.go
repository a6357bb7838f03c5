package models

import "time"

// TaskState is the state of a task instance:
//
//	pending -> scheduled -> queued -> running -> a finished state
//	   ^                                 |  ^
//	   +--------- up_for_retry <---------+  +-> waiting
type TaskState string

const (
	// TaskPending waits for its upstream tasks.
	TaskPending TaskState = "pending"
	// TaskScheduled is ready, and waits for a pool, a limit or a worker.
	TaskScheduled TaskState = "scheduled"
	// TaskQueued has been offered to the workers.
	TaskQueued  TaskState = "queued"
	TaskRunning TaskState = "running"
	// TaskWaiting waits for something outside its run, and holds no worker slot.
	TaskWaiting        TaskState = "waiting"
	TaskUpForRetry     TaskState = "up_for_retry"
	TaskSuccess        TaskState = "success"
	TaskFailed         TaskState = "failed"
	TaskSkipped        TaskState = "skipped"
	TaskUpstreamFailed TaskState = "upstream_failed"
	TaskCancelled      TaskState = "cancelled"
)

// TaskStates lists every state, the finished ones first.
func TaskStates() []TaskState {
	return []TaskState{
		TaskSuccess, TaskFailed, TaskUpstreamFailed, TaskSkipped, TaskCancelled,
		TaskRunning, TaskWaiting, TaskUpForRetry, TaskQueued, TaskScheduled, TaskPending,
	}
}

// Finished reports whether the instance has its result.
func (s TaskState) Finished() bool {
	switch s {
	case TaskSuccess, TaskFailed, TaskSkipped, TaskUpstreamFailed, TaskCancelled:
		return true
	default:
		return false
	}
}

// TaskInstance is a task within one run. The scheduler and operators write it; workers write only attempts.
type TaskInstance struct {
	InstanceKey
	State TaskState
	// Cause says why the task failed, was skipped or is tried again. Reason holds the same as text.
	Cause  *Cause
	Reason string
	// Excused makes a failure or a skip count as a success: the failure was allowed, or the skip was asked for.
	Excused bool
	// Items is the number of items of a mapped task, and is set in the instance with NoIndex. Instances with an index
	// of Items or more are left over from a longer list, and are ignored.
	Items int
	// Item is this instance's element of the for_each list, if the instance is an item of a mapped task.
	Item JSON
	// Tries is the number of the newest attempt, or 0 before the first.
	Tries int
	// Failures and Losses count the attempts that were charged to retries and to lost_retries.
	Failures int
	Losses   int
	// HostFaults counts the attempts that failed through a fault of their worker's host, and used up neither retries nor
	// lost_retries.
	HostFaults int
	// Outputs holds the outputs of the newest attempt that has ended.
	Outputs JSON
	// ChildTry is the number of the attempt that started the sub-DAG's run, which a retry reopens. It is 0 if there is
	// no such run, as after a clear.
	ChildTry int
	// ChildRetry says on which version the next attempt reopens the sub-DAG's run.
	ChildRetry ChildRetry
	// WakeAt is when a retry is due.
	WakeAt    *time.Time
	StartedAt *time.Time
	EndedAt   *time.Time
}

// ChildRetry says whether a person asked for the retry of a dag task, and if so on which version its sub-DAG goes on.
type ChildRetry string

const (
	// RetryAutomatically keeps the version, since no person has asked for another.
	RetryAutomatically ChildRetry = ""
	RetryOnOriginal    ChildRetry = "original"
	RetryOnLatest      ChildRetry = "latest"
)
