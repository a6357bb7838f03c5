//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

// The lease is an hour, so only the worker's restart can reveal that the attempt was lost.
func TestAttemptsOfARestartedWorkerRunAgainWithinLostRetries(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("lossy", `
tasks:
  never_again: {retries: 0, run: alone; started; barrier never}
  once_more: {retries: 0, lost_retries: 1, run: alone; started; barrier never}
  job:`+stubborn)
		worker := s.start()
		r := s.trigger("lossy")
		s.awaitEvents("never_again#1", "once_more#1", "job#1")
		worker.kill()
		worker = worker.again()
		s.awaitEvents("once_more#2")
		r.awaitTask("job", models.TaskSuccess)
		worker.kill()
		worker.again()

		r.ends(models.RunFailed)
		assert.Equal(t, "lost", r.attempts("never_again"))
		assert.Equal(t, "lost lost", r.attempts("once_more"))
		assert.Equal(t, "lost success", r.attempts("job"))
		assert.Contains(t, r.task("never_again").Reason, "was restarted")
		assert.ElementsMatch(t, []string{"never_again#1", "once_more#1", "once_more#2", "job#1", "job#2"}, s.events())
	})
}

func TestLogsOutliveAWorkerAndItsDisk(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("count", `
tasks:
  job:
    run: |
      alone
      for ((n = 1; TIDEWAY_TRY == 1; n++)); do echo "line $n"; sleep 0.05; done
`)
		worker := s.start("--lease", shortLease.String())
		r := s.trigger("count")
		var seen string
		s.await("twenty lines", func() bool {
			seen = r.log("job")
			return strings.Contains(seen, "line 20\n")
		})
		worker.kill()
		require.True(t, worker.leavesNothing())
		for _, dir := range s.find("home", "/workers") {
			require.NoError(t, os.RemoveAll(dir))
		}
		if s.isCluster() {
			s.startWorker("second")
		} else {
			worker.again()
		}

		r.ends(models.RunSuccess)
		assert.Equal(t, "lost success", r.attempts("job"))
		lines := strings.Split(strings.TrimSpace(r.log("job", "--try", "1")), "\n")
		require.Greater(t, len(lines), strings.Count(seen, "\n"))
		for i, line := range lines[:len(lines)-1] {
			require.Equal(t, fmt.Sprint("line ", i+1), line)
		}
		assert.Contains(t, lines[len(lines)-1], "tideway: worker ")
		assert.Empty(t, s.events())
	})
}

func TestTasksOfAFrozenWorkerDieBeforeTheyRunElsewhere(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.writeDag("deaf", "tasks:\n  job:"+stubborn)
	frozen := s.start("--lease", shortLease.String())
	r := s.trigger("deaf")
	s.awaitEvents("job#1")
	frozen.freeze()
	second := s.startWorker("second")
	r.ends(models.RunSuccess)
	assert.Equal(t, []string{"job#1", "job#2"}, s.events())
	assert.Equal(t, models.WorkerLost, s.firstWorker().State)

	// The thawed worker must not change the attempt that it lost, and must go on taking work.
	second.stop()
	frozen.thaw()
	s.trigger("deaf")
	s.await("the next run", func() bool { return s.count("job#1") == 2 })
	assert.Equal(t, "lost success", r.attempts("job"))
}

func TestASuccessOfAWorkerThatWasFrozenPastItsLeaseIsTaken(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.writeDag("late", `
tasks:
  job: {run: started; barrier frozen; echo k=v > "$TIDEWAY_OUTPUT"}
  next: {depends_on: job, run: "note next {{ tasks.job.outputs.k }}"}`)
	worker := s.start("--lease", shortLease.String())
	r := s.trigger("late")
	s.awaitEvents("job#1")
	worker.freeze()
	s.openBarrier("frozen")
	s.await("the loss", func() bool { return strings.HasPrefix(r.attempts("job"), "lost") })
	worker.thaw()
	r.ends(models.RunSuccess)
	assert.Equal(t, "success", r.attempts("job"))
	assert.Equal(t, []string{"job#1", "next v"}, s.events())
}

func TestTaskIsSentAgainWhenItsWorkerDiesBeforeTheClaim(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.writeDag("one", "tasks: {job: {run: started, lost_retries: 0}}")
	worker := s.start()
	worker.freeze()
	r := s.trigger("one")
	r.awaitTask("job", models.TaskQueued)
	release := s.lock("SELECT 1 FROM attempts FOR UPDATE")
	worker.thaw()
	const claim = "%UPDATE attempts SET state = 'running'%"
	s.awaitBlocked(claim)
	worker.kill()
	// The claim would otherwise land once the lock is gone. If the message was sent again, there are several.
	_, err := s.connect().Exec(t.Context(), `
		SELECT pg_terminate_backend(pid, $2) FROM pg_stat_activity WHERE datname = current_database() AND query ILIKE $1`,
		claim, waitTimeout.Milliseconds())
	require.NoError(t, err)
	release()

	s.startWorker("second")
	r.ends(models.RunSuccess)
	assert.Equal(t, []string{"job#1"}, s.events())
}

func TestEveryRunFinishesAfterACrashDuringRecovery(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("chain", `
defaults: {lost_retries: 5}
tasks:
  before: {run: note before}
  during: {depends_on: before, run: note during; barrier recovered}
  after: {depends_on: during, run: note after}
`)
		s.start("--slots", "2")
		runs := []run{s.trigger("chain")}
		s.awaitEvents("during")
		all := slices.Clone(s.processes)
		for _, p := range all {
			p.kill()
		}
		runs = append(runs, s.trigger("chain"), s.trigger("chain"))
		if s.isCluster() {
			s.startScheduler(activeLine).kill()
		} else {
			recovering := all[0].again()
			recovering.awaitLog("listening")
			recovering.kill()
		}

		s.openBarrier("recovered")
		for _, p := range all {
			p.again()
		}
		for _, r := range runs {
			r.ends(models.RunSuccess)
		}
		assert.Equal(t, "success", runs[0].attempts("before"))
		assert.Equal(t, len(runs), s.count("after"))
	})
}
