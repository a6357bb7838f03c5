// Package outage logs a run of failures twice, when it begins and when it ends, and not each failure in between.
package outage

import (
	"sync/atomic"

	"go.uber.org/zap"
)

// Log tracks whether the calls to one server are failing. It is safe for concurrent use.
type Log struct {
	log          *zap.Logger
	began, ended string
	ongoing      atomic.Bool
}

// New returns a Log with the messages for the beginning and the end of an outage.
func New(log *zap.Logger, began, ended string) *Log {
	return &Log{log: log, began: began, ended: ended}
}

// Observe records the result of a call, and logs a message if an outage begins or ends with it.
func (l *Log) Observe(err error) {
	switch {
	case err != nil && l.ongoing.CompareAndSwap(false, true):
		l.log.Warn(l.began, zap.Error(err))
	case err == nil && l.ongoing.CompareAndSwap(true, false):
		l.log.Info(l.ended)
	}
}
