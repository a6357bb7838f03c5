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

// ClearRange is Clear for the newest run of each date in a range.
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

// Retry has what failed in a run, and what lay behind that, run again.
func (o Runs) Retry(ctx context.Context, ref RunRef, request Retry) (Rerun, error) {
	if err := o.awaitVersion(ctx, ref.DagID, request.Version); err != nil {
		return Rerun{}, err
	}
	found, err := o.findRun(ctx, ref, models.RoleExecute)
	if err != nil {
		return Rerun{}, err
	}
	return o.rerunOne(audited(ctx, found.act("run.retry", nil, request)), found, request, plan.Retry)
}

// Clear has a task run again.
func (o Tasks) Clear(ctx context.Context, ref TaskRef, request Clear) (Rerun, error) {
	if err := o.awaitVersion(ctx, ref.DagID, request.Version); err != nil {
		return Rerun{}, err
	}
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
	key := models.InstanceKey{RunKey: found.run.Key, TaskID: ref.TaskID, MapIndex: ref.Index.mapIndex()}
	return o.rerunOne(audited(ctx, found.act("task.clear", &key, request)), found, request.Retry, request.of(key.TaskID, key.MapIndex))
}

// rerunDecision works out which tasks of a run are to run again.
type rerunDecision func(plan.RunFacts, plan.Rerun) (plan.RunPlan, error)

func (c Clear) of(task models.TaskID, index int) rerunDecision {
	return func(facts plan.RunFacts, how plan.Rerun) (plan.RunPlan, error) {
		return plan.Clear(facts, models.InstanceKey{RunKey: facts.Run.Key, TaskID: task, MapIndex: index}, c.Downstream, how)
	}
}

// ClearRange has a task run again in the newest run of each date in a range, and lists them by date. It changes
// all of them or none.
func (o Tasks) ClearRange(ctx context.Context, id models.DagID, task models.TaskID, request ClearRange) ([]Rerun, error) {
	if err := o.awaitVersion(ctx, id, request.Version); err != nil {
		return nil, err
	}
	d, err := o.findDag(ctx, id, models.RoleExecute)
	if err != nil {
		return nil, err
	}
	runs, err := o.runsInRange(ctx, d, task, request)
	if err != nil {
		return nil, err
	}
	entry := act{action: "task.clear", project: d.Dag.Project, target: string(id) + " " + string(task), detail: request}
	return o.rerun(audited(ctx, entry), d, plan.NewestOfEachDate(runs), request.Retry, request.of(task, models.NoIndex))
}

func (o Tasks) runsInRange(ctx context.Context, d *plan.DagFacts, task models.TaskID, request ClearRange) ([]models.DagRun, error) {
	id := d.Dag.ID
	if err := checkTask(d.Graph, task); err != nil && request.Version != OriginalVersion {
		return nil, err
	}
	first, last, err := request.parse(d.Graph)
	if err != nil {
		return nil, err
	}
	runs, err := o.store.Runs.List(ctx, store.RunFilter{Dag: id, From: first, To: endOfSecond(last)})
	if err == nil && len(runs) == 0 {
		err = refuse(NotFound, "DAG %s has no run from %s to %s", id, request.From, request.To)
	}
	return runs, err
}

func (o *core) rerunOne(ctx context.Context, found *foundRun, request Retry, decide rerunDecision) (Rerun, error) {
	reruns, err := o.rerun(ctx, found.dag, []models.DagRun{*found.run}, request, decide)
	return reruns[0], err
}

// rerun changes runs of one DAG in one transaction. It returns an entry for each, also with an error.
func (o *core) rerun(ctx context.Context, d *plan.DagFacts, runs []models.DagRun, request Retry, decide rerunDecision) (_ []Rerun, err error) {
	version, how := cmp.Or(request.Version, LatestVersion), plan.Rerun{Reason: "cleared by " + string(ActorOf(ctx).Name), Now: o.store.Now()}
	if version == LatestVersion {
		how.Latest = d
	}
	found, results := &foundRun{dag: d}, map[models.RunKey]Rerun{}
	describe := func(facts plan.RunFacts) (plan.RunPlan, error) {
		decided, err := decide(facts, how)
		graph, shown := facts.Graph, &decided.Run
		if how.Latest != nil {
			graph = d.Graph
		}
		if request.DryRun {
			shown = &facts.Run
		}
		results[facts.Run.Key] = Rerun{
			Run: found.view(ctx, shown), Cleared: clearedIn(decided.Instances, graph), VersionUsed: version,
			VersionChanged: decided.Run.Version != facts.Run.Version || decided.Run.Tree != facts.Run.Tree,
		}
		return decided, err
	}
	if request.DryRun {
		err = o.rehearse(ctx, runs, describe)
	} else {
		err = o.store.Runs.ChangeMany(ctx, views(runs, func(run *models.DagRun) models.RunKey { return run.Key }), describe)
		for i := 0; i < len(runs) && err == nil && how.Latest != nil; i++ {
			err = o.repinLater(ctx, &d.Dag, runs[i].RunID, nil)
		}
	}
	return views(runs, func(run *models.DagRun) Rerun { return results[run.Key] }), gone(asRefusal(err))
}

// rehearse works out an action on each run, and writes nothing.
func (o *core) rehearse(ctx context.Context, runs []models.DagRun, decide decision) error {
	for i := range runs {
		facts, err := o.store.Runs.Facts(ctx, &runs[i])
		if err == nil {
			_, err = decide(facts)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
