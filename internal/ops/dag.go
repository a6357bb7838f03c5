package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// Dag is a DAG as lists show it.
type Dag struct {
	ID          models.DagID       `json:"id"`
	Project     models.ProjectName `json:"project"`
	File        string             `json:"file"`
	Description string             `json:"description,omitempty"`
	Owner       string             `json:"owner,omitempty"`
	Tags        []string           `json:"tags,omitempty"`
	Schedule    string             `json:"schedule,omitempty"`
	Timezone    string             `json:"timezone"`
	Assets      []models.AssetName `json:"assets,omitempty" doc:"The assets that it is scheduled on"`
	Paused      bool               `json:"paused"`
	Missing     bool               `json:"missing" doc:"Its file is gone, so it is not scheduled"`
	Version     models.Hash        `json:"version"`
	NextRun     *time.Time         `json:"next_run,omitempty"`
	LastRun     *Run               `json:"last_run,omitempty"`
	Errors      []dag.Problem      `json:"errors,omitempty" doc:"What is wrong in its file now; the last good version stays in use"`
}

// DagDetail is a DAG with its definition.
type DagDetail struct {
	Dag
	MaxActiveRuns int                `json:"max_active_runs"`
	Params        []dag.Param        `json:"params,omitempty"`
	Tasks         []TaskDefinition   `json:"tasks"`
	AwaitedAssets []models.AssetName `json:"awaited_assets,omitempty"`
	DroppedTicks  []DroppedTicks     `json:"dropped_ticks,omitempty" doc:"The latest ticks that got no run"`
}

// TaskDefinition is a task's place in its DAG.
type TaskDefinition struct {
	ID        models.TaskID   `json:"id"`
	Kind      dag.Kind        `json:"kind"`
	Group     string          `json:"group,omitempty"`
	DependsOn []models.TaskID `json:"depends_on"`
}

// DroppedTicks is consecutive fire times that got no run.
type DroppedTicks struct {
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	Reason string    `json:"reason"`
}

// TaskDefinitions lists the tasks of d.
func TaskDefinitions(d *dag.DAG) []TaskDefinition {
	return views(d.Tasks, func(t *dag.Task) TaskDefinition {
		return TaskDefinition{ID: t.ID, Kind: t.Kind(), Group: t.Group, DependsOn: views(t.Upstream, func(e *dag.Edge) models.TaskID { return e.From })}
	})
}

// Dags lists all DAGs by id.
func (o *Ops) Dags(ctx context.Context) ([]Dag, error) {
	rows, faults, err := o.store.Published(ctx)
	if err != nil {
		return nil, err
	}
	graphs, err := o.store.Graphs(ctx, views(rows, func(row *models.Dag) models.Hash { return row.Version }))
	if err != nil {
		return nil, err
	}
	runs, err := o.store.LastRuns(ctx)
	if err != nil {
		return nil, err
	}
	lastRuns := make(map[models.DagID]*Run, len(runs))
	for i := range runs {
		lastRuns[runs[i].DagID] = new(runView(&runs[i]))
	}
	problems := problemsByFile(faults)
	rows = slices.DeleteFunc(rows, func(row models.Dag) bool { return graphs[row.Version] == nil })
	return views(rows, func(row *models.Dag) Dag {
		view := o.dagView(row, graphs[row.Version])
		view.LastRun, view.Errors = lastRuns[row.ID], problems[row.File]
		return view
	}), nil
}

func (o *Ops) dagView(row *models.Dag, graph *dag.Graph) Dag {
	view := Dag{
		ID: row.ID, Project: row.Project, File: row.File, Paused: row.Paused, Missing: row.Missing, Version: row.Version,
		Description: graph.Description, Owner: graph.Owner, Tags: graph.Tags,
		Schedule: graph.Schedule.String(), Timezone: cmp.Or(graph.Schedule.Zone, "UTC"), Assets: graph.Assets,
	}
	if table, err := timetable.New(graph.Schedule); err == nil && !row.Paused && !row.Missing {
		if next, ok := table.Next(o.store.Now()); ok {
			view.NextRun = &next.Fire
		}
	}
	return view
}

// Dag describes one DAG.
func (o *Ops) Dag(ctx context.Context, id models.DagID) (DagDetail, error) {
	const droppedShown = 10
	d, err := o.findDag(ctx, id)
	if err != nil {
		return DagDetail{}, err
	}
	runs, err := o.store.Runs(ctx, store.RunFilter{Dag: id, Limit: 1})
	if err != nil {
		return DagDetail{}, err
	}
	faults, err := o.store.DagErrors(ctx)
	if err != nil {
		return DagDetail{}, err
	}
	dropped, err := o.store.DroppedTicks(ctx, id, droppedShown)
	detail := DagDetail{
		Dag: o.dagView(&d.Dag, d.Graph), MaxActiveRuns: d.Graph.MaxActiveRuns, Params: d.Graph.Params,
		Tasks: TaskDefinitions(d.Graph.DAG), AwaitedAssets: d.AwaitedAssets(),
		DroppedTicks: views(dropped, func(t *models.DroppedTicks) DroppedTicks {
			return DroppedTicks{First: t.FirstTick, Last: t.LastTick, Reason: t.Reason}
		}),
	}
	if detail.Errors = problemsByFile(faults)[d.Dag.File]; len(runs) > 0 {
		detail.LastRun = new(runView(&runs[0]))
	}
	return detail, err
}

func (o *Ops) findDag(ctx context.Context, id models.DagID) (*plan.DagFacts, error) {
	d, err := o.store.Dag(ctx, id)
	if !errors.Is(err, store.ErrNotFound) {
		return d, err
	}
	ids, err := o.store.DagIDs(ctx)
	if err != nil {
		return nil, err
	}
	faults, err := o.store.DagErrors(ctx)
	if err != nil {
		return nil, err
	}
	fix := dag.Suggest(id, ids)
	if len(faults) > 0 {
		fix += " (some files have errors: see `tideway dags errors`)"
	} else if len(ids) == 0 {
		fix += " (DAGs appear once `tideway standalone` or a scheduler has read them into this database)"
	}
	return nil, refuse(NotFound, "there is no DAG %.250q: %s", id, fix)
}

// DagErrors lists what is wrong in the DAG folder.
func (o *Ops) DagErrors(ctx context.Context) ([]dag.Problem, error) {
	faults, err := o.store.DagErrors(ctx)
	return views(faults, problemView), err
}

func problemView(fault *models.DagError) dag.Problem {
	return dag.Problem{Position: dag.Position{File: fault.File, Line: fault.Line, Column: fault.Column}, Message: fault.Message}
}

func problemsByFile(faults []models.DagError) map[string][]dag.Problem {
	problems := map[string][]dag.Problem{}
	for i := range faults {
		problems[faults[i].File] = append(problems[faults[i].File], problemView(&faults[i]))
	}
	return problems
}

// SetPaused pauses or unpauses a DAG.
func (o *Ops) SetPaused(ctx context.Context, id models.DagID, paused bool) (Dag, error) {
	_, err := o.findDag(ctx, id)
	if err == nil {
		err = o.store.SetPaused(ctx, id, paused)
	}
	if err != nil {
		return Dag{}, err
	}
	detail, err := o.Dag(ctx, id)
	return detail.Dag, err
}

// DeleteDag removes a DAG and all its history, and returns it as it was.
func (o *Ops) DeleteDag(ctx context.Context, id models.DagID) (Dag, error) {
	d, err := o.findDag(ctx, id)
	if err != nil {
		return Dag{}, err
	}
	if err = o.store.DeleteDag(ctx, id); errors.Is(err, store.ErrOpenRuns) {
		err = refuse(Conflict, "DAG %s has open runs: pause it, and cancel them or let them end", id)
	}
	return o.dagView(&d.Dag, d.Graph), err
}
