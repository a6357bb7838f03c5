package queue

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/models"
)

// If this test fails after an upgrade of asynq, bring asynq.go in line with the new version.
func TestAsynqBehavesAsTheHookExpects(t *testing.T) {
	f := setup(t)
	a, b := f.asynqQueue("a"), f.asynqQueue("b")
	send(t, f, "a", 1, 1)
	keys := f.client.Keys(t.Context(), queueKeyPattern).Val()
	assert.NotEmpty(t, keys)
	for _, key := range keys {
		assert.Equal(t, a, queueOfKey(key))
	}
	assert.Equal(t, []string{a}, f.client.SMembers(t.Context(), queueNamesKey).Val())
	assert.Len(t, f.client.Keys(t.Context(), "*").Val(), len(keys)+1, "asynq writes no other key")

	// A bare asynq server runs for a while, and its client reports each command that dequeuedQueue recognizes.
	const rounds = 20
	spy := &dequeueSpy{t: t, answered: make(chan string, 2*rounds+1)}
	client := f.newClient()
	client.AddHook(spy)
	ctx, stop := context.WithCancel(t.Context())
	var handled atomic.Int64
	returned := make(chan error)
	go func() {
		returned <- f.serve(ctx, client, []string{a, b}, func(context.Context, models.AttemptKey) { handled.Add(1) })
	}()
	var order []string
	for range 2*rounds + 1 {
		order = append(order, await(t, spy.answered))
	}
	stop()
	require.NoError(t, await(t, returned))

	assert.EqualValues(t, 1, handled.Load())
	assert.EqualValues(t, spy.total.Load(), f.calls("rpoplpush"), "every dequeue is recognized, and nothing else")
	// The message is found in the first round, which ends there. Each later round tries every queue once.
	for round := range slices.Chunk(order[slices.Index(order, a)+1:], 2) {
		if len(round) == 2 {
			assert.ElementsMatch(t, []string{a, b}, round)
		}
	}
}

// dequeueSpy reports the queue of each dequeue that Redis has run.
type dequeueSpy struct {
	*dequeueHook // for the methods that only pass on
	t            *testing.T
	answered     chan string
	total        atomic.Int64
	busy         atomic.Bool
}

func (s *dequeueSpy) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		queue := dequeuedQueue(cmd)
		if queue == "" {
			return next(ctx, cmd)
		}
		assert.False(s.t, s.busy.Swap(true), "asynq sends one dequeue at a time")
		defer s.busy.Store(false)
		leaseEnd, _ := cmd.Args()[7].(int64)
		assert.Greater(s.t, time.Until(time.Unix(leaseEnd, 0)), 10*recheck, "the lease outlasts the hook's delay")
		err := next(ctx, cmd)
		if !redis.HasErrorPrefix(err, "NOSCRIPT") && s.total.Add(1) <= int64(cap(s.answered)) {
			s.answered <- queue
		}
		return err
	}
}

func TestTheHookWaitsAfterAFailure(t *testing.T) {
	t.Parallel()
	receiver := Receiver{Queues: []models.QueueName{"a"}, Slots: 1, Takes: func(models.QueueName) bool { return true }}
	running, err := newHandlers(receiver)
	require.NoError(t, err)
	r := &Redis{log: zap.NewNop()}
	r.namespace.set("test")
	hook := r.newDequeueHook(t.Context(), running)
	var dequeues atomic.Int64
	process := hook.ProcessHook(func(context.Context, redis.Cmder) error { dequeues.Add(1); return assert.AnError })

	began := time.Now()
	for range 2 {
		cmd := redis.NewCmd(t.Context(), "evalsha", "sha", 4, "asynq:{tideway:test:a}:pending", "a:paused", "a:active", "a:lease", 0, "a:t:")
		assert.ErrorIs(t, process(t.Context(), cmd), assert.AnError)
	}
	assert.EqualValues(t, 2, dequeues.Load())
	assert.GreaterOrEqual(t, time.Since(began), recheck)
}
