package plan

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

var noon = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

func command() []dag.Command { return []dag.Command{{Script: dag.Literal("true")}} }

// started returns the facts of a run of d that has begun, with every task pending.
func started(key models.RunKey, d *dag.DAG) RunFacts {
	graph := dag.NewGraph(d)
	return RunFacts{
		Run:   models.DagRun{Key: key, DagID: d.ID, Kind: models.ManualRun, State: models.RunRunning, LogicalDate: noon, StartedAt: &noon},
		Graph: graph, Instances: NewInstances(key, graph),
	}
}

// fate returns what a pass makes of a task whose upstreams are in these states.
func fate(task dag.Task, upstreams ...models.TaskState) models.TaskState {
	task.ID, task.Commands = "task", command()
	d := &dag.DAG{ID: "d"}
	for i := range upstreams {
		id := models.TaskID(fmt.Sprint("up", i))
		d.Tasks, task.Upstream = append(d.Tasks, dag.Task{ID: id, Commands: command()}), append(task.Upstream, dag.Edge{From: id})
	}
	d.Tasks = append(d.Tasks, task)
	facts := started(1, d)
	for i, state := range upstreams {
		if facts.Instances[i].State = state; state == models.TaskRunning {
			facts.Attempts = append(facts.Attempts, models.Attempt{
				AttemptKey: models.AttemptKey{InstanceKey: facts.Instances[i].InstanceKey}, State: models.AttemptRunning, Phase: models.PhaseRun,
			})
		}
	}
	for _, run := range New(Facts{Runs: []RunFacts{facts}}, nil, noon).Next(noon).Runs {
		for _, row := range run.Instances {
			if row.TaskID == task.ID {
				return row.State
			}
		}
	}
	return models.TaskPending
}

func TestTriggerRulesAgreeWithAirflow(t *testing.T) {
	content, err := os.ReadFile("testdata/trigger_rules.tsv")
	require.NoError(t, err)
	rows := strings.Split(strings.TrimSpace(string(content)), "\n")[1:]
	require.Len(t, rows, 660)
	outcomes := map[string]models.TaskState{
		"run": models.TaskScheduled, "wait": models.TaskPending, "skipped": models.TaskSkipped, "upstream_failed": models.TaskUpstreamFailed,
	}
	for _, row := range rows {
		cells := strings.Split(row, "\t")
		var upstreams []models.TaskState
		for state := range strings.SplitSeq(cells[1], ",") {
			upstreams = append(upstreams, models.TaskState(state))
		}
		assert.Equal(t, outcomes[cells[2]], fate(dag.Task{Rule: dag.TriggerRule(cells[0])}, upstreams...), row)
	}
}

func TestATaskWithNoUpstreamsRunsWhateverItsRule(t *testing.T) {
	for _, rule := range dag.TriggerRules() {
		assert.Equal(t, models.TaskScheduled, fate(dag.Task{Rule: rule}), rule)
	}
}

func TestQuorum(t *testing.T) {
	two := dag.Task{ForeignTask: dag.ForeignTask{Quorum: 2}}
	assert.Equal(t, models.TaskScheduled, fate(two, models.TaskSuccess, models.TaskSuccess, models.TaskRunning))
	assert.Equal(t, models.TaskPending, fate(two, models.TaskSuccess, models.TaskFailed, models.TaskRunning))
	assert.Equal(t, models.TaskSkipped, fate(two, models.TaskSkipped, models.TaskFailed, models.TaskRunning))
}

func TestBackoffGrowsWithinItsBounds(t *testing.T) {
	retry := dag.Retry{Delay: time.Minute, Backoff: 2}
	delays := map[time.Duration]bool{}
	for seed := range 50 {
		for failures, least := range map[int]time.Duration{1: time.Minute, 2: 2 * time.Minute, 5: 16 * time.Minute} {
			delay := backOff(retry, failures, fmt.Sprint(seed))
			assert.GreaterOrEqual(t, delay, least)
			assert.Less(t, delay, 2*least)
			delays[delay] = true
		}
	}
	assert.Greater(t, len(delays), 100, "tasks that failed together should not return together")
	assert.Equal(t, 24*time.Hour, backOff(retry, 5000, ""))
	assert.Equal(t, 3*time.Minute, backOff(dag.Retry{Delay: time.Minute, Backoff: 2, MaxDelay: 3 * time.Minute}, 4, ""))
	assert.Equal(t, time.Minute, backOff(dag.Retry{Delay: time.Minute, MaxDelay: time.Second}, 4, ""))
}
