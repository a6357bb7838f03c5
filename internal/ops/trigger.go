package ops

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// Params are values for a DAG's parameters. A string is read as the parameter's type.
type Params map[string]json.RawMessage

func (p Params) values() (dag.Values, error) {
	values := dag.Values{}
	for name, raw := range p {
		value, err := dag.DecodeValue(models.JSON(raw))
		if err != nil {
			return nil, refuse(Invalid, "parameter %s: %v", name, err)
		}
		values[name] = value
	}
	return values, nil
}

// Trigger asks for a manual run.
type Trigger struct {
	Params Params            `json:"params,omitempty"`
	Date   string            `json:"date,omitempty" doc:"The logical date, in the DAG's zone unless it names one; now if absent"`
	RunID  models.RunID      `json:"run_id,omitempty"`
	Skip   []models.TaskID   `json:"skip,omitempty" doc:"Tasks to pass over as if they had succeeded"`
	Worker models.WorkerName `json:"worker,omitempty" doc:"The worker that is to run all its tasks, whatever their queues"`
}

// Trigger creates a manual run.
func (o *Ops) Trigger(ctx context.Context, id models.DagID, request Trigger) (RunDetail, error) {
	d, err := o.findDag(ctx, id)
	if err != nil {
		return RunDetail{}, err
	}
	if d.Dag.Missing {
		return RunDetail{}, refuse(Conflict, "the file of DAG %s is missing: restore %s", id, d.Dag.File)
	}
	run, err := o.manualRun(d, request)
	if err != nil {
		return RunDetail{}, err
	}
	if run.PinnedTo = request.Worker; run.PinnedTo != "" {
		if worker, err := o.findWorker(ctx, run.PinnedTo); err != nil {
			return RunDetail{}, err
		} else if !worker.State.Live() {
			return RunDetail{}, refuse(Conflict, "worker %s is %s: start it, or name another", worker.Name, worker.State)
		}
	}
	if err := o.store.CreateRun(ctx, &run, d.Graph); errors.Is(err, store.ErrExists) {
		return RunDetail{}, refuse(Conflict, "DAG %s already has a run %s: choose another id", id, run.RunID)
	} else if err != nil {
		return RunDetail{}, err
	}
	detail := runDetail(&run, d.Graph, plan.NewInstances(run.Key, d.Graph))
	detail.WaitingFor = o.lackOfScheduler(ctx)
	return detail, nil
}

func (o *Ops) manualRun(d *plan.DagFacts, request Trigger) (models.DagRun, error) {
	given, err := request.Params.values()
	if err != nil {
		return models.DagRun{}, err
	}
	params, err := d.Graph.ResolveParams(given)
	if err != nil {
		return models.DagRun{}, refuse(Invalid, "%v", err)
	}
	for _, task := range request.Skip {
		if err := checkTask(d.Graph, task); err != nil {
			return models.DagRun{}, refuse(Invalid, "%v", err)
		}
	}
	tick, err := o.manualTick(d.Graph, request.Date)
	if err != nil {
		return models.DagRun{}, err
	}
	run := plan.NewRun(&d.Dag, models.ManualRun, tick, params, o.store.Now())
	if run.Skip = request.Skip; request.RunID != "" {
		run.RunID, err = request.RunID, checkRunID(request.RunID)
	}
	return run, err
}

// manualTick gives a date without a time the first tick of that day, if it has one, and else its midnight.
func (o *Ops) manualTick(graph *dag.Graph, date string) (timetable.Tick, error) {
	table, err := timetable.New(graph.Schedule)
	if err != nil {
		return timetable.Tick{}, err
	}
	if date == "" {
		return table.Manual(o.store.Now()), nil
	}
	first, last, err := parseSpan("date", date, graph)
	if err != nil {
		return timetable.Tick{}, err
	}
	if tick, found := plan.FirstTick(graph.Schedule, first, last); found {
		return tick, nil
	}
	return table.At(first), nil
}

var runIDPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN\pM_.~:+-]{1,250}$`) })

func checkRunID(id models.RunID) error {
	if !runIDPattern().MatchString(string(id)) || strings.Trim(string(id), ".") == "" || id == latest {
		return refuse(Invalid, "%.60q cannot be a run id: use up to 250 letters, digits and _ . ~ : + -, and not the word latest", id)
	}
	for _, kind := range []models.RunKind{models.ScheduledRun, models.BackfillRun, models.AssetRun, models.SubRun} {
		if prefix := string(kind) + "__"; strings.HasPrefix(string(id), prefix) {
			return refuse(Invalid, "run ids that begin with %s are the scheduler's: choose another", prefix)
		}
	}
	return nil
}

func checkTask(graph *dag.Graph, id models.TaskID) error {
	if graph.Task(id) != nil {
		return nil
	}
	return refuse(NotFound, "DAG %s has no task %.250q: %s", graph.ID, id, dag.Suggest(id, views(graph.Tasks, func(t *dag.Task) models.TaskID { return t.ID })))
}
