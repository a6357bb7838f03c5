//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

// BenchmarkChain times a run of 100 tasks in a row, from the command that triggers it until that returns.
func BenchmarkChain(b *testing.B) {
	s := newClusterWithOwnPostgres(b)
	var chain strings.Builder
	chain.WriteString("env: {BASH_ENV: ''}\ntasks:\n  t0: {run: 'true'}\n")
	for n := 1; n < 100; n++ {
		fmt.Fprintf(&chain, "  t%d: {depends_on: t%d, run: 'true'}\n", n, n-1)
	}
	s.writeDag("chain", chain.String())
	s.start()
	s.startWorker("second")
	for b.Loop() {
		s.cli("dags", "trigger", "chain", "--wait")
	}
}

// measure reports the mean and the worst of the times that recovery returns.
func measure(b *testing.B, recovery func() time.Duration) {
	b.Helper()
	var total, worst time.Duration
	for b.Loop() {
		took := recovery()
		total, worst = total+took, max(worst, took)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total.Seconds()/float64(b.N), "mean-s")
	b.ReportMetric(worst.Seconds(), "worst-s")
}

// timeUntil polls much faster than await, so its condition must be cheap.
func timeUntil(b *testing.B, condition func() bool) time.Duration {
	b.Helper()
	began := time.Now()
	require.Eventually(b, condition, waitTimeout, 5*time.Millisecond)
	return time.Since(began)
}

func BenchmarkTakeover(b *testing.B) {
	for name, signal := range map[string]syscall.Signal{"kill": syscall.SIGKILL, "stop": syscall.SIGTERM} {
		b.Run(name, func(b *testing.B) {
			s := newCluster(b)
			active := s.startScheduler(activeLine)
			measure(b, func() time.Duration {
				standby := s.startScheduler(standbyLine)
				active.signal(signal)
				active = standby
				return timeUntil(b, func() bool { return strings.Contains(standby.log(), activeLine) })
			})
		})
	}
}

// BenchmarkLostWorker times from a kill -9, with the default lease, until the task runs on another worker.
func BenchmarkLostWorker(b *testing.B) {
	s := newCluster(b)
	s.writeDag("long", "tasks: {job: {lost_retries: 1000, run: started; barrier never}}")
	worker := s.start("--lease", "60s")
	s.trigger("long")
	s.awaitEvents("job#1")
	measure(b, func() time.Duration {
		tries := len(s.events())
		next := s.startWorker(fmt.Sprint("worker-", tries), "--lease", "60s")
		worker.kill()
		worker = next
		return timeUntil(b, func() bool { return len(s.events()) > tries })
	})
}

// BenchmarkResend measures how long a free worker takes to start a task whose queue message was deleted.
func BenchmarkResend(b *testing.B) {
	s := newCluster(b)
	s.writeDag("pair", `
tasks:
  hog: {for_each: [0, 1], priority: 10, run: 'note hog; barrier "$TIDEWAY_RUN_ID"'}
  job: {run: started}
`)
	s.start("--slots", "2")
	measure(b, func() time.Duration {
		done := s.count("job#1")
		r := s.trigger("pair")
		s.await("both slots to be taken", func() bool { return s.count("hog") == 2*(done+1) })
		r.awaitTask("job", models.TaskQueued)
		s.redis.Flush()
		s.openBarrier(r.id)
		return timeUntil(b, func() bool { return s.count("job#1") > done })
	})
}
