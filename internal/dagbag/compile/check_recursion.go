package compile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// checkRecursion finds sub-DAGs that run each other unconditionally. To reuse the search for cycles in dag.Graph, it
// builds a DAG that has a task for each calling DAG and an edge for each call.
func (k *checker) checkRecursion(definitions []*dag.Definition) {
	var callers dag.DAG
	calls := map[models.DagID]map[models.DagID]models.TaskID{}
	for id, d := range k.dags {
		if certain := certainCalls(d); len(certain) > 0 && !k.partial[id] {
			calls[id] = certain
			caller := dag.Task{ID: models.TaskID(id)}
			for _, callee := range slices.Sorted(maps.Keys(certain)) {
				caller.Upstream = append(caller.Upstream, dag.Edge{From: models.TaskID(callee)})
			}
			callers.Tasks = append(callers.Tasks, caller)
		}
	}
	slices.SortFunc(callers.Tasks, func(a, b dag.Task) int { return strings.Compare(string(a.ID), string(b.ID)) })
	cycleOf := map[models.TaskID][]models.TaskID{}
	for _, cycle := range dag.NewGraph(&callers).Cycles() {
		for _, id := range cycle {
			cycleOf[id] = cycle
		}
	}
	for _, definition := range definitions {
		id := definition.DAG.ID
		if cycle := cycleOf[models.TaskID(id)]; cycle != nil {
			i := slices.Index(cycle, models.TaskID(id))
			callee := models.DagID(cycle[(i+1)%len(cycle)])
			k.fail(targetAt(definition, calls[id][callee]), "these DAGs would run each other without end (%s): put an if or a switch before one of the calls",
				describeCycle(cycle, i))
		}
	}
}

// checkAssetLoops finds the DAGs whose runs lead to an asset that they are scheduled on.
func (k *checker) checkAssetLoops(definitions []*dag.Definition) {
	effects, consumers := map[models.DagID]dag.Effects{}, map[models.AssetName][]models.DagID{}
	for _, id := range slices.Sorted(maps.Keys(k.dags)) {
		effects[id] = k.dags[id].Effects()
		for _, asset := range k.dags[id].Assets {
			consumers[asset] = append(consumers[asset], id)
		}
	}
	graph := dag.AssetGraph{
		Effects:   func(id models.DagID) dag.Effects { return effects[id] },
		Consumers: func(asset models.AssetName) []models.DagID { return consumers[asset] },
	}
	for _, definition := range definitions {
		d := definition.DAG
		if len(d.Assets) == 0 {
			continue
		}
		asset, producer, loops := graph.LeadsTo(d.Effects(), d.Assets)
		const fix = "take the asset out of the schedule or out of produces"
		switch at := cmp.Or(definition.AssetsAt[asset], definition.At); {
		case !loops:
		case producer == "":
			k.fail(at, "the DAG produces the asset %q that it is scheduled on, so it would start itself again: %s", asset, fix).OnlyScheduled = true
		default:
			k.failAbout(at, producer, fmt.Sprintf("the DAG's runs lead to the asset %q that it is scheduled on, so it would start itself again", asset),
				fmt.Sprintf("%s, in the DAG %q", fix, producer)).OnlyScheduled = true
		}
	}
}

func describeCycle(cycle []models.TaskID, from int) string {
	const shown = 10
	var text strings.Builder
	for i := range min(len(cycle), shown) {
		text.WriteString(string(cycle[(from+i)%len(cycle)]) + " -> ")
	}
	if len(cycle) > shown {
		text.WriteString("... -> ")
	}
	return text.String() + string(cycle[from])
}

// certainCalls returns the DAGs that d runs with no condition on the way, each with a task that runs it.
func certainCalls(d *dag.DAG) map[models.DagID]models.TaskID {
	if !slices.ContainsFunc(d.Tasks, func(task dag.Task) bool { return task.SubDag != nil }) {
		return nil
	}
	graph := dag.NewGraph(d)
	calls := map[models.DagID]models.TaskID{}
	conditional := make([]bool, len(d.Tasks))
	for _, i := range graph.Order() {
		task := &d.Tasks[i]
		conditional[i] = conditional[i] || isConditional(task)
		if callee, literal := CalledBy(task); literal && !conditional[i] && calls[callee] == "" {
			calls[callee] = task.ID
		}
		for _, link := range graph.Children(i) {
			conditional[link.To] = conditional[link.To] || conditional[i] || link.When == dag.OnFailure
		}
	}
	return calls
}

// isConditional reports whether the task, or a task after it, may be skipped even though nothing fails.
func isConditional(task *dag.Task) bool {
	needsFailureOrSkip := len(task.Upstream) > 0 && slices.Contains([]dag.TriggerRule{dag.AllFailed, dag.OneFailed, dag.AllSkipped}, task.Rule)
	return needsFailureOrSkip || !task.If.IsZero() || task.Mapped() || len(task.Switch) > 0 || task.Wait != nil && task.Wait.SkipOnTimeout
}
