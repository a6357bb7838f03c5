package worker

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

func TestARunDoesNotWaitForTheFilesOfAnother(t *testing.T) {
	w := &worker{home: &home{dir: t.TempDir()}}
	w.files = newFileCache(w)
	w.files.trees.Add("slow", &models.Tree{Dir: ".", Files: []models.TreeFile{{Path: "a", Mode: 0o644, Blob: "pipe"}}})
	require.NoError(t, os.Mkdir(w.home.path("blobs"), 0o700))
	require.NoError(t, syscall.Mkfifo(w.files.path("pipe"), 0o600))
	dirs := newStickyDirs(w)

	copied := make(chan error)
	go func() {
		_, _, err := dirs.enter(t.Context(), 1, "slow", false)
		copied <- err
	}()
	// This returns once the copy has begun, and that lasts until the pipe is closed.
	pipe, err := os.OpenFile(w.files.path("pipe"), os.O_WRONLY, 0)
	require.NoError(t, err)
	dir, _, err := dirs.enter(t.Context(), 2, "", false)
	require.NoError(t, err)
	require.Equal(t, filepath.Join(dirs.path(2), "work"), dir)

	require.NoError(t, pipe.Close())
	require.NoError(t, <-copied)
	require.FileExists(t, filepath.Join(dirs.path(1), "work", "a"))
}

func TestAStickyDirectoryStaysWhileItsRunOrATaskNeedsIt(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.add(plainTask(), models.PhaseRun)
		a.Graph.Sticky = true
		r.send(a)
		p := r.started("work")
		r.pass(2 * sweepRunsEvery)
		require.DirExists(r, p.Dir)

		r.db.change(func() { r.db.sticky = []models.RunKey{a.RunKey} })
		p.exit(0)
		r.pass(2 * sweepRunsEvery)
		require.DirExists(r, p.Dir)

		r.db.change(func() { r.db.sticky = nil })
		r.pass(sweepRunsEvery)
		require.NoDirExists(r, p.Dir)
	})
}

func (db *fakeDB) Successes(ctx context.Context, run models.RunKey, before time.Time) (found claim.Successes, err error) {
	err = db.do(ctx, func() {
		for _, a := range db.attempts {
			if a.RunKey == run && a.State == models.AttemptSuccess && a.result.EndedAt.Before(before) {
				found.Earlier = append(found.Earlier, a.TaskID)
			}
		}
	})
	return found, err
}

func TestNoTaskRunsWithoutTheFilesOfItsUpstreamTasks(t *testing.T) {
	withWorker(t, func(r *rig) {
		first, second, other := plainTask(), plainTask(), plainTask()
		second.ID, second.Upstream, other.ID = "b", []dag.Edge{{From: first.ID}}, "other"
		graph := dag.NewGraph(&dag.DAG{ID: "d", Sticky: true, SharesFiles: true, Tasks: []dag.Task{first, second, other}})
		r.db.change(func() { r.db.sticky = []models.RunKey{1} })
		offer := func(task dag.Task, number int) *fakeAttempt {
			r.pass(time.Second)
			a := r.add(task, models.PhaseRun)
			r.db.change(func() {
				delete(r.db.attempts, a.AttemptKey)
				a.RunKey, a.Number, a.Graph = 1, number, graph
				r.db.attempts[a.AttemptKey] = a
			})
			return r.send(a)
		}
		produced := offer(first, 1)
		p := r.started("work")
		p.exit(0)
		require.NoError(r, os.RemoveAll(p.Dir))

		// A task that needs no files makes the directory again.
		offer(other, 1)
		r.started("work").exit(0)
		refused := offer(second, 1)
		require.Empty(r, r.runner.started)
		require.True(r, refused.result.Final)
		require.Contains(r, refused.result.Cause.String(), "is gone, with the files of task a")

		r.db.change(func() { delete(r.db.attempts, produced.AttemptKey) })
		offer(first, 2)
		r.started("work").exit(0)
		offer(second, 2)
		r.started("work")
	})
}
