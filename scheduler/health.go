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

// In this package a step is a pass, a takeover, or the shutdown of a term. A scheduler whose step outlasts
// Health.timeout gives up its lease. These constants say what follows if the step still does not end, in multiples of
// that timeout.
const (
	// cancelAfter is when the step is cancelled, even if no standby has taken over.
	cancelAfter = 3
	// unhealthyAfter is when /healthz fails.
	unhealthyAfter = 4
	// exitAfter is when the process ends, since neither systemd nor Docker restarts a process for failing /healthz.
	exitAfter = 8
)

// raisedTimeoutLasts is how long a timeout stays raised after a step was last cut off.
const raisedTimeoutLasts = 10 * time.Minute

var (
	stuckFault = models.SchedulerFault{
		Kind: models.SchedulerStuck, Cause: "the scheduler is stuck and makes no passes: restart it, or start a standby",
	}
	failingFault = models.SchedulerFault{
		Kind: models.SchedulerFailing, Cause: "the scheduler fails and keeps trying again: its log has the error",
	}
	folderHungFault = models.SchedulerFault{
		Kind:  models.SchedulerFolderDown,
		Cause: "reading the DAG folder hangs, so DAGs run as they were last published: check the folder's mount",
	}
	publishFault = models.SchedulerFault{
		Kind:  models.SchedulerFolderDown,
		Cause: "the database refuses a change in the DAG folder, so DAGs run as they were last published: the scheduler's log has the error",
	}
)

// Health tells the probes how a scheduler is doing. Its zero value is ready for use, and it is safe for concurrent use.
type Health struct {
	mutex sync.Mutex
	// inStep is set while a step is under way, and elapsed is how long that step has taken.
	inStep  bool
	elapsed time.Duration
	// timeout is how long a step may take before the scheduler counts as stuck. raisedAt is when it was last doubled.
	timeout  time.Duration
	raisedAt time.Time
	// These are the faults that were last observed. Each is zero while that part works.
	failure, queue, folder, publishing models.SchedulerFault
}

// Alive fails if the scheduler has been stuck for so long that only a restart of the process helps. An outage of the
// database or of Redis does not count, since every call to them returns.
func (h *Health) Alive() error {
	if h.overdue(unhealthyAfter) {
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

// fault returns the most serious of the scheduler's faults, or the zero fault.
func (h *Health) fault() models.SchedulerFault {
	if h.overdue(1) {
		return stuckFault
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return cmp.Or(h.failure, h.queue, h.folder, h.publishing)
}

// overdue reports whether the present step has taken longer than the given multiple of the timeout.
func (h *Health) overdue(timeouts int) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.elapsed > time.Duration(timeouts)*h.timeout
}

// timeSteps measures the present step until ctx ends. It counts ticks and reads no clock, so that the time for which
// the process or its virtual machine was paused does not make a step look stuck.
func (h *Health) timeSteps(ctx context.Context, tick time.Duration) {
	for sleep.For(ctx, tick) {
		h.update(func() {
			if h.inStep {
				h.elapsed += tick
			}
		})
	}
}

// update changes fields of h under its lock.
func (h *Health) update(change func()) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	change()
}

func (h *Health) beginStep() { h.update(func() { h.inStep, h.elapsed = true, 0 }) }

func (h *Health) endStep() { h.update(func() { h.inStep, h.elapsed = false, 0 }) }

// notePass ends the step of a pass that has succeeded, which also shows that an earlier failure is over.
func (h *Health) notePass() {
	h.update(func() { h.inStep, h.elapsed, h.failure = false, 0, models.SchedulerFault{} })
}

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
		if s.Folder != nil && s.Folder.StalledFor() > s.timing.fileTimeout {
			folder = folderHungFault
		}
		s.Health.update(func() { s.Health.queue, s.Health.folder = queue, folder })
		if !sleep.For(ctx, s.timing.lease/4) {
			return
		}
	}
}
