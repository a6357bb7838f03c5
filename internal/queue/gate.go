package queue

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/models"
)

// A gate turns asynq's polling into waiting. It is a hook on the Redis client of one asynq server, and holds back
// the command that takes a message until there may be one and a slot is free for it.
//
// It knows that command by its shape, which is asynq's private matter. Should an upgrade change it, receivers poll
// every millisecond and the tests that count idle dequeues fail.
type gate struct {
	receiving context.Context // no message is taken once it has ended
	running   *handlers
	takes     func(models.QueueName) bool
	sources   map[string]*source // by the key of their list
	nudged    chan struct{}
	outage    *outage.Log

	// asynq dequeues from a single goroutine, which alone uses these.
	misses    int       // the queues that gave nothing in this round, in which asynq tries each once
	failed    bool      // the last dequeue failed
	checkedAt time.Time // when all queues were last presumed to hold a message
}

// source is one of the queues behind a gate.
type source struct {
	name models.QueueName
	// empty spares Redis the question, until a nudge or the next recheck.
	empty atomic.Bool
}

func newGate(receiving context.Context, takes func(models.QueueName) bool, running *handlers, log *zap.Logger) *gate {
	return &gate{
		receiving: receiving,
		running:   running,
		takes:     takes,
		sources:   map[string]*source{},
		nudged:    make(chan struct{}, 1),
		outage:    outage.New(log, "cannot receive tasks from Redis", "receiving tasks from Redis again"),
	}
}

func (g *gate) add(name models.QueueName, asynqName string) *source {
	list := queueKeyStart + asynqName + queueKeyEnd + "pending"
	g.sources[list] = &source{name: name}
	return g.sources[list]
}

// nudge says that a queue may have gained a message.
func (g *gate) nudge(from *source) {
	from.empty.Store(false)
	select {
	case g.nudged <- struct{}{}:
	default:
	}
}

func (g *gate) DialHook(next redis.DialHook) redis.DialHook { return next }

func (g *gate) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (g *gate) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		from := g.sources[dequeuedList(cmd)]
		if from == nil {
			return next(ctx, cmd)
		}
		err := error(redis.Nil) // "empty", upon which asynq goes on, or asks again with a fresh lease
		// The mark is set before the question, so that no nudge is lost that overtakes the answer.
		if g.hold() && g.takes(from.name) && !from.empty.Swap(true) {
			err = next(ctx, cmd)
			g.record(from, err)
		}
		if errors.Is(err, redis.Nil) {
			g.misses = (g.misses + 1) % len(g.sources)
		}
		return err
	}
}

// hold waits while a dequeue would be pointless, and reports whether it may go ahead. It waits for a message only
// at the start of a round, since asynq sleeps after the end of one.
func (g *gate) hold() bool {
	overdue := time.After(recheck)
	for g.failed || g.misses == 0 && !g.mayHaveMessage() {
		g.failed = false
		select {
		case <-g.nudged:
		case <-overdue:
			g.distrustMarks()
			return g.awaitSlot()
		case <-g.receiving.Done():
			return false
		}
	}
	if time.Since(g.checkedAt) >= recheck {
		g.distrustMarks()
	}
	return g.awaitSlot()
}

func (g *gate) mayHaveMessage() bool {
	for _, from := range g.sources {
		if !from.empty.Load() && g.takes(from.name) {
			return true
		}
	}
	return false
}

func (g *gate) distrustMarks() {
	g.checkedAt = time.Now()
	for _, from := range g.sources {
		from.empty.Store(false)
	}
}

func (g *gate) awaitSlot() bool {
	ctx, cancel := context.WithTimeout(g.receiving, recheck)
	defer cancel()
	return g.running.awaitSlot(ctx)
}

func (g *gate) record(from *source, err error) {
	switch {
	case errors.Is(err, redis.Nil):
		g.outage.Observe(nil)
	case redis.HasErrorPrefix(err, "NOSCRIPT"):
		// The client repeats the command at once, with the script's text.
		from.empty.Store(false)
	default:
		from.empty.Store(false)
		g.misses, g.failed = 0, err != nil
		g.outage.Observe(err)
	}
}

// dequeuedList returns the key of the list from which cmd takes a message, or "" unless it is asynq's dequeue:
//
//	EVALSHA script 4 QUEUE:pending QUEUE:paused QUEUE:active QUEUE:lease lease-end key-prefix
func dequeuedList(cmd redis.Cmder) string {
	args := cmd.Args()
	if len(args) != 9 || !strings.HasPrefix(cmd.Name(), "eval") {
		return ""
	}
	pending, _ := args[3].(string)
	if paused, _ := args[4].(string); !strings.HasSuffix(paused, ":paused") {
		return ""
	}
	return pending
}
