// Package notify sends the notifications that wait in the database. Each arrives at least once, or is given up with
// the reason in its row.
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
	// outagePause is the wait after the database has failed.
	outagePause = time.Second
	// longestSleep bounds what a change of the clock, or a sleep of the host, adds to a wait.
	longestSleep = time.Minute
)

// Config holds what a sender works with.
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

// New returns a sender that has yet to be run.
func New(config Config) *Sender {
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	return &Sender{config: config, woken: make(chan struct{}, 1)}
}

// Wake has the sender look for new notifications. It never waits.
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
			d.look(ctx)
		case <-timer.C:
			d.look(ctx)
		case ended := <-d.ended:
			d.finish(ended)
		}
		d.start(ctx)
		timer.Stop()
		if !d.lookAt.IsZero() {
			timer.Reset(min(d.lookAt.Sub(s.config.Store.Now()), longestSleep))
		}
	}
}

// dispatcher is the state of one Run. One goroutine both reads what is due and learns of the tries that have been
// recorded, so a row that was read just before its try ended is still known to be taken.
type dispatcher struct {
	*Config
	lanes lanes
	taken map[models.NotificationID]bool
	ended chan endedTry
	// lookAt is when more falls due, or zero for never.
	lookAt time.Time
}

type endedTry struct {
	turn
	// again is when the next try is due, and busyUntil when the destination takes requests again. Either may be zero.
	again, busyUntil time.Time
}

func (s *Sender) newDispatcher() *dispatcher {
	return &dispatcher{Config: &s.config, lanes: newLanes(), taken: map[models.NotificationID]bool{}, ended: make(chan endedTry)}
}

// look puts what is due in the lanes of its destinations.
func (d *dispatcher) look(ctx context.Context) {
	due, next, err := d.Store.Notifications.Due(ctx)
	d.lookAt = next
	for _, id := range due {
		if d.taken[id] || ctx.Err() != nil {
			continue
		}
		// A notification that cannot be worked out gets its try too, which records why.
		to, failed := d.destinationOf(ctx, id)
		if _, outage := errors.AsType[outageError](failed); outage {
			err = failed
			continue
		}
		d.taken[id] = true
		d.lanes.add(to, id)
	}
	if err != nil && ctx.Err() == nil {
		d.Log.Warn("cannot read the notifications that are due", zap.Error(err))
		d.lookBy(d.Store.Now().Add(outagePause))
	}
}

func (d *dispatcher) lookBy(at time.Time) {
	if !at.IsZero() && (d.lookAt.IsZero() || at.Before(d.lookAt)) {
		d.lookAt = at
	}
}

// start begins as many tries as there is room for.
func (d *dispatcher) start(ctx context.Context) {
	for ctx.Err() == nil {
		next, ok := d.lanes.take(d.Store.Now())
		if !ok {
			break
		}
		go func() {
			again, busyUntil := d.try(ctx, next.id)
			d.ended <- endedTry{next, again, busyUntil}
		}()
	}
	for _, until := range d.lanes.paused {
		d.lookBy(until)
	}
}

func (d *dispatcher) finish(ended endedTry) {
	delete(d.taken, ended.id)
	d.lanes.release(ended.to, ended.busyUntil)
	d.lookBy(ended.again)
}

func (d *dispatcher) wait() {
	for d.lanes.busy > 0 {
		d.finish(<-d.ended)
	}
}
