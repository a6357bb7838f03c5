//go:build linux

package e2e

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

func TestQueuedTasksRunOnceAfterRedisIsWipedAndAllRestarts(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.writeDag("wide", "tasks: {each: {for_each: '{{ 1..150 }}', run: 'note {{ item }}'}}")
	scheduler, worker := s.startScheduler(activeLine), s.startWorker("first", "--slots", "32")
	worker.freeze()
	r := s.trigger("wide")
	s.await("queued tasks", func() bool { return r.show().Tasks[0].State == models.TaskQueued })
	scheduler.stop()
	worker.kill()
	s.redis.Flush()
	scheduler.again()
	worker.again()

	r.ends(models.RunSuccess)
	assert.Len(t, s.events(), 150)
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(s.events()))), 150)
}

// outageDag has a task that ends during an outage, and one that is still running after it.
const outageDag = `
tasks:
  ends: {run: started; barrier down; echo said in the dark; echo k=v > "$TIDEWAY_OUTPUT"; note ended}
  lasts: {run: alone; echo $$ > "$STATE/pid"; started; barrier up}
  next: {depends_on: ends, run: "note next {{ tasks.ends.outputs.k }}"}
`

func (s *site) requireEndedOnce(r run) {
	s.t.Helper()
	s.openBarrier("up")
	r.ends(models.RunSuccess)
	require.Equal(s.t, "success", r.attempts("ends"))
	require.Equal(s.t, "said in the dark\n", r.log("ends"))
	require.Equal(s.t, []int{1, 1, 0}, []int{s.count("ended"), s.count("next v"), s.count("overlap")})
}

func (r run) awaitWorkerWithoutRedis(task string) {
	r.site.t.Helper()
	r.site.await("task "+task+" to wait for a worker that has lost Redis", func() bool {
		return strings.Contains(r.task(task).WaitingFor, "is overloaded (Redis does not answer")
	})
}

func TestTasksGoOnThroughRestartsOfPostgresAndRedis(t *testing.T) {
	t.Parallel()
	s := newClusterWithOwnPostgres(t)
	s.writeDag("outage", outageDag)
	worker := s.start()
	r := s.trigger("outage")
	s.awaitEvents("ends#1", "lasts#1")
	s.postgres.Stop()
	s.redis.Stop()
	s.openBarrier("down")
	s.awaitEvents("ended")
	worker.awaitLog("cannot use the database")
	s.postgres.Start()
	// The scheduler goes on while Redis is still down, and the next task waits for the worker that has stepped aside.
	r.awaitTask("ends", models.TaskSuccess)
	r.awaitWorkerWithoutRedis("next")
	s.redis.Start()

	s.requireEndedOnce(r)
	assert.Equal(t, "success", r.attempts("next"))
	assert.Equal(t, "success", r.attempts("lasts"))
}

func TestStickyAndPinnedRunsWaitForAWorkerThatHasLostRedis(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	const tasks = `
tasks:
  write: {run: echo kept > file; note writing; barrier down}
  read: {depends_on: write, run: cat file}
`
	s.writeDag("sticky", "sticky: true"+tasks)
	s.start()
	runs := []run{s.trigger("sticky"), s.trigger("sticky", "--worker", "first")}
	s.await("both runs to start", func() bool { return s.count("writing") == len(runs) })
	s.redis.Stop()
	s.openBarrier("down")
	for _, r := range runs {
		r.awaitWorkerWithoutRedis("read")
	}
	s.redis.Start()

	for _, r := range runs {
		r.ends(models.RunSuccess)
		assert.Equal(t, []string{"success", "success", "kept\n"}, []string{r.attempts("write"), r.attempts("read"), r.log("read")})
	}
}

func TestTaskThatEndsInAnOutageLongerThanTheLeaseIsNotRunAgain(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]bool{"the worker lives": false, "the worker is killed and restarted": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const lease = 2 * shortLease
			s := newClusterWithOwnPostgres(t)
			s.writeDag("outage", outageDag)
			worker := s.start("--lease", lease.String())
			r := s.trigger("outage")
			s.awaitEvents("ends#1", "lasts#1")
			s.postgres.Stop()
			expiry := time.Now().Add(lease)
			s.openBarrier("down")
			s.await("the result to be on disk", func() bool {
				return slices.ContainsFunc(s.find("home", "journal.json"), func(path string) bool {
					journal, _ := os.ReadFile(path)
					return strings.Contains(string(journal), `"success"`)
				})
			})
			if restart {
				worker.kill()
				worker.again().awaitLog("results to report")
			}
			pid, err := strconv.Atoi(strings.TrimSpace(s.state("pid")))
			require.NoError(t, err)
			s.await("the other task to be killed", func() bool { return strings.Trim(processState(pid), "Z") == "" })
			s.await("the lease to run out", func() bool { return time.Now().After(expiry) })
			s.postgres.Start()

			s.requireEndedOnce(r)
			assert.Equal(t, "lost success", r.attempts("lasts"))
		})
	}
}

func TestTaskWhoseResultTheDatabaseLosesRunsAgain(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.writeDag("once", "tasks: {job: {run: started; barrier go}}")
	scheduler := s.startScheduler(activeLine)
	s.startWorker("first")
	r := s.trigger("once")
	r.awaitTask("job", models.TaskRunning)
	scheduler.stop()
	s.openBarrier("go")
	s.await("the result", func() bool { return r.attempts("job") == "success" })

	// As after a failover to a replica that was behind.
	_, err := s.connect().Exec(t.Context(), "UPDATE attempts SET state = 'running', ended_at = NULL")
	require.NoError(t, err)
	scheduler.again()
	r.ends(models.RunSuccess)
	assert.Equal(t, "lost success", r.attempts("job"))
}
