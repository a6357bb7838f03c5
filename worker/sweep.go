package worker

import (
	"context"
	"io/fs"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
)

// How often a worker looks for files that it no longer needs. A run's directory may be large.
const (
	sweepRunsEvery  = 5 * time.Second
	sweepBlobsEvery = time.Hour
)

func (w *worker) sweepRegularly(ctx context.Context) {
	blobsSweptAt := time.Now()
	for ok := true; ok; ok = sleep.For(ctx, sweepRunsEvery) {
		w.sticky.sweep(ctx, time.Now())
		if time.Since(blobsSweptAt) >= sweepBlobsEvery {
			blobsSweptAt = time.Now()
			w.files.sweep(blobsSweptAt)
		}
	}
}

// remove deletes a folder of the worker's home, whatever a task has done to it.
func (w *worker) remove(dir string) {
	if outside, ours := followReachable(dir); ours {
		w.remove(outside)
	}
	if os.RemoveAll(dir) == nil {
		return
	}
	// Some tools leave folders that are not writable, as Go does with its module cache.
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
	}
	if err := os.RemoveAll(dir); err != nil {
		w.Log.Warn("cannot remove a task's files", zap.Error(err))
	}
}
