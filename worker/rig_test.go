package worker

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

const testLease = 30 * time.Second

// fakeRunner starts no process: the test says what each command prints, and when it exits. Its workspaces are real.
type fakeRunner struct {
	runner.Local
	started chan *fakeProcess

	mu sync.Mutex
	// expired is closed by expiry when the lease runs out.
	expired chan struct{}
	expiry  *time.Timer
}

func (*fakeRunner) Start(models.WorkerName, *os.File) error { return nil }

func (*fakeRunner) Close() error { return nil }

func (f *fakeRunner) Extend(deadline time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.expiry == nil || !f.expiry.Stop() {
		f.expired = make(chan struct{})
	}
	expired := f.expired
	f.expiry = time.AfterFunc(time.Until(deadline), func() { close(expired) })
}

func (f *fakeRunner) Run(ctx context.Context, space *runner.Workspace, command runner.Command) (runner.Exit, error) {
	f.mu.Lock()
	expired := f.expired
	f.mu.Unlock()
	p := &fakeProcess{Command: command, space: space, ended: make(chan ending), gone: make(chan struct{})}
	defer close(p.gone)
	f.started <- p
	select {
	case end := <-p.ended:
		return end.Exit, end.err
	case <-expired:
		return killed, runner.ErrLeaseExpired
	case <-ctx.Done():
		return killed, context.Cause(ctx)
	}
}

var killed = runner.Exit{State: models.AttemptFailed, Killed: true, Reason: "killed"}

func exited(code int) runner.Exit {
	exit := runner.Exit{State: models.AttemptFailed, Code: &code, Reason: fmt.Sprint("exit status ", code)}
	switch code {
	case 0:
		exit.State = models.AttemptSuccess
	case dag.SkipExitCode:
		exit.State = models.AttemptSkipped
	}
	return exit
}

type ending struct {
	runner.Exit
	err error
}

type fakeProcess struct {
	runner.Command
	space *runner.Workspace
	ended chan ending
	gone  chan struct{}
}

func (p *fakeProcess) print(text string) *fakeProcess {
	_, _ = io.WriteString(p.Output, text)
	return p
}

// end returns once the worker has done all that it can without time passing.
func (p *fakeProcess) end(exit runner.Exit, err error) {
	p.ended <- ending{exit, err}
	synctest.Wait()
}

func (p *fakeProcess) exit(code int) { p.end(exited(code), nil) }

func (p *fakeProcess) running() bool {
	select {
	case <-p.gone:
		return false
	default:
		return true
	}
}

// rig is a worker between a fakeDB and a fakeRunner.
type rig struct {
	*testing.T
	config Config
	db     *fakeDB
	runner *fakeRunner
	host   *fakeHost
	drain  chan struct{}
	cancel context.CancelFunc
	// done receives what Run returns.
	done chan error
}

func newRig(t *testing.T) *rig {
	t.Helper()
	db := &fakeDB{attempts: map[models.AttemptKey]*fakeAttempt{}}
	r := &rig{T: t, db: db, host: &fakeHost{}, runner: &fakeRunner{started: make(chan *fakeProcess, 10)}, drain: make(chan struct{})}
	r.config = Config{
		DB:     Database{Cluster: db, Workers: db, Attempts: db, Logs: db, Files: db, Tasks: db, Permanent: isPermanent},
		Runner: r.runner, Queue: queue.NewMemory(), Languages: template.Languages(), Log: zap.NewNop(), Metrics: (*metrics.Worker)(nil),
		Home: t.TempDir(), Name: "w", Slots: 4, Queues: []models.QueueName{models.DefaultQueue},
		Lease: testLease, LogLimit: 1 << 20, KillGrace: time.Second, Drain: r.drain, DrainTimeout: time.Hour,
		Status: &Status{}, host: r.host,
	}
	return r
}

// withWorker runs a test on a fake clock, with a worker that has started.
func withWorker(t *testing.T, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.start()
		test(r)
	})
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan error, 1)
	r.cancel, r.done = cancel, done
	var running sync.WaitGroup
	running.Go(func() { done <- Run(ctx, r.config) })
	r.Cleanup(running.Wait)
	synctest.Wait()
}

func (r *rig) stop() {
	r.Helper()
	r.cancel()
	require.NoError(r, <-r.done)
}

// pass lets time pass. Taking the database's lock orders the test's earlier reads before the worker's next writes,
// which the race detector cannot tell from the fake clock.
func (r *rig) pass(duration time.Duration) {
	r.db.change(func() {})
	time.Sleep(duration)
	synctest.Wait()
}

// add stores a queued attempt of a task, in a run of its own.
func (r *rig) add(task dag.Task, phase models.Phase) *fakeAttempt {
	a := &fakeAttempt{Assignment: claim.Assignment{
		Attempt: models.Attempt{State: models.AttemptQueued, Phase: phase, Queue: models.DefaultQueue, Tree: "tree"},
		Run:     &models.DagRun{DagID: "d", RunID: "r"},
		Graph:   dag.NewGraph(&dag.DAG{ID: "d", Tasks: []dag.Task{task}}),
	}}
	r.db.change(func() {
		a.RunKey, a.TaskID, a.MapIndex, a.Number = models.RunKey(len(r.db.attempts)+1), task.ID, models.NoIndex, 1
		r.db.attempts[a.AttemptKey] = a
	})
	return a
}

// send puts a message for an attempt on its queue, and queues the attempt again if it was waiting.
func (r *rig) send(a *fakeAttempt) *fakeAttempt {
	r.Helper()
	r.db.change(func() {
		if a.State == models.AttemptWaiting {
			a.State = models.AttemptQueued
		}
	})
	require.NoError(r, r.config.Queue.Send(r.Context(), []queue.Message{{Queue: a.Queue, Attempt: a.AttemptKey}}))
	synctest.Wait()
	return a
}

func (r *rig) offer(task dag.Task, phase models.Phase) *fakeAttempt {
	return r.send(r.add(task, phase))
}

// started returns the one command that has started since the last call, which must begin with this word.
func (r *rig) started(word string) *fakeProcess {
	r.Helper()
	require.Len(r, r.runner.started, 1)
	p := <-r.runner.started
	require.Equal(r, word, p.Args[0])
	return p
}

func (r *rig) setOutputs(p *fakeProcess, text string) *fakeProcess {
	r.Helper()
	require.NoError(r, os.WriteFile(p.space.OutputFile, []byte(text), 0o600))
	return p
}

func program(name string) dag.Command { return dag.Command{Args: []dag.Expr{{Source: name}}} }

func plainTask() dag.Task { return dag.Task{ID: "a", Commands: []dag.Command{program("work")}} }
