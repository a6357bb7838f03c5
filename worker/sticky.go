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
	"sync/atomic"
	"time"

	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/models"
)

// stickyDirs are the directories that the tasks of a sticky run share.
type stickyDirs struct {
	w  *worker
	mu sync.Mutex
	// inUse holds the runs that have had a task in their directory since the latest sweep began.
	inUse map[models.RunKey]*stickyUse
}

type stickyUse struct {
	tasks atomic.Int32
	// filling is held while the files are copied. Each run has its own, so that no run waits for another's files.
	filling sync.Mutex
}

func newStickyDirs(w *worker) *stickyDirs {
	return &stickyDirs{w: w, inUse: map[models.RunKey]*stickyUse{}}
}

func (s *stickyDirs) path(run models.RunKey) string {
	return s.w.home.path("runs", strconv.FormatInt(int64(run), 10))
}

// stickyMarker says which tree a directory was given. If the run moves to another version, the new tree is copied over the old.
type stickyMarker struct {
	Tree models.Hash `json:"tree"`
	Dir  string      `json:"dir"`
}

// enter returns a run's directory and the folder in it where tasks start. The directory stays until leave is called.
// If tasks of the run may run as other users, it lies where those users can reach it.
func (s *stickyDirs) enter(ctx context.Context, run models.RunKey, tree models.Hash, otherUsers bool) (root, dir string, leave func(), err error) {
	s.mu.Lock()
	use := cmp.Or(s.inUse[run], &stickyUse{})
	use.tasks.Add(1)
	s.inUse[run] = use
	s.mu.Unlock()
	leave = func() { use.tasks.Add(-1) }
	use.filling.Lock()
	defer use.filling.Unlock()

	base := s.path(run)
	if err = os.MkdirAll(base, 0o700); err == nil && otherUsers {
		base, err = runner.ReachableDir(base)
	}
	if err != nil {
		return "", "", leave, err
	}
	root, markerFile := filepath.Join(base, "work"), filepath.Join(base, "tree.json")
	var marker stickyMarker
	if readJSON(markerFile, &marker) == nil && marker.Tree == tree {
		return root, filepath.Join(root, marker.Dir), leave, nil
	}
	if dir, err = s.w.files.copyTree(ctx, tree, root); err != nil {
		return "", "", leave, err
	}
	relative, _ := filepath.Rel(root, dir) // dir lies within root.
	return root, dir, leave, writeJSON(markerFile, stickyMarker{Tree: tree, Dir: relative})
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
	// A run that enters its directory from here on is spared, since the database's answer may be older than that.
	s.mu.Lock()
	maps.DeleteFunc(s.inUse, func(_ models.RunKey, use *stickyUse) bool { return use.tasks.Load() == 0 })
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
