//go:build linux

package e2e

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

func TestDrainFinishesTasksAndStickyRunsAndTakesNothingNew(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("plain", "tasks: {running: {run: started; barrier plain}, new: {depends_on: running, run: started}}")
		s.writeDag("sticky", `
sticky: true
tasks:
  make: {run: started; barrier sticky; touch made}
  pause: {depends_on: make, wait: {delay: 1s}}
  use: {depends_on: pause, run: test -e made}
`)
		worker := s.start("--name", "first")
		plain, sticky := s.trigger("plain"), s.trigger("sticky")
		s.awaitEvents("running#1", "make#1")
		worker.signal(syscall.SIGTERM)
		s.await("the drain", func() bool { return s.firstWorker().State == models.WorkerDraining })
		s.openBarrier("plain")
		plain.awaitTask("new", models.TaskScheduled)
		s.openBarrier("sticky")

		require.Zero(t, worker.wait())
		assert.Equal(t, models.RunSuccess, sticky.show().State)
		assert.Equal(t, models.WorkerStopped, s.firstWorker().State)
		assert.Zero(t, s.count("new#1"))
		worker.again()
		plain.ends(models.RunSuccess)
		assert.Equal(t, "success", plain.attempts("running"))
	})
}

func TestASecondSignalCutsADrainShortAndTheTaskRunsAgain(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("deaf", "tasks:\n  job:"+stubborn)
		worker := s.start("--drain-timeout", "1h")
		r := s.trigger("deaf")
		s.awaitEvents("job#1")
		worker.signal(syscall.SIGTERM)
		worker.awaitLog("draining")
		worker.signal(syscall.SIGTERM)
		require.Zero(t, worker.wait())
		require.True(t, worker.leavesNothing())
		assert.Equal(t, models.AttemptLost, r.task("job").Attempts[0].State)

		worker.again()
		r.ends(models.RunSuccess)
		assert.Zero(t, s.count("overlap"))
	})
}

func TestRollingRestartFailsNoTask(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.writeDag("steady", `
tasks:
  each:
    for_each: "{{ 1..100 }}"
    lost_retries: 0
    run: note {{ item }}; [ -e "$STATE/barrier-hurry" ] || sleep 1
`)
	parts := []*process{
		s.startScheduler(activeLine), s.startScheduler(standbyLine),
		s.startWorker("first", "--slots", "2"), s.startWorker("second", "--slots", "2"),
	}
	r := s.trigger("steady")
	for _, part := range parts {
		before := len(s.events())
		s.await("more tasks to start", func() bool { return len(s.events()) > before || before == 100 })
		part.stop()
		part.again().awaitLog(`"msg"`)
	}
	s.openBarrier("hurry")
	r.ends(models.RunSuccess)
	assert.Len(t, s.events(), 100)
}

func TestCtrlCOnStandaloneLeavesNoProcessAndTheNextStartCarriesOn(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.writeDag("deaf", "tasks:\n  job:"+stubborn)
	standalone := s.start()
	r := s.trigger("deaf")
	s.awaitEvents("job#1")
	standalone.ctrlC()
	require.Zero(t, standalone.wait())
	require.True(t, standalone.leavesNothing())

	standalone.again()
	r.ends(models.RunSuccess)
	assert.Equal(t, "lost success", r.attempts("job"))
}

func TestCtrlCOnRunLeavesNoProcessOrFile(t *testing.T) {
	t.Parallel()
	for name, twice := range map[string]bool{"once": false, "twice": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newEmbedded(t)
			s.env = append(s.env, "TMPDIR="+s.path("empty"))
			s.writeDag("deaf", "tasks:\n  tidy: {depends_on: job, teardown: true, run: started; barrier tidy; note tidied}\n  job:"+stubborn)
			p := s.spawn("run", s.path("dags", "deaf.yaml"))
			s.awaitEvents("job#1")
			p.ctrlC()
			if s.awaitEvents("tidy#1"); twice {
				p.ctrlC()
			} else {
				s.openBarrier("tidy")
			}
			assert.NotZero(t, p.wait())
			require.True(t, p.leavesNothing())
			assert.Equal(t, twice, s.count("tidied") == 0)
			assert.Equal(t, []string{s.path("empty")}, s.find("empty", ""))
		})
	}
}
