package queue

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

// namespacePoll is how often FollowNamespace reads the namespace.
const namespacePoll = time.Second

// FollowNamespace sends and receives in the namespace that read returns, and calls read regularly until Close. A
// namespace is the cluster's id, or that id followed by a colon and more.
//
// Messages that are left behind in an earlier namespace are lost, so the scheduler sends them again.
func (r *Redis) FollowNamespace(ctx context.Context, read func(context.Context) (string, error)) error {
	namespace, err := read(ctx)
	if err != nil {
		return err
	}
	r.namespace.set(namespace)
	r.background.Go(func() {
		for sleep.For(r.open, namespacePoll) {
			ctx, cancel := context.WithTimeout(r.open, answerTimeout)
			// An error is not logged, since the scheduler and the worker report an outage of the database themselves.
			if namespace, err := read(ctx); err == nil && r.namespace.set(namespace) {
				r.log.Debug("moved to another namespace in Redis", zap.String("namespace", namespace))
			}
			cancel()
		}
	})
	return nil
}

// asynqQueue returns the name that a queue has in asynq at present.
func (r *Redis) asynqQueue(name models.QueueName) string {
	namespace, _ := r.namespace.get()
	return namePrefix(namespace) + string(name)
}

func namePrefix(namespace string) string { return "tideway:" + namespace + ":" }
