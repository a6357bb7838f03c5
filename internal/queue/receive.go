package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/models"
)

// Receive implements Queue.
//
// asynq sees a message only until Handle has started: it takes one, acknowledges it, and comes back for the next.
// So its leases, timeouts and cancellation never touch a running call, and a worker that dies while its calls run
// leaves nothing in Redis.
func (r *Redis) Receive(ctx context.Context, receiver Receiver) error {
	running, err := newHandlers(receiver)
	if err != nil {
		return err
	}
	defer running.drain()

	weights := map[string]int{}
	gate := newGate(ctx, receiver.Takes, running, r.log)
	channels := map[string]*source{}
	for _, name := range receiver.Queues {
		weights[r.asynqQueue(name)] = 1 // asynq tries queues of equal weight in random order
		channels[r.wakeChannel(name)] = gate.add(name, r.asynqQueue(name))
	}
	client := r.newClient()
	client.AddHook(gate)
	server := asynq.NewServerFromRedisClient(client, asynq.Config{
		Concurrency:       1,
		Queues:            weights,
		TaskCheckInterval: time.Millisecond, // the gate does the waiting
		Logger:            asynqLog{r.log.Sugar()},
		LogLevel:          asynq.WarnLevel,
	})
	err = server.Start(asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
		if attempt, ok := r.decode(task); ok {
			running.start(ctx, attempt)
		}
		return nil // an error would archive the message
	}))
	if err != nil {
		_ = client.Close()
		return fmt.Errorf("start receiving from Redis: %w", err)
	}

	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		relayNudges(ctx, client, channels, gate)
		server.Shutdown()
		_ = client.Close() // not sooner: asynq panics when its subscription is closed under it
	}()
	<-ctx.Done()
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

// relayNudges wakes the gate whenever a sender publishes on one of the channels, until ctx ends. A subscription,
// the first or one renewed after an outage, wakes it too, since nudges may have been missed before it.
func relayNudges(ctx context.Context, client *redis.Client, channels map[string]*source, gate *gate) {
	subscription := client.Subscribe(ctx, slices.Collect(maps.Keys(channels))...)
	stop := context.AfterFunc(ctx, func() { _ = subscription.Close() })
	defer stop()
	for event := range subscription.ChannelWithSubscriptions() {
		switch event := event.(type) {
		case *redis.Message:
			gate.nudge(channels[event.Channel])
		case *redis.Subscription:
			gate.nudge(channels[event.Channel])
		}
	}
}
