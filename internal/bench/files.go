package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Files is the measurement of a folder of DAGs that do not run.
type Files struct {
	Files int `json:"files"`
	// FirstStart and Restart are the time from starting the scheduler until it has published every DAG.
	FirstStart float64 `json:"first_start_ms"`
	Restart    float64 `json:"restart_ms"`
	NewFile    float64 `json:"new_file_ms"`
	// The idle figures are sums over all of Tideway's processes. IdleMemory counts the binary that they share once, and
	// IdleRSS once for each process.
	IdleMemory float64 `json:"idle_memory_mib"`
	IdleRSS    float64 `json:"idle_rss_mib"`
	IdleCPU    float64 `json:"idle_cpu_percent"`
}

// MeasureFiles measures a folder of count DAGs of ten tasks, and then watches the services for the time idle.
func MeasureFiles(ctx context.Context, setup Setup, count int, idle time.Duration) (Files, error) {
	return withRig(ctx, setup, func(r *rig) (Files, error) {
		result := Files{Files: count}
		text := "schedule: '@yearly'\n" + dagOf(10, previous)
		for i := range count {
			if err := r.write(fmt.Sprintf("dag%d.yaml", i), text); err != nil {
				return result, err
			}
		}
		for _, figure := range []*float64{&result.FirstStart, &result.Restart} {
			r.stop()
			took, err := r.start(ctx)
			if err != nil {
				return result, err
			}
			if known, err := r.store.Dags.PublishedCount(ctx); err != nil || known != count {
				return result, fmt.Errorf("the scheduler began with %d of %d DAGs (%v)", known, count, err) //nolint:errorlint // It may be nil.
			}
			*figure = milliseconds(took)
		}

		// An exact copy of another file would be held back, in case that file is being moved.
		dropped := time.Now()
		if err := os.WriteFile(filepath.Join(r.path("dags"), "new.yaml"), []byte(text+"description: new\n"), 0o644); err != nil {
			return result, err
		}
		if err := r.await(ctx, func() (bool, error) {
			known, err := r.store.Dags.PublishedCount(ctx)
			return known > count, err
		}); err != nil {
			return result, err
		}
		result.NewFile = milliseconds(time.Since(dropped))
		return result, r.measureIdle(ctx, idle, &result)
	})
}

func (r *rig) measureIdle(ctx context.Context, idle time.Duration, result *Files) error {
	// Wait first, since a scheduler takes some seconds to release the memory that it used to start.
	if err := r.pause(ctx, idle/2); err != nil {
		return err
	}
	before, err := usageOf(ctx, true, r.services...)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := r.pause(ctx, idle); err != nil {
		return err
	}
	after, err := usageOf(ctx, true, r.services...)
	result.IdleMemory, result.IdleRSS = float64(after.private+after.shared)/(1<<20), float64(after.resident)/(1<<20)
	result.IdleCPU = 100 * (after.cpu - before.cpu).Seconds() / time.Since(began).Seconds()
	return err
}
