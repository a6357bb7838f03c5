package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// These are the rules that the simulation checks, from the database alone. That no attempt starts twice or overlaps
// another is checked by the fake workers, as each starts.

func holdsSlots(a *models.Attempt) bool {
	return a.State == models.AttemptQueued || a.State == models.AttemptRunning || a.State == models.AttemptWaiting && a.Phase.FollowsJob()
}

func (s *simulation) checkCommit(p *plan.Plan) {
	if p.Writes() {
		s.checkLimits()
		s.checkStarts(p)
	}
}

func (s *simulation) checkLimits() {
	facts := got(s.store.Planner.Snapshot(s.ctx)).must(s)
	used, started := map[models.PoolName]int{}, map[models.DagID]int{}
	ofTask := map[string]int{}
	for _, run := range facts.Runs {
		if run.Run.Kind != models.SubRun && run.Run.State != models.RunQueued && run.Run.StartedAt != nil {
			started[run.Run.DagID]++
		}
		active, items := 0, map[models.TaskID]int{}
		for _, a := range run.Attempts {
			task := run.Graph.Task(a.TaskID)
			if a.State.Open() && a.StopReason == "" && a.MapIndex != models.NoIndex {
				items[a.TaskID]++
				s.within(items[a.TaskID], task.MaxParallel, "max_parallel")
			}
			if !holdsSlots(&a) {
				continue
			}
			for _, claim := range a.Pools {
				used[claim.Pool] += claim.Slots
				require.LessOrEqual(s, used[claim.Pool], s.pools[claim.Pool], "pool %s is overfull", claim.Pool)
			}
			active++
			s.within(active, run.Graph.MaxActiveTasks, "max_active_tasks")
			if name := fmt.Sprint(run.Run.DagID, a.TaskID); task != nil {
				ofTask[name]++
				s.within(ofTask[name], task.MaxActive, "max_active")
			}
		}
	}
	for _, d := range facts.Dags {
		s.within(started[d.Dag.ID], d.Graph.MaxActiveRuns, "max_active_runs")
	}
	for _, a := range got(s.store.Attempts.Open(s.ctx)).must(s) {
		require.True(s, slices.ContainsFunc(facts.Runs, func(run plan.RunFacts) bool { return run.Run.Key == a.RunKey }), "attempt %s has outlived its run", a.AttemptKey)
	}
}

func (s *simulation) within(count, limit int, name string) {
	if limit > 0 && !s.edited {
		require.LessOrEqual(s, count, limit, "%s is passed", name)
	}
}

// checkStarts checks that the attempts which a plan has just begun were free to.
func (s *simulation) checkStarts(p *plan.Plan) {
	for _, planned := range p.Runs {
		if len(planned.Start) == 0 {
			continue
		}
		run := got(s.store.Runs.Get(s.ctx, planned.Run.Key)).must(s)
		last := planned.Start[0]
		if run.Revision != planned.Run.Revision || len(got(s.store.Attempts.List(s.ctx, last.InstanceKey)).must(s)) < last.Number {
			continue // The plan was void.
		}
		graph, outcomes := got(s.store.Versions.Graph(s.ctx, run.Version)).must(s), map[models.TaskID]models.TaskState{}
		for _, row := range got(s.store.Tasks.List(s.ctx, run.Key)).must(s) {
			if row.MapIndex == models.NoIndex && row.Excused {
				outcomes[row.TaskID] = models.TaskSuccess
			} else if row.MapIndex == models.NoIndex {
				outcomes[row.TaskID] = row.State
			}
		}
		for _, a := range planned.Start {
			// An item belongs to a task that has started already.
			task := graph.Task(a.TaskID)
			require.True(s, a.MapIndex != models.NoIndex || allows(task, outcomes), "attempt %s began too early: %v", a.AttemptKey, outcomes)
			require.True(s, task.Within == "" || outcomes[task.Within] == models.TaskRunning, "attempt %s began outside its block: %v", a.AttemptKey, outcomes)
			if a.State == models.AttemptQueued {
				require.True(s, run.State == models.RunRunning || task.Teardown != nil || task.Precondition && run.State == models.RunQueued, "attempt %s began in a run that is %s", a.AttemptKey, run.State)
				require.True(s, run.Ending == "" || task.Teardown != nil, "attempt %s began in a run that is ending", a.AttemptKey)
			}
		}
	}
}

// allows says by the documented meaning of each rule whether a task may start.
func allows(task *dag.Task, outcomes map[models.TaskID]models.TaskState) bool {
	var finished, succeeded, skipped, failed int
	for _, edge := range task.Upstream {
		state := outcomes[edge.From]
		broke := state == models.TaskFailed || state == models.TaskUpstreamFailed
		switch {
		case !state.Finished():
			continue
		case edge.When == dag.OnAlways, edge.When == dag.OnFailure && broke, edge.When != dag.OnFailure && state == models.TaskSuccess:
			succeeded++
		case broke || state == models.TaskCancelled:
			failed++
		default:
			skipped++
		}
		finished++
	}
	if task.Quorum > 0 {
		return succeeded >= task.Quorum
	}
	all := len(task.Upstream)
	if task.Teardown != nil || all == 0 {
		return finished == all
	}
	return map[dag.TriggerRule]bool{
		dag.AllSuccess: succeeded == all, dag.AllFailed: failed == all, dag.AllSkipped: skipped == all, dag.AllDone: finished == all,
		dag.AllDoneMinOneSuccess: finished == all && succeeded > 0 && skipped == 0,
		dag.OneSuccess:           succeeded > 0, dag.OneFailed: failed > 0, dag.OneDone: succeeded+failed > 0,
		dag.NoneFailed: succeeded+skipped == all, dag.NoneFailedMinOneSuccess: succeeded+skipped == all && succeeded > 0,
		dag.NoneSkipped: succeeded+failed == all, dag.Always: true,
	}[cmp.Or(task.Rule, dag.AllSuccess)]
}

func (s *simulation) rebuiltPlanner() *plan.State {
	return plan.New(got(s.store.Planner.Snapshot(s.ctx)).must(s), s.config.Languages, s.now())
}

// checkAgainstRebuild holds that applying changes gives the same decisions about runs as building from rows.
func (s *simulation) checkAgainstRebuild(rebuilt *plan.State, applied decision) {
	// The running planner sees a lease run out or come back only when it reads the workers, once a second.
	if applied.changes.Facts.Workers == nil {
		return
	}
	require.Equal(s, normalized(rebuilt.Next(s.now())), normalized(applied.plan))
}

func normalized(p *plan.Plan) []plan.RunPlan {
	runs := []plan.RunPlan{}
	for _, run := range p.Runs {
		run.Instances, run.Start, run.Update = slices.Clone(run.Instances), slices.Clone(run.Start), slices.Clone(run.Update)
		slices.SortFunc(run.Instances, func(a, b models.TaskInstance) int { return cmp.Compare(a.String(), b.String()) })
		// The store derives the sentences from the causes, so only a row that was read back has them.
		run.Run.Reason = ""
		for i := range run.Instances {
			run.Instances[i].Reason = ""
		}
		for _, attempts := range [][]models.Attempt{run.Start, run.Update} {
			for i := range attempts {
				attempts[i].Reason, attempts[i].StopReason = "", ""
			}
			slices.SortFunc(attempts, func(a, b models.Attempt) int { return cmp.Compare(a.String(), b.String()) })
		}
		run.Notifications = slices.SortedStableFunc(slices.Values(run.Notifications), func(a, b models.Notification) int {
			return cmp.Or(cmp.Compare(a.TaskID, b.TaskID), cmp.Compare(a.MapIndex, b.MapIndex))
		})
		runs = append(runs, run)
	}
	slices.SortFunc(runs, func(a, b plan.RunPlan) int { return cmp.Compare(a.Run.Key, b.Run.Key) })
	return runs
}

// help does for an open run what its stated waits ask of an operator, and holds that every wait is stated.
func (s *simulation) help(run ops.RunDetail, overdue bool) {
	var waits []string
	if run.State == models.RunPaused {
		_, _ = s.ops.Runs.Resume(s.ctx, run.Ref())
	}
	for _, task := range run.Tasks {
		if !task.State.Finished() && task.State != models.TaskRunning {
			require.NotEmpty(s, task.WaitingFor, "task %s of %s waits for no reason", task.TaskName, run.RunID)
		}
		waits = append(waits, fmt.Sprintf("%s %s: %s", task.TaskName, task.State, task.WaitingFor))
		if state := task.WaitingFor[strings.LastIndexByte(task.WaitingFor, ' ')+1:]; strings.Contains(task.WaitingFor, "its past") && models.TaskState(state).Finished() {
			got(s.ops.Tasks.Mark(s.ctx, task.In(run.Ref()), ops.Mark{State: models.TaskSkipped})).must(s)
		}
	}
	// Not fatal, so that the run which holds this one up is reported too.
	assert.False(s, overdue, "run %s of %s is stuck as %s (%s):\n%s", run.RunID, run.DagID, run.State, run.WaitingFor, strings.Join(waits, "\n"))
}

func (s *simulation) checkTicks() {
	runs := map[time.Time]int{}
	for _, run := range got(s.store.Runs.List(s.ctx, store.RunFilter{Dag: "main"})).must(s) {
		if run.Kind != models.ManualRun {
			runs[run.LogicalDate.UTC()]++
		}
	}
	for tick := epoch; !tick.After(epoch.Add(lastTick)); tick = tick.Add(tickEvery) {
		require.Equal(s, 1, runs[tick], "the runs of tick %s", tick)
	}
}

// checkNotices holds that the result of each run was told last, and told once unless an operator had a hand in it.
func (s *simulation) checkNotices() {
	results, deadlines := map[models.RunKey][]models.Event{}, map[models.RunKey]int{}
	for _, n := range got(s.store.Notifications.List(s.ctx, store.NotificationFilter{})).must(s) {
		if n.Event == models.EventDeadline {
			deadlines[n.RunKey]++
		} else if n.TaskID == "" && n.Event != models.EventStart && n.Event != models.EventFirstFailure {
			results[n.RunKey] = append(results[n.RunKey], n.Event)
		}
	}
	for _, run := range got(s.store.Runs.List(s.ctx, store.RunFilter{})).must(s) {
		want := map[models.RunState][]models.Event{
			models.RunSuccess: {models.EventSuccess}, models.RunFailed: {models.EventFailure}, models.RunCancelled: {models.EventCancel},
		}[run.State]
		told := results[run.Key]
		if run.Revision > 0 {
			told = append([]models.Event(nil), told[:min(len(told), len(want))]...)
		}
		require.Equal(s, want, told, "the results of run %s of %s", run.RunID, run.DagID)
		require.LessOrEqual(s, deadlines[run.Key], 1, "the deadline alerts of run %s of %s", run.RunID, run.DagID)
		require.Equal(s, run.DeadlineWatch == models.DeadlineMissed, deadlines[run.Key] == 1)
	}
}
