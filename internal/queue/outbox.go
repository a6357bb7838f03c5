package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tideway-scheduler/tideway/internal/sleep"
)

const (
	// outboxLimit is the number of waiting messages at which an Outbox takes no more. A healthy Redis accepts this many
	// in about two seconds.
	outboxLimit = 10_000
	// recoveryPoll is how often an Outbox checks a queue that has failed.
	recoveryPoll = 250 * time.Millisecond
)

var errOutboxRefuses = errors.New("the queue is failing or falling behind")

// An Outbox is a Queue that sends through another Queue in the background, so that a slow or silent Redis never holds
// up the scheduler.
//
// If sending fails, the messages of that call are lost. The Outbox then refuses messages until the other Queue passes
// its Check. So the scheduler keeps offering them, and does not back off as it does for messages that nobody claims.
type Outbox struct {
	Queue
	filled  chan struct{}
	stop    context.CancelFunc
	sending sync.WaitGroup

	mu      sync.Mutex
	waiting []Message
	failing bool
}

// NewOutbox takes over q, which the Outbox closes.
func NewOutbox(q Queue) *Outbox {
	ctx, stop := context.WithCancel(context.Background())
	o := &Outbox{Queue: q, filled: make(chan struct{}, 1), stop: stop}
	o.sending.Go(func() { o.forward(ctx) })
	return o
}

// Send never blocks. It takes all the messages or none.
func (o *Outbox) Send(_ context.Context, messages []Message) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failing || len(o.waiting) >= outboxLimit {
		return errOutboxRefuses
	}
	o.waiting = append(o.waiting, messages...)
	signal(o.filled)
	return nil
}

func (o *Outbox) forward(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-o.filled:
		}
		if o.Queue.Send(ctx, o.take()) == nil {
			continue
		}
		o.setFailing(true)
		for ctx.Err() == nil && o.Check(ctx) != nil {
			sleep.For(ctx, recoveryPoll)
		}
		o.setFailing(false)
	}
}

func (o *Outbox) take() (messages []Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	messages, o.waiting = o.waiting, nil
	return messages
}

func (o *Outbox) setFailing(failing bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failing = failing
}

// Close drops the waiting messages. The next scheduler offers all queued attempts again.
func (o *Outbox) Close() error {
	o.stop()
	err := o.Queue.Close() // This also ends a call that waits for Redis.
	o.sending.Wait()
	return err
}
