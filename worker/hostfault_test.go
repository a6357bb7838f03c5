package worker

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/host"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/models"
)

var exhausted = host.Supply{Size: 1 << 40}

func diskWithFree(bytes uint64) hostFigures {
	return hostFigures{home: host.Disk{Bytes: host.Supply{Free: bytes, Size: 1 << 40}}}
}

func TestAWorkerStepsAsideForEachShortageAndReturns(t *testing.T) {
	for reason, figures := range map[string]hostFigures{
		"home folder is full":           diskWithFree(0),
		"out of inodes":                 {home: host.Disk{Inodes: exhausted}},
		"home folder is read-only":      {homeErr: syscall.EROFS},
		"temporary folder is full":      {temp: host.Disk{Bytes: exhausted}},
		"temporary folder is gone":      {tempErr: syscall.ENOENT},
		"out of file descriptors":       {descriptors: exhausted},
		"may start no more processes":   {processes: exhausted},
		"container is out of memory":    {memory: exhausted},
		"home folder cannot be written": {homeErr: syscall.EIO},
	} {
		withWorker(t, func(r *rig) {
			r.host.set(figures)
			a := r.offer(plainTask(), models.PhaseRun)
			assert.Equal(r, models.AttemptQueued, a.result.State, reason)
			r.send(a)
			r.pass(10 * time.Second)
			require.ErrorContains(r, r.config.Status.Check(), reason)
			assert.Empty(r, r.runner.started, reason)

			r.host.set(hostFigures{})
			r.pass(2 * time.Second)
			require.NoError(r, r.config.Status.Check())
			r.started("work").exit(0)
			require.Len(r, r.db.overloads, 3, "the database is told of each change once")
			assert.Contains(r, r.db.overloads[1], reason)
		})
	}
}

func TestEveryPhaseIsHandedBackWhenNoProcessCanStart(t *testing.T) {
	for phase, want := range map[models.Phase]models.AttemptState{
		models.PhaseRun: models.AttemptQueued, models.PhaseSubmit: models.AttemptQueued,
		models.PhaseCheck: models.AttemptWaiting, models.PhasePoll: models.AttemptWaiting, models.PhaseFind: models.AttemptWaiting,
	} {
		withWorker(t, func(r *rig) {
			a := r.offer(jobTask(), phase)
			(<-r.runner.started).end(runner.Exit{}, fmt.Errorf("fork: %w", syscall.EAGAIN))
			assert.Equal(r, want, a.State, phase)
			assert.Equal(r, phase, a.Phase)
			assert.Equal(r, want == models.AttemptWaiting, a.result.Due, phase)
			assert.Equal(r, []string{"", errNoProcesses.Cause}, r.db.overloads)
		})
	}
}

func TestARefusalThatTheTaskMayHaveCausedIsNotHandedBack(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.offer(plainTask(), models.PhaseRun)
		r.started("work").end(runner.Exit{}, syscall.EDQUOT)
		assert.Equal(r, models.AttemptFailed, a.State)
		assert.Equal(r, models.CauseHostRefusal, a.result.Cause.Kind)
	})
}

func TestAWorkerReturnsOnlyWithRoomToSpare(t *testing.T) {
	withWorker(t, func(r *rig) {
		for _, step := range []struct {
			figures hostFigures
			aside   bool
		}{
			{diskWithFree(reserveBytes), false},
			{diskWithFree(reserveBytes - 1), true},
			{diskWithFree(2*reserveBytes - 1), true},
			{hostFigures{writeErr: syscall.EDQUOT}, true},
			{diskWithFree(2 * reserveBytes), false},
		} {
			r.host.set(step.figures)
			r.pass(2 * shortestTimeAside)
			assert.Equal(r, step.aside, r.config.Status.Check() != nil, step.figures)
		}
	})
}

func TestAHostThatNeverHasTheMarginGetsItsWorkerBack(t *testing.T) {
	withWorker(t, func(r *rig) {
		r.host.set(diskWithFree(0))
		r.pass(time.Second)
		r.host.set(diskWithFree(reserveBytes))
		r.pass(marginFor + time.Second)
		assert.NoError(r, r.config.Status.Check())
	})
}

func TestAReadOnlyFolderThatOnlyOneTaskUsesFailsThatTask(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.offer(plainTask(), models.PhaseRun)
		r.started("work").end(runner.Exit{}, syscall.EROFS)
		assert.Equal(r, models.AttemptFailed, a.State, "every worker would hand it back for ever")
		assert.NoError(r, r.config.Status.Check())
	})
}

func TestAWorkerThatStartsOnABadHostRegistersAsOverloaded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		// A temporary folder that has never been there is no shortage.
		r.host.set(hostFigures{homeErr: syscall.EROFS, tempErr: syscall.ENOENT})
		r.start()
		assert.Equal(t, []string{"the worker's home folder is read-only: mount it for writing"}, r.db.overloads)
		r.host.set(hostFigures{tempErr: syscall.ENOENT})
		r.pass(2 * shortestTimeAside)
		r.offer(plainTask(), models.PhaseRun)
		r.started("work")
	})
}

func TestMinFreeMemorySeesTheContainer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.config.MinFreeMemory = 1 << 20
		r.host.set(hostFigures{memory: host.Supply{Free: 900 << 10, Size: 1 << 20}})
		r.start()
		assert.EqualError(t, r.config.Status.Check(), "less than 1.0 MiB of memory is free")
	})
}

func TestAHomeThatVanishesIsMadeAgain(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.offer(plainTask(), models.PhaseRun)
		p := r.started("work")
		require.NoError(r, os.RemoveAll(r.config.Home))
		r.pass(2 * shortestTimeAside)
		assert.FileExists(r, filepath.Join(r.config.Home, "workers", "cluster", "named-w", "identity.json"))
		p.exit(0)
		assert.Equal(r, models.CauseHostFault, a.result.Cause.Kind, "its outputs have vanished too")
		r.offer(plainTask(), models.PhaseRun)
		r.started("work")
	})
}

func TestAFailureIsBlamedOnTheHostUnlessTheTaskCausedTheShortage(t *testing.T) {
	const size = 1 << 20
	small, killedOne := hostFigures{home: host.Disk{Bytes: host.Supply{Size: size}}}, hostFigures{refusals: host.Refusals{Memory: 1}}
	for _, test := range []struct {
		figures hostFigures
		writes  int
		shared  bool
		want    string
	}{
		{want: "exit status 1"},
		{figures: small, want: "its worker's host was at fault (" + homeFolder.full().Cause + "): exit status 1"},
		{figures: small, writes: size, want: "exit status 1; its own files fill the worker's disk"},
		{figures: killedOne, shared: true, want: "its worker's host was at fault (" + errNoMemory.Cause + "): exit status 1"},
		{figures: killedOne, want: "exit status 1; it used up the worker's memory by itself"},
	} {
		withWorker(t, func(r *rig) {
			a := r.offer(plainTask(), models.PhaseRun)
			p := r.started("work")
			if test.shared {
				r.offer(plainTask(), models.PhaseRun)
			}
			// Random bytes take their full size even on a file system that compresses.
			content := make([]byte, test.writes)
			_, _ = rand.Read(content)
			require.NoError(r, os.WriteFile(filepath.Join(p.Dir, "data"), content, 0o600))
			r.host.set(test.figures)
			p.exit(1)
			assert.Equal(r, test.want, a.result.Cause.String())
		})
	}
}

func TestOutputsThatAFullDiskMayHaveCutShortAreNeverGreen(t *testing.T) {
	for name, test := range map[string]struct {
		phase models.Phase
		while func(r *rig, p *fakeProcess)
		want  string
	}{
		"full at the end": {models.PhaseRun, func(r *rig, p *fakeProcess) { r.setOutputs(p, "rows=1") }, "failed run"},
		"no outputs":      {models.PhaseRun, func(*rig, *fakeProcess) {}, "success run"},
		"freed before the end": {models.PhaseRun, func(r *rig, p *fakeProcess) {
			r.setOutputs(p, "")
			r.pass(time.Second)
			r.host.set(hostFigures{})
			r.pass(time.Minute)
		}, "failed run"},
		"written after it was freed": {models.PhaseRun, func(r *rig, p *fakeProcess) {
			r.pass(time.Second)
			r.host.set(hostFigures{})
			r.pass(time.Minute)
			r.setOutputs(p, "rows=1")
		}, "success run"},
		"the id of a job": {models.PhaseSubmit, func(r *rig, p *fakeProcess) { r.setOutputs(p, "id=12") }, "waiting find"},
		"a poll":          {models.PhasePoll, func(r *rig, p *fakeProcess) { r.setOutputs(p, "rows=1").print("success\n") }, "waiting poll"},
		"a search":        {models.PhaseFind, func(*rig, *fakeProcess) {}, "waiting find"},
	} {
		withWorker(t, func(r *rig) {
			a := r.offer(jobTask(), test.phase)
			p := <-r.runner.started
			r.host.set(diskWithFree(0))
			test.while(r, p)
			p.exit(0)
			assert.Equal(r, test.want, fmt.Sprint(a.State, " ", a.Phase), name)
			if a.State != models.AttemptSuccess {
				assert.Empty(r, a.Outputs, name)
			}
		})
	}
}
