package scheduler

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

// BenchmarkBurst reports the longest pass while a DAG starts 10,000 of something, is cancelled and is retried, and the
// longest of those two actions. Every other DAG may have to wait that long. The CPU time leaves out that of Postgres.
func BenchmarkBurst(b *testing.B) {
	const list = `for_each: "{{ 1..10000 }}"`
	for name, dags := range map[string]string{
		"sub-dags": `tasks: {each: {` + list + `, dag: child}}` + "\n---\n" + `{id: child, tasks: {a: {run: until go}}}`,
		"ending":   `tasks: {each: {` + list + `, dag: child}}` + "\n---\n" + `{id: child, tasks: {a: {wait: {delay: 1s}}}}`,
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
				var longestPass, longestAction cost
				settle := func() {
					for busy := true; busy; busy = worker.work() || busy {
						longestPass.measure(func() { busy = w.pass() })
					}
				}
				run := w.trigger("d", ops.Trigger{})
				settle()
				longestAction.measure(func() { got(w.ops.Runs.Cancel(w.ctx, run)).must(w) })
				settle()
				require.Equal(b, models.RunCancelled, w.run(run).State)
				longestAction.measure(func() { got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w) })
				settle()
				w.jump(time.Second)
				settle()
				b.ReportMetric(longestPass.wall.Seconds(), "longest-pass-s")
				b.ReportMetric(longestPass.cpu.Seconds(), "longest-pass-cpu-s")
				b.ReportMetric(longestAction.wall.Seconds(), "longest-action-s")
				b.ReportMetric(longestAction.cpu.Seconds(), "longest-action-cpu-s")
			})
		}
	}
}

// cost holds the longest times that were measured.
type cost struct{ wall, cpu time.Duration }

func (c *cost) measure(do func()) {
	began, used := time.Now(), cpuTime()
	do()
	c.wall, c.cpu = max(c.wall, time.Since(began)), max(c.cpu, cpuTime()-used)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
