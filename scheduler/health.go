package scheduler

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

var (
	stuckFault = models.SchedulerFault{
		Kind: models.SchedulerStuck, Cause: "the scheduler is stuck and makes no passes: restart it, or start a standby",
	}
	failingFault = models.SchedulerFault{
		Kind: models.SchedulerFailing, Cause: "the scheduler fails and keeps trying again: its log has the error",
	}
	folderHungFault = models.SchedulerFault{
		Kind:  models.SchedulerFolderDown,
		Cause: "reading the DAG folder hangs or is very slow, so DAGs run as they were last published: check the folder's mount",
	}
	publishFault = models.SchedulerFault{
		Kind:  models.SchedulerFolderDown,
		Cause: "the database refuses a change in the DAG folder, so DAGs run as they were last published: the scheduler's log has the error",
	}
)

// Health tells the probes how a scheduler is doing. Its zero value is ready for use, and it is safe for concurrent use.
type Health struct {
	mutex sync.Mutex
	// progressAt is when the present pass, or the present step of a takeover, began. It is zero while the loop is idle.
	progressAt time.Time
	// patience is how long a step may take before the scheduler counts as stuck.
	patience time.Duration
	// passed is set once the present term has made a pass.
	passed bool
	// These are the faults that were last observed. Each is zero while that part works.
	failure, queue, folder, publishing models.SchedulerFault
}

// Alive fails if the pass loop has been stuck for so long that only a restart of the process helps. An outage of the
// database or of Redis does not count, since every call to them returns.
func (h *Health) Alive() error {
	// A step is cancelled after abandonAfter times the patience. The further third lets a cancelled step return.
	if silence, patience := h.silence(); silence > abandonAfter*patience+patience/3 {
		return &outage.Error{Cause: stuckFault.Cause}
	}
	return nil
}

// Ready fails if the scheduler, whether active or standing by, cannot do all of its work.
func (h *Health) Ready() error {
	if fault := h.fault(); fault.Kind != "" {
		return &outage.Error{Cause: fault.Cause}
	}
	return nil
}

// fault returns the gravest of the scheduler's faults, or the zero fault.
func (h *Health) fault() models.SchedulerFault {
	if silence, patience := h.silence(); silence > patience {
		return stuckFault
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return cmp.Or(h.failure, h.queue, h.folder, h.publishing)
}

// silence returns how long the present step of the pass loop has taken, and how long it may take.
func (h *Health) silence() (silence, patience time.Duration) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.progressAt.IsZero() {
		return 0, h.patience
	}
	return time.Since(h.progressAt), h.patience
}

// update changes fields of h under its lock.
func (h *Health) update(change func()) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	change()
}

func (h *Health) noteProgress() { h.update(func() { h.progressAt = time.Now() }) }

func (h *Health) notePass() { h.update(func() { h.progressAt, h.passed = time.Time{}, true }) }

// failureOf returns the fault of a scheduler whose term, or whose try for the lease, has ended with err.
func failureOf(err error) models.SchedulerFault {
	fault := failingFault
	if !store.Permanent(err) {
		fault.Cause = "the scheduler cannot work, because " + store.Outage(err).Cause
	}
	return fault
}

// watchDependencies checks the queue and the DAG folder until ctx ends. A standby does so too, since it must know
// whether it would do better than the active scheduler.
func (s *scheduler) watchDependencies(ctx context.Context) {
	for failedBefore := false; ; {
		bounded, cancel := context.WithTimeout(ctx, s.timing.lease/2)
		err := s.Queue.Check(bounded)
		cancel()
		var queue, folder models.SchedulerFault
		// One failed check is no fault yet, or a standby that has missed the same short outage would take over.
		if down, is := errors.AsType[*outage.Error](err); is && failedBefore {
			queue = models.SchedulerFault{Kind: models.SchedulerQueueDown, Cause: "the scheduler cannot reach the workers, because " + down.Cause}
		}
		failedBefore = err != nil
		if s.Folder != nil && s.Folder.BusyFor() > max(s.timing.folderWait, 2*s.Folder.LastScanTook()) {
			folder = folderHungFault
		}
		s.Health.update(func() { s.Health.queue, s.Health.folder = queue, folder })
		if !sleep.For(ctx, s.timing.lease/4) {
			return
		}
	}
}
