package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

// home is the folder of one worker:
//
//	identity.json    its name, and the session that it last registered
//	attempts/TOKEN/  the files of an attempt, until its result is reported
//	runs/KEY/        the directory of a sticky run
//	blobs/HASH       the cache of files
type home struct {
	dir, cluster string
	identity     identity
	// ownLock is held by the worker alone. The runner shares tasksLock, and holds it until the worker's tasks are dead.
	// They are nil while the disk refuses to make them.
	ownLock, tasksLock *os.File
	// unfinished holds the error that has kept the folder from being made or its identity from being saved, or nil.
	unfinished   atomic.Pointer[error]
	cacheEmptied bool
}

var subfolders = []string{"attempts", "runs", "blobs"}

var errHomeTaken = errors.New("another process holds worker.lock")

type identity struct {
	Name    models.WorkerName `json:"name"`
	Session models.Token      `json:"session"`
}

func newToken() models.Token { return models.Token(rand.Text()) }

// openHome takes the folder of the named worker, or else the first numbered one that is free. A disk that is full or
// read-only is no error here: the home then fails its check until restore succeeds.
func openHome(ctx context.Context, root, cluster, location string, name models.WorkerName) (*home, error) {
	root, err := clusterFolder(root, cluster, location)
	if err != nil {
		return nil, err
	}
	h := &home{cluster: cluster}
	for n := 1; n == 1 || errors.Is(err, errHomeTaken); n++ {
		if h.dir = filepath.Join(root, strconv.Itoa(n)); name != "" {
			h.dir = filepath.Join(root, "named-"+string(name))
		}
		if err = h.lock(ctx); errors.Is(err, errHomeTaken) && name != "" {
			return nil, fmt.Errorf("a worker named %s is running on this host: stop it, or give this one another --name", name)
		}
	}
	if readJSON(h.path("identity.json"), &h.identity) != nil || h.identity.Name == "" {
		h.identity.Name = cmp.Or(name, inventName())
	}
	if err == nil {
		err = h.restore(ctx)
	}
	if h.record(err) != nil && !isOutOfSpace(err) && !isOneOf(err, syscall.EROFS) {
		h.close()
		return nil, fmt.Errorf("cannot use the worker's folder: %w; check --home (TIDEWAY_HOME)", err)
	}
	return h, nil
}

// check returns why the folder is not as restore leaves it, or nil.
func (h *home) check() error {
	if err := h.unfinished.Load(); err != nil {
		return *err
	}
	for _, folder := range subfolders {
		if _, err := os.Stat(h.path(folder)); err != nil {
			return err
		}
	}
	return nil
}

func (h *home) record(err error) error {
	if err == nil {
		h.unfinished.Store(nil)
	} else {
		h.unfinished.Store(&err)
	}
	return err
}

// restore makes whatever the folder lacks, as after somebody has deleted it.
func (h *home) restore(ctx context.Context) error {
	if err := h.lock(ctx); err != nil {
		return h.record(err)
	}
	if !h.cacheEmptied {
		// The file cache is not synced to disk, so a crash of the machine may have corrupted what an earlier worker left.
		if err := os.RemoveAll(h.path("blobs")); err != nil {
			return h.record(err)
		}
		h.cacheEmptied = true
	}
	for _, folder := range subfolders {
		if err := os.MkdirAll(h.path(folder), 0o700); err != nil {
			return h.record(err)
		}
	}
	// A synced result outlasts a power cut only if the folders above it do. Some of them may belong to another user.
	for dir := h.dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		_ = syncPath(dir)
	}
	return h.saveIdentity()
}

// lock takes the folder's two locks, unless the worker holds them already.
func (h *home) lock(ctx context.Context) error {
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return err
	}
	if !isFileAt(h.ownLock, h.path("worker.lock")) {
		file, err := tryLock(h.path("worker.lock"))
		if file == nil {
			return cmp.Or(err, errHomeTaken)
		}
		h.ownLock.Close() // The first time it is nil, which does no harm.
		h.ownLock = file
	}
	if !isFileAt(h.tasksLock, h.path("tasks.lock")) {
		file, err := awaitLock(ctx, h.path("tasks.lock"))
		if err != nil {
			return err
		}
		// The runner may still use the earlier file, so the garbage collector is left to close it.
		h.tasksLock = file
	}
	return nil
}

func isFileAt(file *os.File, path string) bool {
	open, errOpen := file.Stat()
	named, errNamed := os.Stat(path)
	return errOpen == nil && errNamed == nil && os.SameFile(open, named)
}

// inventName adds random letters to the name of the host, since containers and cloned machines may share that name.
func inventName() models.WorkerName {
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	if dag.CheckName(host) != nil {
		host = "worker"
	}
	return models.WorkerName(host + "-" + strings.ToLower(rand.Text()[:4]))
}

func (h *home) saveIdentity() error {
	if h.tasksLock == nil {
		return h.check()
	}
	return h.record(writeJSON(h.path("identity.json"), h.identity))
}

func (h *home) path(parts ...string) string { return filepath.Join(h.dir, filepath.Join(parts...)) }

func (h *home) hasJournals() bool {
	journals, _ := fs.Glob(os.DirFS(h.dir), "attempts/*/"+journalFile)
	return len(journals) > 0
}

func (h *home) close() {
	h.tasksLock.Close()
	h.ownLock.Close()
}

// remove deletes the folder of an attempt or of a sticky run.
func (w *worker) remove(dir string) {
	// A read-only disk is logged once, when the worker steps aside. The next start removes what is left.
	if err := awaitDescriptors(func() error { return runner.RemoveAll(dir) }); err != nil && !isOneOf(err, syscall.EROFS) {
		w.Log.Warn("cannot remove a task's files", zap.Error(err))
	}
}

// tryLock returns nil when another process holds the lock.
func tryLock(path string) (file *os.File, err error) {
	// A file that is open only for reading can be locked on a read-only disk, but NFS wants it open for writing.
	for _, mode := range []int{os.O_RDONLY, os.O_RDWR} {
		if file, err = os.OpenFile(path, os.O_CREATE|mode, 0o600); err != nil {
			return nil, err
		}
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return file, nil
		}
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, nil
		}
	}
	return nil, err
}

func awaitLock(ctx context.Context, path string) (*os.File, error) {
	for {
		if file, err := tryLock(path); file != nil || err != nil {
			return file, err
		}
		if !sleep.For(ctx, 10*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

func readJSON(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

func writeJSON(path string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return replaceFile(path, content)
}

// replaceFile writes a file atomically. If it fails, the earlier file stays as it was, and no part of the new is left.
func replaceFile(path string, content []byte) error {
	err := os.WriteFile(path+".new", content, 0o600)
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		_ = os.Remove(path + ".new")
	}
	return err
}

// syncPath flushes a file, or the list of a folder's entries, to disk.
func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
