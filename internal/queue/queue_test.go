package queue

import (
	"context"
	"flag"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// patience bounds the wait for something that must happen.
	patience = 20 * time.Second
	// quietPeriod is how long a test watches for something that must not.
	quietPeriod = 50 * time.Millisecond
)

func TestMain(m *testing.M) {
	// These tests mostly wait for timeouts, so more of them run at once than there are cores.
	_ = flag.Set("test.parallel", "8")
	// After an outage go-redis redials once a second, and notices Close only between tries.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}

var implementations = map[string]func(testing.TB) Queue{
	"memory": func(testing.TB) Queue { return NewMemory() },
	"redis": func(tb testing.TB) Queue {
		tb.Helper()
		return open(tb, testenv.StartRedis(tb).URL, "test", zap.NewNop())
	},
	"valkey": func(tb testing.TB) Queue {
		tb.Helper()
		return open(tb, testenv.StartValkey(tb).URL, "test", zap.NewNop())
	},
}

func open(tb testing.TB, url, namespace string, log *zap.Logger) *Redis {
	tb.Helper()
	q, err := OpenRedis(tb.Context(), url, namespace, log)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, q.Close()) })
	return q
}

// attempt returns attempt n of a task that is named after the queue it is sent to.
func attempt(queue models.QueueName, n int) models.AttemptKey {
	return models.AttemptKey{
		InstanceKey: models.InstanceKey{RunKey: 1<<62 + 1, TaskID: models.TaskID(queue), MapIndex: models.NoIndex},
		Number:      n,
	}
}

// batch returns messages for the attempts numbered first to last.
func batch(queue models.QueueName, first, last int) (messages []Message) {
	for n := first; n <= last; n++ {
		messages = append(messages, Message{Queue: queue, Attempt: attempt(queue, n)})
	}
	return messages
}

func send(tb testing.TB, q Queue, queue models.QueueName, first, last int) {
	tb.Helper()
	require.NoError(tb, q.Send(tb.Context(), batch(queue, first, last)))
}

// A receiver is a running Receive whose calls keep their slots until the test finishes them.
type receiver struct {
	tb            testing.TB
	started       chan models.AttemptKey
	finish        chan struct{} // each value ends one call
	finishAll     func()        // ends every call, now and in future
	stop          context.CancelFunc
	returned      chan struct{}
	takesOptional atomic.Bool
}

// optional is a queue that a receiver does not take from at first.
const optional = "optional"

func receive(tb testing.TB, q Queue, slots int, queues ...models.QueueName) *receiver {
	tb.Helper()
	ctx, stop := context.WithCancel(tb.Context())
	r := &receiver{
		tb: tb, stop: stop,
		started: make(chan models.AttemptKey, 1000), finish: make(chan struct{}), returned: make(chan struct{}),
	}
	r.finishAll = sync.OnceFunc(func() { close(r.finish) })
	go func() {
		defer close(r.returned)
		assert.NoError(tb, q.Receive(ctx, Receiver{
			Queues: queues, Slots: slots,
			Takes: func(name models.QueueName) bool { return name != optional || r.takesOptional.Load() },
			Handle: func(key models.AttemptKey) {
				r.started <- key
				<-r.finish
			},
		}))
	}()
	tb.Cleanup(r.close)
	return r
}

func (r *receiver) close() {
	r.stop()
	r.finishAll()
	await(r.tb, r.returned)
}

func (r *receiver) next() models.AttemptKey {
	r.tb.Helper()
	return await(r.tb, r.started)
}

// numbers returns the attempt numbers of the next count calls.
func (r *receiver) numbers(count int) (numbers []int) {
	r.tb.Helper()
	for range count {
		numbers = append(numbers, r.next().Number)
	}
	return numbers
}

func await[T any](tb testing.TB, c <-chan T) (value T) {
	tb.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		require.FailNow(tb, "nothing arrived")
	}
	return value
}

func assertSilent[T any](tb testing.TB, c <-chan T) {
	tb.Helper()
	select {
	case value := <-c:
		assert.Failf(tb, "nothing should arrive", "got %v", value)
	case <-time.After(quietPeriod):
	}
}

func TestContract(t *testing.T) {
	t.Parallel()
	clauses := map[string]func(*testing.T, Queue){
		"order":           deliversInOrder,
		"names":           keepsQueuesApart,
		"slots":           takesOnlyForAFreeSlot,
		"fairness":        servesQueuesFairly,
		"sharing":         sharesBetweenReceivers,
		"stopping":        waitsForRunningCalls,
		"stopping midway": losesNothingByStopping,
		"unwanted":        leavesAnUnwantedQueueAlone,
		"arguments":       refusesToReceiveNothing,
	}
	for implementation, newQueue := range implementations {
		for clause, check := range clauses {
			t.Run(implementation+"/"+clause, func(t *testing.T) {
				t.Parallel()
				check(t, newQueue(t))
			})
		}
	}
}

func deliversInOrder(t *testing.T, q Queue) {
	t.Helper()
	require.NoError(t, q.Check(t.Context()))
	require.NoError(t, q.Send(t.Context(), nil))
	send(t, q, "a", 1, 3)
	r := receive(t, q, 1, "a")
	r.finishAll()
	assert.Equal(t, []int{1, 2, 3}, r.numbers(3))

	send(t, q, "a", 3, 5)
	assert.Equal(t, []int{3, 4, 5}, r.numbers(3), "a repeated message is delivered again")
}

func keepsQueuesApart(t *testing.T, q Queue) {
	t.Helper()
	names := []models.QueueName{"gpu", "GPU", "gpu.large-1_a", "очередь", "夜間"}
	for _, name := range names {
		send(t, q, name, 1, 1)
	}
	for _, name := range names {
		r := receive(t, q, 4, name, name)
		assert.Equal(t, attempt(name, 1), r.next())
		assertSilent(t, r.started)
	}
}

func takesOnlyForAFreeSlot(t *testing.T, q Queue) {
	t.Helper()
	full := receive(t, q, 2, "a")
	send(t, q, "a", 1, 4)
	assert.ElementsMatch(t, []int{1, 2}, full.numbers(2))
	assertSilent(t, full.started)

	assert.Equal(t, 3, receive(t, q, 1, "a").next().Number, "the full receiver holds no message back")

	full.finish <- struct{}{}
	assert.Equal(t, 4, full.next().Number)
}

func servesQueuesFairly(t *testing.T, q Queue) {
	t.Helper()
	queues := []models.QueueName{"a", "b", "c"}
	for _, name := range queues {
		send(t, q, name, 1, 150)
	}
	r := receive(t, q, 150, queues...)
	served := map[models.TaskID]int{}
	for range 150 {
		served[r.next().TaskID]++
	}
	for _, name := range queues {
		// 50 are expected; chance gives 15 or fewer less than once in a billion runs.
		assert.Greater(t, served[models.TaskID(name)], 15, name)
	}
}

func sharesBetweenReceivers(t *testing.T, q Queue) {
	t.Helper()
	receivers := []*receiver{receive(t, q, 4, "a"), receive(t, q, 4, "a"), receive(t, q, 4, "a", "b")}
	send(t, q, "a", 1, 12)
	var numbers []int
	for _, r := range receivers {
		numbers = append(numbers, r.numbers(4)...)
	}
	assert.ElementsMatch(t, []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, numbers)
}

func waitsForRunningCalls(t *testing.T, q Queue) {
	t.Helper()
	r := receive(t, q, 2, "a")
	send(t, q, "a", 1, 1)
	r.next()

	r.stop()
	assertSilent(t, r.returned)
	send(t, q, "a", 2, 2)
	assertSilent(t, r.started)

	r.finishAll()
	await(t, r.returned)
	assert.Equal(t, 2, receive(t, q, 1, "a").next().Number)
}

func losesNothingByStopping(t *testing.T, q Queue) {
	t.Helper()
	const total = 100
	send(t, q, "a", 1, total)
	handled := map[int]int{}
	for len(handled) < total {
		r := receive(t, q, 4, "a")
		r.finishAll()
		handled[r.next().Number]++
		r.close()
		for _, n := range r.numbers(len(r.started)) {
			handled[n]++
		}
	}
	for n, times := range handled {
		assert.Equal(t, 1, times, "attempt %d", n)
	}
}

func leavesAnUnwantedQueueAlone(t *testing.T, q Queue) {
	t.Helper()
	r := receive(t, q, 4, optional, "a")
	send(t, q, optional, 1, 1)
	send(t, q, "a", 2, 2)
	assert.Equal(t, 2, r.next().Number)
	assertSilent(t, r.started)
	r.takesOptional.Store(true)
	assert.Equal(t, 1, r.next().Number)
}

func refusesToReceiveNothing(t *testing.T, q Queue) {
	t.Helper()
	assert.ErrorContains(t, q.Receive(t.Context(), Receiver{Slots: 1}), "at least one queue")
	assert.ErrorContains(t, q.Receive(t.Context(), Receiver{Queues: []models.QueueName{"a"}}), "one slot")
}
