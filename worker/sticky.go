package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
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
	// inUse has an entry for each run that has used its directory since the latest sweep began.
	inUse map[models.RunKey]*stickyDir
}

type stickyDir struct {
	// filling is held while the run's files are copied. There is one for each run, so that no run waits for another's files.
	filling sync.Mutex
	// complete is set once the directory is known to have been created before any task of the run ended, so that it lacks
	// no task's files.
	complete atomic.Bool
}

func newStickyDirs(w *worker) *stickyDirs {
	return &stickyDirs{w: w, inUse: map[models.RunKey]*stickyDir{}}
}

func (s *stickyDirs) path(run models.RunKey) string {
	return s.w.home.path("runs", strconv.FormatInt(int64(run), 10))
}

// stickyMarker records the file tree that a run's directory holds. A new version's tree is copied over the old one.
type stickyMarker struct {
	Tree models.Hash `json:"tree"`
	// Dir is the folder within the directory where tasks start.
	Dir string `json:"dir"`
	// CreatedAt is zero in a directory that the first release has made.
	CreatedAt time.Time `json:"created_at,omitzero"`
}

// use returns a run's entry in inUse. The directory stays while the worker has a claim in the run.
func (s *stickyDirs) use(run models.RunKey) *stickyDir {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inUse[run] = cmp.Or(s.inUse[run], &stickyDir{})
	return s.inUse[run]
}

// enter returns a run's directory, and creates it if it is missing. If tasks of the run may run as other users, the
// directory lies where those users can reach it.
func (s *stickyDirs) enter(ctx context.Context, run models.RunKey, tree models.Hash, otherUsers bool) (root string, marker stickyMarker, err error) {
	entry := s.use(run)
	entry.filling.Lock()
	defer entry.filling.Unlock()

	base := s.path(run)
	if err = os.MkdirAll(base, 0o700); err == nil && otherUsers {
		base, err = runner.ReachableDir(base)
	}
	if err != nil {
		return "", marker, err
	}
	root, markerFile := filepath.Join(base, "work"), filepath.Join(base, "tree.json")
	if _, err := os.Lstat(root); errors.Is(err, fs.ErrNotExist) {
		marker.CreatedAt = time.Now()
		entry.complete.Store(false)
		if err := writeJSON(markerFile, marker); err != nil {
			return "", marker, err
		}
	} else if readJSON(markerFile, &marker) == nil && marker.Tree == tree {
		return root, marker, nil
	}
	dir, err := s.w.files.copyTree(ctx, tree, root)
	if err != nil {
		return "", marker, err
	}
	marker.Tree = tree
	marker.Dir, _ = filepath.Rel(root, dir) // dir lies within root.
	return root, marker, writeJSON(markerFile, marker)
}

var errDirectoryGone = errors.New("the directory of this sticky run is gone")

// enterSticky sets the attempt's dir, and returns the directory of its run.
func (a *attempt) enterSticky(ctx context.Context) (string, error) {
	root, marker, err := a.sticky.enter(ctx, a.RunKey, a.Tree, slices.ContainsFunc(a.Graph.Tasks, a.changesUser))
	if err != nil {
		return "", err
	}
	a.dir = filepath.Join(root, marker.Dir)
	return root, a.checkUpstreamFiles(ctx, marker.CreatedAt)
}

// checkUpstreamFiles fails if an upstream task ended before the run's directory was created, since the files of that task
// were in an earlier directory. A teardown and a job that is under way go on all the same, and so does a task behind one
// that a person has marked as a success.
func (a *attempt) checkUpstreamFiles(ctx context.Context, createdAt time.Time) error {
	complete := &a.sticky.use(a.RunKey).complete
	if complete.Load() || !a.Graph.SharesFiles || a.task.Teardown != nil || a.Phase.FollowsJob() {
		return nil
	}
	successes, err := fetch(ctx, a.worker, func(ctx context.Context) (claim.Successes, error) {
		return a.DB.Attempts.Successes(ctx, a.RunKey, createdAt)
	})
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(successes.Earlier, func(id models.TaskID) bool { return !leavesFiles(a.Graph.Task(id)) })
	complete.Store(len(missing) == 0)
	if i := slices.IndexFunc(missing, a.isUpstream); i >= 0 && !slices.ContainsFunc(successes.Marked, a.isUpstream) {
		return fmt.Errorf("%w, with the files of task %s: clear that task and all behind it, or trigger a new run for the date", errDirectoryGone, missing[i])
	}
	return nil
}

// leavesFiles reports whether a task may write files for later tasks in its run's directory.
func leavesFiles(task *dag.Task) bool {
	return task != nil && len(task.Commands) > 0 && task.Wait == nil && !hasAbsoluteCwd(task)
}

// isUpstream reports whether the attempt's task depends on another task, directly or not.
func (a *attempt) isUpstream(id models.TaskID) bool {
	own, _ := a.Graph.Index(a.TaskID)
	other, found := a.Graph.Index(id)
	return found && a.Graph.Descendants(other)[own]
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
	maps.DeleteFunc(s.inUse, func(run models.RunKey, _ *stickyDir) bool {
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
