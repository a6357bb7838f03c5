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
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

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

// timing holds the durations that govern the lease. Tests shorten them.
type timing struct {
	// lease is how long a standby waits for an active scheduler that has gone silent.
	lease time.Duration
	// passTimeout is how long a pass or a takeover may take before the scheduler gives up its lease.
	passTimeout time.Duration
	// fileTimeout is how long a scan of the DAG folder may spend on one file before the folder counts as hung.
	fileTimeout time.Duration
	// campaignEvery is how often a standby tries to take the lease.
	campaignEvery time.Duration
	// retryAfter is the pause after a failure. It is longer than campaignEvery, so that a standby gets the lease first.
	retryAfter time.Duration
}

const (
	lease = 6 * time.Second
	// backOffAfterFailure is how long a scheduler whose term has failed leaves the lease to a scheduler with a fault.
	// A standby cannot tell whether its next term would fail too.
	backOffAfterFailure = time.Minute
)

var defaultTiming = timing{
	lease: lease, passTimeout: 15 * time.Second, fileTimeout: 10 * time.Second,
	campaignEvery: 250 * time.Millisecond, retryAfter: time.Second,
}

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
	// Health, if not nil, is kept up to date for the probes.
	Health *Health
	Log    *zap.Logger
}

type scheduler struct {
	Config
	holder models.Token
	host   string
	timing timing
	// role holds the role that was last logged, so that each change of it is logged once.
	role atomic.Int32
	// background holds the goroutines that outlast a term.
	background sync.WaitGroup
	// preemptFrom is when this scheduler will have been without a fault for long enough to take the lease from a
	// scheduler that has a fault.
	preemptFrom time.Time
}

type role int32

const (
	failing role = iota + 1
	standingBy
	active
)

// Run schedules until ctx ends, and then returns within seconds even if a pass is stuck. It outlasts outages of the
// database and the queue, and fails only on the schema of a newer release, or if a pass stays stuck for minutes.
func Run(ctx context.Context, config Config) error {
	return newScheduler(config, defaultTiming).run(ctx)
}

func newScheduler(config Config, timing timing) *scheduler {
	host, _ := os.Hostname()
	h := cmp.Or(config.Health, &Health{})
	h.update(func() { h.timeout = timing.passTimeout })
	config.Health = h
	return &scheduler{
		Config: config, holder: models.Token(rand.Text()), host: cmp.Or(host, "unknown"), timing: timing,
		// A new scheduler needs this long to find out whether its own folder hangs.
		preemptFrom: time.Now().Add(timing.fileTimeout + timing.lease),
	}
}

func (s *scheduler) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		closesWithin(whenDone(&s.background), s.timing.lease/2)
	}()
	s.background.Go(func() { s.Health.timeSteps(ctx, s.timing.lease/12) })
	s.background.Go(func() { s.watchDependencies(ctx) })
	if s.Folder != nil {
		s.background.Go(func() { s.compareFolders(ctx) })
	}
	for ctx.Err() == nil {
		led, err := s.campaign(ctx)
		pause := s.timing.campaignEvery
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, store.ErrNewerSchema), errors.Is(err, errCannotCancel):
			return err
		case errors.Is(err, store.ErrLeaseLost):
			s.Log.Warn("another scheduler has taken over")
		case err != nil:
			pause = s.timing.retryAfter
			s.noteFailure(err, led)
		default:
			s.Health.update(func() { s.Health.failure = models.SchedulerFault{} })
			if s.changeRole(standingBy) {
				s.Log.Info("standing by: another scheduler is active")
			}
		}
		sleep.For(ctx, pause)
	}
	return nil
}

func (s *scheduler) changeRole(to role) (changed bool) { return role(s.role.Swap(int32(to))) != to }

func (s *scheduler) noteFailure(err error, led bool) {
	s.Health.update(func() { s.Health.failure = failureOf(err) })
	if led {
		s.delayPreemption(backOffAfterFailure)
	}
	if s.changeRole(failing) {
		s.Log.Error("cannot schedule; trying again every second", zap.Error(err))
	}
}

// delayPreemption keeps this scheduler from taking a valid lease for at least the given time.
func (s *scheduler) delayPreemption(wait time.Duration) {
	if until := time.Now().Add(wait); until.After(s.preemptFrom) {
		s.preemptFrom = until
	}
}

// campaign tries once to take the scheduler's lease. If it succeeds, it schedules until ctx ends or anything fails.
func (s *scheduler) campaign(ctx context.Context) (led bool, err error) {
	take := s.Store.Cluster.Lead
	if s.Health.fault().Kind != "" {
		s.delayPreemption(s.timing.lease)
	} else if time.Now().After(s.preemptFrom) {
		take = s.Store.Cluster.Preempt
	}
	bounded, cancel := context.WithTimeout(ctx, s.timing.lease)
	term, err := take(bounded, s.holder, s.host, s.timing.lease)
	cancel()
	if term == nil {
		return false, err
	}
	return true, s.lead(ctx, term)
}
