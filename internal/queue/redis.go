package queue

import (
	"context"
	"encoding/json"
	"fmt"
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
	// wakeSuffix is appended to a queue's name to name the pub/sub channel on which senders wake its receivers.
	wakeSuffix = ":wake"
	// noTimeout is needed because asynq reads a timeout of zero as 30 minutes.
	noTimeout = 100 * 365 * 24 * time.Hour
	// answerTimeout is how long Redis may take over one step before it counts as down.
	answerTimeout = 3 * time.Second
)

// Redis is a Queue between processes, on asynq. It reconnects by itself, and outlasts the loss of Redis's data.
type Redis struct {
	options *redis.Options
	prefix  string // begins the name of each asynq queue of this cluster
	log     *zap.Logger

	client      *redis.Client
	sender      *asynq.Client
	sending     *outage.Log
	stopSweeper context.CancelFunc
	sweeper     sync.WaitGroup
}

// OpenRedis connects to a redis:// or rediss:// URL. Queues of different namespaces do not see each other's
// messages. Its errors never hold the password.
func OpenRedis(ctx context.Context, url, namespace string, log *zap.Logger) (*Redis, error) {
	options, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	log = log.With(zap.String("redis", options.Addr))
	r := &Redis{
		options: options,
		prefix:  "tideway:" + namespace + ":",
		log:     log,
		sending: outage.New(log, "cannot send tasks to Redis", "sending tasks to Redis again"),
	}
	driverLog.target.Store(log)
	redis.SetLogger(&driverLog)
	r.client = r.newClient()
	r.sender = asynq.NewClientFromRedisClient(r.client)

	var background context.Context
	background, r.stopSweeper = context.WithCancel(context.WithoutCancel(ctx))
	r.sweeper.Go(func() { r.sweepRegularly(background) })

	if err := r.client.Ping(ctx).Err(); err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("cannot connect to Redis at %s (check %s): %w", options.Addr, setting, err)
	}
	return r, nil
}

func (r *Redis) newClient() *redis.Client {
	options := *r.options
	return redis.NewClient(&options)
}

// Send waits at most three seconds for any one message. It logs the start and the end of an outage, so callers need not
// log its errors.
func (r *Redis) Send(ctx context.Context, messages []Message) error {
	last := map[models.QueueName]int{}
	for i, message := range messages {
		last[message.Queue] = i
	}
	woken := map[models.QueueName]bool{}
	for i, message := range messages {
		// The first message of a queue wakes its workers. The last wakes them again, in case they emptied the queue
		// faster than it was filled.
		err := r.send(ctx, message, !woken[message.Queue] || i == last[message.Queue])
		woken[message.Queue] = true
		if ctx.Err() == nil {
			r.sending.Observe(err)
		}
		if err != nil {
			return fmt.Errorf("send attempt %s to Redis at %s: %w", message.Attempt, r.options.Addr, err)
		}
	}
	return nil
}

func (r *Redis) send(ctx context.Context, message Message, wake bool) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()

	payload, err := json.Marshal(message.Attempt)
	if err != nil {
		return err
	}
	// No asynq.TaskID is set, since a message left by a dead worker would then block every later message for its
	// attempt.
	_, err = r.sender.EnqueueContext(ctx, asynq.NewTask(taskType, payload),
		asynq.Queue(r.asynqQueue(message.Queue)), asynq.MaxRetry(0), asynq.Timeout(noTimeout))
	if err != nil || !wake {
		return err
	}
	return r.client.Publish(ctx, r.wakeChannel(message.Queue), "").Err()
}

func (r *Redis) Close() error {
	defer driverLog.target.CompareAndSwap(r.log, nil)
	r.stopSweeper()
	err := r.client.Close()
	r.sweeper.Wait()
	return err
}

func (r *Redis) asynqQueue(name models.QueueName) string { return r.prefix + string(name) }

func (r *Redis) wakeChannel(name models.QueueName) string { return r.asynqQueue(name) + wakeSuffix }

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
