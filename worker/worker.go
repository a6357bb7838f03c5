// Package worker is the service behind `tideway worker`: it claims attempts, runs them, and reports their logs and
// results. It needs no DAG folder. It sees the database only through [Database], and processes only through [Runner].
// It is no library: only the tideway command can put together what [Run] needs.
//
// The files fall into five groups:
//
//   - The worker as a whole: worker, lease, claims and queuecheck.
//   - Its host: shortage finds what the host lacks, overload steps aside and returns, and hostfault decides whether a
//     failure is the host's or the task's.
//   - One claim: attempt picks the phase, task and external carry the phases out, and command, step, env and
//     outputs serve a single command.
//   - Reporting: spool carries the log, and journal keeps a result on disk until the database has it.
//   - Files on disk: home, home_copy, workspace, sticky and filecache.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/host"
	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

type worker struct {
	Config
	hostState
	row     models.Worker
	home    *home
	claims  *activeClaims
	files   *fileCache
	sticky  *stickyDirs
	outage  *outage.Log
	private secret.Masker
	// sync is syncPath, unless a test watches the calls.
	sync func(path string) error
	// leaseEnd is a little before the lease ends in the database. It is nil if the lease cannot run out.
	leaseEnd atomic.Pointer[time.Time]
	// These flags limit the work that the worker takes. A signal sets ending, and an operator's command sets drained.
	ending, drained atomic.Bool
	// runnerMu guards runnerStarted, and orders the runner's start with the renewals of the lease.
	runnerMu      sync.Mutex
	runnerStarted bool
	// stopping ends when tasks are to be killed. reporting ends a little later, when the worker gives up on the database.
	stopping, reporting context.Context
}

// reportGrace is how long a worker that is stopping keeps trying to report. What it cannot report stays on disk.
const reportGrace = 3 * time.Second

var errShutdown = errors.New("was stopped")

// Run works until ctx ends or a drain is complete, and leaves no process behind. It outlasts outages of the
// database and the queue.
func Run(ctx context.Context, config Config) (err error) {
	w := newWorker(config)
	defer func() {
		// A worker that is stopped before it serves has not failed.
		if w.stopping == nil && ctx.Err() != nil {
			err = nil
		}
	}()
	cluster, err := fetch(ctx, w, w.DB.Cluster.ID)
	if err != nil {
		return err
	}
	location, err := fetch(ctx, w, w.DB.Cluster.Location)
	if err != nil {
		return err
	}
	if w.home, err = openHome(ctx, w.Home, cluster, location, w.Name); err != nil {
		return err
	}
	defer w.home.close()
	defer w.closeRunner()
	w.reviewHost(ctx, thorough)
	w.announced = new(w.Status.reason())
	hostname, _ := os.Hostname()
	w.row = models.Worker{
		Name: w.home.identity.Name, Session: newToken(), Host: cmp.Or(hostname, "unknown"), Version: w.Version,
		Slots: w.Slots, Queues: w.Queues, Lease: w.Lease, Overload: *w.announced,
	}
	if err := w.reportJournals(ctx); err != nil {
		return err
	}
	if err := w.register(ctx); err != nil {
		return err
	}
	return w.serve(ctx)
}

func newWorker(config Config) *worker {
	w := &worker{Config: config, sync: syncPath, claims: &activeClaims{all: map[*activeClaim]bool{}}}
	if w.host == nil {
		w.host = host.NewLocal()
	}
	w.Status = cmp.Or(w.Status, &Status{})
	w.usedThreads.Store(true)
	w.files, w.sticky = newFileCache(w), newStickyDirs(w)
	w.outage = outage.New(w.Log, "cannot use the database; tasks go on, and their results are kept", "the database is back")
	w.private.AddVerbatim(w.Private...)
	return w
}

// serve takes attempts until the worker is stopped or drained, and returns when all of them have been reported.
func (w *worker) serve(ctx context.Context) error {
	stopping, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { stop(errShutdown) })()
	reporting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(stopping, func() { time.AfterFunc(w.KillGrace+reportGrace, giveUp) })
	w.stopping, w.reporting = stopping, reporting
	receiving, stopReceiving := context.WithCancel(stopping)

	var background sync.WaitGroup
	background.Go(func() { w.keepLease(reporting, stop) })
	background.Go(func() { w.watchClaims(reporting) })
	background.Go(func() { w.sticky.sweepRegularly(reporting) })
	background.Go(func() { w.files.sweepRegularly(reporting) })
	background.Go(func() { w.watchHost(reporting) })
	background.Go(func() { w.watchQueue(receiving) })
	background.Go(func() {
		defer stopReceiving()
		w.awaitDrain(receiving, stop)
	})
	w.Log.Info("worker started", zap.String("name", string(w.row.Name)), zap.Int("slots", w.Slots), zap.String("queues", dag.Join(w.Queues)))
	err := w.Queue.Receive(receiving, queue.Receiver{
		Queues: append([]models.QueueName{w.row.Name.Queue()}, w.Queues...), Takes: w.takes, Slots: w.Slots, Handle: w.handle,
	})
	stop(errShutdown)
	giveUp()
	background.Wait()

	if cause := context.Cause(stopping); errors.Is(cause, claim.ErrReplaced) {
		return fmt.Errorf("worker %s: %w: give each worker its own name, and do not copy a worker's home folder", w.row.Name, cause)
	}
	w.signOff()
	return err
}

func (w *worker) draining() bool { return w.ending.Load() || w.drained.Load() }

// takes reports whether the worker wants the messages of a queue at present.
func (w *worker) takes(queue models.QueueName) bool {
	return w.Status.Check() == nil && (!w.draining() || queue == w.row.Name.Queue())
}

// awaitDrain returns when ctx ends, or when Drain has been closed and the worker has no attempt and no sticky or
// pinned run left.
func (w *worker) awaitDrain(ctx context.Context, stop context.CancelCauseFunc) {
	select {
	case <-ctx.Done():
		return
	case <-w.Drain:
	}
	// The timer is left running, since it must also bound a task that was taken at the last moment.
	time.AfterFunc(w.DrainTimeout, func() { stop(errShutdown) })
	w.ending.Store(true)
	w.Log.Info("draining: running tasks and sticky runs may finish; a second signal stops them", zap.Duration("for_at_most", w.DrainTimeout))
	for announced := false; ; {
		bounded, cancel := context.WithTimeout(ctx, callTimeout)
		announced = announced || w.DB.Workers.Drain(bounded, &w.row) == nil
		// After an error an idle worker ends without waiting out the outage, though a sticky run may then wait for it.
		sticky, _ := w.DB.Workers.StickyRuns(bounded, w.row.Name)
		cancel()
		if len(sticky) == 0 && len(w.claims.list()) == 0 || !sleep.For(ctx, stopPoll/2) {
			return
		}
	}
}

// signOff ends the lease, unless unreported results are left on disk. In that case the lease is kept, so that a worker
// that restarts before it runs out can still report them.
func (w *worker) signOff() {
	if w.home.hasJournals() {
		w.Log.Warn("stopped with results that the database has not received; start this worker again to report them")
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), reportGrace)
	defer cancel()
	if err := w.DB.Workers.Stop(ctx, &w.row); err != nil {
		w.Log.Warn("cannot sign off", zap.Error(err))
	}
	w.sticky.sweep(ctx)
	w.Log.Info("worker stopped")
}
