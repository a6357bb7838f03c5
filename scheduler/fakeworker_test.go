package scheduler

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/models"
)

const workerLease = time.Minute

// fakeWorker speaks to the store as a worker does, and only pretends to run processes.
type fakeWorker struct {
	*world
	row       models.Worker
	processes []*process
	// dead and cutOff both keep it from the database, but one that is cut off goes on running its processes.
	dead, cutOff bool
	renewedAt    time.Time
}

// process is a claimed attempt. It has a result from when it ends until that is reported.
type process struct {
	*claim.Assignment
	result *claim.Result
}

// ledger is what really happened on the workers.
type ledger struct {
	// starts counts the starts of attempts that must start at most once.
	starts  map[models.AttemptKey]int
	running map[models.InstanceKey]bool
	// order lists the tasks as they started, and flags are the files of the commands below.
	order []string
	flags map[string]bool
}

func newLedger() ledger {
	return ledger{starts: map[models.AttemptKey]int{}, running: map[models.InstanceKey]bool{}, flags: map[string]bool{}}
}

func (w *world) addWorker(name models.WorkerName, slots int, queues ...models.QueueName) *fakeWorker {
	if len(queues) == 0 {
		queues = []models.QueueName{models.DefaultQueue}
	}
	worker := &fakeWorker{world: w, row: models.Worker{Name: name, Slots: slots, Queues: queues, Lease: workerLease}}
	w.workers = append(w.workers, worker)
	worker.restart()
	return worker
}

// kill ends the worker with its processes. Results that it has not reported stay on its disk.
func (f *fakeWorker) kill() {
	f.dead = true
	f.processes = slices.DeleteFunc(f.processes, func(p *process) bool {
		if p.result == nil {
			delete(f.ledger.running, p.InstanceKey)
		}
		return p.result == nil
	})
}

func (f *fakeWorker) restart() {
	f.kill()
	f.dead, f.cutOff = false, false
	for len(f.processes) > 0 {
		f.report(f.processes[0])
	}
	previous := f.row.Session
	f.row.Session, f.renewedAt = models.Token(rand.Text()), f.now()
	require.NoError(f, f.store.Workers.Register(f.ctx, &f.row, previous))
}

func (f *fakeWorker) online() bool { return !f.dead && !f.cutOff }

// heartbeat also stands in for the watcher, which kills the processes of a worker whose lease is about to run out.
func (f *fakeWorker) heartbeat() {
	if f.online() {
		f.renewedAt = f.now()
		got(f.store.Workers.Heartbeat(f.ctx, &f.row)).must(f.world)
	}
	for _, p := range f.processes {
		if p.result == nil && f.now().Sub(f.renewedAt) >= workerLease-2*time.Second {
			result := claim.Result{Due: true, Outputs: p.Outputs}
			result.State, result.Phase = p.Phase.AfterLoss(p.Outputs)
			f.end(p, result)
		}
	}
}

// take claims the attempt of the first message for this worker, and reports whether there was a message.
func (f *fakeWorker) take() bool {
	at := slices.IndexFunc(f.queue.messages, func(m queue.Message) bool {
		return m.Queue == f.row.Name.Queue() || slices.Contains(f.row.Queues, m.Queue)
	})
	if at < 0 || !f.online() || len(f.processes) >= f.row.Slots {
		return false
	}
	key := f.queue.messages[at].Attempt
	f.queue.messages = slices.Delete(f.queue.messages, at, at+1)
	f.claim(key, models.Token(rand.Text()))
	return true
}

func (f *fakeWorker) claim(key models.AttemptKey, token models.Token) {
	claimed := got(f.store.Attempts.Claim(f.ctx, key, &f.row, token)).must(f)
	if claimed == nil {
		return
	}
	if claimed.Phase == models.PhaseRun || claimed.Phase == models.PhaseSubmit {
		f.ledger.starts[key]++
		require.Equal(f, 1, f.ledger.starts[key], "attempt %s has started twice", key)
		f.ledger.order = append(f.ledger.order, string(key.TaskID))
	}
	require.False(f, f.ledger.running[key.InstanceKey], "attempt %s overlaps another of its task", key)
	f.ledger.running[key.InstanceKey] = true
	f.processes = append(f.processes, &process{Assignment: claimed})
}

func (f *fakeWorker) end(p *process, result claim.Result) {
	result.Attempt, result.Token, result.EndedAt = p.AttemptKey, p.Token, f.now()
	p.result = &result
	delete(f.ledger.running, p.InstanceKey)
}

func (f *fakeWorker) report(p *process) {
	got(f.store.Attempts.Finish(f.ctx, *p.result)).must(f)
	f.processes = slices.DeleteFunc(f.processes, func(other *process) bool { return other == p })
}

// obey ends the processes that are to stop.
func (f *fakeWorker) obey() {
	running := got(f.store.Attempts.RunningOn(f.ctx, &f.row)).must(f)
	for _, p := range f.processes {
		if cause := running[p.Token]; p.result == nil && cause != nil && !f.ledger.flags["deaf"] {
			f.ledger.flags["cancelled job"] = f.ledger.flags["cancelled job"] || p.Phase.FollowsJob()
			f.end(p, claim.Result{State: models.AttemptCancelled, Phase: p.Phase, Cause: cause, Outputs: p.Outputs})
		}
	}
}

// work does all that the worker can do now, and reports whether that was anything.
func (f *fakeWorker) work() (busy bool) {
	if f.dead {
		return false
	}
	for f.take() {
		busy = true
	}
	if len(f.processes) > 0 && f.online() {
		f.obey()
	}
	for _, p := range slices.Clone(f.processes) {
		if p.result == nil {
			f.interpret(p)
		}
		if p.result != nil && f.online() {
			f.report(p)
			busy = true
		}
	}
	return busy
}

// interpret plays a task's command, which is one of:
//
//	ok, fail, skip
//	emit JSON     succeeds with these outputs
//	set FLAG      succeeds and sets a flag
//	need FLAG     fails unless the flag is set; as a check or a poll, it finds nothing
//	until FLAG    runs until the flag is set
//	take TIME     runs for so long; as a check or a poll, it finds nothing until so long after the attempt began
func (f *fakeWorker) interpret(p *process) {
	result := claim.Result{State: models.AttemptSuccess, Phase: p.Phase, Outputs: p.Outputs}
	words, err := f.commandOf(p)
	if err != nil {
		words = []string{"fail"}
	}
	argument := strings.Join(words[1:], " ")
	early := words[0] == "take" && f.now().Sub(*p.StartedAt) < got(time.ParseDuration(argument)).must(f)
	switch {
	case words[0] == "until" && !f.ledger.flags[argument], early && p.Phase == models.PhaseRun:
		return
	case p.Phase == models.PhaseSubmit:
		result.State, result.Phase, result.Due, result.Outputs = models.AttemptWaiting, models.PhasePoll, true, `{"id":"7"}`
	case words[0] == "need" && !f.ledger.flags[argument] && p.Phase != models.PhaseRun, early:
		result.State = models.AttemptWaiting
	case words[0] == "fail" || words[0] == "need" && !f.ledger.flags[argument]:
		result.State, result.Cause = models.AttemptFailed, models.Quote("exit status 1")
	case words[0] == "skip":
		result.State = models.AttemptSkipped
	case words[0] == "emit":
		result.Outputs = models.JSON(argument)
	case words[0] == "set":
		f.ledger.flags[argument] = true
	}
	f.end(p, result)
}

func (f *fakeWorker) commandOf(p *process) ([]string, error) {
	run, graph := got(f.store.Runs.Get(f.ctx, p.RunKey)).must(f), got(f.store.Versions.Graph(f.ctx, p.Attempt.Version)).must(f)
	scope := got(f.store.Tasks.Scope(run, graph, p.AttemptKey, p.Item, dag.MaskingSealer{}, func(query func(context.Context) error) error { return query(f.ctx) })).must(f)
	task := graph.Task(p.TaskID)
	command := &task.Commands[0]
	if p.Phase.FollowsJob() {
		command = &task.External.Poll
	}
	if task.Precondition {
		return []string{"need", run.LogicalDate.Format("15:04")}, nil
	}
	scope.WriteFile = func([]byte) (string, error) { return "", nil }
	rendered, err := f.config.Languages.Command(command, scope)
	programs, _ := rendered.Programs()
	return append(programs[0].Args, strings.Fields(rendered.Script)...), err
}

// set sets a flag of the commands, and lets the world settle.
func (w *world) set(flag string) {
	w.Helper()
	w.ledger.flags[flag] = true
	w.settle()
}
