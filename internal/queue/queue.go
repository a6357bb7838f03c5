// Package queue tells workers which attempts are ready for them.
//
// A message is only a hint: it may be lost, late or repeated. The database decides who runs an attempt, and the
// scheduler sends again what nobody has claimed.
package queue

import (
	"context"
	"errors"

	"golang.org/x/sync/semaphore"

	"github.com/tideway-scheduler/tideway/models"
)

// A Message offers an attempt to the workers of one queue.
type Message struct {
	Queue   models.QueueName
	Attempt models.AttemptKey
}

// Queue carries messages from the scheduler to workers. It is safe for concurrent use.
type Queue interface {
	// Send offers messages in order. It gives up at the first error.
	Send(ctx context.Context, messages []Message) error
	// Receive calls handle, each time on its own goroutine and at most slots at once, for messages on these queues;
	// a message is taken only when a slot is free. When ctx ends it takes no more, waits for the running calls, and
	// returns nil. A message taken just as ctx ends is still handled.
	Receive(ctx context.Context, queues []models.QueueName, slots int, handle func(models.AttemptKey)) error
	// Close releases the queue. Call it after Send and Receive have returned.
	Close() error
}

// handlers runs the handle function of one Receive within its slots.
type handlers struct {
	handle func(models.AttemptKey)
	slots  int64
	busy   *semaphore.Weighted
}

func newHandlers(queues []models.QueueName, slots int, handle func(models.AttemptKey)) (*handlers, error) {
	if len(queues) == 0 || slots < 1 {
		return nil, errors.New("receiving needs at least one queue and one slot")
	}
	return &handlers{handle: handle, slots: int64(slots), busy: semaphore.NewWeighted(int64(slots))}, nil
}

// awaitSlot reports whether a slot was free before ctx ended. The slot stays free until the next start, because a
// receiver takes one message at a time.
func (h *handlers) awaitSlot(ctx context.Context) bool {
	if h.busy.Acquire(ctx, 1) != nil {
		return false
	}
	h.busy.Release(1)
	return true
}

// start handles an attempt in the background, unless ctx ends before a slot is free.
func (h *handlers) start(ctx context.Context, attempt models.AttemptKey) {
	if h.busy.Acquire(ctx, 1) != nil {
		return
	}
	go func() {
		defer h.busy.Release(1)
		h.handle(attempt)
	}()
}

// drain waits for the running calls and keeps every slot, so that no call starts afterwards.
func (h *handlers) drain() {
	_ = h.busy.Acquire(context.Background(), h.slots) // fails only when its context ends
}
