package ops

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Params are values for a DAG's parameters. A string is read as the parameter's type.
type Params map[string]json.RawMessage

func (p Params) values() (dag.Values, error) {
	values := dag.Values{}
	for name, raw := range p {
		value, err := dag.DecodeValue(models.JSON(raw))
		if err != nil {
			return nil, invalidf("params", "parameter %s: %w", name, err)
		}
		values[name] = value
	}
	return values, nil
}

// Trigger asks for a manual run.
type Trigger struct {
	Params  Params            `json:"params,omitempty"`
	Date    string            `json:"date,omitempty" doc:"The logical date, in the DAG's zone unless it names one; now if absent"`
	RunID   models.RunID      `json:"run_id,omitempty" doc:"Makes the request safe to repeat: the same one again returns the run that exists"`
	Skip    []models.TaskID   `json:"skip,omitempty" doc:"Tasks to pass over as if they had succeeded"`
	Worker  models.WorkerName `json:"worker,omitempty" doc:"The worker that is to run all its tasks, whatever their queues"`
	Options models.RunOptions `json:"options,omitzero"`
}

// ErrOtherRunOpen refuses a trigger whose concurrency option is "skip", because the DAG has an unfinished run.
var ErrOtherRunOpen = refuse(Conflict, "the DAG has an open run, and this one is to be skipped then: let that end, or choose another concurrency")

type Triggered struct {
	RunDetail
	Created bool `json:"created" doc:"False if the same request had created it before"`
}

// Trigger creates a manual run. A request with a run id creates at most one run, however often it is repeated.
func (o Runs) Trigger(ctx context.Context, id models.DagID, request Trigger) (Triggered, error) {
	outdated := o.awaitPublished(ctx, id)
	if outdated != nil && !errors.Is(outdated, errOutdated) {
		return Triggered{}, outdated
	}
	d, err := o.findDag(ctx, id, models.RoleExecute)
	if err == nil {
		err = needReadable(d)
	}
	if err == nil {
		request, err = o.withOptionParams(ctx, d.Graph, request)
	}
	if err != nil {
		return Triggered{}, err
	}
	if before, err := o.triggeredBefore(ctx, d, request); before.RunID != "" || err != nil {
		return Triggered{RunDetail: before}, err
	}
	if outdated != nil {
		return Triggered{}, outdated
	}
	return o.create(ctx, d, request)
}

func (o Runs) create(ctx context.Context, d *plan.DagFacts, request Trigger) (Triggered, error) {
	run, err := o.manualRun(d, request)
	if err == nil && d.Dag.Missing {
		err = errMissing(&d.Dag)
	}
	if err == nil {
		err = o.needRolesForOptions(ctx, d, request)
	}
	if err == nil {
		given := Params{}
		maps.Copy(given, request.Params)
		err = o.repinLater(ctx, &d.Dag, run.RunID, given)
	}
	if err != nil {
		return Triggered{}, err
	}
	run.TriggeredBy = ActorOf(ctx).Name
	found := &foundRun{dag: d, run: &run, graph: d.Graph}
	err = o.store.Runs.Create(audited(ctx, found.event("run.trigger", nil, request)), &run, d.Graph, o.maxQueued)
	if errors.Is(err, store.ErrExists) || errors.Is(err, store.ErrQueueFull) || errors.Is(err, store.ErrOpenRuns) {
		// A concurrent copy of this request may have created the run first. If so, return that run.
		if before, err := o.triggeredBefore(ctx, d, request); before.RunID != "" || err != nil {
			return Triggered{RunDetail: before}, err
		}
		if errors.Is(err, store.ErrOpenRuns) {
			return Triggered{}, ErrOtherRunOpen
		}
		err = refuseIf(err, store.ErrExists, Conflict, "DAG %s has just been given a run %s: trigger it again", run.DagID, run.RunID)
		err = refuseIf(err, store.ErrQueueFull, TooMany, "DAG %s has %d queued runs, which is the limit (--max-queued-runs): let some start, or cancel them", run.DagID, o.maxQueued)
	}
	if err != nil {
		return Triggered{}, refuseIfDeleted(refuseIfLocked(err))
	}
	detail := RunDetail{Run: found.view(ctx, &run), Tasks: []Task{}}
	if mayRead(ctx, d.Dag.Project) {
		detail = o.viewer(ctx).runDetail(&run, d.Graph, plan.NewInstances(run.Key, d.Graph))
	}
	detail.WaitingFor = o.noScheduler(ctx)
	return Triggered{RunDetail: detail, Created: true}, nil
}

// triggeredBefore returns the run that already has the request's run id, or the zero value. It refuses if a different
// request created that run.
func (o Runs) triggeredBefore(ctx context.Context, d *plan.DagFacts, request Trigger) (none RunDetail, _ error) {
	if request.RunID == "" {
		return none, nil
	}
	if err := checkRunID(request.RunID); err != nil {
		return none, err
	}
	run, err := o.store.Runs.Newest(ctx, store.RunFilter{Dag: d.Dag.ID, RunID: request.RunID})
	if run == nil {
		return none, err
	}
	found, err := o.pinnedRun(ctx, d, run)
	if err != nil {
		return none, err
	}
	// Rebuild the run from the DAG version that it was created with, since parameter defaults may have changed.
	again, err := o.manualRun(&plan.DagFacts{Dag: d.Dag, Graph: found.graph, Schedule: d.Schedule}, request)
	if err != nil || again.Params != run.Params || again.PinnedTo != run.PinnedTo || !again.Options.Equal(&run.Options) || !slices.Equal(again.Skip, run.Skip) ||
		request.Date != "" && !again.LogicalDate.Equal(run.LogicalDate) {
		return none, refuse(Conflict, "DAG %s already has a run %s, with other parameters or options: choose another id", d.Dag.ID, run.RunID)
	}
	return o.describeRun(ctx, found)
}

var runIDPattern = lazy.Regexp(`^[\pL\pN\pM_.~:+-]{1,250}$`)

func checkRunID(id models.RunID) error {
	if !runIDPattern().MatchString(string(id)) || strings.Trim(string(id), ".") == "" || id == latest {
		return invalidf("run_id", "%.60q cannot be a run id: use up to 250 letters, digits and _ . ~ : + -, and not the word latest", id)
	}
	for _, kind := range []models.RunKind{models.ScheduledRun, models.BackfillRun, models.AssetRun, models.SubRun} {
		if prefix := string(kind) + "__"; strings.HasPrefix(string(id), prefix) {
			return invalidf("run_id", "run ids that begin with %s are the scheduler's: choose another", prefix)
		}
	}
	return nil
}
