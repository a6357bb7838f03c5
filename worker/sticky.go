package worker

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

// sweepRunsEvery is short because the directory of a run may be large.
const sweepRunsEvery = 5 * time.Second

// stickyDirs manages the directories of sticky runs. All tasks of a sticky run share one directory on one worker.
type stickyDirs struct {
	w  *worker
	mu sync.Mutex
	// inUse has a lock for each run that has used its directory since the latest sweep began. The lock is held while
	// the run's files are copied. There is one for each run, so that no run waits for another's files.
	inUse map[models.RunKey]*sync.Mutex
}

func newStickyDirs(w *worker) *stickyDirs {
	return &stickyDirs{w: w, inUse: map[models.RunKey]*sync.Mutex{}}
}

func (s *stickyDirs) path(run models.RunKey) string {
	return s.w.home.path("runs", strconv.FormatInt(int64(run), 10))
}

// stickyMarker records the file tree that a run's directory holds. A new version's tree is copied over the old one.
type stickyMarker struct {
	Tree models.Hash `json:"tree"`
	Dir  string      `json:"dir"`
}

// enter returns a run's directory and the folder in it where tasks start. The directory stays while the worker has a
// claim in the run. If tasks of the run may run as other users, the directory lies where those users can reach it.
func (s *stickyDirs) enter(ctx context.Context, run models.RunKey, tree models.Hash, otherUsers bool) (root, dir string, err error) {
	s.mu.Lock()
	filling := cmp.Or(s.inUse[run], &sync.Mutex{})
	s.inUse[run] = filling
	s.mu.Unlock()
	filling.Lock()
	defer filling.Unlock()

	base := s.path(run)
	if err = os.MkdirAll(base, 0o700); err == nil && otherUsers {
		base, err = runner.ReachableDir(base)
	}
	if err != nil {
		return "", "", err
	}
	root, markerFile := filepath.Join(base, "work"), filepath.Join(base, "tree.json")
	var marker stickyMarker
	if readJSON(markerFile, &marker) == nil && marker.Tree == tree {
		return root, filepath.Join(root, marker.Dir), nil
	}
	if dir, err = s.w.files.copyTree(ctx, tree, root); err != nil {
		return "", "", err
	}
	relative, _ := filepath.Rel(root, dir) // dir lies within root.
	return root, dir, writeJSON(markerFile, stickyMarker{Tree: tree, Dir: relative})
}

func (s *stickyDirs) sweepRegularly(ctx context.Context) {
	for ok := true; ok; ok = sleep.For(ctx, sweepRunsEvery) {
		s.sweep(ctx)
	}
}

// sweep removes the directories that no run will use again.
func (s *stickyDirs) sweep(ctx context.Context) {
	entries, _ := os.ReadDir(s.w.home.path("runs"))
	var keys []models.RunKey
	for _, entry := range entries {
		if key, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			keys = append(keys, models.RunKey(key))
		}
	}
	// Reset inUse before the query. A run that enters its directory later is kept, since the answer may be out of date.
	s.mu.Lock()
	claims := s.w.claims.list()
	maps.DeleteFunc(s.inUse, func(run models.RunKey, _ *sync.Mutex) bool {
		return !slices.ContainsFunc(claims, func(c *activeClaim) bool { return c.key.RunKey == run })
	})
	s.mu.Unlock()
	kept, err := s.w.DB.Workers.KeptDirectories(ctx, s.w.row.Name, keys, time.Now())
	if err != nil {
		return
	}
	for _, key := range keys {
		s.mu.Lock()
		if !slices.Contains(kept, key) && s.inUse[key] == nil {
			s.w.remove(s.path(key))
		}
		s.mu.Unlock()
	}
}
