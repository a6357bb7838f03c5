// Package forecast predicts what will run and when. It runs the scheduler's own planner against a simulated clock,
// database and workers, and writes nothing.
//
// The simulation files stand in for the database and the workers. The history files take durations and outputs from
// past runs, the edit files apply DAG files that are not deployed yet, and the report files build the result.
package forecast

import (
	"context"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Forecaster makes forecasts for one reader.
type Forecaster struct {
	Store     *store.Store
	Languages dag.Languages
	// Visible reports whether the reader may see a project. A forecast names nothing of the other projects.
	Visible func(models.ProjectName) bool
}

type Forecast struct {
	From     time.Time     `json:"from"`
	To       time.Time     `json:"to" doc:"Sooner than was asked for if there was too much to play through"`
	Runs     []ForecastRun `json:"runs" doc:"By when they are due"`
	MoreRuns int           `json:"more_runs" doc:"How many are left out. Open runs and those that miss a deadline are the last to be"`
	Misses   int           `json:"misses" doc:"How many runs miss their deadline, with those that are left out"`
	Slots    int           `json:"slots" doc:"Of all workers that take tasks"`
	Load     []Load        `json:"load" doc:"Even parts of the time, each with its peak, for all DAGs whatever the filters"`
	Busiest  []Load        `json:"busiest" doc:"The highest peaks, the highest first"`
	Changes  []DagChange   `json:"changes" doc:"What edited files would change"`
	Notes    []string      `json:"notes"`
}

// ForecastRun is a run that is open or expected.
type ForecastRun struct { //nolint:revive // The name is that of the OpenAPI schema.
	DagID          models.DagID    `json:"dag_id"`
	RunID          models.RunID    `json:"run_id" doc:"Empty for a tick that gets no run, and so misses its deadline"`
	Kind           models.RunKind  `json:"kind"`
	Open           bool            `json:"open" doc:"It exists now"`
	Due            time.Time       `json:"due"`
	Start          *time.Time      `json:"start,omitempty" doc:"Absent if not within the forecast"`
	End            *time.Time      `json:"end,omitempty" doc:"Absent if not within the forecast"`
	Result         models.RunState `json:"result,omitempty"`
	Deadline       *time.Time      `json:"deadline,omitempty"`
	MissesDeadline bool            `json:"misses_deadline"`
	Guessed        bool            `json:"guessed" doc:"Something in it has no history to go by, or is taking longer than it used to"`
	Note           string          `json:"note,omitempty" doc:"Why it will not start, end or succeed, or what holds it up longest"`
}

// Load counts the tasks that are running or waiting at one time.
type Load struct {
	At             time.Time      `json:"at"`
	Running        int            `json:"running" doc:"Tasks on workers"`
	Waiting        int            `json:"waiting" doc:"Tasks that are ready, and wait for a pool, a limit or a worker"`
	Dags           []models.DagID `json:"dags" doc:"Those with the most of these tasks, the first with the most"`
	AnotherProject bool           `json:"another_project,omitempty" doc:"Some of the tasks are of a project that you may not read"`
}

type Request struct {
	Horizon time.Duration
	// Project and DagID, when set, limit the runs and changes that are listed.
	Project models.ProjectName
	DagID   models.DagID
	Edit    *Edit
}

// Forecast simulates the schedule from now until the request's horizon, or as far as it gets in a few seconds.
func (f Forecaster) Forecast(ctx context.Context, request Request) (Forecast, error) {
	facts, err := f.Store.Planner.Snapshot(ctx)
	if err != nil {
		return Forecast{}, err
	}
	s := newSimulation(f, request)
	if request.Edit != nil {
		if err := s.applyEdit(ctx, &facts, request.Edit); err != nil {
			return Forecast{}, err
		}
	}
	if err := s.start(ctx, facts); err != nil {
		return Forecast{}, err
	}
	const budget = 4 * time.Second
	if err := s.play(ctx, budget, func() bool { return false }); err != nil {
		return Forecast{}, err
	}
	host, err := f.Store.Cluster.ActiveScheduler(ctx)
	return s.report(host != ""), err
}

// RunName names a run among those of all DAGs.
type RunName struct {
	DagID models.DagID
	RunID models.RunID
}

func nameOf(run *models.DagRun) RunName { return RunName{DagID: run.DagID, RunID: run.RunID} }
