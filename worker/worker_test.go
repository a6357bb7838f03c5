package worker

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// The linter sees only direct imports.
func TestTheWorkerDependsOnNeitherSQLNorThePlanner(t *testing.T) {
	list, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	for path := range strings.FieldsSeq(string(list)) {
		assert.NotRegexp(t, `/internal/(store|plan)$|^gorm\.io/`, path)
	}
}

func TestAnAttemptIsClaimedRunAndReported(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.offer(plainTask(), models.PhaseRun)
		p := r.started("work")
		assert.Equal(r, models.AttemptRunning, a.State)
		assert.FileExists(r, filepath.Join(p.Dir, "job.sh"))
		large, err := os.ReadFile(filepath.Join(p.Dir, "lib", "data"))
		require.NoError(r, err)
		assert.Len(r, large, smallBlob+1)
		assert.Contains(r, p.Env, "TIDEWAY_OUTPUT="+p.space.OutputFile)
		p.print("first\n")
		r.pass(shipEvery)
		assert.Equal(r, "first\n", a.log(), "the log can be followed")

		r.setOutputs(p, "rows=3\n").print("last\n").exit(0)
		assert.Equal(r, models.AttemptSuccess, a.State)
		assert.JSONEq(r, `{"rows": "3"}`, string(a.Outputs))
		assert.Equal(r, "first\nlast\n", a.log())
		assert.NoDirExists(r, p.Dir)
		r.stop()
		assert.Equal(r, models.WorkerStopped, r.db.state)
	})
}

func TestRepeatedMessagesAndClaimsStartOneCommand(t *testing.T) {
	withWorker(t, func(r *rig) {
		r.db.change(func() { r.db.lostAnswers = 2 })
		a := r.offer(plainTask(), models.PhaseRun)
		r.pass(time.Second)
		p := r.started("work")
		for range 10 {
			r.send(a)
			r.pass(testLease)
		}
		require.True(r, p.running())
		p.exit(0)
		r.send(a)
		assert.Equal(r, models.AttemptSuccess, a.State)
		assert.Empty(r, r.runner.started)
	})
}

func TestARequestToStopCancelsTheAttempt(t *testing.T) {
	for _, when := range []string{"while it runs", "while its files are fetched"} {
		withWorker(t, func(r *rig) {
			r.db.change(func() { r.db.filesDown = when != "while it runs" })
			a := r.offer(plainTask(), models.PhaseRun)
			if when == "while it runs" {
				r.started("work")
			}
			r.db.change(func() { a.StopCause = models.Causef("cancelled by ann") })
			r.pass(2 * stopPoll)
			assert.Equal(r, models.AttemptCancelled, a.State, when)
			assert.Equal(r, "cancelled by ann", a.result.Cause.String(), when)
			assert.Empty(r, r.runner.started, when)
		})
	}
}

func TestAnAttemptThatTheDatabaseHasTakenAwayIsKilled(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.offer(plainTask(), models.PhaseRun)
		p := r.started("work")
		r.db.change(func() { a.State = models.AttemptLost })
		r.pass(2 * stopPoll)
		assert.False(r, p.running())
	})
}

func TestAnAttemptWhoseResultTheDatabaseLosesIsGivenUp(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.offer(plainTask(), models.PhaseRun)
		r.started("work").exit(0)
		// A failover to a replica that was behind does this.
		r.db.change(func() { a.State = models.AttemptRunning })
		r.pass(idlePoll + stopPoll)
		assert.Equal(r, models.AttemptLost, a.State)
	})
}

func TestAnAttemptThatNeverStartedIsHandedBack(t *testing.T) {
	withWorker(t, func(r *rig) {
		r.db.change(func() { r.db.filesDown = true })
		a := r.offer(plainTask(), models.PhaseRun)
		require.Equal(r, models.AttemptRunning, a.State)
		r.stop()
		assert.Equal(r, models.AttemptQueued, a.State)
		assert.Empty(r, r.runner.started)
	})
}

func TestTasksOutlastAShortOutageAndDieBeforeTheLeaseEnds(t *testing.T) {
	withWorker(t, func(r *rig) {
		ends := r.offer(plainTask(), models.PhaseRun)
		first := r.started("work")
		lasts := r.offer(plainTask(), models.PhaseRun)
		second := r.started("work")
		r.db.change(func() { r.db.down = true })
		first.print("said in the dark\n").exit(0)
		r.pass(testLease / 2)
		assert.True(r, second.running())
		r.pass(testLease/2 - time.Second)
		assert.False(r, second.running())

		next := r.offer(plainTask(), models.PhaseRun)
		r.pass(time.Hour)
		r.db.change(func() { r.db.down = false })
		r.pass(time.Second)
		assert.Equal(r, models.AttemptSuccess, ends.State)
		assert.Equal(r, "said in the dark\n", ends.log())
		assert.Equal(r, models.AttemptLost, lasts.State)
		assert.Equal(r, "worker w was cut off from the database for longer than its lease", lasts.result.Cause.String())
		r.started("work").exit(0)
		assert.Equal(r, models.AttemptSuccess, next.State)
	})
}

func TestAResultKeptOnDiskIsReportedBeforeTheRestIsCalledLost(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.offer(plainTask(), models.PhaseRun)
		r.db.change(func() { r.db.down = true })
		r.setOutputs(r.started("work"), "k=v").print("done\n").exit(0)
		r.stop()
		require.True(r, HasResults(r.config.Home))

		r.start()
		r.pass(time.Minute)
		r.db.change(func() { r.db.down = false })
		r.pass(time.Second)
		assert.Equal(r, models.AttemptSuccess, a.State)
		assert.JSONEq(r, `{"k": "v"}`, string(a.Outputs))
		assert.Equal(r, "done\n", a.log())
		assert.False(r, HasResults(r.config.Home))
	})
}

func TestAJournalOfTheFirstReleaseIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		a := r.add(dag.Task{ID: "bad"}, models.PhaseRun)
		a.State, a.Token = models.AttemptRunning, "P5277YBBPG63TM7EBJR5B7HNWJ"
		dir := filepath.Join(r.config.Home, "workers", "cluster", "named-w", "attempts", string(a.Token))
		// A worker of that release wrote these two files while Postgres was down.
		require.NoError(t, os.CopyFS(dir, fstest.MapFS{
			"log": {Data: []byte("said in the dark\n")},
			"journal.json": {Data: []byte(`{"attempt":{"run":1,"task":"bad","index":-1,"attempt":1},"log_start":0,"result":{` +
				`"attempt":{"run":1,"task":"bad","index":-1,"attempt":1},"token":"P5277YBBPG63TM7EBJR5B7HNWJ","state":"failed","phase":"run",` +
				`"reason":"exit status 3","exit_code":3,"outputs":{"k":"v"},"ended_at":"2027-01-01T00:49:10.263109168Z"},"log_end":17}`)},
		}))
		r.start()
		assert.Equal(t, models.AttemptFailed, a.State)
		assert.Equal(t, "exit status 3", a.result.Reason)
		assert.Equal(t, new(3), a.result.ExitCode)
		assert.JSONEq(t, `{"k": "v"}`, string(a.Outputs))
		assert.Equal(t, "said in the dark\n", a.log())
	})
}

func TestAWorkerWhoseNameIsTakenKillsItsTasksAndEnds(t *testing.T) {
	withWorker(t, func(r *rig) {
		r.offer(plainTask(), models.PhaseRun)
		p := r.started("work")
		r.db.change(func() { r.db.replaced = true })
		require.ErrorIs(r, <-r.done, claim.ErrReplaced)
		assert.False(r, p.running())
		assert.NotEqual(r, models.WorkerStopped, r.db.state, "the lease is its successor's")
	})
}

func TestADrainFinishesTasksAndStickyRunsAndTakesNothingElse(t *testing.T) {
	withWorker(t, func(r *rig) {
		running := r.offer(plainTask(), models.PhaseRun)
		p := r.started("work")
		r.db.change(func() { r.db.sticky = []models.RunKey{3} })
		close(r.drain)
		r.pass(time.Minute)
		assert.Equal(r, models.WorkerDraining, r.db.state)
		other := r.offer(plainTask(), models.PhaseRun)
		p.exit(0)
		r.pass(time.Minute)

		sticky := r.add(plainTask(), models.PhaseRun)
		sticky.Queue = r.config.Name.Queue()
		r.send(sticky)
		r.started("work").exit(0)
		r.db.change(func() { r.db.sticky = nil })
		r.pass(time.Second)
		require.Len(r, r.done, 1)
		require.NoError(r, <-r.done)
		assert.Equal(r, models.WorkerStopped, r.db.state)
		assert.Equal(r, []models.AttemptState{models.AttemptSuccess, models.AttemptSuccess, models.AttemptQueued},
			[]models.AttemptState{running.State, sticky.State, other.State})
	})
}

func TestADrainEndsAtItsTimeout(t *testing.T) {
	withWorker(t, func(r *rig) {
		a, began := r.offer(plainTask(), models.PhaseRun), time.Now()
		close(r.drain)
		require.NoError(r, <-r.done)
		assert.Equal(r, r.config.DrainTimeout, time.Since(began))
		assert.Equal(r, models.AttemptLost, a.State)
		assert.Equal(r, "worker w was stopped", a.result.Cause.String())
	})
}

func TestAWorkerThatAnOperatorHasDrainedTakesNothingUntilResumed(t *testing.T) {
	withWorker(t, func(r *rig) {
		r.db.change(func() { r.db.drained = true })
		r.pass(testLease)
		a := r.offer(plainTask(), models.PhaseRun)
		r.pass(time.Minute)
		assert.Equal(r, models.AttemptQueued, a.State)
		r.db.change(func() { r.db.drained = false })
		r.pass(testLease)
		r.started("work")
	})
}
