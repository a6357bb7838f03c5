package queue

import (
	"context"
	"sync/atomic"

	"go.uber.org/zap"
)

// asynqLog lowers asynq's lines to debug level, because during an outage each of its loops complains every few seconds.
type asynqLog struct{ *zap.SugaredLogger }

func (l asynqLog) Info(args ...any)  { l.Debug(args...) }
func (l asynqLog) Warn(args ...any)  { l.Debug(args...) }
func (l asynqLog) Error(args ...any) { l.Debug(args...) }

// driverLog does the same for go-redis, which has one logger per process. The queue opened last gets its lines.
var driverLog goRedisLog

type goRedisLog struct{ target atomic.Pointer[zap.Logger] }

func (l *goRedisLog) Printf(_ context.Context, format string, args ...any) {
	if log := l.target.Load(); log != nil {
		log.Sugar().Debugf(format, args...)
	}
}
