//go:build linux

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store/storetest"
)

func median(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }

// chainTime plays the chain again and again for a while, and returns its mean time from trigger to end, in ms.
func chainTime(b *testing.B, r *rig, period time.Duration) float64 {
	b.Helper()
	total, rounds := 0.0, 0.0
	for began := time.Now(); time.Since(began) < period; rounds++ {
		result, err := r.runWorkload(b.Context(), Chain(100))
		require.NoError(b, err)
		total += result.Total
	}
	return total / rounds
}

// BenchmarkChainBesideWaitingTasks times a chain alone, and then beside a DAG whose tasks all wait.
func BenchmarkChainBesideWaitingTasks(b *testing.B) {
	for _, neighbour := range []struct {
		name, tasks, state string
		size               int
		// period is long enough for every sensor to fall due.
		period time.Duration
	}{
		{"pool", "{hog: {pool: one, priority: 9, run: exec sleep 1000}, each: {for_each: '{{ 1..%d }}', pool: one, run: 'true'}}", "scheduled", 10_000, 10 * time.Second},
		{"sensors", "{each: {for_each: '{{ 1..%d }}', wait: {file: 'absent-{{ item }}'}}}", "waiting", 5_000, time.Minute},
	} {
		b.Run(neighbour.name, func(b *testing.B) {
			inBothModes(b, func(b *testing.B, setup Setup) {
				b.Helper()
				for _, size := range []int{neighbour.size / 10, neighbour.size} {
					onRig(b, setup, func(r *rig) {
						require.NoError(b, r.write("_pools.yaml", "one: 1"))
						require.NoError(b, r.write("neighbour.yaml", "tasks: "+fmt.Sprintf(neighbour.tasks, size)))
						require.NoError(b, r.prepare(b.Context(), Chain(100)))
						alone := chainTime(b, r, 10*time.Second)

						err := r.trigger(b.Context(), "neighbour")
						require.NoError(b, err)
						db, began := storetest.Connect(b, r.url), time.Now()
						for waiting := 0; waiting < size; time.Sleep(200 * time.Millisecond) {
							require.NoError(b, db.QueryRow("SELECT count(*) FROM task_instances WHERE map_index >= 0 AND state = $1", neighbour.state).Scan(&waiting))
							require.Less(b, time.Since(began), 5*time.Minute, "only %d tasks have begun to wait", waiting)
						}
						compare(b, fmt.Sprintf("ms for the chain, alone and beside %d", size), alone, chainTime(b, r, neighbour.period), 2)
					})
				}
			})
		})
	}
}
