// Package scheduler is the service behind `tideway scheduler`: it creates the runs that are due, queues the tasks
// that are ready, and settles their results. Any number may run: one is active, and the others stand by.
//
// The decisions are the planner's; this package feeds it from the database and carries out its plans. It is no
// library: only the tideway command can put together what [Run] needs.
package scheduler

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/notify"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// lease is how long a standby waits for an active scheduler that has gone silent.
	lease = 6 * time.Second
	// campaignEvery is how often a standby tries to take the lease.
	campaignEvery = 250 * time.Millisecond
	// retryEvery is the pause after the database has failed.
	retryEvery = time.Second
)

// Config holds what a scheduler works with. Only the tideway command can fill it in, and it changes between releases.
type Config struct {
	Store     *store.Store
	Queue     queue.Queue
	Languages dag.Languages
	// Keys decrypt and encrypt the outputs, items and parameters that hold a secret.
	Keys secret.Keys
	// Folder is the DAG folder to publish and watch. If it is nil, only the DAGs in the database are scheduled.
	Folder *dagbag.Bag
	// Retention is how long finished runs are kept. Zero means for ever.
	Retention time.Duration
	// Metrics may be nil.
	Metrics *metrics.Scheduler
	// Notifier is nil when no notifications are to be sent.
	Notifier *notify.Sender
	Log      *zap.Logger
}

type scheduler struct {
	Config
	holder models.Token
	host   string
	// role is the role that was last logged, so that each change of it is logged once.
	role role
}

type role int

const (
	failing role = iota + 1
	standingBy
	active
)

// Run schedules until ctx ends. It outlasts outages of the database and the queue, and fails only on a
// database that a newer release has written.
func Run(ctx context.Context, config Config) error {
	host, _ := os.Hostname()
	s := &scheduler{Config: config, holder: models.Token(rand.Text()), host: cmp.Or(host, "unknown")}
	var standby folderComparison
	for ctx.Err() == nil {
		led, err := s.campaign(ctx)
		pause := campaignEvery
		switch {
		case ctx.Err() != nil:
		case tooNew(err):
			return err
		case errors.Is(err, store.ErrLeaseLost):
			s.Log.Warn("another scheduler has taken over")
		case err != nil:
			pause = retryEvery
			if s.changeRole(failing) {
				s.Log.Error("cannot schedule; trying again every second", zap.Error(err))
			}
		case !led:
			if s.changeRole(standingBy) {
				s.Log.Info("standing by: another scheduler is active")
			}
			standby.check(ctx, s)
		}
		sleep.For(ctx, pause)
	}
	return nil
}

func (s *scheduler) changeRole(to role) (changed bool) {
	changed, s.role = s.role != to, to
	return changed
}

func tooNew(err error) bool {
	_, format := errors.AsType[dag.NewerFormatError](err)
	return format || errors.Is(err, store.ErrNewerSchema)
}

// campaign tries once to take the scheduler's lease. If it succeeds, it schedules until ctx ends or anything fails.
func (s *scheduler) campaign(ctx context.Context) (led bool, err error) {
	bounded, cancel := context.WithTimeout(ctx, lease)
	term, err := s.Store.Cluster.Lead(bounded, s.holder, s.host, lease)
	cancel()
	if term == nil {
		return false, err
	}
	err = s.lead(ctx, term)

	// The lease is given up after a failure too, since this host may be at fault and a standby may do better.
	bounded, cancel = context.WithTimeout(context.WithoutCancel(ctx), lease/2)
	defer cancel()
	_ = term.Resign(bounded)
	return true, err
}

// lead runs the goroutines of the active scheduler. If one fails, all of them end: a failed write may or may not have
// been committed, so a new term must read the database again.
func (s *scheduler) lead(ctx context.Context, term *store.Term) error {
	roles, ctx := errgroup.WithContext(ctx)
	roles.Go(func() error { return s.renew(ctx, term) })
	roles.Go(func() error {
		s.Store.Planner.Listen(ctx)
		return nil
	})
	roles.Go(func() error {
		p, err := s.takeOver(ctx, term)
		if err != nil {
			return err
		}
		if s.Folder != nil {
			roles.Go(func() error { return s.Folder.Watch(ctx, term) })
		}
		if s.Notifier != nil {
			roles.Go(func() error {
				s.Notifier.Run(ctx)
				return nil
			})
		}
		roles.Go(func() error { return s.runBackfills(ctx, term, p.backfillsDue) })
		roles.Go(func() error { return s.runRetention(ctx) })
		roles.Go(func() error { return p.runMaintenance(ctx) })
		return p.loop(ctx)
	})
	return roles.Wait()
}

// takeOver publishes the folder before the first pass, so that no run starts from a file that has since changed.
func (s *scheduler) takeOver(ctx context.Context, term *store.Term) (*passLoop, error) {
	schema, err := s.Store.Schema(ctx)
	if err == nil {
		err = schema.Check()
	}
	if err == nil && s.Folder != nil {
		if err = s.Folder.Sync(ctx, term); err == nil {
			err = s.Folder.AnswerBacklog(ctx, term)
		}
	}
	if err != nil {
		return nil, err
	}
	p, err := newPassLoop(ctx, &s.Config, term)
	if err == nil {
		s.changeRole(active)
		s.Log.Info("this scheduler is active")
	}
	return p, err
}

func (s *scheduler) renew(ctx context.Context, term *store.Term) error {
	ticker := time.NewTicker(lease / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		bounded, cancel := context.WithTimeout(ctx, lease)
		err := term.Renew(bounded)
		cancel()
		// On SQLite a renewal may time out behind a long commit. That does no harm, since a file lock keeps other
		// schedulers out.
		if err != nil && !s.Store.Reserved() {
			return err
		}
	}
}
