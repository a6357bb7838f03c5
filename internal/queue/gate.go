package queue

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
)

// maxHold is the longest that the gate holds a command. It bounds the delay after a lost nudge, and must stay well
// below asynq's lease of 30 s, whose end is written into the command before the gate sees it.
const maxHold = time.Second

// A gate turns asynq's polling into waiting. It is a hook on the Redis client of one asynq server, and holds back
// the command that takes a message until there may be one and a slot is free for it.
//
// It knows that command by its shape, which is asynq's private matter. Should an upgrade change it, receivers poll
// every millisecond and the tests that count idle dequeues fail.
type gate struct {
	receiving context.Context // no message is taken once it has ended
	running   *handlers
	queues    int
	nudged    chan struct{}
	outage    outage

	// asynq dequeues from a single goroutine, which alone uses these.
	foundEmpty map[string]bool // the queues found empty since the last message or wait
	failed     bool            // the last dequeue failed
}

func newGate(receiving context.Context, queues int, running *handlers, log *zap.Logger) *gate {
	return &gate{
		receiving:  receiving,
		running:    running,
		queues:     queues,
		nudged:     make(chan struct{}, 1),
		outage:     outage{log: log, began: "cannot receive tasks from Redis", ended: "receiving tasks from Redis again"},
		foundEmpty: map[string]bool{},
	}
}

// nudge says that a queue may have gained a message.
func (g *gate) nudge() {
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
		list, ok := dequeuedList(cmd)
		if !ok {
			return next(ctx, cmd)
		}
		if !g.hold() {
			return redis.Nil // "empty", upon which asynq asks again with a fresh lease
		}
		err := next(ctx, cmd)
		g.record(list, err)
		return err
	}
}

// hold waits while a dequeue would be pointless, and reports whether it may go ahead.
func (g *gate) hold() bool {
	if g.failed || len(g.foundEmpty) == g.queues {
		select {
		case <-g.nudged:
		case <-time.After(maxHold):
		case <-g.receiving.Done():
		}
		g.failed = false
		clear(g.foundEmpty)
	}
	ctx, cancel := context.WithTimeout(g.receiving, maxHold)
	defer cancel()
	return g.running.awaitSlot(ctx)
}

func (g *gate) record(list string, err error) {
	switch {
	case err == nil:
		clear(g.foundEmpty)
		g.outage.observe(nil)
	case errors.Is(err, redis.Nil):
		g.foundEmpty[list] = true
		g.outage.observe(nil)
	case redis.HasErrorPrefix(err, "NOSCRIPT"):
		// The client repeats the command at once, with the script's text.
	default:
		g.failed = true
		g.outage.observe(err)
	}
}

// dequeuedList returns the key of the list from which cmd takes a message, if it is asynq's dequeue:
//
//	EVALSHA script 4 QUEUE:pending QUEUE:paused QUEUE:active QUEUE:lease lease-end key-prefix
func dequeuedList(cmd redis.Cmder) (key string, ok bool) {
	args := cmd.Args()
	if len(args) != 9 || !strings.HasPrefix(cmd.Name(), "eval") {
		return "", false
	}
	pending, _ := args[3].(string)
	paused, _ := args[4].(string)
	return pending, strings.HasSuffix(pending, ":pending") && strings.HasSuffix(paused, ":paused")
}
