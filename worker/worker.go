// Package worker is the service behind `tideway worker`: it claims attempts, runs them as subprocesses, and reports
// their logs and results. It needs no DAG folder: all that it runs comes from the database.
//
// It is no library: only the tideway command can put together what [Run] needs, and the worker starts its own binary
// again for its watcher and for the built-in steps.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/confine"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/proc"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/setup"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type worker struct {
	setup.Worker
	row     models.Worker
	home    *home
	watcher *proc.Watcher
	lease   *lease
	held    *holdings
	files   *fileCache
	runs    *runCache
	sticky  *stickyDirs
	intake  intake
	outage  *outage.Log
	private secret.Masker
	counts  *metrics.Worker
	// confiner is nil if tasks are not confined. cannotConfine says why, if they were meant to be.
	confiner      *confine.Confiner
	cannotConfine error
	// stopping ends when tasks are to be killed, and reporting a little later.
	stopping, reporting context.Context
}

// reportGrace is how long a worker that is stopping keeps trying to report. What it cannot report stays on disk.
const reportGrace = 3 * time.Second

var errShutdown = errors.New("was stopped")

// Run works until ctx ends or a drain is complete, and leaves no process behind. It outlasts outages of the
// database and the queue.
func Run(ctx context.Context, config setup.Worker) error {
	w := &worker{Worker: config, held: newHoldings(), runs: newRunCache()}
	w.outage = outage.New(config.Log, "cannot use the database; tasks go on, and their results are kept", "the database is back")
	w.private.AddVerbatim(config.Private...)
	w.counts = config.Metrics.Worker(config.Slots, w.held.count)
	if err := w.open(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer w.home.close()
	defer w.watcher.Close()
	if w.openConfiner(); w.confiner != nil {
		defer w.confiner.Close()
	}

	stopping, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { stop(errShutdown) })()
	reporting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(stopping, func() { time.AfterFunc(w.KillGrace+reportGrace, giveUp) })
	w.stopping, w.reporting = stopping, reporting

	var duties sync.WaitGroup
	duties.Go(func() { w.keepLease(reporting, stop) })
	duties.Go(func() { w.watchStops(reporting) })
	duties.Go(func() { w.sweepRegularly(reporting) })
	duties.Go(func() { w.watchHost(reporting) })
	w.Log.Info("worker started", zap.String("name", string(w.row.Name)), zap.Int("slots", w.Slots), zap.String("queues", dag.Join(w.Queues)))
	err := w.serve(stop)
	stop(errShutdown)
	giveUp()
	duties.Wait()

	if cause := context.Cause(stopping); errors.Is(cause, store.ErrReplaced) {
		return fmt.Errorf("worker %s: %w: give each worker its own name, and do not copy a worker's home folder", w.row.Name, cause)
	}
	w.signOff()
	return err
}

func (w *worker) open(ctx context.Context) error {
	cluster, err := fetch(ctx, w, w.Store.Cluster.ID)
	if err != nil {
		return err
	}
	if w.home, err = openHome(ctx, w.Home, cluster, w.Name); err != nil {
		return err
	}
	host, _ := os.Hostname()
	w.row = models.Worker{
		Name: w.home.identity.Name, Session: newToken(), Host: cmp.Or(host, "unknown"), Version: w.Version,
		Slots: w.Slots, Queues: w.Queues, Lease: w.Lease, Overload: w.overload(ctx),
	}
	w.setOverload(w.row.Overload)
	w.files, w.sticky = newFileCache(w), newStickyDirs(w)
	if w.watcher, err = proc.StartWatcher(proc.WatcherConfig{Lock: w.home.tasksLock, Log: w.Log}); err != nil {
		w.home.close()
		return err
	}
	if err = w.reportLeftovers(ctx); err == nil {
		err = w.register(ctx)
	}
	if err != nil {
		w.watcher.Close()
		w.home.close()
	}
	return err
}

// serve takes attempts until the worker is stopped or drained, and returns when all of them have been reported.
func (w *worker) serve(stop context.CancelCauseFunc) error {
	serving, done := context.WithCancel(w.stopping)
	var drain sync.WaitGroup
	defer drain.Wait()
	defer done()
	drain.Go(func() {
		select {
		case <-serving.Done():
		case <-w.Drain:
			// It is left running, since a task that was taken at the last moment is bound by it too.
			time.AfterFunc(w.DrainTimeout, func() { stop(errShutdown) })
			w.drain(serving)
			done()
		}
	})
	return w.Queue.Receive(serving, queue.Receiver{
		Queues: append([]models.QueueName{w.row.Name.Queue()}, w.Queues...), Takes: w.takes, Slots: w.Slots, Handle: w.handle,
	})
}

// signOff ends the lease, unless results are left on disk: the next start has until it runs out to report them.
func (w *worker) signOff() {
	if w.home.hasLeftovers() {
		w.Log.Warn("stopped with results that the database has not received; start this worker again to report them")
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), reportGrace)
	defer cancel()
	if err := w.Store.Workers.Stop(ctx, &w.row); err != nil {
		w.Log.Warn("cannot sign off", zap.Error(err))
	}
	w.sticky.sweep(ctx, time.Now())
	w.Log.Info("worker stopped")
}
