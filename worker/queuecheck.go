package worker

import (
	"context"
	"errors"
	"time"

	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/sleep"
)

// checkQueueEvery is how often a worker asks whether it can use the queue.
const checkQueueEvery = 1500 * time.Millisecond

// watchQueue keeps w.queueFault up to date until ctx ends. A worker that cannot use the queue counts as overloaded, so
// that its tasks go to other workers, and so that the database holds the cause for `tideway why`.
func (w *worker) watchQueue(ctx context.Context) {
	for failedBefore := false; sleep.For(ctx, checkQueueEvery); {
		bounded, cancel := context.WithTimeout(ctx, callTimeout)
		fault, failed := errors.AsType[*outage.Error](w.Queue.Check(bounded))
		cancel()
		// One failed check may be a short outage that the queue rides out by itself.
		if !failed || failedBefore {
			w.queueFault.Store(fault)
		}
		failedBefore = failed
	}
}
