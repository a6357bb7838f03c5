package worker

import (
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
	ownLock, tasksLock *os.File
}

type identity struct {
	Name    models.WorkerName `json:"name"`
	Session models.Token      `json:"session"`
}

func newToken() models.Token { return models.Token(rand.Text()) }

// openHome takes the folder of the named worker, or else the first numbered one that is free.
func openHome(ctx context.Context, root, cluster string, name models.WorkerName) (*home, error) {
	root, err := filepath.Abs(filepath.Join(root, "workers", cluster))
	if err != nil {
		return nil, err
	}
	h := &home{cluster: cluster}
	for n := 1; h.ownLock == nil; n++ {
		if h.dir = filepath.Join(root, strconv.Itoa(n)); name != "" {
			h.dir = filepath.Join(root, "named-"+string(name))
		}
		if err = os.MkdirAll(h.dir, 0o700); err == nil {
			h.ownLock, err = tryLock(h.path("worker.lock"))
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot use the worker's folder: %w; check --home (TIDEWAY_HOME)", err)
		case h.ownLock == nil && name != "":
			return nil, fmt.Errorf("a worker named %s is running on this host: stop it, or give this one another --name", name)
		}
	}
	if err := h.prepare(ctx, name); err != nil {
		h.close()
		return nil, fmt.Errorf("prepare the worker's folder: %w", err)
	}
	return h, nil
}

func (h *home) prepare(ctx context.Context, name models.WorkerName) (err error) {
	if h.tasksLock, err = awaitLock(ctx, h.path("tasks.lock")); err != nil {
		return err
	}
	// The file cache is emptied, since it is not synced to disk and a crash of the machine may have corrupted it.
	if err := os.RemoveAll(h.path("blobs")); err != nil {
		return err
	}
	for _, folder := range []string{"attempts", "runs", "blobs"} {
		if err := os.MkdirAll(h.path(folder), 0o700); err != nil {
			return err
		}
	}
	if readJSON(h.path("identity.json"), &h.identity) == nil && h.identity.Name != "" {
		return nil
	}
	if h.identity.Name = name; name == "" {
		h.identity.Name = inventName()
	}
	return h.saveIdentity()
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
	if err := writeJSON(h.path("identity.new"), h.identity); err != nil {
		return err
	}
	return os.Rename(h.path("identity.new"), h.path("identity.json"))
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
	if err := runner.RemoveAll(dir); err != nil {
		w.Log.Warn("cannot remove a task's files", zap.Error(err))
	}
}

// tryLock returns nil when another process holds the lock.
func tryLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return file, nil
	}
	file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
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
	return os.WriteFile(path, content, 0o600)
}
