//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestABurstIsSpreadOverIdleWorkers(t *testing.T) {
	t.Parallel()
	for name, burst := range map[string]string{"tasks": "run: exec sleep 1000", "sticky runs": "dag: sticky"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newCluster(t)
			s.writeDag("sticky", "sticky: true\nenv: {BASH_ENV: ''}\ntasks: {job: {run: exec sleep 1000}}")
			s.writeDag("burst", "env: {BASH_ENV: ''}\ntasks: {each: {for_each: '{{ 1..30 }}', "+burst+"}}")
			s.start()
			s.startWorker("second")
			s.startWorker("third")
			s.trigger("burst")
			var counts []int
			s.await("all to run", func() bool {
				counts = nil
				for _, w := range query[[]ops.Worker](s, "workers") {
					counts = append(counts, w.Running)
				}
				return counts[0]+counts[1]+counts[2] == 30
			})
			assert.LessOrEqual(t, slices.Max(counts), 12, fmt.Sprint(counts))
		})
	}
}

func (r run) awaitReason(task, reason string) {
	r.site.t.Helper()
	r.site.await("task "+task+" to wait because "+reason, func() bool { return r.task(task).WaitingFor == reason })
}

func TestADrainedWorkerTakesOnlyWhatIsPinnedToIt(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("plain", "tasks: {job: {run: started}}")
		s.writeDag("rare", "tasks: {check: {queue: nobodys, run: started}}")
		worker := s.start("--name", "first")
		assert.Equal(t, models.WorkerDraining, query[ops.Worker](s, "workers", "drain", "first").State)
		worker.awaitLog("drained by command")
		worker.stop()
		worker.again().awaitLog("drained by command")

		held := s.trigger("plain")
		held.awaitReason("job", "no worker of queue default takes tasks: first is draining")
		assert.EqualValues(t, "first", s.trigger("rare", "--worker", "first").ends(models.RunSuccess).PinnedTo)
		assert.Equal(t, []string{"check#1"}, s.events())

		assert.Equal(t, "Worker first is active.\n", s.cli("workers", "resume", "first"))
		held.ends(models.RunSuccess)

		for _, args := range [][]string{{"workers", "drain", "frist"}, {"dags", "trigger", "plain", "--worker", "frist"}} {
			_, stderr, status := s.try(args...)
			assert.Equal(t, 2, status)
			assert.Contains(t, stderr, `there is no worker "frist": did you mean "first"?`)
		}
	})
}

func TestAWorkerShortOfMemoryTakesNothingAndSaysSo(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.writeDag("plain", "tasks: {job: {run: started}}")
	s.start("--min-free-memory", "1PiB")
	assert.Regexp(t, `first +overloaded .* less than 1.0 PiB of memory is free`, s.cli("workers"))
	r := s.trigger("plain")
	r.awaitReason("job", "no worker of queue default takes tasks: first is overloaded (less than 1.0 PiB of memory is free)")

	s.startWorker("second", "--min-free-memory", "1MiB", "--max-load", "10000")
	r.ends(models.RunSuccess)
	require.Len(t, r.task("job").Attempts, 1)
	assert.EqualValues(t, "second", r.task("job").Attempts[0].Worker)
}

// gopsutil reads the host's figures from the folder that HOST_PROC names.
func TestAWorkerRestsWhileTheLoadIsHigh(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		setLoad := func(load string) { s.write("proc/loadavg", load+" 0.00 0.00 1/100 1000\n") }
		setLoad("1.00")
		s.env = append(s.env, "HOST_PROC="+s.path("proc"))
		s.writeDag("pair", "tasks: {one: {run: started; barrier open}, two: {depends_on: one, run: started}}")
		s.start("--name", "first", "--max-load", "3.5")
		r := s.trigger("pair")
		s.awaitEvents("one#1")

		setLoad("3.60")
		s.await("the overload", func() bool { return s.firstWorker().State == models.WorkerOverloaded })
		s.openBarrier("open")
		r.awaitReason("two", "no worker of queue default takes tasks: first is overloaded (the load is above 3.5)")

		setLoad("3.40")
		r.ends(models.RunSuccess)
		assert.Empty(t, s.firstWorker().Overload)
	})
}
