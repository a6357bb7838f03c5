// Package notify sends the notifications that wait in the database. Each arrives at least once, or is given up with
// the error in its row.
//
// sender.go and queue.go decide what is sent when, and try.go makes one try and records it. delivery.go loads what a
// notification's templates can read, and content.go and cause.go work out what it says. Each channel has a file:
// mail.go, chat.go and webhook.go, of which the last two send through http.go.
package notify

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	defaultTimeout = 30 * time.Second
	// outagePause is the wait after a query has failed.
	outagePause = time.Second
	// longestSleep limits how much a change of the clock, or a suspended host, can delay a notification.
	longestSleep = time.Minute
)

type Config struct {
	Store     *store.Store
	Languages dag.Languages
	Keys      secret.Keys
	// SMTP is the mail server, and From the address that mail comes from. Mail fails without either.
	SMTP *mail.Server
	From string
	// Timeout bounds one try. Zero means 30 seconds.
	Timeout time.Duration
	Log     *zap.Logger
}

// Sender sends notifications. Only one should run on a database at a time, or some are sent twice.
type Sender struct {
	config Config
	woken  chan struct{}
}

func New(config Config) *Sender {
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	return &Sender{config: config, woken: make(chan struct{}, 1)}
}

// Wake makes the sender look for new notifications. It never blocks.
func (s *Sender) Wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

// Run sends until ctx ends, and returns when no try is under way. It may be called again after that.
func (s *Sender) Run(ctx context.Context) {
	d := s.newDispatcher()
	defer d.wait()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.woken:
			d.loadDue(ctx)
		case <-timer.C:
			d.loadDue(ctx)
		case ended := <-d.ended:
			d.finish(ended)
		}
		d.start(ctx)
		timer.Stop()
		if !d.wakeAt.IsZero() {
			timer.Reset(min(d.wakeAt.Sub(s.config.Store.Now()), longestSleep))
		}
	}
}

// dispatcher is the state of one call of Run. A single goroutine reads what is due and also receives the results of
// tries. A row that is read just before its try ends is therefore still in taken, and is not sent twice.
type dispatcher struct {
	*Config
	queues queues
	taken  map[models.NotificationID]bool
	ended  chan tryResult
	// wakeAt is when the next notification is due, or zero if none is pending.
	wakeAt time.Time
}

type tryResult struct {
	queued
	// again is when the next try is due, and busyUntil when the destination takes requests again. Either may be zero.
	again, busyUntil time.Time
}

func (s *Sender) newDispatcher() *dispatcher {
	return &dispatcher{Config: &s.config, queues: newQueues(), taken: map[models.NotificationID]bool{}, ended: make(chan tryResult)}
}

// loadDue adds the notifications that are due to the queues of their destinations.
func (d *dispatcher) loadDue(ctx context.Context) {
	due, next, err := d.Store.Notifications.Due(ctx)
	d.wakeAt = next
	for _, id := range due {
		if d.taken[id] || ctx.Err() != nil {
			continue
		}
		// A notification whose destination cannot be evaluated is queued too, so that its try records the error.
		to, failed := d.destinationOf(ctx, id)
		if _, outage := errors.AsType[outageError](failed); outage {
			err = failed
			continue
		}
		d.taken[id] = true
		d.queues.add(to, id)
	}
	if err != nil && ctx.Err() == nil {
		d.Log.Warn("cannot read the notifications that are due", zap.Error(err))
		d.wakeBy(d.Store.Now().Add(outagePause))
	}
}

func (d *dispatcher) wakeBy(at time.Time) {
	if !at.IsZero() && (d.wakeAt.IsZero() || at.Before(d.wakeAt)) {
		d.wakeAt = at
	}
}

// start begins as many tries as there is room for.
func (d *dispatcher) start(ctx context.Context) {
	for ctx.Err() == nil {
		next, ok := d.queues.take(d.Store.Now())
		if !ok {
			break
		}
		go func() {
			again, busyUntil := d.try(ctx, next.id)
			d.ended <- tryResult{next, again, busyUntil}
		}()
	}
	for _, until := range d.queues.paused {
		d.wakeBy(until)
	}
}

func (d *dispatcher) finish(ended tryResult) {
	delete(d.taken, ended.id)
	d.queues.release(ended.to, ended.busyUntil)
	d.wakeBy(ended.again)
}

func (d *dispatcher) wait() {
	for d.queues.busy > 0 {
		d.finish(<-d.ended)
	}
}
