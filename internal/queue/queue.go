// Package queue tells workers which attempts are ready for them.
//
// A message is only a hint: it may be lost, late or repeated. The database decides who runs an attempt, and the
// scheduler sends again what nobody has claimed.
//
// Memory serves embedded mode, and Redis a cluster. Redis is built on asynq, whose workers only poll; a hook makes
// them wait for a message instead. All that depends on asynq's internals is in asynq.go. An Outbox in front of Redis
// keeps the scheduler from waiting.
package queue

import (
	"context"
	"errors"
	"time"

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
	// Receive takes messages for a receiver. When ctx ends it takes no more, waits for the running calls of Handle,
	// and returns nil. A message taken just as ctx ends is still handled.
	Receive(ctx context.Context, receiver Receiver) error
	// Check returns nil if messages can be carried, and else an *outage.Error with the cause and its fix.
	Check(ctx context.Context) error
	// Close releases the queue. Call it after Send and Receive have returned.
	Close() error
}

// A Receiver says which queues a worker takes messages from, and how it handles them.
type Receiver struct {
	Queues []models.QueueName
	// Takes reports whether messages of a queue are wanted now. A change takes effect within a second.
	Takes func(models.QueueName) bool
	// Handle is called on its own goroutine, at most Slots times at once. A message is taken only when a slot is free.
	Handle func(models.AttemptKey)
	Slots  int
}

// recheck is the longest time between two checks of a queue. On Redis it bounds the delay after a lost wake-up.
const recheck = time.Second

// signal leaves a value in a channel of capacity one, unless a value is waiting there already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// handlers runs the Handle function of one Receive within its slots.
type handlers struct {
	Receiver
	busy *semaphore.Weighted
}

func newHandlers(receiver Receiver) (*handlers, error) {
	if len(receiver.Queues) == 0 || receiver.Slots < 1 {
		return nil, errors.New("receiving needs at least one queue and one slot")
	}
	return &handlers{receiver, semaphore.NewWeighted(int64(receiver.Slots))}, nil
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
		h.Handle(attempt)
	}()
}

// drain waits for the running calls and keeps every slot, so that no call starts afterwards.
func (h *handlers) drain() {
	_ = h.busy.Acquire(context.Background(), int64(h.Slots)) // fails only when its context ends
}
