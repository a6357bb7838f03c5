package scheduler

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

var (
	seeds      = flag.Int("seeds", 4, "how many seeds the simulation tries")
	firstSeed  = flag.Int("first-seed", 1, "the simulation's first seed")
	onPostgres = flag.Bool("postgres", false, "simulate on Postgres, and not on SQLite")
)

const faultySteps = 500

// TestSimulation plays random DAGs, outcomes, operators' actions and faults against the real planner and store,
// and checks the rules after every step that could break one. Then the faults stop, and every run must end.
func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			url := sqliteURL
			if *onPostgres {
				url = testenv.Postgres
			}
			s := newSimulation(newWorld(t, url(t)), seed)
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("repeat with: go test ./scheduler -run Simulation -seeds 1 -first-seed %d\n%s", seed, s.folder)
				}
			})
			s.begin()
			for i := range faultySteps {
				if s.step(); i%100 == 99 {
					s.checkExplanations()
				}
			}
			s.heal()
			s.checkTicks()
			s.checkNotices()
		})
	}
}

type simulation struct {
	*world
	dice
	folder string
	// selfContained DAGs let each plan be compared with that of a planner built afresh.
	selfContained bool
	schedulers    [2]simulatedScheduler
	pools         map[models.PoolName]int
	// edited is set once the DAGs have changed, and with them the limits that runs were started under.
	edited bool
}

// simulatedScheduler takes one step of a pass at a time, so that anything can happen between two.
type simulatedScheduler struct {
	passes      *passLoop
	decided     *decision
	committed   bool
	frozenUntil time.Time
}

func newSimulation(w *world, seed int) *simulation {
	s := &simulation{world: w, dice: dice{rand.New(rand.NewPCG(uint64(seed), 0))}, pools: map[models.PoolName]int{"small": 1, "large": 3}}
	s.selfContained = s.oneIn(3)
	return s
}

func (s *simulation) begin() {
	for name, slots := range s.pools {
		require.NoError(s, s.store.Pools.Set(s.ctx, name, slots))
	}
	s.addWorker("w1", 1+s.IntN(3))
	s.addWorker("w2", 1+s.IntN(3), models.DefaultQueue, "special")
	s.stepScheduler(0)
	s.edit(s.schedulers[0].passes)
	s.edited = false
}

func (s *simulation) edit(by *passLoop) {
	s.folder, s.edited, s.passes = s.randomFolder(s.selfContained), true, by
	flow := s.randomFlow()
	s.publish(s.folder)
	s.publishFlow(flow)
	nodes, coordinator := s.randomApp()
	if s.selfContained {
		// It starts no sub-DAG, as it has no action.
		coordinator = strings.Replace(coordinator, "2026-01-05T10:", "2999-01-05T10:", 2)
	}
	s.publishApp(nodes, "coordinator.xml", coordinator, "job.properties", "oozie.wf.workflow.notification.url=http://x\noozie.coord.action.notification.url=http://x")
	s.folder += "\n# f.flow\n" + flow + "\n# workflow.xml\n" + nodes + "\n# coordinator.xml\n" + coordinator
	s.passes = nil
}

// checkExplanations holds that whatever state the faults have left, each run that has not succeeded has a reason,
// and each open one is forecast to end or says why not.
func (s *simulation) checkExplanations() {
	open := 0
	for _, run := range s.runs(ops.RunQuery{}) {
		if why := s.why(string(run.DagID), string(run.RunID)); run.State == models.RunFailed || run.State == models.RunCancelled {
			require.NotEmpty(s, why.Reasons, why.Summary)
		}
		if !run.State.Finished() {
			open++
			require.NotEmpty(s, s.why(string(run.DagID)).Reasons)
		}
	}
	for _, run := range s.forecast(1).Runs {
		if run.Open {
			open--
			require.True(s, run.End != nil || run.Note != "", "run %s of %s", run.RunID, run.DagID)
		}
	}
	require.Zero(s, open)
}

func (s *simulation) step() {
	switch roll := s.IntN(100); {
	case roll < 45:
		s.stepScheduler(s.IntN(2))
	case roll < 80:
		s.stepWorker(pick(s.dice, s.workers...), true)
	case roll < 90:
		s.tick(time.Duration(s.IntN(4000)) * time.Millisecond)
	case roll < 95:
		s.operate()
		s.checkLimits()
	default:
		s.injectFault()
	}
}

// tick lets time pass, in which the schedulers that are not frozen renew their lease.
func (s *simulation) tick(duration time.Duration) {
	s.jump(duration)
	for i := range s.schedulers {
		if one := &s.schedulers[i]; one.passes != nil && !s.now().Before(one.frozenUntil) && one.passes.term.Renew(s.ctx) != nil {
			*one = simulatedScheduler{}
		}
	}
}

func (s *simulation) stepScheduler(i int) {
	switch one := &s.schedulers[i]; {
	case s.now().Before(one.frozenUntil):
	case one.passes == nil:
		if term := got(s.store.Cluster.Lead(s.ctx, models.Token(fmt.Sprint(i)), "host", lease)).must(s); term != nil {
			one.passes = got(newPassLoop(s.ctx, &s.config, term)).must(s)
		} else if s.schedulers[1-i].passes != nil {
			s.stepScheduler(1 - i)
		}
	case one.decided == nil:
		var rebuilt *plan.State
		if s.selfContained {
			rebuilt = s.rebuiltPlanner()
			rebuilt.ContinueTurns(one.passes.planner)
		}
		one.decided = new(got(one.passes.decide(s.ctx)).must(s))
		if s.selfContained && one.passes.term.Renew(s.ctx) == nil {
			s.checkAgainstRebuild(rebuilt, *one.decided)
		}
	case !one.committed:
		err := one.passes.commit(s.ctx, *one.decided)
		if one.committed = true; err == nil {
			s.checkCommit(one.decided.plan)
			_, err = advanceBackfills(s.ctx, s.store, one.passes.term)
		}
		if errors.Is(err, store.ErrLeaseLost) {
			*one = simulatedScheduler{}
		} else {
			require.NoError(s, err)
		}
	default:
		one.passes.offer(s.ctx)
		one.decided, one.committed = nil, false
	}
}

// stepWorker has a worker do one thing of each kind. With faults, the answer to a commit may be lost, so that the
// worker sends it again.
func (s *simulation) stepWorker(f *fakeWorker, faults bool) {
	if f.dead {
		return
	}
	if held := len(f.processes); f.take() && len(f.processes) > held && faults && s.oneIn(5) {
		p := f.processes[held]
		require.NotNil(s, got(s.store.Attempts.Claim(s.ctx, p.AttemptKey, &f.row, p.Token)).must(s), "a claim must be safe to repeat")
		if (p.Phase == models.PhaseRun || p.Phase == models.PhaseSubmit) && s.oneIn(2) {
			// The worker was stopped before the process started.
			s.ledger.starts[p.AttemptKey]--
			f.end(p, claim.Result{State: models.AttemptQueued})
		}
	}
	if len(f.processes) == 0 {
		return
	}
	if f.online() && s.oneIn(2) {
		f.obey()
	}
	switch p := pick(s.dice, f.processes...); {
	case p.result == nil:
		f.end(p, s.randomResult(p))
	case f.online() && faults && s.oneIn(5):
		got(s.store.Attempts.Finish(s.ctx, *p.result)).must(s)
	case f.online():
		f.report(p)
	}
}

func (s *simulation) randomResult(p *process) claim.Result {
	result := claim.Result{Phase: p.Phase, Outputs: p.Outputs}
	result.State = pick(s.dice, models.AttemptSuccess, models.AttemptSuccess, models.AttemptSuccess, models.AttemptSuccess, models.AttemptFailed, models.AttemptSkipped)
	switch {
	case p.StopCause != nil:
		result.State, result.Cause = models.AttemptCancelled, p.StopCause
	case p.Phase == models.PhaseSubmit && result.State == models.AttemptSuccess:
		result.State, result.Phase, result.Due, result.Outputs = models.AttemptWaiting, models.PhasePoll, true, `{"id":"7"}`
	case p.Phase != models.PhaseRun && p.Phase != models.PhaseSubmit && s.oneIn(2):
		result.State = models.AttemptWaiting
	}
	result.Fatal = result.State == models.AttemptFailed && s.oneIn(8)
	return result
}

func (s *simulation) injectFault() {
	messages, worker, one := &s.queue.messages, pick(s.dice, s.workers...), &s.schedulers[s.IntN(2)]
	switch s.IntN(16) {
	case 0:
		*messages = nil
	case 1:
		*messages = append(*messages, *messages...)
	case 2:
		s.Shuffle(len(*messages), func(i, j int) { (*messages)[i], (*messages)[j] = (*messages)[j], (*messages)[i] })
	case 3:
		s.queue.down = s.oneIn(3)
	case 4:
		worker.kill()
	case 5:
		worker.cutOff = true
	case 6, 7:
		worker.restart()
	case 8:
		if worker.cutOff = false; !worker.dead {
			worker.heartbeat()
		}
	case 9, 10:
		// After a commit this is also one that landed and reported an error.
		*one = simulatedScheduler{}
	case 11:
		one.frozenUntil = s.now().Add(3 * lease)
	case 12:
		for range 20 {
			s.tick(4 * time.Second)
			s.stepScheduler(s.IntN(2))
			s.stepScheduler(s.IntN(2))
			s.stepScheduler(s.IntN(2))
		}
	case 13:
		require.NoError(s, s.store.Workers.SetDrained(s.ctx, worker.row.Name, s.oneIn(2)))
	case 14:
		require.NoError(s, s.store.Workers.SetOverload(s.ctx, &worker.row, pick(s.dice, "", "the load is high")))
	default:
		if one.passes != nil && one.passes.term.Renew(s.ctx) == nil && s.oneIn(2) {
			s.edit(one.passes)
		}
	}
}

// operate does something that an operator can. It may be refused, but must not fail.
func (s *simulation) operate() {
	id := models.DagID(pick(s.dice, randomDagIDs...))
	if s.oneIn(2) {
		id = pick(s.dice, flowID, flowID, workflowID, coordinatorID)
	}
	if id == coordinatorID && s.selfContained {
		id = workflowID
	}
	if id == flowID && s.governFlow() {
		return
	}
	runs := got(s.ops.Runs.List(s.ctx, ops.RunQuery{Paging: ops.Paging{Limit: 6}})).must(s).Items
	if len(runs) == 0 || s.oneIn(6) {
		if !s.oneIn(4) {
			s.trigger(id, ops.Trigger{Options: s.randomOptions()})
			return
		}
		s.elapsed.Add(int64(time.Microsecond))
		if _, err := s.ops.Runs.Trigger(s.ctx, id, ops.Trigger{Worker: pick(s.dice, s.workers...).row.Name}); err != nil {
			require.ErrorContains(s, err, "start it, or name another")
		}
		return
	}
	run := s.run(runs[s.IntN(len(runs))].Ref())
	task := pick(s.dice, run.Tasks...).In(run.Ref())
	retry := ops.Retry{Version: pick(s.dice, ops.LatestVersion, ops.OriginalVersion)}
	if s.oneIn(2) {
		task.Index = ops.Index{}
	}
	var err error
	switch s.IntN(11) {
	case 0:
		_, err = s.ops.Runs.Cancel(s.ctx, run.Ref())
	case 1:
		_, err = s.ops.Runs.Pause(s.ctx, run.Ref())
	case 2:
		_, err = s.ops.Runs.Resume(s.ctx, run.Ref())
	case 3, 4:
		_, err = s.ops.Runs.Retry(s.ctx, run.Ref(), retry)
	case 5, 6:
		_, err = s.ops.Tasks.Clear(s.ctx, task, ops.Clear{Retry: retry, Downstream: s.oneIn(2)})
	case 7:
		_, err = s.ops.Tasks.Mark(s.ctx, task, ops.Mark{State: pick(s.dice, models.TaskSuccess, models.TaskFailed, models.TaskSkipped)})
	case 8:
		_, err = s.ops.Tasks.DecideApproval(s.ctx, task, s.oneIn(2), ops.Answer{})
	case 9:
		_, err = s.ops.Dags.SetPaused(s.ctx, id, s.oneIn(3))
	default:
		_, err = s.ops.Backfills.Create(s.ctx, "main", ops.NewBackfill{
			DateRange: ops.DateRange{From: epoch.Add(-2 * tickEvery).Format(time.RFC3339), To: epoch.Add(tickEvery).Format(time.RFC3339)},
			Reprocess: pick(s.dice, models.ReprocessNone, models.ReprocessFailed, models.ReprocessAll),
		})
	}
	if _, refused := errors.AsType[*ops.Error](err); !refused {
		require.NoError(s, err)
	}
}

// governFlow may change the flow's stored schedule or its lock. It reports whether it has, which it does for any lock.
func (s *simulation) governFlow() bool {
	var err error
	switch locked := got(s.store.Dags.Get(s.ctx, flowID)).must(s).Dag.Lock != nil; {
	case locked:
		_, err = s.ops.Dags.Unlock(s.ctx, flowID)
	case s.oneIn(10):
		_, err = s.ops.Dags.Lock(s.ctx, flowID, ops.NewLock{})
	case s.oneIn(9):
		_, err = s.ops.Schedules.Remove(s.ctx, flowID)
	case s.oneIn(4):
		_, err = s.ops.Schedules.Set(s.ctx, flowID, ops.NewSchedule{
			At: epoch.Format(time.RFC3339), Period: pick(s.dice, "40s", "1m"), End: epoch.Add(lastTick).Format(time.RFC3339),
			Catchup: pick(s.dice, ops.CatchupNewest, ops.CatchupNone), Options: s.randomOptions(),
		})
	default:
		return false
	}
	if _, refused := errors.AsType[*ops.Error](err); !refused {
		require.NoError(s, err)
	}
	return true
}

// heal ends the faults, undoes the pauses, and runs until nothing is open. The only help that it gives is to mark
// a task whose past has failed, which waits for that by design.
func (s *simulation) heal() {
	s.queue.down = false
	for _, worker := range s.workers {
		if worker.cutOff = false; worker.dead {
			worker.restart()
		}
		require.NoError(s, s.store.Workers.SetDrained(s.ctx, worker.row.Name, false))
		require.NoError(s, s.store.Workers.SetOverload(s.ctx, &worker.row, ""))
	}
	for _, id := range randomDagIDs {
		got(s.ops.Dags.SetPaused(s.ctx, models.DagID(id), false)).must(s)
	}
	for _, id := range []models.DagID{flowID, workflowID, coordinatorID} {
		got(s.ops.Dags.SetPaused(s.ctx, id, false)).must(s)
	}
	for round := 0; ; round++ {
		s.tick(4 * time.Second)
		for range 9 {
			s.stepScheduler(0)
			s.stepWorker(pick(s.dice, s.workers...), false)
		}
		open := slices.DeleteFunc(got(s.store.Runs.List(s.ctx, store.RunFilter{})).must(s), func(run models.DagRun) bool { return run.State.Finished() })
		if len(open) == 0 && s.now().After(epoch.Add(lastTick)) && s.atRest() {
			return
		}
		for i := 0; i < len(open) && round%8 == 0; i++ {
			s.help(s.run(ops.RunRef{DagID: open[i].DagID, RunID: open[i].RunID}), round > 1000)
		}
		require.Less(s, round, 1010, "the scheduler does not come to rest")
	}
}

func (s *simulation) atRest() bool {
	one := &s.schedulers[0]
	if one.passes == nil {
		one = &s.schedulers[1]
	}
	running := got(s.store.Backfills.List(s.ctx, models.Backfill{State: models.BackfillRunning}, store.Window{})).must(s)
	return len(running) == 0 && s.now().After(one.frozenUntil) && !s.rebuiltPlanner().Next(s.now()).Writes()
}
