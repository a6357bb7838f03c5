package plan

import "github.com/tideway-scheduler/tideway/models"

// maxHostFaults is how often a task instance is repeated for free after a fault of its worker's host. The number is
// small because a task that itself fills the disk or the memory looks the same, and harms each worker that it reaches.
const maxHostFaults = 2

// excusesAsHostFault reports whether a failed attempt is repeated without using up a retry.
func (ti *instance) excusesAsHostFault(a *models.Attempt) bool {
	if a.State != models.AttemptFailed || a.Cause == nil || a.Final || ti.row.HostFaults >= maxHostFaults {
		return false
	}
	switch retry := ti.task.Retry; {
	case a.Cause.Kind == models.CauseHostRefusal:
		return true
	case a.Cause.Kind != models.CauseHostFault:
		return false
	case a.Phase == models.PhaseCheck || ti.row.Failures < retry.Limit:
		return true
	default:
		// The task has run, so its author must have allowed it to run again. For a submit only retries allows that.
		return a.Phase == models.PhaseRun && retry.LostLimit > 0
	}
}
