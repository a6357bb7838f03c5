package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// burst is a planner whose plans are committed, as far as the planner can tell, and counted.
type burst struct {
	*State
	t       *testing.T
	lastKey models.RunKey
	ended   map[models.RunID]models.RunState
}

func newBurst(t *testing.T, d DagFacts) *burst {
	b := &burst{State: withRun(d), t: t, lastKey: 1, ended: map[models.RunID]models.RunState{}}
	child := DagFacts{Dag: models.Dag{ID: "child"}, Graph: dag.NewGraph(fan("child", 1, dag.Task{Queue: "unserved"}))}
	b.Apply(Facts{Dags: []DagFacts{child}})
	return b
}

// pass makes a pass in which a run of another DAG is new. That run must end in the same pass, which must be short.
func (b *burst) pass() {
	b.lastKey++
	other := started(b.lastKey, &dag.DAG{ID: "other", Tasks: []dag.Task{{ID: "nothing"}}})
	b.Apply(Facts{Runs: []RunFacts{other}})
	p := b.Next(noon)
	require.Nil(b.t, b.runs[other.Run.Key])

	rows, launches := 0, []Launch(nil)
	for _, d := range p.Dags {
		launches = append(launches, d.Runs...)
	}
	for _, run := range p.Runs {
		rows += 1 + len(run.Instances) + len(run.Start) + len(run.Update) + len(run.Stops)
		launches = append(launches, run.Children...)
		if run.Run.State.Finished() {
			b.ended[run.Run.RunID] = run.Run.State
		}
		for _, stop := range run.Stops {
			b.Apply(Facts{Attempts: []models.Attempt{{AttemptKey: stop.Attempt, State: models.AttemptCancelled}}})
		}
	}
	for _, l := range launches {
		b.lastKey++
		l.Run.Key = b.lastKey
		rows += 1 + len(l.Graph.Tasks)
		b.Apply(Facts{Runs: []RunFacts{{Run: l.Run, Graph: l.Graph}}})
	}
	for _, q := range p.Questions {
		b.Apply(Facts{Answers: []Answer{{Question: q, Runs: []FoundRun{{State: b.ended[q.Run]}}}}})
	}
	require.LessOrEqual(b.t, rows, rowsPerPass+rowsPerPass/5)
}

func (b *burst) settle() {
	for passes, due := 0, true; due; passes++ {
		require.Less(b.t, passes, 1000)
		b.pass()
		at, set := b.WakeAt()
		due = set && !at.After(noon)
	}
}

func TestALongListIsStartedAndCancelledInShortPasses(t *testing.T) {
	const items = 3 * rowsPerPass
	for name, task := range map[string]dag.Task{
		"commands": {Commands: command()},
		"sensors":  {Commands: command(), Wait: &dag.Wait{Every: time.Minute}},
		"delays":   {Wait: &dag.Wait{Delay: dag.Literal("1h")}},
		"sub-DAGs": {SubDag: &dag.SubDag{ID: dag.Literal("child")}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			task.ID, task.ForEach = "each", expression("1..6000")
			b := newBurst(t, withTask(task))
			b.settle()
			r := b.runs[1]
			require.Equal(t, items, r.tasks[0].inFlight)

			b.stopRun(r, models.RunCancelled, models.Causef("cancelled"))
			b.pass()
			assert.Empty(t, b.usage.queued[models.DefaultQueue], "no item that awaits its review is admitted")
			b.settle()
			assert.Empty(t, b.runs)
			assert.Equal(t, models.RunCancelled, r.row.State)
		})
	}
}

func TestALongCatchUpIsCreatedInShortPasses(t *testing.T) {
	d := DagFacts{Dag: models.Dag{ID: "d", ScheduledSince: noon}, Graph: dag.NewGraph(fan("d", 100, dag.Task{Queue: "unserved"}))}
	d.Graph.Schedule = timetable.Spec{Every: time.Hour, Start: noon.Add(-99 * time.Hour), Catchup: timetable.CatchupAll}
	b := newBurst(t, d)
	b.settle()
	dates := map[time.Time]bool{}
	for _, r := range b.runs {
		if r.row.Kind == models.ScheduledRun {
			dates[r.row.LogicalDate] = true
		}
	}
	assert.Len(t, dates, 100)
}

func TestTheBurstsOfSeveralDagsShareOnePass(t *testing.T) {
	d := withTask(dag.Task{ID: "each", ForEach: expression("1..3000"), Queue: "unserved", Commands: command()})
	b := newBurst(t, d)
	for _, id := range []models.DagID{"e", "f", "g"} {
		b.lastKey++
		b.Apply(Facts{Runs: []RunFacts{started(b.lastKey, &dag.DAG{ID: id, Tasks: d.Graph.Tasks})}})
	}
	b.pass()
	for _, r := range b.runs {
		assert.Positive(t, r.tasks[0].written, "DAG %s makes progress", r.row.DagID)
	}
	b.settle()
	for _, r := range b.runs {
		assert.Equal(t, 3000, r.tasks[0].inFlight)
	}
}
