package queue

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// Memory is a Queue within one process. Each of its queues is unbounded and first in, first out.
type Memory struct {
	mu      sync.Mutex
	pending map[models.QueueName][]models.AttemptKey // holds no empty queue
	sent    chan struct{}                            // closed and replaced by each Send
}

func NewMemory() *Memory {
	return &Memory{pending: map[models.QueueName][]models.AttemptKey{}, sent: make(chan struct{})}
}

// Send never blocks and never fails.
func (m *Memory) Send(_ context.Context, messages []Message) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, message := range messages {
		m.pending[message.Queue] = append(m.pending[message.Queue], message.Attempt)
	}
	close(m.sent)
	m.sent = make(chan struct{})
	return nil
}

func (m *Memory) Receive(ctx context.Context, receiver Receiver) error {
	running, err := newHandlers(receiver)
	if err != nil {
		return err
	}
	defer running.drain()
	for running.awaitSlot(ctx) {
		attempt, retry := m.take(receiver)
		if retry == nil {
			running.start(context.WithoutCancel(ctx), attempt)
			continue
		}
		select {
		case <-retry:
		case <-time.After(recheck):
		case <-ctx.Done():
		}
	}
	return nil
}

// take removes the oldest message of one of the queues, chosen at random so that none starves. If all are empty it
// returns a channel that is closed when another try is worthwhile.
func (m *Memory) take(receiver Receiver) (attempt models.AttemptKey, retry <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, i := range rand.Perm(len(receiver.Queues)) {
		name := receiver.Queues[i]
		pending, ok := m.pending[name]
		if !ok || !receiver.Takes(name) {
			continue
		}
		if len(pending) == 1 {
			delete(m.pending, name)
		} else {
			m.pending[name] = pending[1:]
		}
		return pending[0], nil
	}
	return models.AttemptKey{}, m.sent
}

func (m *Memory) Check(context.Context) error { return nil }

func (m *Memory) Close() error { return nil }
