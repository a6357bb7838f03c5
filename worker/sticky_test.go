package worker

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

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
	_, dir, err := dirs.enter(t.Context(), 2, "", false)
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
