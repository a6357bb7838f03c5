package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

// withTask returns a DAG d of one task, as published at noon.
func withTask(task dag.Task) DagFacts {
	return DagFacts{Dag: models.Dag{ID: "d", ScheduledSince: noon}, Graph: dag.NewGraph(&dag.DAG{ID: "d", Tasks: []dag.Task{task}})}
}

func expression(source string) dag.Expr {
	return dag.Expr{Language: template.Expression, Source: source}
}

// withRun returns a State in which the DAG has one run that has just started.
func withRun(d DagFacts) *State {
	return New(Facts{Dags: []DagFacts{d}, Runs: []RunFacts{started(1, d.Graph.DAG)}, Workers: workers(1, 64)}, template.Languages(), noon)
}

// create gives the launched runs back to the State, as a commit does.
func create(s *State, launches []Launch) {
	for _, l := range launches {
		l.Run.Key = models.RunKey(len(s.runs) + 1)
		s.Apply(Facts{Runs: []RunFacts{{Run: l.Run, Graph: l.Graph, Instances: NewInstances(l.Run.Key, l.Graph)}}})
	}
}

func TestARecursionThatBranchesIsCutShort(t *testing.T) {
	s := withRun(withTask(dag.Task{ID: "again", ForEach: expression("1..101"), SubDag: &dag.SubDag{ID: dag.Literal("d")}}))
	create(s, s.Next(noon).Runs[0].Children)
	launched, failed := 0, map[string]int{}
	for range 1000 {
		plan := s.Next(noon)
		for _, run := range plan.Runs {
			launched += len(run.Children)
			create(s, run.Children)
		}
		if failed = reasons(plan.Runs); len(failed) > 1 {
			break
		}
	}
	assert.Equal(t, maxRecursiveRuns, 1+101+launched)
	assert.Contains(t, fmt.Sprint(failed), "DAG d calls itself and has 10000 open runs")
	assert.Zero(t, reasons(s.Next(noon).Runs)[""], "no call follows the one that passed the limit")
}

// passes makes passes at noon until nothing is due, and returns the plans of the runs, pass by pass.
func passes(s *State) (plans [][]RunPlan) {
	for at, due := s.WakeAt(); due && !at.After(noon); at, due = s.WakeAt() {
		plans = append(plans, s.Next(noon).Runs)
	}
	return plans
}

// reasons counts the attempts that were started, by the reason for which they failed at once.
func reasons(plans ...[]RunPlan) map[string]int {
	counts := map[string]int{}
	for _, run := range slices.Concat(plans...) {
		for _, attempt := range run.Start {
			counts[attempt.Cause.String()]++
		}
	}
	return counts
}

func calling(id string, params map[string]dag.Expr) *dag.SubDag {
	return &dag.SubDag{ID: dag.Literal(id), Params: params}
}

// withLeaf adds a DAG leaf, which has one task and the parameter text.
func withLeaf(s *State) *State {
	s.Apply(Facts{Dags: []DagFacts{{Dag: models.Dag{ID: "leaf"}, Graph: dag.NewGraph(&dag.DAG{ID: "leaf", Params: []dag.Param{{Name: "text", Type: dag.StringParam, Default: `""`}}, Tasks: []dag.Task{{ID: "a"}}})}}})
	return s
}

func TestALongListIsSpreadOverPassesAndDelaysNoOtherDag(t *testing.T) {
	s := withRun(withTask(dag.Task{ID: "each", ForEach: expression("1..9000"), If: expression("item < 0"), Commands: command()}))
	s.Apply(Facts{Runs: []RunFacts{started(2, &dag.DAG{ID: "other", Tasks: []dag.Task{{ID: "a"}}})}})
	plans := passes(s)
	assert.Equal(t, models.RunSuccess, plans[0][1].Run.State, "the other DAG's run")
	items := map[models.JSON]models.TaskState{}
	for _, pass := range plans {
		assert.LessOrEqual(t, len(pass[0].Instances), rowsPerPass+1)
		for _, row := range pass[0].Instances {
			items[row.Item] = row.State
		}
	}
	assert.Len(t, items, 1+9000)
	assert.NotContains(t, slices.Collect(maps.Values(items)), models.TaskPending)
	assert.Equal(t, models.RunSuccess, plans[len(plans)-1][0].Run.State)
	assert.Zero(t, s.dags["d"].held)
}

func TestCostlyConditionsOfManyRunsAreSpreadOverPasses(t *testing.T) {
	d := withTask(dag.Task{ID: "a", If: expression(`repeat("x", 1000000) matches "^y"`)})
	s := withRun(d)
	for key := range models.RunKey(11) {
		s.Apply(Facts{Runs: []RunFacts{started(2+key, d.Graph.DAG)}})
	}
	assert.Len(t, passes(s), 3)
	assert.Empty(t, s.runs)
}

func TestTheCasesOfASwitchShareOneBudget(t *testing.T) {
	cases := slices.Repeat([]dag.Case{{If: expression(`repeat("x", 1000000) matches "^y"`)}}, 20)
	run := passes(withRun(withTask(dag.Task{ID: "a", Switch: cases, Retry: dag.Retry{Limit: 3}})))[0][0].Run
	assert.Equal(t, models.RunFailed, run.State)
	assert.Contains(t, run.Cause.String(), "more than 20 million steps")
}

func TestLargeParamsForManySubDagsFailBeforeAnyRunIsCreated(t *testing.T) {
	task := dag.Task{ID: "each", ForEach: expression("1..4000"), SubDag: calling("leaf", map[string]dag.Expr{"text": expression(`repeat("x", 1000000)`)})}
	plans := passes(withLeaf(withRun(withTask(task))))
	assert.Equal(t, map[string]int{
		"dag: 976 KiB of params for each of 4000 runs at once come to more than 256 MiB: write data to a file and pass its path, or set max_parallel": 4000,
	}, reasons(plans...))
	assert.Less(t, len(plans), 10, "only the first item is evaluated")

	task.MaxParallel = 2
	s := withLeaf(withRun(withTask(task)))
	assert.Equal(t, map[string]int{"": 2}, reasons([]RunPlan{s.Next(noon).Runs[0], s.Next(noon).Runs[0], s.Next(noon).Runs[0]}))
}

func TestWhatADagHoldsIsBounded(t *testing.T) {
	nearlyAll := map[string]load{"1000000 task instances": {instances: maxHeldInstances - 10}, "512 MiB": {bytes: maxHeldBytes - 10}}
	for limit, held := range nearlyAll {
		for _, task := range []dag.Task{
			{ID: "items", ForEach: expression("1..20"), Commands: command()},
			{ID: "runs", ForEach: expression("1..6"), SubDag: calling("leaf", map[string]dag.Expr{"text": dag.Literal("b")})},
		} {
			s := withLeaf(withRun(withTask(task)))
			s.runs[1].hold(held)
			assert.Contains(t, fmt.Sprint(reasons(s.Next(noon).Runs)), "more than "+limit, task.ID)
		}
	}
}

func TestALaterRunWaitsWhileTheRunsOfADagHoldAllThatTheyMay(t *testing.T) {
	for _, held := range []load{{instances: maxHeldInstances / 2}, {bytes: maxHeldBytes / 2}} {
		for _, task := range []dag.Task{
			{ID: "a", ForEach: expression("1..3"), Commands: command()},
			{ID: "a", ForEach: expression("1..3"), SubDag: calling("leaf", nil)},
		} {
			d := withTask(task)
			s := withLeaf(withRun(d))
			s.Apply(Facts{Runs: []RunFacts{started(2, d.Graph.DAG)}})
			s.runs[1].hold(held)
			s.runs[2].hold(held)
			assert.Equal(t, map[string]int{"": 3}, reasons(passes(s)...), "the earliest run goes on")
			assert.Equal(t, AtLimit, s.explain(&s.runs[2].tasks[0].whole).Kind)

			s.Apply(Facts{GoneRuns: []models.RunKey{1}})
			assert.Equal(t, map[string]int{"": 3}, reasons(s.Next(noon.Add(roomCheckInterval)).Runs))
		}
	}
}

func TestTheSubDagsOfALaterRunWaitForRoom(t *testing.T) {
	d := withTask(dag.Task{ID: "a", ForEach: expression("1..3"), SubDag: calling("leaf", nil)})
	s := withLeaf(withRun(d))
	s.Apply(Facts{Runs: []RunFacts{started(2, d.Graph.DAG)}})
	// There is room for the two lists, and for no more.
	s.runs[1].hold(load{instances: maxHeldInstances / 2})
	s.runs[2].hold(load{instances: maxHeldInstances/2 - 2*(1+3)})
	assert.Equal(t, map[string]int{"": 3}, reasons(passes(s)...))
	assert.Equal(t, AtLimit, s.explain(s.runs[2].tasks[0].items[2]).Kind)

	s.Apply(Facts{GoneRuns: []models.RunKey{1}})
	assert.Equal(t, map[string]int{"": 3}, reasons(s.Next(noon.Add(roomCheckInterval)).Runs))
}

func TestAListThatHasItsRoomIsWrittenToItsEnd(t *testing.T) {
	d := withTask(dag.Task{ID: "a", ForEach: expression("1..3000"), If: expression("false")})
	s := withRun(withTask(dag.Task{ID: "a", Commands: command()}))
	s.Apply(Facts{Runs: []RunFacts{started(2, d.Graph.DAG)}})
	s.runs[1].hold(load{bytes: maxHeldBytes - 100})
	passes(s)
	assert.Equal(t, 3000, s.runs[2].tasks[0].whole.row.Items)
}

func TestASuccessDoesNotDependOnWhatOtherRunsHold(t *testing.T) {
	d := withTask(dag.Task{ID: "a", Commands: command()})
	s := withRun(d)
	attempts := s.Next(noon).Runs[0].Start
	s.Apply(Facts{Runs: []RunFacts{started(2, d.Graph.DAG)}})
	s.runs[2].hold(load{bytes: maxHeldBytes})
	succeedWithLargestOutputs(s, attempts)
	assert.Equal(t, models.RunSuccess, s.Next(noon).Runs[0].Run.State)
}

func TestOneLargeItemDoesNotStandForTheOthers(t *testing.T) {
	s := withLeaf(withRun(withTask(dag.Task{
		ID: "each", ForEach: expression(`map(1..300, # == 1 ? repeat("x", 1000000) : "")`), SubDag: calling("leaf", map[string]dag.Expr{"text": expression("item")}),
	})))
	assert.Equal(t, map[string]int{"": 300}, reasons(passes(s)...))
}

func TestSubDagsCountAgainstTheDagThatStartedThem(t *testing.T) {
	s := withLeaf(withRun(withTask(dag.Task{ID: "each", ForEach: expression("1..3"), SubDag: calling("leaf", nil)})))
	create(s, s.Next(noon).Runs[0].Children)
	assert.Equal(t, 1+3+3, s.dags["d"].held.instances)
	assert.Zero(t, s.dags["leaf"].held)
	s.Apply(Facts{GoneRuns: []models.RunKey{1, 2, 3, 4}})
	assert.Zero(t, s.dags["d"].held)
}

func TestTicksAreDroppedWhileADagHoldsAllThatItMay(t *testing.T) {
	d := withTask(dag.Task{ID: "a", Commands: command()})
	d.Graph.Schedule.Every = time.Minute
	s := withRun(d)
	s.runs[1].hold(load{instances: maxHeldInstances})
	plan := s.Next(noon.Add(time.Minute)).Dags[0]
	assert.Empty(t, plan.Runs)
	assert.Contains(t, plan.Dropped[0].Reason, "1000000 task instances")
}

func TestRecursiveCallsBelowOneRunAreBounded(t *testing.T) {
	s := withRun(withTask(dag.Task{ID: "again", ForEach: expression("1..3"), SubDag: calling("d", nil)}))
	s.runs[1].recursion.calls = maxRecursiveCalls - 2
	assert.Equal(t, map[string]int{"": 2, "dag: " + errTooManyCalls.Error(): 1}, reasons(s.Next(noon).Runs))
}

func TestTheSchedulerReadsTheStateButNotTheLargeOutputsOfAMappedTask(t *testing.T) {
	after := []dag.Edge{{From: "each"}}
	s := withRun(DagFacts{Dag: models.Dag{ID: "d"}, Graph: dag.NewGraph(&dag.DAG{ID: "d", Tasks: []dag.Task{
		{ID: "each", ForEach: expression("1..3"), Commands: command()},
		{ID: "state", Upstream: after, If: expression(`tasks.each.state == "success"`), Commands: command()},
		{ID: "outputs", Upstream: after, If: expression(`tasks.each.state == "success" && len(tasks.each.outputs) > 0`)},
	}})})
	succeedWithLargestOutputs(s, s.Next(noon).Runs[0].Start)
	failed := reasons(passes(s)...)
	assert.Equal(t, 1, failed[""])
	assert.Contains(t, fmt.Sprint(failed), "the outputs of task each take more than the 32 MiB that the scheduler reads")
}

func TestALongMessageIsShortened(t *testing.T) {
	wait := &dag.Wait{Approval: &dag.Approval{Message: expression(`repeat("x", 1000000)`)}}
	asked := withRun(withTask(dag.Task{ID: "ask", Wait: wait})).Next(noon).Runs[0].Start[0]
	assert.Len(t, asked.Cause.String(), maxMessage+len("..."))
}

func TestRetriesWithoutADelaySlowDown(t *testing.T) {
	ti := &withRun(withTask(dag.Task{ID: "a"})).runs[1].tasks[0].whole
	for failures, delay := range map[int]time.Duration{quickRetries: 0, quickRetries + 1: time.Second} {
		ti.row.Failures = failures
		assert.Equal(t, delay, retryDelay(ti, dag.Retry{}))
	}
}

func succeedWithLargestOutputs(s *State, attempts []models.Attempt) {
	largest := models.JSON(`{"k":"` + strings.Repeat("v", 16<<20-8) + `"}`)
	for i := range attempts {
		attempts[i].State, attempts[i].Outputs = models.AttemptSuccess, largest
	}
	s.Apply(Facts{Attempts: attempts})
}

func TestARunsOutputsAreBounded(t *testing.T) {
	s := withRun(withTask(dag.Task{ID: "each", ForEach: expression("1..17"), Commands: command()}))
	succeedWithLargestOutputs(s, s.Next(noon).Runs[0].Start)
	plans := passes(s)
	assert.Equal(t, "task each[16] failed: its outputs take the run's past 256 MiB: write data to a file, and output its path", plans[len(plans)-1][0].Run.Cause.String())
}

func TestTicksOfAStuckDagDoNotPileUpForEver(t *testing.T) {
	d := withTask(dag.Task{ID: "a", Commands: command()})
	d.Graph.Schedule.Every, d.Graph.MaxActiveRuns = time.Minute, 1
	s := withRun(d)
	var dropped []models.DroppedTicks
	for minute := range maxWaitingRuns + 2 {
		for _, plan := range s.Next(noon.Add(time.Duration(minute) * time.Minute)).Dags {
			create(s, plan.Runs)
			dropped = append(dropped, plan.Dropped...)
		}
	}
	assert.Len(t, s.runs, 1+maxWaitingRuns)
	require.NotEmpty(t, dropped)
	assert.Equal(t, "1000 runs were waiting for max_active_runs", dropped[0].Reason)
}
