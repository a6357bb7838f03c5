package scheduler

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"go.uber.org/zap"
)

const (
	upkeepEvery = 2 * time.Second
	// tidyAfter is the number of changes after which the database is tidied.
	tidyAfter = 1000
	// releaseAfter is how much must have been allocated for it to be worth handing memory back.
	releaseAfter = 8 << 20
	// quietBelow is the most that a quiet scheduler allocates between two looks.
	quietBelow = 2 << 20
)

// runUpkeep keeps a busy scheduler's queries fast, and an idle one small.
func (p *passes) runUpkeep(ctx context.Context) error {
	ticker := time.NewTicker(upkeepEvery)
	defer ticker.Stop()
	var memory releaser
	for tidiedAt := int64(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		memory.releaseIfQuiet()
		if changes := p.changes.Load(); changes-tidiedAt >= tidyAfter {
			tidiedAt = changes
			// Autovacuum makes up for it, and the passes report an outage.
			if err := p.Store.Retention.Vacuum(ctx); err != nil {
				p.Log.Debug("cannot tidy the database", zap.Error(err))
			}
		}
	}
}

// releaser hands back the memory of a burst, such as parsing the folder. The runtime would keep about half of it.
type releaser struct {
	// Both count the bytes that the process has ever allocated.
	atLastLook, atLastRelease uint64
}

func (r *releaser) releaseIfQuiet() {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	allocated, live := sample[0].Value.Uint64(), sample[1].Value.Uint64()
	quiet := allocated-r.atLastLook < quietBelow
	if r.atLastLook = allocated; quiet && allocated-r.atLastRelease > max(releaseAfter, live/2) {
		r.atLastRelease = allocated
		debug.FreeOSMemory()
	}
}
