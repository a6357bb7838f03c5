package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

// BenchmarkBurst reports the longest pass while a DAG starts 10,000 of something, is cancelled and is retried, and the
// longest of those two actions. Every other DAG may have to wait that long.
func BenchmarkBurst(b *testing.B) {
	const list = `for_each: "{{ 1..10000 }}"`
	for name, dags := range map[string]string{
		"sub-dags": `tasks: {each: {` + list + `, dag: child}}` + "\n---\n" + `{id: child, tasks: {a: {run: until go}}}`,
		"items":    `tasks: {each: {` + list + `, run: until go}}`,
		"waits":    `tasks: {each: {` + list + `, wait: {delay: 1h}}}`,
		"catch-up": `{schedule: "* * * * *", start_date: 2025-12-29T11:50, catchup: true, max_active_runs: 10000, tasks: {a: {run: until go}}}`,
	} {
		for database, url := range map[string]func(testing.TB) string{"sqlite": sqliteURL, "postgres": testenv.Postgres} {
			b.Run(name+"/"+database, func(b *testing.B) {
				w := newWorld(b, url(b))
				w.startScheduler()
				worker := w.addWorker("w1", 4)
				w.publish(dags)
				var longestPass, longestAction time.Duration
				timed := func(longest *time.Duration, do func()) {
					began := time.Now()
					do()
					*longest = max(*longest, time.Since(began))
				}
				settle := func() {
					for busy := true; busy; busy = worker.work() || busy {
						timed(&longestPass, func() { busy = w.pass() })
					}
				}
				run := w.trigger("d", ops.Trigger{})
				settle()
				timed(&longestAction, func() { got(w.ops.Runs.Cancel(w.ctx, run)).must(w) })
				settle()
				require.Equal(b, models.RunCancelled, w.run(run).State)
				timed(&longestAction, func() { got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w) })
				settle()
				b.ReportMetric(longestPass.Seconds(), "longest-pass-s")
				b.ReportMetric(longestAction.Seconds(), "longest-action-s")
			})
		}
	}
}
