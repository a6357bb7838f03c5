package plan

import (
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
	launched, reason := 0, ""
	for _, run := range s.Next(noon).Runs {
		launched += len(run.Children)
		for _, attempt := range run.Start {
			reason = max(reason, attempt.Cause.String())
		}
	}
	// Of the 101 runs, the first 98 fill the limit. The next fails whole, which makes room for one more.
	assert.Equal(t, 98*101+1, launched)
	assert.LessOrEqual(t, len(s.runs)+launched, maxRecursiveRuns)
	assert.Contains(t, reason, "DAG d calls itself and has 10000 open runs")
}

func TestConditionsOfALongListAreSpreadOverPasses(t *testing.T) {
	s := withRun(withTask(dag.Task{ID: "each", ForEach: expression("1..2500"), If: expression("item < 0"), Commands: command()}))
	var states []models.RunState
	for range 3 {
		_, due := s.WakeAt()
		require.True(t, due)
		states = append(states, s.Next(noon).Runs[0].Run.State)
	}
	assert.Equal(t, []models.RunState{models.RunRunning, models.RunRunning, models.RunSuccess}, states)
}

func TestARunsOutputsAreBounded(t *testing.T) {
	s := withRun(withTask(dag.Task{ID: "each", ForEach: expression("1..17"), Commands: command()}))
	attempts := s.Next(noon).Runs[0].Start
	largest := models.JSON(`{"k":"` + strings.Repeat("v", 16<<20-8) + `"}`)
	for i := range attempts {
		attempts[i].State, attempts[i].Outputs = models.AttemptSuccess, largest
	}
	s.Apply(Facts{Attempts: attempts})
	assert.Equal(t, "task each[16] failed: its outputs take the run's past 256 MiB: write data to a file, and output its path", s.Next(noon).Runs[0].Run.Cause.String())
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
