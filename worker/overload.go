package worker

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/host"
	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/sleep"
)

const (
	// sampleEvery is how often a worker looks at its host.
	sampleEvery = 500 * time.Millisecond
	// shortestTimeAside is the least time for which a shortage keeps a worker aside, so that other workers get the
	// attempts that it has handed back.
	shortestTimeAside = 2 * time.Second
	// marginFor is how long a worker that has stepped aside asks for twice the reserves. The time is limited because a
	// host that runs tasks well may never have that much.
	marginFor = 20 * time.Second
	// spareThreads is how many idle threads a worker keeps, since the Go runtime crashes if it cannot start a thread.
	spareThreads = 8
)

// Status tells a readiness probe whether a worker takes tasks. The zero value is ready for [Config].
type Status struct{ overload atomic.Pointer[outage.Error] }

// Check returns nil, or an [*outage.Error] that says why the worker has stepped aside.
func (s *Status) Check() error {
	if overload := s.overload.Load(); overload != nil {
		return overload
	}
	return nil
}

func (s *Status) reason() string {
	if overload := s.overload.Load(); overload != nil {
		return overload.Cause
	}
	return ""
}

// steppedAside says why and since when a worker has stepped aside for a shortage. It is not used for a worker that is
// only past --min-free-memory or --max-load, or cannot use the queue.
type steppedAside struct {
	shortage *outage.Error
	since    time.Time
}

// hostState is what the worker knows of its host.
type hostState struct {
	aside atomic.Pointer[steppedAside]
	// queueFault is nil while the queue can be used.
	queueFault atomic.Pointer[outage.Error]
	// refusals holds the counts as they were last read.
	refusals atomic.Pointer[host.Refusals]
	// changedUser is set once a task has run as another user, and hasTempFolder once the temporary folder has been
	// writable.
	changedUser, hasTempFolder atomic.Bool
	// usedThreads is set when a claim may have used up spare threads.
	usedThreads atomic.Bool

	// announcing orders the changes of the overload and their writes to the database. announced is the reason that the
	// database holds, or nil if that is unknown.
	announcing sync.Mutex
	announced  *string
}

// stepAside makes the worker take no task until a shortage is over. It tells the database before it returns, so that an
// attempt which is then handed back is not offered to this worker again.
func (w *worker) stepAside(shortage *outage.Error) {
	w.announcing.Lock()
	defer w.announcing.Unlock()
	w.aside.Store(&steppedAside{shortage: shortage, since: time.Now()})
	w.setOverload(shortage)
	w.announce(w.reporting)
}

func (w *worker) setOverload(overload *outage.Error) {
	switch was := w.Status.overload.Swap(overload); {
	case overload != nil && (was == nil || was.Cause != overload.Cause):
		w.Log.Warn("overloaded: taking no task", zap.String("reason", overload.Cause), zap.Error(overload.Err))
	case overload == nil && was != nil:
		w.Log.Info("no longer overloaded")
	}
}

// announce writes the worker's overload to the database, unless the database is known to have it.
func (w *worker) announce(ctx context.Context) {
	reason := w.Status.reason()
	if w.announced != nil && *w.announced == reason {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if w.announced = &reason; w.DB.Workers.SetOverload(ctx, &w.row, reason) != nil {
		w.announced = nil
	}
}

// watchHost steps aside and returns as the host demands, until ctx ends.
func (w *worker) watchHost(ctx context.Context) {
	for wasFull := false; sleep.For(ctx, sampleEvery); {
		w.reviewHost(ctx, routine)
		full := w.aside.Load() != nil && w.refusesWrites(w.home.dir)
		// A write may also have failed between the last sample of a full disk and the sample after it.
		if full || wasFull {
			for _, c := range w.claims.list() {
				c.doubtOutputs()
			}
		}
		wasFull = full
		w.announcing.Lock()
		w.announce(ctx)
		w.announcing.Unlock()
	}
}

// reviewHost looks at the host once, and sets the worker's overload.
func (w *worker) reviewHost(ctx context.Context, level checkLevel) {
	w.refusals.Store(new(w.host.Refusals()))
	aside := w.aside.Load()
	var shortage *outage.Error
	switch {
	case aside == nil:
		shortage = w.findShortage(level)
	case time.Since(aside.since) < shortestTimeAside:
		return
	default:
		shortage = w.tryToReturn(ctx, aside)
	}
	if shortage == nil {
		shortage = w.startRunner()
	}
	overload := shortage
	if shortage == nil {
		w.keepThreads()
		overload = cmp.Or(w.pastLimit(ctx), w.queueFault.Load())
	}

	w.announcing.Lock()
	defer w.announcing.Unlock()
	switch {
	case w.aside.Load() != aside:
		// An attempt has met a shortage meanwhile, which is newer than what was measured here.
		return
	case shortage == nil:
		w.aside.Store(nil)
	case aside == nil:
		w.aside.Store(&steppedAside{shortage: shortage, since: time.Now()})
	default:
		w.aside.Store(&steppedAside{shortage: shortage, since: aside.since})
	}
	w.setOverload(overload)
}

// tryToReturn mends what the worker can mend by itself, and returns the shortage that remains.
func (w *worker) tryToReturn(ctx context.Context, aside *steppedAside) *outage.Error {
	disk, err := w.host.Disk(w.home.dir)
	if err == nil && (withMargin.lacks(disk.Bytes, reserveBytes) || withMargin.lacks(disk.Inodes, reserveInodes)) {
		w.files.emptyIfIdle()
	}
	if w.home.check() != nil {
		if err := w.home.restore(ctx); err != nil {
			return homeFolder.shortage(err)
		}
	}
	if time.Since(aside.since) < marginFor {
		return w.findShortage(withMargin)
	}
	return w.findShortage(thorough)
}

// keepThreads replaces the spare threads that claims may have used up, if the processes are limited and there is room.
func (w *worker) keepThreads() {
	if w.usedThreads.Load() {
		if processes := w.host.Processes(); processes.Size > 0 && !processes.Below(3*spareThreads) {
			w.usedThreads.Store(false)
			host.KeepThreads(spareThreads)
		}
	}
}

// pastLimit names the operator's limit that the host is past, or returns nil. A figure that cannot be read counts as
// within its limit.
func (w *worker) pastLimit(ctx context.Context) *outage.Error {
	if w.MinFreeMemory > 0 {
		free := w.host.Memory()
		if machine, err := mem.VirtualMemoryWithContext(ctx); err == nil {
			free = free.Tighter(host.Supply{Free: machine.Available, Size: machine.Total})
		}
		if free.Below(w.MinFreeMemory) {
			return &outage.Error{Cause: "less than " + humanize.IBytes(w.MinFreeMemory) + " of memory is free"}
		}
	}
	if w.MaxLoad > 0 {
		if average, err := load.AvgWithContext(ctx); err == nil && average.Load1 > w.MaxLoad {
			return &outage.Error{Cause: fmt.Sprintf("the load is above %g", w.MaxLoad)}
		}
	}
	return nil
}
