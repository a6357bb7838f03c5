package worker

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

// sampleEvery is how often a worker with limits looks at its host.
const sampleEvery = 500 * time.Millisecond

// intake holds the reasons for which a worker takes less than it could.
type intake struct {
	// ending is set by a signal, and drained by an operator's command.
	ending, drained, overloaded atomic.Bool
}

func (i *intake) draining() bool { return i.ending.Load() || i.drained.Load() }

// takes reports whether the worker wants the messages of a queue now.
func (w *worker) takes(queue models.QueueName) bool {
	return !w.intake.overloaded.Load() && (!w.intake.draining() || queue == w.row.Name.Queue())
}

func (w *worker) setDrained(drained bool) {
	switch was := w.intake.drained.Swap(drained); {
	case drained && !was:
		w.Log.Info("drained by command: taking no new work until `tideway workers resume`")
	case was && !drained:
		w.Log.Info("resumed by command")
	}
}

func (w *worker) setOverload(overload string) {
	switch was := w.intake.overloaded.Swap(overload != ""); {
	case overload != "" && !was:
		w.Log.Warn("overloaded: taking no task", zap.String("reason", overload))
	case was && overload == "":
		w.Log.Info("no longer overloaded")
	}
}

// overload names the limit that the host is past. A figure that cannot be read holds nothing back.
func (w *worker) overload(ctx context.Context) string {
	if w.MinFreeMemory > 0 {
		if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil && memory.Available < w.MinFreeMemory {
			return "less than " + humanize.IBytes(w.MinFreeMemory) + " of memory is free"
		}
	}
	if w.MaxLoad > 0 {
		if average, err := load.AvgWithContext(ctx); err == nil && average.Load1 > w.MaxLoad {
			return fmt.Sprintf("the load is above %g", w.MaxLoad)
		}
	}
	return ""
}

// watchHost closes and opens the intake by the host's memory and load, and tells the scheduler.
func (w *worker) watchHost(ctx context.Context) {
	if w.MinFreeMemory == 0 && w.MaxLoad == 0 {
		return
	}
	// After an error there is no knowing what the database has.
	told, sure := w.row.Overload, true
	for sleep.For(ctx, sampleEvery) {
		overload := w.overload(ctx)
		w.setOverload(overload)
		if overload != told || !sure {
			bounded, cancel := context.WithTimeout(ctx, callTimeout)
			told, sure = overload, w.Store.Workers.SetOverload(bounded, &w.row, overload) == nil
			cancel()
		}
	}
}

// drain returns once the worker's sticky and pinned runs have ended and it holds no attempt.
func (w *worker) drain(serving context.Context) {
	w.intake.ending.Store(true)
	w.Log.Info("draining: running tasks and sticky runs may finish; a second signal stops them", zap.Duration("for_at_most", w.DrainTimeout))
	// A worker that holds nothing need not outstay an outage, at the risk of a sticky run waiting for its restart.
	for announced := false; ; {
		ctx, cancel := context.WithTimeout(serving, callTimeout)
		announced = announced || w.Store.Workers.Drain(ctx, &w.row) == nil
		sticky, _ := w.Store.Workers.StickyRuns(ctx, w.row.Name)
		cancel()
		if len(sticky) == 0 && w.held.count() == 0 || !sleep.For(serving, stopPoll/2) {
			return
		}
	}
}
