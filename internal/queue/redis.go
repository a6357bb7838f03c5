package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// taskType labels the asynq tasks whose payload is an AttemptKey in JSON.
	taskType = "attempt"
	// noTimeout is needed because asynq reads a timeout of zero as 30 minutes.
	noTimeout = 100 * 365 * 24 * time.Hour
)

// Redis is a Queue between processes, on asynq. It reconnects by itself, and outlasts the loss of Redis's data.
type Redis struct {
	options   *redis.Options
	sentinels *sentinels // nil unless Redis is found through Sentinel
	prefix    string     // begins the name of each asynq queue of this cluster, in any of its namespaces
	namespace changing[string]
	log       *zap.Logger

	client          *redis.Client
	sender          *asynq.Client
	sending, checks *outage.Log

	// open ends at Close, and the goroutines in background end with it.
	open       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// OpenRedis connects to the Redis or the Sentinels that a URL names. Queues of different clusters do not see each
// other's messages. The namespace is the cluster's id until FollowNamespace is called.
//
// It fails if Redis cannot be reached or refuses the connection. Faults that are mended at the server, such as a full
// memory, are left to Check. Its errors never hold a password.
func OpenRedis(ctx context.Context, url, cluster string, log *zap.Logger) (*Redis, error) {
	u, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	address := cmp.Or(strings.Join(u.sentinels, ","), u.Addr)
	log = log.With(zap.String("redis", address))
	r := &Redis{
		options: u.Options,
		prefix:  namePrefix(cluster),
		log:     log,
		sending: outage.New(log, "cannot send tasks to Redis", "sending tasks to Redis again"),
		checks:  outage.New(log, "Redis cannot carry tasks", "Redis can carry tasks again"),
	}
	r.namespace.set(cluster)
	r.open, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	driverLog.target.Store(log)
	redis.SetLogger(&driverLog)
	r.client = r.newClient()
	if err := r.connect(ctx, u); err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("cannot connect to Redis at %s (check %s): %w", address, setting, err)
	}
	r.sender = asynq.NewClientFromRedisClient(r.client)
	r.background.Go(func() { r.sweepRegularly(r.open) })
	return r, nil
}

func (r *Redis) connect(ctx context.Context, u *redisURL) error {
	if len(u.sentinels) > 0 {
		if err := r.useSentinels(ctx, u, u.sentinels); err != nil {
			return fmt.Errorf("ask Sentinel for the master: %w", err)
		}
	}
	fault := r.probe(ctx)
	if fault != nil && r.sentinels == nil && isRefusal(fault.Err) {
		// A plain URL may name a Sentinel, which refuses the commands of a Redis.
		if err := r.useSentinels(ctx, u, []string{u.Addr}); err == nil {
			fault = r.probe(ctx)
		} else if errors.As(err, new(masterChoiceError)) {
			return err
		}
	}
	switch {
	case fault == nil:
	case isLoginRefused(fault.Err):
		return fmt.Errorf("the user or password is wrong: %w", fault.Err)
	case serverFault(fault.Err, "") == "":
		return fault.Err
	default:
		r.checks.Observe(fault)
	}
	return nil
}

// useSentinels replaces the client with a client that follows the master.
func (r *Redis) useSentinels(ctx context.Context, u *redisURL, addresses []string) (err error) {
	if r.sentinels, err = openSentinels(ctx, u, addresses); err != nil {
		return err
	}
	r.background.Go(func() { r.sentinels.follow(r.open, r.log) })
	r.options.Dialer = r.sentinels.dial
	_ = r.client.Close()
	r.client = r.newClient()
	return nil
}

func (r *Redis) newClient() *redis.Client {
	options := *r.options
	return redis.NewClient(&options)
}

// Send waits at most the read timeout for any one message. It logs the start and the end of an outage, so callers need
// not log its errors.
func (r *Redis) Send(ctx context.Context, messages []Message) error {
	for _, message := range messages {
		err := r.send(ctx, message)
		if ctx.Err() == nil {
			r.sending.Observe(err)
		}
		if err != nil {
			return fmt.Errorf("send attempt %s to Redis: %w", message.Attempt, err)
		}
	}
	r.wakeFirstRelease(ctx, messages)
	return nil
}

func (r *Redis) send(ctx context.Context, message Message) error {
	ctx, cancel := context.WithTimeout(ctx, r.options.ReadTimeout)
	defer cancel()

	payload, err := json.Marshal(message.Attempt)
	if err != nil {
		return err
	}
	// No asynq.TaskID is set, since a message left by a dead worker would then block every later message for its
	// attempt.
	_, err = r.sender.EnqueueContext(ctx, asynq.NewTask(taskType, payload),
		asynq.Queue(r.asynqQueue(message.Queue)), asynq.MaxRetry(0), asynq.Timeout(noTimeout))
	return err
}

// wakeFirstRelease wakes the workers of the first release, which wait on a channel for each queue. They also poll once
// a second, so it does not matter if the Redis user may not publish.
func (r *Redis) wakeFirstRelease(ctx context.Context, messages []Message) {
	if namespace, _ := r.namespace.get(); namePrefix(namespace) != r.prefix {
		return // Those workers know only the namespace that is the cluster's id.
	}
	ctx, cancel := context.WithTimeout(ctx, r.options.ReadTimeout)
	defer cancel()
	woken := map[models.QueueName]bool{}
	for _, message := range messages {
		if !woken[message.Queue] {
			woken[message.Queue] = true
			_ = r.client.Publish(ctx, r.asynqQueue(message.Queue)+":wake", "").Err()
		}
	}
}

func (r *Redis) Close() error {
	defer driverLog.target.CompareAndSwap(r.log, nil)
	r.stop()
	err := r.client.Close()
	if r.sentinels != nil {
		r.sentinels.close()
	}
	r.background.Wait()
	return err
}

// asynqLog lowers asynq's lines to debug level, because during an outage each of its loops complains every few seconds.
type asynqLog struct{ *zap.SugaredLogger }

func (l asynqLog) Info(args ...any)  { l.Debug(args...) }
func (l asynqLog) Warn(args ...any)  { l.Debug(args...) }
func (l asynqLog) Error(args ...any) { l.Debug(args...) }

// driverLog logs go-redis's lines at debug level. go-redis has one logger per process, so the newest queue gets them.
var driverLog goRedisLog

type goRedisLog struct{ target atomic.Pointer[zap.Logger] }

func (l *goRedisLog) Printf(_ context.Context, format string, args ...any) {
	if log := l.target.Load(); log != nil {
		log.Sugar().Debugf(format, args...)
	}
}
