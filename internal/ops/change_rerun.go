package ops

import (
	"cmp"
	"context"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// VersionChoice says which definition and files a run goes on with.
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

// Rerun is a run in which tasks were cleared.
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
		err = o.dryRun(ctx, runs, describe)
	} else {
		err = o.store.Runs.ChangeMany(ctx, mapRows(runs, func(run *models.DagRun) models.RunKey { return run.Key }), describe)
		for i := 0; i < len(runs) && err == nil && how.Latest != nil; i++ {
			err = o.repinLater(ctx, &d.Dag, runs[i].RunID, nil)
		}
	}
	return mapRows(runs, func(run *models.DagRun) Rerun { return results[run.Key] }), refuseIfDeleted(asRefusal(err))
}

// dryRun works out a decision for each run, and writes nothing.
func (o *core) dryRun(ctx context.Context, runs []models.DagRun, decide decision) error {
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
