package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

// quickPoll is how often a receiver asks for messages if Redis does not let it wait for them.
const quickPoll = 25 * time.Millisecond

// Receive acknowledges a message as soon as Handle has started. So asynq's leases, timeouts and cancellation never
// touch a running call, and a worker that dies while its calls run leaves nothing in Redis.
func (r *Redis) Receive(ctx context.Context, receiver Receiver) error {
	running, err := newHandlers(receiver)
	if err != nil {
		return err
	}
	defer running.drain()
	for err == nil && ctx.Err() == nil {
		err = r.receiveInNamespace(ctx, running)
	}
	return err
}

// receiveInNamespace returns when ctx ends or the namespace changes.
func (r *Redis) receiveInNamespace(ctx context.Context, running *handlers) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	_, current := r.namespace.get()
	defer context.AfterFunc(current, stop)()
	hook := r.newDequeueHook(ctx, running)
	// Each queue occupies a connection while it waits. Closing the client ends the waits.
	options := *r.options
	options.PoolSize, options.MaxActiveConns = len(hook.queues), 0
	waiting := redis.NewClient(&options)
	defer waiting.Close()
	for queue := range hook.queues {
		go r.wakeOnMessages(ctx, waiting, hook, queue)
	}
	client := r.newClient()
	client.AddHook(hook)
	return r.serve(ctx, client, slices.Collect(maps.Keys(hook.queues)), running.start)
}

// wakeOnMessages wakes the hook whenever an asynq queue that the hook found empty has a message, until ctx ends.
func (r *Redis) wakeOnMessages(ctx context.Context, client *redis.Client, hook *dequeueHook, queue string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hook.queues[queue].emptied:
		}
		err := error(redis.Nil)
		for errors.Is(err, redis.Nil) {
			err = r.awaitPending(ctx, client, queue)
		}
		switch {
		case err == nil:
			hook.wake(queue)
		case isUnknownCommand(err) || redis.IsPermissionError(err):
			// Redis is older than 6.2, or the user may not block. The hook polls until the next try.
			for until := time.Now().Add(recheck); time.Now().Before(until) && sleep.For(ctx, quickPoll); {
				hook.wake(queue)
			}
		}
		// After any other error the hook's next recheck reports the outage, or finds the queue empty again.
	}
}

// awaitPending returns nil as soon as an asynq queue has a message, or redis.Nil if the queue stays empty for a while.
//
// Moving the last element of a list to the same place changes nothing, but blocks while the list is empty. Unlike
// pub/sub this needs no channel in an ACL, misses no message, and has a deadline that exposes a dead connection.
func (r *Redis) awaitPending(ctx context.Context, client *redis.Client, queue string) error {
	ctx, cancel := context.WithTimeout(ctx, recheck+r.options.ReadTimeout)
	defer cancel()
	pending := queueKey(queue, "pending")
	return client.BLMove(ctx, pending, pending, "RIGHT", "RIGHT", recheck).Err()
}

// serve runs an asynq server that passes one message at a time to handle, until ctx ends. It closes the client.
func (r *Redis) serve(ctx context.Context, client *redis.Client, queues []string, handle func(context.Context, models.AttemptKey)) error {
	weights := map[string]int{}
	for _, queue := range queues {
		weights[queue] = 1 // asynq tries queues of equal weight in random order
	}
	server := asynq.NewServerFromRedisClient(withoutCancellations{client}, asynq.Config{
		Concurrency:       1,
		Queues:            weights,
		TaskCheckInterval: time.Millisecond, // The hook does the waiting, so asynq's own sleep is short.
		Logger:            asynqLog{r.log.Sugar()},
		LogLevel:          asynq.WarnLevel,
	})
	err := server.Start(asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
		if attempt, ok := r.decode(task); ok {
			handle(ctx, attempt)
		}
		return nil // an error would archive the message
	}))
	if err != nil {
		_ = client.Close()
		return fmt.Errorf("start receiving from Redis: %w", err)
	}

	<-ctx.Done()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		server.Shutdown()
		_ = client.Close()
	}()
	select {
	case <-stopped:
	case <-time.After(r.options.ReadTimeout): // Redis is frozen, and each step of the shutdown will wait out a timeout
	}
	return nil
}

func (r *Redis) decode(task *asynq.Task) (attempt models.AttemptKey, ok bool) {
	err := json.Unmarshal(task.Payload(), &attempt)
	if err != nil || task.Type() != taskType || attempt.TaskID == "" || attempt.Number < 1 {
		r.log.Warn("dropped a malformed queue message", zap.String("payload", fmt.Sprintf("%.200s", task.Payload())))
		return attempt, false
	}
	return attempt, true
}
