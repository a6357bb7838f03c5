package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// VersionChoice says which definition and files a run goes on with.
type VersionChoice string

// The versions that a run can go on with.
const (
	LatestVersion   VersionChoice = "latest"
	OriginalVersion VersionChoice = "original"
)

// Retry asks for the failures of a run to run again.
type Retry struct {
	Version VersionChoice `json:"version,omitempty" enum:"latest,original" doc:"latest if absent"`
	DryRun  bool          `json:"dry_run,omitempty" doc:"Only say what would be cleared"`
}

// Clear asks for a task to run again.
type Clear struct {
	Retry
	Downstream bool `json:"downstream,omitempty" doc:"Also clear all that lies behind it"`
}

// ClearRange is Clear for every run in a range of dates.
type ClearRange struct {
	Clear
	DateRange
}

// Rerun is a run in which tasks were cleared.
type Rerun struct {
	Run
	VersionUsed VersionChoice `json:"version_used"`
	// VersionChanged is set when the definition or the files are not those that the run had.
	VersionChanged bool       `json:"version_changed"`
	Cleared        []TaskName `json:"cleared"`
}

// RetryRun has what failed in a run, and what lay behind that, run again.
func (o *Ops) RetryRun(ctx context.Context, ref RunRef, request Retry) (Rerun, error) {
	found, err := o.findRun(ctx, ref, models.RoleExecute)
	if err != nil {
		return Rerun{}, err
	}
	return o.rerun(audited(ctx, found.act("run.retry", nil, request)), found, request, plan.Retry)
}

// ClearTask has a task run again.
func (o *Ops) ClearTask(ctx context.Context, ref TaskRef, request Clear) (Rerun, error) {
	found, err := o.findRun(ctx, ref.RunRef, models.RoleExecute)
	if err != nil {
		return Rerun{}, err
	}
	graph := found.graph
	if request.Version != OriginalVersion {
		if graph = found.dag.Graph; graph.Task(ref.TaskID) == nil && found.graph.Task(ref.TaskID) != nil {
			return Rerun{}, refuse(Conflict, "the latest version of DAG %s has no task %s: use the original version", ref.DagID, ref.TaskID)
		}
	}
	if err := checkTask(graph, ref.TaskID); err != nil {
		return Rerun{}, err
	}
	if ref.Index.given && !graph.Task(ref.TaskID).Mapped() {
		return Rerun{}, errNotMapped(ref.TaskID)
	}
	return o.clear(ctx, found, ref.TaskID, ref.Index.mapIndex(), request)
}

func (o *Ops) clear(ctx context.Context, found *foundRun, task models.TaskID, index int, request Clear) (Rerun, error) {
	key := models.InstanceKey{RunKey: found.run.Key, TaskID: task, MapIndex: index}
	return o.rerun(audited(ctx, found.act("task.clear", &key, request)), found, request.Retry, func(facts plan.RunFacts, how plan.Rerun) (plan.RunPlan, error) {
		return plan.Clear(facts, key, request.Downstream, how)
	})
}

// ClearTasks has a task run again in every run of a range of dates, the oldest first. It changes none unless
// each of them allows it.
func (o *Ops) ClearTasks(ctx context.Context, id models.DagID, task models.TaskID, request ClearRange) ([]Rerun, error) {
	d, err := o.findDag(ctx, id, models.RoleExecute)
	if err != nil {
		return nil, err
	}
	runs, err := o.runsInRange(ctx, d, task, request)
	if err != nil {
		return nil, err
	}
	reruns := make([]Rerun, len(runs))
	for _, dryRun := range slices.Compact([]bool{true, request.DryRun}) {
		request.DryRun = dryRun
		for i := range runs {
			if reruns[i], err = o.clear(ctx, &foundRun{dag: d, run: &runs[i]}, task, models.NoIndex, request.Clear); err != nil {
				return nil, err
			}
		}
	}
	return reruns, nil
}

func (o *Ops) runsInRange(ctx context.Context, d *plan.DagFacts, task models.TaskID, request ClearRange) ([]models.DagRun, error) {
	id := d.Dag.ID
	if err := checkTask(d.Graph, task); err != nil && request.Version != OriginalVersion {
		return nil, err
	}
	first, last, err := request.parse(d.Graph)
	if err != nil {
		return nil, err
	}
	runs, err := o.store.Runs(ctx, store.RunFilter{Dag: id, From: first, To: endOfSecond(last)})
	if err == nil && len(runs) == 0 {
		err = refuse(NotFound, "DAG %s has no run from %s to %s", id, request.From, request.To)
	}
	slices.SortFunc(runs, func(a, b models.DagRun) int {
		return cmp.Or(a.LogicalDate.Compare(b.LogicalDate), cmp.Compare(a.Key, b.Key))
	})
	return runs, err
}

func (o *Ops) rerun(ctx context.Context, found *foundRun, request Retry, decide func(plan.RunFacts, plan.Rerun) (plan.RunPlan, error)) (result Rerun, err error) {
	run, how := found.run, plan.Rerun{Reason: "cleared by " + string(ActorOf(ctx).Name)}
	if result.VersionUsed = cmp.Or(request.Version, LatestVersion); result.VersionUsed == LatestVersion {
		how.Latest = found.dag
	}
	describe := func(facts plan.RunFacts) (plan.RunPlan, error) {
		decided, err := decide(facts, how)
		graph := facts.Graph
		if how.Latest != nil {
			graph = how.Latest.Graph
		}
		result.Run, result.Cleared = found.view(ctx, &decided.Run), clearedIn(decided.Instances, graph)
		result.VersionChanged = decided.Run.Version != facts.Run.Version || decided.Run.Tree != facts.Run.Tree
		return decided, err
	}
	if !request.DryRun {
		err = o.store.ChangeRun(ctx, run.Key, describe)
		return result, gone(asRefusal(err))
	}
	facts, err := o.store.RunFacts(ctx, run)
	if err == nil {
		_, err = describe(facts)
	}
	result.Run = found.view(ctx, run)
	return result, gone(asRefusal(err))
}

// clearedIn names the pending instances in the DAG's order. A mapped task that is cleared whole stands for its items.
func clearedIn(instances []models.TaskInstance, graph *dag.Graph) []TaskName {
	pending := slices.DeleteFunc(slices.Clone(instances), func(row models.TaskInstance) bool { return row.State != models.TaskPending })
	slices.SortFunc(pending, func(a, b models.TaskInstance) int {
		x, _ := graph.Index(a.TaskID)
		y, _ := graph.Index(b.TaskID)
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a.MapIndex, b.MapIndex))
	})
	names := []TaskName{}
	var whole models.TaskID
	for i := range pending {
		if row := &pending[i]; row.TaskID != whole {
			names = append(names, nameOf(row.InstanceKey))
			if row.MapIndex == models.NoIndex {
				whole = row.TaskID
			}
		}
	}
	return names
}
