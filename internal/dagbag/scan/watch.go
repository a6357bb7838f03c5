package scan

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
	"go.uber.org/zap"
)

// Debounce is the delay between a file system event and the scan, which gives the writer time to finish.
const Debounce = 20 * time.Millisecond

// Watcher holds the kernel's watches on the folders that the last scan listed.
type Watcher struct {
	dir string
	log *zap.Logger
	// kernel is nil if the kernel refused to watch. Then events and errors are nil too, and block.
	kernel *fsnotify.Watcher
	events <-chan fsnotify.Event
	errors <-chan error
	// folders holds the watched folders, by real path.
	folders map[string]fileID
	// Every event in a listed folder causes a scan. In other folders, only an event on a path in links does.
	listed, links map[string]bool
	warned        bool
}

// NewWatcher cannot fail: if the kernel refuses, it logs a warning and Wait sees no events.
func NewWatcher(dir string, log *zap.Logger) *Watcher {
	w := &Watcher{dir: dir, log: log}
	if kernel, err := fsnotify.NewWatcher(); err != nil {
		w.warn(err)
	} else {
		w.kernel, w.events, w.errors = kernel, kernel.Events, kernel.Errors
	}
	return w
}

func (w *Watcher) Close() {
	if w.kernel != nil {
		w.kernel.Close()
	}
}

func (w *Watcher) warn(err error) {
	if !w.warned {
		w.warned = true
		w.log.Warn("the DAG folder cannot be watched, so changes take some seconds longer to show", zap.String("folder", w.dir), zap.Error(err))
	}
}

// Follow watches what a scan has listed, and reports whether it began to watch any folder. f may be nil.
func (w *Watcher) Follow(f *Folder) (added bool) {
	if w.kernel == nil {
		return false
	}
	before := w.folders
	w.choose(f)
	// w.folders cannot tell which watches are live: the kernel drops the watch of a deleted folder, and a new folder at
	// that path may get the same inode.
	live := map[string]bool{}
	for _, dir := range w.kernel.WatchList() {
		if live[dir] = w.folders[dir] == before[dir]; !live[dir] {
			_ = w.kernel.Remove(dir) // It fails only if the watch is gone already.
		}
	}
	for dir, id := range w.folders {
		if live[dir] {
			continue
		}
		if err := w.kernel.Add(dir); err == nil {
			added = added || before[dir] != id
		} else if !errors.Is(err, fs.ErrNotExist) && w.listed[dir] {
			w.warn(err)
		}
	}
	return added
}

// choose decides what to watch: the listed folders, and those in which the root or a link to it can be swapped.
func (w *Watcher) choose(f *Folder) {
	w.folders, w.listed, w.links = map[string]fileID{}, map[string]bool{}, map[string]bool{}
	if f != nil {
		for _, l := range f.listings {
			if l.err == nil {
				w.folders[l.dir.Real], w.listed[l.dir.Real] = l.dir.Stamp.id, true
			}
		}
	}
	root, _ := filepath.Abs(w.dir)
	for step := root; step != filepath.Dir(step); step = filepath.Dir(step) {
		if info, err := os.Lstat(step); err == nil && info.IsDir() && step != root {
			continue
		}
		if parent, err := filepath.EvalSymlinks(filepath.Dir(step)); err == nil {
			w.folders[parent], _ = idOf(parent)
			w.links[filepath.Join(parent, filepath.Base(step))] = true
		}
	}
}

// Wait returns after pause, or at once when woken receives. An event shortens the pause, but not below minPause. The
// result is false if ctx has ended.
func (w *Watcher) Wait(ctx context.Context, pause, minPause time.Duration, woken <-chan struct{}) bool {
	began := time.Now()
	timer := time.NewTimer(pause)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return false
		case <-timer.C:
			return true
		case <-woken:
			return true
		case event := <-w.events:
			if !w.matters(event.Name) {
				continue
			}
		case <-w.errors:
			// Events were lost, which a scan makes up for.
		}
		waited := time.Since(began)
		if sooner := max(waited+Debounce, minPause); sooner < pause {
			pause = sooner
			timer.Reset(pause - waited)
		}
	}
}

func (w *Watcher) matters(file string) bool {
	return w.links[file] || w.listed[file] || w.listed[filepath.Dir(file)] && !strings.HasSuffix(file, "-wal")
}
