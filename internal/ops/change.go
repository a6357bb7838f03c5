package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// decision plans the changes that an action, such as cancel or pause, makes to a run's current rows.
type decision func(plan.RunFacts) (plan.RunPlan, error)

// changeRun applies a decision to a run in one transaction, and returns the run after the change.
func (o *core) changeRun(ctx context.Context, found *foundRun, event auditEvent, decide decision) (RunDetail, error) {
	var changed models.DagRun
	err := o.store.Runs.Change(audited(ctx, event), found.run.Key, func(facts plan.RunFacts) (plan.RunPlan, error) {
		decided, err := decide(facts)
		changed = decided.Run
		return decided, err
	})
	if err != nil {
		return RunDetail{}, refuseIfDeleted(asRefusal(err))
	}
	found.run = &changed
	return readBack(RunDetail{Run: found.view(ctx, &changed), Tasks: []Task{}}, func() (RunDetail, error) { return o.describeRun(ctx, found) }), nil
}

// Effect describes, for a preview, how an action would change one task instance. State is its state before the action.
type Effect struct {
	TaskName
	State  models.TaskState
	Result string
}

// preview returns the rows of a run and the plan that an action would make for them. It writes nothing.
func (o *core) preview(ctx context.Context, run *models.DagRun, decide decision) (facts plan.RunFacts, decided plan.RunPlan, err error) {
	if facts, err = o.store.Runs.Facts(ctx, run); err == nil {
		// Pass a copy, because the planner modifies the rows and the caller needs them unchanged.
		copied := facts
		copied.Instances = slices.Clone(facts.Instances)
		decided, err = decide(copied)
	}
	return facts, decided, refuseIfDeleted(asRefusal(err))
}

// effects returns an Effect for each task instance, in the DAG's order. result describes what happens to an instance,
// or returns "" to leave the instance out.
func effects(facts *plan.RunFacts, result func(*models.TaskInstance, *dag.Task) string) (list []Effect) {
	for _, row := range inDagOrder(facts.Instances, facts.Graph) {
		if task := facts.Graph.Task(row.TaskID); task != nil && result(&row, task) != "" {
			list = append(list, Effect{TaskName: nameOf(row.InstanceKey), State: row.State, Result: result(&row, task)})
		}
	}
	return list
}

// inDagOrder returns a copy of the instances, sorted by their task's place in the DAG and then by item.
func inDagOrder(instances []models.TaskInstance, graph *dag.Graph) []models.TaskInstance {
	return slices.SortedFunc(slices.Values(instances), func(a, b models.TaskInstance) int {
		x, _ := graph.Index(a.TaskID)
		y, _ := graph.Index(b.TaskID)
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a.MapIndex, b.MapIndex))
	})
}

// VersionChoice says whether cleared tasks run again with the DAG's latest version or with the version the run had.
type VersionChoice string

const (
	LatestVersion   VersionChoice = "latest"
	OriginalVersion VersionChoice = "original"
)

// Retry asks for the failed tasks of a run to run again.
type Retry struct {
	Version VersionChoice `json:"version,omitempty" enum:"latest,original" doc:"latest if absent"`
	DryRun  bool          `json:"dry_run,omitempty" doc:"Only say what would be cleared"`
}

// Rerun is the result of a retry or a clear: the run, and the tasks that will run again.
type Rerun struct {
	Run
	VersionUsed VersionChoice `json:"version_used"`
	// VersionChanged is set if the run moves to another definition or other files.
	VersionChanged bool       `json:"version_changed"`
	Cleared        []TaskName `json:"cleared"`
}

// rerunDecision works out which tasks of a run are to run again.
type rerunDecision func(plan.RunFacts, plan.Rerun) (plan.RunPlan, error)

func (o *core) rerunOne(ctx context.Context, found *foundRun, request Retry, decide rerunDecision) (Rerun, error) {
	reruns, err := o.rerun(ctx, found.dag, []models.DagRun{*found.run}, request, decide)
	return reruns[0], err
}

// rerun clears tasks in runs of one DAG, in one transaction. It returns one Rerun for each run, even with an error.
func (o *core) rerun(ctx context.Context, d *plan.DagFacts, runs []models.DagRun, request Retry, decide rerunDecision) (_ []Rerun, err error) {
	version, how := cmp.Or(request.Version, LatestVersion), plan.Rerun{Cause: models.Causef("cleared by %s", ActorOf(ctx).Name), Now: o.store.Now()}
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
		for i := 0; i < len(runs) && err == nil; i++ {
			_, _, err = o.preview(ctx, &runs[i], describe)
		}
	} else {
		err = o.store.Runs.ChangeMany(ctx, mapRows(runs, func(run *models.DagRun) models.RunKey { return run.Key }), describe)
		for i := 0; i < len(runs) && err == nil && how.Latest != nil; i++ {
			// The tasks are cleared already. If the request cannot be stored, they run on the published version.
			_ = o.repinLater(ctx, &d.Dag, runs[i].RunID, nil)
		}
	}
	return mapRows(runs, func(run *models.DagRun) Rerun { return results[run.Key] }), refuseIfDeleted(asRefusal(err))
}

// clearedIn names the pending instances in the DAG's order. If a whole mapped task is cleared, its items are not named.
func clearedIn(instances []models.TaskInstance, graph *dag.Graph) []TaskName {
	names := []TaskName{}
	var whole models.TaskID
	for _, row := range inDagOrder(instances, graph) {
		if row.State == models.TaskPending && row.TaskID != whole {
			names = append(names, nameOf(row.InstanceKey))
			if row.MapIndex == models.NoIndex {
				whole = row.TaskID
			}
		}
	}
	return names
}
