//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store/storetest"
)

// withHistory returns a started rig with about so many finished task instances: half of them of the chain, and half
// of ten other DAGs. The copies get keys below zero, as if they were older.
func withHistory(b *testing.B, setup Setup, instances int, use func(*rig)) {
	b.Helper()
	onRig(b, setup, func(r *rig) {
		others := Many(10)
		for i, text := range others.dags {
			require.NoError(b, r.write(string(others.dagID(i))+".yaml", text))
		}
		require.NoError(b, r.prepare(b.Context(), Chain(100)))
		for _, w := range []Workload{Chain(100), others} {
			_, err := r.runWorkload(b.Context(), w)
			require.NoError(b, err)
		}
		// The services go on, with the plans that Postgres made for them while the tables were small.
		db, key := storetest.Connect(b, r.url), "run_key - 100 * n"
		const played = "run_key IN (SELECT run_key FROM dag_runs WHERE run_key > 0 AND dag_id <> 'warm-up0')"
		storetest.CopyRows(b, db, "dag_runs", played, instances/200, map[string]string{"run_key": key, "run_id": "run_id || '-' || n"})
		for _, table := range []string{"task_instances", "attempts"} {
			storetest.CopyRows(b, db, table, played, instances/200, map[string]string{"run_key": key})
		}
		var count int
		require.NoError(b, db.QueryRow("SELECT count(*) FROM task_instances").Scan(&count))
		require.GreaterOrEqual(b, count, instances)
		if r.DB != "" {
			_, err := db.Exec("CHECKPOINT")
			require.NoError(b, err)
		}
		use(r)
	})
}

// rowsScanned counts the task instances and attempts that Postgres has read without an index. SQLite does not tell.
// Runs are left out, as the hourly clean-up reads them all to find the versions in use.
func rowsScanned(b *testing.B, r *rig) (rows int) {
	b.Helper()
	if r.DB == "" {
		return 0
	}
	// A connection reports its counts this long after it has gone idle, at the latest.
	time.Sleep(11 * time.Second)
	require.NoError(b, storetest.Connect(b, r.url).QueryRow(`
		SELECT sum(seq_tup_read) FROM pg_stat_user_tables
		WHERE schemaname = current_schema() AND relname IN ('task_instances', 'attempts')`).Scan(&rows))
	return rows
}

// timeOf returns the ms that a command takes, or for "hop" the median gap of a chain.
func timeOf(b *testing.B, r *rig, command string) float64 {
	b.Helper()
	if command == "hop" {
		result, err := r.runWorkload(b.Context(), Chain(100))
		require.NoError(b, err)
		return result.GapP50
	}
	began := time.Now()
	output, err := exec.Command(r.Binary, append(strings.Fields(command), "--db", r.url)...).CombinedOutput()
	require.NoError(b, err, string(output))
	return milliseconds(time.Since(began))
}

// BenchmarkHistory measures two installations by turns, so that a change in the machine's speed falls on both.
func BenchmarkHistory(b *testing.B) {
	const rounds, most = 15, 1.2
	measures := []string{"hop", "dags list", "runs list", "runs list chain0 --limit 50", "runs list --state failed", "runs list chain0 --state success --limit 50", "runs show chain0 latest", "workers", "pools"}
	inBothModes(b, func(b *testing.B, setup Setup) {
		b.Helper()
		for _, instances := range []int{100_000, 1_000_000} {
			// The small one has enough runs to fill a page of the lists.
			withHistory(b, setup, 20_000, func(small *rig) {
				withHistory(b, setup, instances, func(large *rig) {
					var report []string
					scanned := rowsScanned(b, large)
					for _, what := range measures {
						var times [2][]float64
						for round := range 2 * rounds {
							times[round%2] = append(times[round%2], timeOf(b, []*rig{small, large}[round%2], what))
						}
						before, after := median(times[0]), median(times[1])
						report = append(report, fmt.Sprintf("%s %.1f ms, then %.1f ms (%.2fx)", what, before, after, after/before))
						assert.LessOrEqual(b, after/before, most, what)
					}
					scanned = rowsScanned(b, large) - scanned
					assert.Less(b, scanned, instances/100, "rows read without an index")
					b.Logf("with %d task instances: %s", instances, strings.Join(report, "; "))
					if setup.DB != "" {
						b.Logf("%d rows read without an index", scanned)
					}
				})
			})
		}
	})
}
