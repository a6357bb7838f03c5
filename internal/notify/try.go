package notify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sethvargo/go-retry"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	firstPause   = 5 * time.Second
	longestPause = 15 * time.Minute
	// giveUpAfter is how long after its event a notification is given up.
	giveUpAfter = 24 * time.Hour
	// minTries is how often even a refused notification is tried, since an endpoint may refuse briefly during a deploy.
	minTries = 3
	// recordTimeout limits the first write of an outcome, which is made even while the sender is stopping.
	recordTimeout = 3 * time.Second
	// maxError bounds the characters of a stored error.
	maxError = 1000
)

// refusedError is a failure that a retry is unlikely to fix.
type refusedError struct{ error }

// busyError is a failure whose response said, with Retry-After, when to try again.
type busyError struct {
	error
	until time.Time
}

// doneError is recorded, but the notification counts as sent: some recipients got it, or all were told before.
type doneError struct{ error }

// outageError is a failure of the database. It does not count as a try.
type outageError struct{ error }

// try sends a notification once and records the outcome. It returns when the next try is due, and until when the
// destination has asked to get no request. Either is zero if there is no such time.
func (c *Config) try(ctx context.Context, id models.NotificationID) (again, busyUntil time.Time) {
	row, err := c.Store.Notifications.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && row.State != models.NotificationPending {
		return time.Time{}, busyUntil
	} else if err != nil {
		return c.postpone(ctx, err), busyUntil
	}
	d := &delivery{Config: c, row: row}
	err = d.send(ctx)
	if _, outage := errors.AsType[outageError](err); outage || err != nil && ctx.Err() != nil {
		return c.postpone(ctx, d.masked(err)), busyUntil
	}

	busy, _ := errors.AsType[busyError](err)
	busyUntil = busy.until
	countTry(row, err, c.Store.Now())
	if err != nil {
		row.LastError = d.masked(err).Error()
	}
	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	// A new try would send the message again, so the write is repeated until it succeeds.
	record := func(ctx context.Context) error {
		return retry.RetryableError(c.Store.Notifications.RecordTry(ctx, row))
	}
	if record(bounded) != nil && retry.Constant(ctx, outagePause, record) != nil {
		return time.Time{}, busyUntil
	}
	c.logTry(row)
	if row.NextTryAt == nil {
		return time.Time{}, busyUntil
	}
	return *row.NextTryAt, busyUntil
}

func (c *Config) postpone(ctx context.Context, cause error) time.Time {
	if ctx.Err() == nil {
		c.Log.Warn("cannot prepare a notification", zap.Error(cause))
	}
	return c.Store.Now().Add(outagePause)
}

// send prepares the notification and sends it. Its error may hold secrets.
func (d *delivery) send(ctx context.Context) error {
	if err := d.load(ctx); err != nil {
		return err
	}
	if err := d.findNotified(ctx); err != nil {
		return err
	}
	send, err := d.prepare(ctx)
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	if err = send(bounded); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer within %s: %w", timetable.FormatDuration(d.Timeout), err)
	}
	return err
}

// sendFunc sends a message that has been prepared.
type sendFunc func(context.Context) error

func (d *delivery) prepare(ctx context.Context) (sendFunc, error) {
	switch d.rule.Channel {
	case models.EmailChannel:
		return d.prepareMail(ctx)
	case models.SlackChannel:
		return d.prepareChat(ctx)
	case models.WebhookChannel:
		return d.prepareWebhook(ctx)
	default:
		return nil, fmt.Errorf("this binary cannot send by %q: upgrade tideway", d.rule.Channel)
	}
}

func (d *delivery) masked(err error) error {
	return fmt.Errorf("%.*s", maxError, d.masker.Message(err.Error()))
}

// countTry counts a try in the row, and sets the state and the time of the next try.
func countTry(row *models.Notification, failure error, now time.Time) {
	row.Tries++
	_, refused := errors.AsType[refusedError](failure)
	_, done := errors.AsType[doneError](failure)
	switch {
	case failure == nil || done:
		row.State, row.NextTryAt, row.SentAt = models.NotificationSent, nil, &now
	case row.Tries >= minTries && (refused || now.Sub(row.HappenedAt()) >= giveUpAfter):
		row.State, row.NextTryAt = models.NotificationFailed, nil
	default:
		const enoughDoublings = 16
		row.NextTryAt = new(now.Add(min(firstPause<<min(row.Tries-1, enoughDoublings), longestPause)))
		if busy, is := errors.AsType[busyError](failure); is && busy.until.After(*row.NextTryAt) {
			row.NextTryAt = &busy.until
		}
	}
}

// logTry logs the first failure and the last prominently, and the failures between them only for debugging.
func (c *Config) logTry(row *models.Notification) {
	log := c.Log.With(zap.Int64("notification", int64(row.ID)), zap.String("dag", string(row.DagID)), zap.String("run", string(row.RunID)),
		zap.String("event", string(row.Event)), zap.String("channel", string(row.Channel)), zap.Int("tries", row.Tries))
	level := zap.DebugLevel
	if row.Tries == 1 {
		level = zap.WarnLevel
	}
	switch row.State {
	case models.NotificationSent:
		log.Info("notification sent")
	case models.NotificationFailed:
		log.Error("notification given up", zap.String("error", row.LastError))
	default:
		log.Log(level, "cannot send a notification; it will be tried again", zap.String("error", row.LastError))
	}
}
