package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

func TestApplyingAScheduleOrALockEqualsStartingWithIt(t *testing.T) {
	file := withTask(dag.Task{ID: "a"})
	file.Graph.Schedule.Crons = []string{"@hourly"}
	with := func(schedule *models.Schedule, lock *models.Lock) DagFacts {
		d := file
		d.Schedule, d.Dag.Lock = schedule, lock
		return d
	}
	forms := map[string]DagFacts{
		"file":   file,
		"stored": with(&models.Schedule{Cron: "*/20 * * * *", SetBy: "ann"}, nil),
		"once":   with(&models.Schedule{FirstAt: new(noon.Add(time.Minute))}, nil),
		"skip":   with(&models.Schedule{Cron: "*/20 * * * *", Options: models.RunOptions{Concurrency: models.SkipIfOpen}}, nil),
		"locked": with(nil, &models.Lock{By: "ann"}),
	}
	// How many runs and dropped spans an hour of each gives.
	want := map[string][2]int{"file": {1, 0}, "stored": {3, 0}, "once": {1, 0}, "skip": {1, 1}, "locked": {0, 1}}
	anHourOf := func(s *State) []DagPlan {
		s.Elapse(noon.Add(time.Hour))
		return s.Next(noon.Add(time.Hour)).Dags
	}
	for from, before := range forms {
		for to, after := range forms {
			s := New(Facts{Dags: []DagFacts{before}}, template.Languages(), noon)
			s.Next(noon)
			s.Apply(Facts{Dags: []DagFacts{after}})
			plans := anHourOf(s)
			require.Equal(t, anHourOf(New(Facts{Dags: []DagFacts{after}}, template.Languages(), noon)), plans, "%s to %s", from, to)
			assert.Len(t, plans[0].Runs, want[to][0], to)
			assert.Len(t, plans[0].Dropped, want[to][1], to)
		}
	}
}

func TestAStoredScheduleReplacesAssets(t *testing.T) {
	d := withTask(dag.Task{ID: "a"})
	d.Graph.Assets = []models.AssetName{"x"}
	d.Marks, d.Schedule = []models.AssetName{"x"}, &models.Schedule{Cron: "@daily"}
	s := New(Facts{Dags: []DagFacts{d}}, template.Languages(), noon)
	assert.Empty(t, s.Next(noon).Dags)
	assert.Empty(t, s.consumers)

	d.Schedule = nil
	s.Apply(Facts{Dags: []DagFacts{d}})
	assert.Equal(t, models.AssetRun, s.Next(noon).Dags[0].Runs[0].Run.Kind)
}

func TestAnOpenRunOfALockedDagMayStillCallIt(t *testing.T) {
	d := withTask(dag.Task{ID: "again", SubDag: &dag.SubDag{ID: dag.Literal("d")}})
	d.Dag.Lock = &models.Lock{By: "ann"}
	assert.Len(t, withRun(d).Next(noon).Runs[0].Children, 1)
}
