//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

// BenchmarkPgBouncerHop measures the mean hop in a chain of 100 tasks, directly and through PgBouncer. In transaction
// mode no notification arrives, so the scheduler polls. "after-idle" is the hop after a task that has run for so long
// that the polling has slowed down.
func BenchmarkPgBouncerHop(b *testing.B) {
	const chainLength = 100
	var chain strings.Builder
	chain.WriteString("env: {BASH_ENV: ''}\ntasks:\n  t0: {run: 'true'}\n")
	for n := 1; n < chainLength; n++ {
		fmt.Fprintf(&chain, "  t%d: {depends_on: t%d, run: 'true'}\n", n, n-1)
	}
	for _, route := range []string{"direct", string(testenv.SessionPooling), string(testenv.TransactionPooling)} {
		b.Run(route, func(b *testing.B) {
			url := testenv.StartPostgres(b).URL
			if route != "direct" {
				url = testenv.StartPgBouncer(b, url, testenv.PoolMode(route)).URL
			}
			s := newClusterOn(b, url)
			s.writeDag("chain", chain.String())
			s.writeDag("slow", "tasks: {t0: {run: sleep 2}, t1: {depends_on: t0, run: 'true'}}")
			s.start()
			// between returns the time from the end of a DAG's first task to the end of another.
			between := func(dag, last string) time.Duration {
				r := s.trigger(dag, "--wait")
				return r.task(last).EndedAt.Sub(*r.task("t0").EndedAt)
			}
			var busy, afterIdle time.Duration
			for b.Loop() {
				busy += between("chain", fmt.Sprint("t", chainLength-1)) / (chainLength - 1)
				afterIdle = max(afterIdle, between("slow", "t1"))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(busy.Seconds()*1000/float64(b.N), "ms/hop")
			b.ReportMetric(afterIdle.Seconds()*1000, "worst-ms/hop-after-idle")
		})
	}
}

// BenchmarkSilentFailover measures from the moment at which the primary goes silent until a new run has succeeded on
// the promoted standby. No process is restarted.
func BenchmarkSilentFailover(b *testing.B) {
	pair := testenv.StartPostgresPair(b)
	primary, standby := testenv.NewProxy(b, pair.Addresses()[0]), testenv.NewProxy(b, pair.Addresses()[1])
	s := newClusterOn(b, testenv.PostgresURL(primary.Address, standby.Address))
	s.writeDag("probe", "tasks: {job: {run: 'true'}}")
	s.start("--lease", "60s")
	s.startScheduler(standbyLine)
	s.trigger("probe").ends(models.RunSuccess)
	measure(b, func() time.Duration {
		began := time.Now()
		primary.Cut()
		pair.Primary.Stop()
		pair.Promote()
		s.trigger("probe").ends(models.RunSuccess)
		took := time.Since(began)
		pair.Rejoin()
		primary.Heal()
		primary, standby = standby, primary
		return took
	})
}
