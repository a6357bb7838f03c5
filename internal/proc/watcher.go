package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"
)

const (
	// stuckAfter is how long the watcher may leave its pipe full, or take to exit, before it is killed.
	stuckAfter = killWait + time.Second
	// restartPause keeps a watcher that cannot run from being restarted in a tight loop.
	restartPause = 250 * time.Millisecond
)

var (
	errLeaseExpired = errors.New("the lease has run out")
	errClosed       = errors.New("the worker is shutting down")
)

// Watcher runs tasks under the guard of a watcher process. It is safe for concurrent use.
type Watcher struct {
	lock    *os.File
	log     *zap.Logger
	closing chan struct{}
	// done is closed when the last watcher process has exited, with exitErr set.
	done    chan struct{}
	exitErr error

	mu      sync.Mutex
	closed  bool
	process *os.Process
	pipe    *os.File
	// tasks holds nil for a task that is about to start.
	tasks    map[pipeID]*task
	deadline instant
	anchor   anchor
	// lapses counts the deadlines that passed before they were extended.
	lapses int
}

// StartWatcher starts the watcher process, and replaces it whenever it dies, until Close.
//
// If lock is set, it is a file locked with flock(2), which the watcher holds open until it exits: whoever gets the lock
// next knows that this worker's tasks are dead. Keep the file open until Close has returned.
func StartWatcher(lock *os.File, log *zap.Logger) (*Watcher, error) {
	if !canBeWatcher.Load() {
		return nil, errors.New("start the watcher: main or TestMain must call proc.RunIfWatcher first")
	}
	w := &Watcher{
		lock:     lock,
		log:      log,
		closing:  make(chan struct{}),
		done:     make(chan struct{}),
		tasks:    map[pipeID]*task{},
		deadline: never,
		anchor:   newAnchor(),
	}
	child, err := w.spawn()
	if err != nil {
		return nil, fmt.Errorf("start the watcher: %w", err)
	}
	go w.supervise(child)
	return w, nil
}

// Close kills the tasks that are still running and waits for the watcher process to exit.
func (w *Watcher) Close() error {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.closing)
		w.killTasks()
		w.pipe.Close()
	}
	process := w.process
	w.mu.Unlock()

	defer time.AfterFunc(stuckAfter, func() { _ = process.Kill() }).Stop()
	<-w.done
	return w.exitErr
}

// spawn starts a watcher process and tells it the present state.
func (w *Watcher) spawn() (*exec.Cmd, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, errClosed
	}
	path, err := Executable()
	if err != nil {
		return nil, err
	}
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	child := &exec.Cmd{
		Path:        path,
		Args:        []string{watcherName},
		Dir:         "/",
		Env:         []string{},
		Stdin:       readEnd,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if w.lock != nil {
		child.ExtraFiles = []*os.File{w.lock}
	}
	err = child.Start()
	readEnd.Close()
	if err != nil {
		writeEnd.Close()
		return nil, err
	}
	if w.pipe != nil {
		w.pipe.Close()
	}
	w.process, w.pipe = child.Process, writeEnd
	w.send(message{kind: leaseExtended, deadline: w.deadline})
	for id := range w.tasks {
		w.sendTask(id)
	}
	return child, nil
}

func (w *Watcher) supervise(child *exec.Cmd) {
	defer close(w.done)
	for child != nil {
		started := time.Now()
		err := child.Wait()
		select {
		case <-w.closing:
			if err != nil {
				w.exitErr = fmt.Errorf("stop the watcher: %w", err)
			}
			return
		default:
		}
		w.log.Warn("the watcher process ended; starting another", zap.Error(err))
		child = w.replace(restartPause - time.Since(started))
	}
}

// replace tries to start a watcher process until it succeeds. It returns nil after Close.
func (w *Watcher) replace(pause time.Duration) *exec.Cmd {
	for ; ; pause = time.Second {
		select {
		case <-w.closing:
			return nil
		case <-time.After(pause):
		}
		child, err := w.spawn()
		if err == nil || errors.Is(err, errClosed) {
			return child
		}
		w.log.Error("cannot start a watcher process; tasks would outlive a crash of this worker", zap.Error(err))
	}
}

// announce tells the watcher of a task before it starts, so that it can be found by its output pipe should
// the worker freeze or die before register.
func (w *Watcher) announce(t *task) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return errClosed
	case now() >= w.deadline:
		return errLeaseExpired
	}
	t.priorLapses = w.lapses
	w.tasks[t.output.id] = nil
	w.sendTask(t.output.id)
	return nil
}

func (w *Watcher) register(t *task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tasks[t.output.id] = t
	w.sendTask(t.output.id)
	if w.closed || w.lapses > t.priorLapses {
		t.kill()
	}
}

func (w *Watcher) forget(t *task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.tasks, t.output.id)
	w.send(message{kind: taskEnded, task: t.output.id})
}

// The methods below are called with mu held.

func (w *Watcher) killTasks() {
	for _, t := range w.tasks {
		if t != nil {
			t.kill()
		}
	}
}

func (w *Watcher) sendTask(id pipeID) {
	m := message{kind: taskChanged, task: id}
	if t := w.tasks[id]; t != nil {
		m.session = t.session()
	}
	w.send(m)
}

// send kills a watcher process that does not take the message. Its replacement is told everything afresh.
func (w *Watcher) send(m message) {
	if w.closed {
		return
	}
	_ = w.pipe.SetWriteDeadline(time.Now().Add(stuckAfter)) // Fails only on a closed file.
	if _, err := w.pipe.Write(m.encode()); err != nil {
		_ = w.process.Kill()
	}
}
