package proc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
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

// Watcher runs tasks, and tells the watcher process which tasks are running. It is safe for concurrent use.
type Watcher struct {
	lock *os.File
	log  *zap.Logger
	// timeout is how long the watcher process may take to read a message or to exit. It is stuckAfter, except in tests.
	timeout time.Duration
	// open is cancelled by Close, with mu held.
	open       context.Context
	markClosed context.CancelFunc
	// done is closed when the last watcher process has exited, with exitErr set.
	done    chan struct{}
	exitErr error
	// reports is the stdout of every watcher process, which writes there the id of each task whose work it kills.
	reports *output

	mu       sync.Mutex
	process  *os.Process
	pipe     *os.File
	tasks    map[pipeID]watchedTask
	deadline instant
	anchor   anchor
	// expiries counts the times that the lease ran out before it was extended.
	expiries int
}

// watchedTask is a task as the watcher process has been told of it.
type watchedTask struct {
	signs signs
	// started is nil while the task is about to start.
	started *task
	// killedWork is set once the watcher process has reported the task.
	killedWork bool
}

// StartWatcher starts the watcher process, and replaces it whenever it dies, until Close.
//
// If lock is set, it is a file locked with flock(2), which the watcher holds open until it exits: whoever gets the lock
// next knows that this worker's tasks are dead. Keep the file open until Close has returned.
func StartWatcher(lock *os.File, log *zap.Logger) (*Watcher, error) {
	if !canBeWatcher.Load() {
		return nil, errors.New("start the watcher: main or TestMain must call proc.RunIfWatcher first")
	}
	w := &Watcher{lock: lock, log: log, timeout: stuckAfter, done: make(chan struct{}), tasks: map[pipeID]watchedTask{}, deadline: never, anchor: newAnchor()}
	var err error
	if w.reports, err = newOutput(); err != nil {
		return nil, fmt.Errorf("start the watcher: %w", err)
	}
	w.open, w.markClosed = context.WithCancel(context.Background())
	child, err := w.spawn()
	if err != nil {
		w.reports.close()
		return nil, fmt.Errorf("start the watcher: %w", err)
	}
	go w.supervise(child)
	return w, nil
}

// Close kills the tasks that are still running and waits for the watcher process to exit.
func (w *Watcher) Close() error {
	w.mu.Lock()
	if w.open.Err() == nil {
		w.markClosed()
		w.killTasks()
		w.pipe.Close()
		w.reports.close()
	}
	process := w.process
	w.mu.Unlock()

	defer time.AfterFunc(w.timeout, func() { _ = process.Kill() }).Stop()
	select {
	case <-w.done:
		return w.exitErr
	case <-time.After(w.timeout + killWait):
		return fmt.Errorf("the watcher, process %d, does not end although it was killed: check whether its cgroup is frozen", process.Pid)
	}
}

// spawn starts a watcher process and tells it the present state.
func (w *Watcher) spawn() (*exec.Cmd, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open.Err() != nil {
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
		Stdout:      w.reports.writeEnd,
		ExtraFiles:  []*os.File{w.lock},
		SysProcAttr: watcherAttributes(),
	}
	// If this worker is itself part of a task, the watcher must not have that task's mark: it would be killed together
	// with this worker, before it could kill our own tasks.
	err = startMarked(newMark(), child.Start)
	readEnd.Close()
	if err != nil {
		writeEnd.Close()
		return nil, err
	}
	w.pipe.Close() // The first time it is nil, which does no harm.
	w.process, w.pipe = child.Process, writeEnd
	w.send(message{Kind: workerIntroduced, Signs: signs{Session: ownSession()}})
	w.send(message{Kind: leaseExtended, Deadline: w.deadline})
	for id := range w.tasks {
		w.sendTask(id)
	}
	return child, nil
}

// supervise replaces the watcher process whenever it ends, until Close.
func (w *Watcher) supervise(child *exec.Cmd) {
	defer close(w.done)
	for child != nil {
		started := time.Now()
		err := child.Wait()
		if w.open.Err() != nil {
			w.exitErr = err
			return
		}
		w.log.Warn("the watcher process ended; starting another", zap.Error(err))
		child = nil
		for pause := restartPause - time.Since(started); child == nil && sleep.For(w.open, pause); pause = time.Second {
			if child, err = w.spawn(); err != nil && !errors.Is(err, errClosed) {
				w.log.Error("cannot start a watcher process; tasks would outlive a crash of this worker", zap.Error(err))
			}
		}
	}
}

// announce tells the watcher of a task before it starts. If the worker freezes or dies before it has called register,
// the watcher can still find the task by its mark and its output pipe. Call forget afterwards, even after an error.
func (w *Watcher) announce(t *task) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open.Err() != nil {
		return errClosed
	}
	t.priorExpiries = w.expiries
	w.tasks[t.output.id] = watchedTask{signs: signs{Mark: t.mark, Output: t.output.id}}
	w.sendTask(t.output.id)
	// The clock is read after the message is sent, so the watcher knows of every start that this check lets through.
	if now() >= w.deadline {
		return errLeaseExpired
	}
	return nil
}

func (w *Watcher) register(t *task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tasks[t.output.id] = watchedTask{signs: t.signs(), started: t, killedWork: w.tasks[t.output.id].killedWork}
	w.sendTask(t.output.id)
	if w.open.Err() != nil || w.expiries > t.priorExpiries {
		t.expire()
	}
}

func (w *Watcher) forget(t *task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.tasks, t.output.id)
	w.send(message{Kind: taskEnded, Task: t.output.id})
}

// killedWorkOf reports whether the end of the lease has cost a task any process that is no helper. The task's leader must
// have been reaped.
func (w *Watcher) killedWorkOf(t *task) bool {
	if !w.expiredDuring(t) {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open.Err() != nil {
		return true // The reports cannot be read any more.
	}
	var reports bytes.Buffer
	w.reports.drain(&reports, make([]byte, bufferSize))
	for id := pipeID(0); binary.Read(&reports, binary.NativeEndian, &id) == nil; {
		if watched, found := w.tasks[id]; found {
			watched.killedWork = true
			w.tasks[id] = watched
		}
	}
	return t.killedWork || w.tasks[t.output.id].killedWork
}

// The methods below are called with mu held.

func (w *Watcher) killTasks() {
	for _, t := range w.tasks {
		if t.started != nil {
			t.started.expire()
		}
	}
}

func (w *Watcher) sendTask(id pipeID) {
	kind := taskStarted
	if w.tasks[id].started == nil {
		kind = taskAnnounced
	}
	w.send(message{Kind: kind, Task: id, Signs: w.tasks[id].signs})
}

// send writes a message to the watcher process, and kills that process if it fails. A new one gets the whole state.
func (w *Watcher) send(m message) {
	if w.open.Err() != nil {
		return
	}
	_ = w.pipe.SetWriteDeadline(time.Now().Add(w.timeout)) // Fails only on a closed file.
	if binary.Write(w.pipe, binary.NativeEndian, m) != nil {
		_ = w.process.Kill()
		// Closing the pipe keeps each later message from waiting too, should the process be slow to die.
		w.pipe.Close()
	}
}
