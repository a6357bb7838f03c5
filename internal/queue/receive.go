package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// hookDeadline is how long the hook may take to recognize a dequeue. asynq sends its first as soon as it starts,
	// and the hook sees the command whether or not Redis can be reached.
	hookDeadline = 2 * time.Second
	// pollInterval is how often a receiver whose hook does not work asks Redis for messages.
	pollInterval = 100 * time.Millisecond
)

// Receive acknowledges a message as soon as Handle has started. So asynq's leases, timeouts and cancellation never
// touch a running call, and a worker that dies while its calls run leaves nothing in Redis.
func (r *Redis) Receive(ctx context.Context, receiver Receiver) error {
	running, err := newHandlers(receiver)
	if err != nil {
		return err
	}
	defer running.drain()
	if err := r.receiveOnWakeUps(ctx, running); err != nil || ctx.Err() != nil {
		return err
	}
	r.log.Warn("cannot wait for tasks with this version of asynq; polling Redis instead", zap.Duration("every", pollInterval))
	return r.receiveByPolling(ctx, running)
}

// receiveOnWakeUps returns when ctx ends, or sooner if the hook does not recognize asynq's dequeues.
func (r *Redis) receiveOnWakeUps(ctx context.Context, running *handlers) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	hook := r.newDequeueHook(ctx, running)
	go r.relayWakeUps(ctx, running.Queues, hook)
	go func() {
		if sleep.For(ctx, hookDeadline) && !hook.matched.Load() {
			stop()
		}
	}()
	client := r.newClient()
	client.AddHook(hook)
	// The hook does the waiting, so asynq's own sleep is as short as can be.
	return r.serve(ctx, client, running.Queues, time.Millisecond, running.start)
}

// relayWakeUps passes the senders' wake-ups to the hook until ctx ends. Each subscription, the first or one renewed
// after an outage, counts as a wake-up too, since some may have been missed before it.
func (r *Redis) relayWakeUps(ctx context.Context, queues []models.QueueName, hook *dequeueHook) {
	var channels []string
	for _, name := range queues {
		channels = append(channels, r.wakeChannel(name))
	}
	subscription := r.client.Subscribe(ctx, channels...)
	context.AfterFunc(ctx, func() { _ = subscription.Close() })
	for event := range subscription.ChannelWithSubscriptions() {
		switch event := event.(type) {
		case *redis.Message:
			hook.wake(strings.TrimSuffix(event.Channel, wakeSuffix))
		case *redis.Subscription:
			hook.wake(strings.TrimSuffix(event.Channel, wakeSuffix))
		}
	}
}

// receiveByPolling uses only asynq's public interface. That has no way to skip a queue, so the server is replaced
// whenever the receiver wants other queues.
func (r *Redis) receiveByPolling(ctx context.Context, running *handlers) (err error) {
	wanted := func() []models.QueueName {
		return slices.DeleteFunc(slices.Clone(running.Queues), func(name models.QueueName) bool { return !running.Takes(name) })
	}
	for err == nil && running.awaitSlot(ctx) {
		queues := wanted()
		if len(queues) == 0 {
			sleep.For(ctx, pollInterval)
			continue
		}
		serving, stop := context.WithCancel(ctx)
		go func() {
			for sleep.For(serving, pollInterval) {
				if !slices.Equal(queues, wanted()) {
					stop()
				}
			}
		}()
		err = r.serve(serving, r.newClient(), queues, pollInterval, func(ctx context.Context, attempt models.AttemptKey) {
			running.start(ctx, attempt)
			running.awaitSlot(serving) // asynq takes the next message when this returns
		})
		stop()
	}
	return err
}

// serve runs an asynq server that passes one message at a time to handle, until ctx ends. It closes the client.
func (r *Redis) serve(
	ctx context.Context, client *redis.Client, queues []models.QueueName, interval time.Duration,
	handle func(context.Context, models.AttemptKey),
) error {
	weights := map[string]int{}
	for _, name := range queues {
		weights[r.asynqQueue(name)] = 1 // asynq tries queues of equal weight in random order
	}
	server := asynq.NewServerFromRedisClient(client, asynq.Config{
		Concurrency:       1,
		Queues:            weights,
		TaskCheckInterval: interval,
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
		_ = client.Close() // not sooner: asynq panics when its subscription is closed under it
	}()
	select {
	case <-stopped:
	case <-time.After(answerTimeout): // Redis is frozen, and each step of the shutdown will wait out a timeout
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
