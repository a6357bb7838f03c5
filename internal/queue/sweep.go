package queue

import (
	"context"
	"strings"
	"time"

	"github.com/hibiken/asynq"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
)

// asynq never removes some keys: the messages of a queue that lost its last worker, messages that a worker took and
// never acknowledged, a counter per queue, and the names of queues and dead servers. It is safe to lose any message, so
// a regular sweep simply makes every key expire a day later.
const (
	keyLifetime = 24 * time.Hour
	// sweepInterval is the time between a cluster's sweeps, each of which scans the whole Redis database.
	sweepInterval = time.Hour
	// sweepCheck is how often each process looks whether a sweep is due.
	sweepCheck = 5 * time.Minute

	// noExpiry is the answer of TTL for a key that is kept for ever.
	noExpiry = -1
)

func (r *Redis) sweepRegularly(ctx context.Context) {
	for sleep.For(ctx, sweepCheck) {
		if err := r.sweepIfDue(ctx); err != nil {
			r.log.Debug("cannot sweep Redis", zap.Error(err))
		}
	}
}

func (r *Redis) sweepIfDue(ctx context.Context) error {
	due, err := r.client.SetNX(ctx, r.prefix+"swept", "", sweepInterval).Result()
	if err != nil || !due {
		return err
	}
	inUse, err := r.expireKeys(ctx, keyLifetime)
	if err != nil {
		return err
	}
	if err := r.forgetQueues(ctx, inUse); err != nil {
		return err
	}
	_, err = asynq.NewInspectorFromRedisClient(r.client).Servers() // listing the servers removes the dead ones
	return err
}

// Purge removes all that Redis holds of a cluster that has ended.
func (r *Redis) Purge(ctx context.Context) error {
	if _, err := r.expireKeys(ctx, 0); err != nil {
		return err
	}
	return r.forgetQueues(ctx, nil)
}

// expireKeys gives a lifetime to the cluster's keys that have none, or with 0 deletes them all. It returns the asynq
// queues that had keys.
func (r *Redis) expireKeys(ctx context.Context, lifetime time.Duration) (map[string]bool, error) {
	inUse := map[string]bool{}
	keys := r.client.Scan(ctx, 0, queueKeyPattern, 1000).Iterator()
	for key := range keys.Vals(ctx) {
		name := queueOfKey(key)
		if !strings.HasPrefix(name, r.prefix) {
			continue
		}
		inUse[name] = true
		ttl, err := r.client.TTL(ctx, key).Result()
		if err == nil && (ttl == noExpiry || lifetime == 0) {
			err = r.client.Expire(ctx, key, lifetime).Err()
		}
		if err != nil {
			return nil, err
		}
	}
	return inUse, keys.Err()
}

// forgetQueues removes the cluster's queues that are not in use from asynq's set of names. Delivery does not read
// that set, so a race with a sender is harmless.
func (r *Redis) forgetQueues(ctx context.Context, inUse map[string]bool) error {
	names, err := r.client.SMembers(ctx, queueNamesKey).Result()
	if err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasPrefix(name, r.prefix) && !inUse[name] {
			if err := r.client.SRem(ctx, queueNamesKey, name).Err(); err != nil {
				return err
			}
		}
	}
	return nil
}
