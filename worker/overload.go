package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
)

// sampleEvery is how often a worker with limits looks at its host.
const sampleEvery = 500 * time.Millisecond

// checkOverload sets w.overloaded from the host's free memory and load. It returns the exceeded limit, or "".
func (w *worker) checkOverload(ctx context.Context) string {
	overload := w.overload(ctx)
	switch was := w.overloaded.Swap(overload != ""); {
	case overload != "" && !was:
		w.Log.Warn("overloaded: taking no task", zap.String("reason", overload))
	case was && overload == "":
		w.Log.Info("no longer overloaded")
	}
	return overload
}

// overload names the limit that the host is past, or returns "". A figure that cannot be read counts as within its limit.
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

// watchHost checks for overload until ctx ends, and tells the scheduler of each change.
func (w *worker) watchHost(ctx context.Context) {
	if w.MinFreeMemory == 0 && w.MaxLoad == 0 {
		return
	}
	// After a failed write it is unknown what the database holds, so the write is repeated.
	told, sure := w.row.Overload, true
	for sleep.For(ctx, sampleEvery) {
		if overload := w.checkOverload(ctx); overload != told || !sure {
			bounded, cancel := context.WithTimeout(ctx, callTimeout)
			told, sure = overload, w.DB.Workers.SetOverload(bounded, &w.row, overload) == nil
			cancel()
		}
	}
}
