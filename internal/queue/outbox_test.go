package queue

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// heldQueue holds each call of Send or Check until the test gives its result.
type heldQueue struct {
	*Memory
	sends   chan []Message
	checks  chan struct{}
	results chan error
}

func newHeldOutbox(t *testing.T) (*Outbox, heldQueue) {
	t.Helper()
	t.Parallel()
	q := heldQueue{NewMemory(), make(chan []Message, 10), make(chan struct{}, 10), make(chan error)}
	outbox := NewOutbox(q)
	t.Cleanup(func() { assert.NoError(t, outbox.Close()) })
	return outbox, q
}

func (q heldQueue) Send(ctx context.Context, messages []Message) error {
	q.sends <- messages
	return q.result(ctx)
}

func (q heldQueue) Check(ctx context.Context) error {
	q.checks <- struct{}{}
	return q.result(ctx)
}

func (q heldQueue) result(ctx context.Context) error {
	select {
	case err := <-q.results:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestAnOutboxDoesNotWaitAndKeepsTheOrder(t *testing.T) {
	outbox, q := newHeldOutbox(t)
	send(t, outbox, "a", 1, 2)
	assert.Equal(t, batch("a", 1, 2), await(t, q.sends))
	send(t, outbox, "a", 3, 3)
	send(t, outbox, "a", 4, outboxLimit+2)
	assert.Error(t, outbox.Send(t.Context(), batch("b", 1, 1)), "the outbox is full")

	q.results <- nil
	assert.Equal(t, batch("a", 3, outboxLimit+2), await(t, q.sends))
}

func TestAnOutboxRefusesMessagesUntilTheQueueRecovers(t *testing.T) {
	outbox, q := newHeldOutbox(t)
	send(t, outbox, "a", 1, 1)
	await(t, q.sends)
	for range 2 {
		q.results <- assert.AnError
		await(t, q.checks)
		assert.Error(t, outbox.Send(t.Context(), batch("a", 2, 2)))
	}

	q.results <- nil
	require.Eventually(t, func() bool { return outbox.Send(t.Context(), batch("a", 3, 3)) == nil }, patience, quietPeriod/10)
	assert.Equal(t, batch("a", 3, 3), await(t, q.sends))
}
