package scheduler

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"go.uber.org/zap"
)

const (
	maintainEvery = 2 * time.Second
	// vacuumAfter is the number of changes after which the database is vacuumed.
	vacuumAfter = 1000
	// releaseAfter is the least allocation in bytes between two releases of memory to the operating system.
	releaseAfter = 8 << 20
	// quietBelow is the allocation in bytes, per maintainEvery, below which the scheduler counts as idle.
	quietBelow = 2 << 20
)

// runMaintenance vacuums the database while the scheduler is busy, and releases memory while it is idle.
func (p *passLoop) runMaintenance(ctx context.Context) error {
	ticker := time.NewTicker(maintainEvery)
	defer ticker.Stop()
	var memory memoryReleaser
	for vacuumedAt := int64(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		memory.releaseIfQuiet()
		if changes := p.changes.Load(); changes-vacuumedAt >= vacuumAfter {
			vacuumedAt = changes
			// A failure does little harm: autovacuum runs later, and the passes report an outage.
			if err := p.Store.Retention.Vacuum(ctx); err != nil {
				p.Log.Debug("cannot tidy the database", zap.Error(err))
			}
		}
	}
}

// memoryReleaser returns memory to the system after a burst of work, such as parsing the folder. The Go runtime would
// keep about half of it.
type memoryReleaser struct {
	// atLastLook and atLastRelease are the process's total allocated bytes at the last check and the last release.
	atLastLook, atLastRelease uint64
}

func (r *memoryReleaser) releaseIfQuiet() {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	allocated, live := sample[0].Value.Uint64(), sample[1].Value.Uint64()
	quiet := allocated-r.atLastLook < quietBelow
	if r.atLastLook = allocated; quiet && allocated-r.atLastRelease > max(releaseAfter, live/2) {
		r.atLastRelease = allocated
		debug.FreeOSMemory()
	}
}
