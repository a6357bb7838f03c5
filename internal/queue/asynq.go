package queue

// This file holds all that depends on asynq's internals: the names of its keys, the commands that it needs, the shape of
// the command that takes a message, and the order in which it sends that command. Tests check each against a real Redis.

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// The keys of a queue are "asynq:{NAME}:...".
	queueKeyStart, queueKeyEnd = "asynq:{", "}:"
	// queueKeyPattern matches the keys of all queues.
	queueKeyPattern = queueKeyStart + "*"
	// queueNamesKey is the set that holds the names of all queues.
	queueNamesKey = "asynq:queues"
)

// queueKey returns the name of one of an asynq queue's keys. The key "pending" is the list of the queue's messages.
func queueKey(queue, key string) string { return queueKeyStart + queue + queueKeyEnd + key }

// deliveryCommands returns one call of each command with which asynq sends, takes and acknowledges a message. The calls
// use the keys of a queue, and leave nothing behind.
//
// A write comes first, because go-redis looks only at a pipeline's first reply to see that the server has become a
// replica, and then reconnects.
func deliveryCommands(queue string) [][]any {
	hash, list, sorted, counter := queueKey(queue, "t:"), queueKey(queue, "pending"), queueKey(queue, "lease"), queueKey(queue, "processed")
	return [][]any{
		{"hset", hash, "msg", "", "state", ""}, {"hget", hash, "msg"}, {"hdel", hash, "msg"},
		{"lpush", list, ""}, {"rpoplpush", list, list}, {"lrem", list, 0, ""},
		{"zadd", sorted, 0, ""}, {"zrem", sorted, ""},
		{"incr", counter}, {"get", counter}, {"expireat", counter, 0},
		{"del", hash, list, sorted, counter},
		{"sadd", queueNamesKey, queue}, {"srem", queueNamesKey, queue},
		{"eval", "return 1", 1, hash}, {"evalsha", strings.Repeat("0", 40), 1, hash},
	}
}

// withoutCancellations keeps an asynq server from subscribing to its channel of cancellations, which Tideway does not
// use. asynq would wait for the subscription without a deadline, and would leak a connection every 5 s if the Redis
// user may use no channels.
type withoutCancellations struct{ *redis.Client }

// Subscribe returns a closed subscription, and does not connect.
func (c withoutCancellations) Subscribe(ctx context.Context, _ ...string) *redis.PubSub {
	subscription := c.Client.Subscribe(ctx)
	_ = subscription.Close()
	return subscription
}

// queueOfKey returns the name of the asynq queue that a key belongs to.
func queueOfKey(key string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(key, queueKeyStart), queueKeyEnd)
	return name
}

// dequeuedQueue returns the asynq queue from which cmd takes a message, or "" for any other command. A dequeue is:
//
//	EVALSHA script 4 QUEUE:pending QUEUE:paused QUEUE:active QUEUE:lease lease-end key-prefix
func dequeuedQueue(cmd redis.Cmder) string {
	args := cmd.Args()
	if len(args) != 9 || !strings.HasPrefix(cmd.Name(), "eval") {
		return ""
	}
	pending, _ := args[3].(string)
	if paused, _ := args[4].(string); !strings.HasSuffix(paused, ":paused") {
		return ""
	}
	return queueOfKey(pending)
}

// A dequeueHook turns asynq's polling into waiting. It sits on the Redis client of one asynq server, and delays each
// dequeue until the queue may have a message and a slot is free.
//
// asynq dequeues in rounds: a single goroutine tries each queue once, and sleeps if all were empty. The end of a
// message's lease of 30 s is part of the command, so the hook delays a dequeue for at most twice recheck.
type dequeueHook struct {
	receiving context.Context // no message is taken once this has ended
	running   *handlers
	queues    map[string]*hookedQueue // keyed by the queue's name in asynq
	woken     chan struct{}
	outage    *outage.Log

	// The fields below need no lock, since only the goroutine that dequeues uses them.
	misses    int       // how many queues were empty in this round
	failed    bool      // the last dequeue failed
	checkedAt time.Time // when the queues' empty marks were last cleared
}

type hookedQueue struct {
	name models.QueueName
	// empty is set once the queue was found empty, so Redis is not asked. A wake-up or the next recheck clears it.
	empty atomic.Bool
	// emptied is signalled each time that Redis has no message for the queue.
	emptied chan struct{}
}

func (r *Redis) newDequeueHook(receiving context.Context, running *handlers) *dequeueHook {
	queues := map[string]*hookedQueue{}
	for _, name := range running.Queues {
		queues[r.asynqQueue(name)] = &hookedQueue{name: name, emptied: make(chan struct{}, 1)}
	}
	return &dequeueHook{
		receiving: receiving,
		running:   running,
		queues:    queues,
		woken:     make(chan struct{}, 1),
		outage:    outage.New(r.log, "cannot receive tasks from Redis", "receiving tasks from Redis again"),
	}
}

// wake tells the hook that an asynq queue may have gained a message.
func (h *dequeueHook) wake(queue string) {
	h.queues[queue].empty.Store(false)
	signal(h.woken)
}

func (h *dequeueHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h *dequeueHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (h *dequeueHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		queue := h.queues[dequeuedQueue(cmd)]
		if queue == nil {
			return next(ctx, cmd)
		}
		err := error(redis.Nil) // asynq reads this as an empty queue, and goes on with its round
		// The queue is marked empty before Redis is asked, so a wake-up that overtakes the answer is not lost.
		if h.awaitMessage() && h.awaitSlot() && h.running.Takes(queue.name) && !queue.empty.Swap(true) {
			err = next(ctx, cmd)
			h.record(queue, err)
		}
		if errors.Is(err, redis.Nil) {
			h.misses = (h.misses + 1) % len(h.queues)
		}
		return err
	}
}

// awaitMessage waits for a wake-up or the next recheck, and returns false if receiving ends first. It waits only after
// a failure or at the start of a round: a wake-up in the middle of a round could be followed by asynq's own sleep.
func (h *dequeueHook) awaitMessage() bool {
	overdue := time.After(recheck)
	for h.failed || h.misses == 0 && !h.mayHaveMessage() {
		h.failed = false
		select {
		case <-h.woken:
		case <-overdue:
			h.clearEmptyMarks()
			return true
		case <-h.receiving.Done():
			return false
		}
	}
	if time.Since(h.checkedAt) >= recheck {
		h.clearEmptyMarks()
	}
	return true
}

func (h *dequeueHook) mayHaveMessage() bool {
	for _, queue := range h.queues {
		if !queue.empty.Load() && h.running.Takes(queue.name) {
			return true
		}
	}
	return false
}

func (h *dequeueHook) clearEmptyMarks() {
	h.checkedAt = time.Now()
	for _, queue := range h.queues {
		queue.empty.Store(false)
	}
}

func (h *dequeueHook) awaitSlot() bool {
	ctx, cancel := context.WithTimeout(h.receiving, recheck)
	defer cancel()
	return h.running.awaitSlot(ctx)
}

func (h *dequeueHook) record(queue *hookedQueue, err error) {
	switch {
	case errors.Is(err, redis.Nil):
		signal(queue.emptied)
		h.outage.Observe(nil)
	case redis.HasErrorPrefix(err, "NOSCRIPT"):
		// The client repeats the command at once, with the script's text.
		queue.empty.Store(false)
	default:
		queue.empty.Store(false)
		h.misses, h.failed = 0, err != nil
		h.outage.Observe(err)
	}
}
