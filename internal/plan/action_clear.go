package plan

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Rerun holds the options of the actions that run tasks again.
type Rerun struct {
	// Latest, when set, moves the run to the DAG's current version and files.
	Latest *DagFacts
	// Cause is the stop cause for the open attempts of the tasks that are cleared.
	Cause *models.Cause
	// Now is needed to tell whether the directory of a sticky run has been deleted.
	Now time.Time
}

// Clear runs one task again, or one item of it if the key has an index.
func Clear(facts RunFacts, key models.InstanceKey, downstream bool, how Rerun) (RunPlan, error) {
	r, err := prepareRerun(facts, how)
	if err != nil {
		return RunPlan{}, err
	}
	i, row, err := r.find(key)
	if err != nil {
		return RunPlan{}, err
	}
	cleared := dag.TaskSet{i: true}
	if key.MapIndex == models.NoIndex {
		r.clearTask(i)
	} else {
		reset(r.change(row))
		r.reopen(r.whole(i))
	}
	if downstream {
		r.clearAll(r.graph.Descendants(i), cleared)
	}
	r.clearSetupTeardowns(cleared)
	return r.plan(how.Cause), r.needEarlierFiles(cleared, how.Now)
}

// Retry runs the failed and cancelled tasks of a run again, with all tasks downstream of them.
func Retry(facts RunFacts, how Rerun) (RunPlan, error) {
	if how.Latest != nil {
		return retry(facts, how, models.RetryOnLatest)
	}
	return retry(facts, how, models.RetryOnOriginal)
}

func retry(facts RunFacts, how Rerun, children models.ChildRetry) (RunPlan, error) {
	nothingToRetry := needsRun(&facts.Run, "retried", "failed, cancelled, or open with a failed task")
	if facts.Run.State == models.RunSuccess {
		return RunPlan{}, nothingToRetry
	}
	r, err := prepareRerun(facts, how)
	if err != nil {
		return RunPlan{}, err
	}
	cleared := dag.TaskSet{}
	r.pickFailures(slices.DeleteFunc(r.graph.Order(), func(i int) bool { return r.graph.Tasks[i].Within != "" }), cleared)
	if len(cleared) == 0 && !facts.Run.State.Finished() {
		return RunPlan{}, nothingToRetry
	}
	behind := r.graph.Descendants(cleared.Sorted()...)
	for _, i := range cleared.Sorted() {
		r.redoFailures(i, children)
	}
	r.clearAll(behind, cleared)
	r.clearSetupTeardowns(cleared)
	return r.plan(how.Cause), r.needEarlierFiles(cleared, how.Now)
}

// pickFailures adds to picked the given tasks, and their block members, that a retry must run again. It leaves out a
// failed task whose failure was handled by its downstream tasks.
func (r *runEdit) pickFailures(tasks []int, picked dag.TaskSet) {
	ranks := r.graph.Ranks()
	for _, i := range slices.SortedFunc(slices.Values(tasks), func(a, b int) int { return ranks[b] - ranks[a] }) {
		whole := r.whole(i)
		needed := slices.ContainsFunc(r.graph.Children(i), func(link dag.ChildEdge) bool { return picked[link.To] })
		if countsAsFailure(r.graph, i, whole) || needed && unsuccessful(whole) || slices.ContainsFunc(r.items(whole), unsuccessful) {
			picked[i] = true
		}
		if picked[i] || whole.State == models.TaskRunning {
			r.pickFailures(r.graph.Members(i), picked)
		}
	}
}

// redo clears every task of a run.
func redo(facts RunFacts, how Rerun) (RunPlan, error) {
	r, err := prepareRerun(facts, how)
	if err != nil {
		return RunPlan{}, err
	}
	for i := range r.graph.Tasks {
		r.clearTask(i)
	}
	return r.plan(how.Cause), nil
}

func unsuccessful(row *models.TaskInstance) bool {
	outcome := outcomeOf(row)
	return outcome == models.TaskFailed || outcome == models.TaskUpstreamFailed || outcome == models.TaskCancelled
}

// redoFailures clears the unsuccessful part of a task. A mapped task keeps its successful items, a started block keeps
// its members, and a dag task keeps its sub-DAG's run, which the retry reopens.
func (r *runEdit) redoFailures(i int, children models.ChildRetry) {
	whole := r.whole(i)
	if whole.Items == 0 && (r.graph.Tasks[i].Block == nil || whole.StartedAt == nil) {
		childTry := whole.ChildTry
		r.clearTask(i)
		keepChild(whole, childTry, children)
		return
	}
	for _, item := range r.items(whole) {
		if childTry := item.ChildTry; unsuccessful(item) {
			reset(r.change(item))
			keepChild(item, childTry, children)
		}
	}
	r.reopen(whole)
	r.reopenBlocks(i)
}

func keepChild(row *models.TaskInstance, try int, how models.ChildRetry) {
	if try > 0 {
		row.ChildTry, row.ChildRetry = try, how
	}
}

func (r *runEdit) clearAll(tasks, cleared dag.TaskSet) {
	for _, i := range tasks.Sorted() {
		r.clearTask(i)
	}
	maps.Copy(cleared, tasks)
}

// clearSetupTeardowns clears the setup and the teardown of each cleared task. It repeats until nothing is added,
// because a setup or a teardown may itself lie between another pair.
func (r *runEdit) clearSetupTeardowns(cleared dag.TaskSet) {
	for before := -1; before != len(cleared); {
		before = len(cleared)
		for _, pair := range r.graph.SetupTeardowns() {
			if !cleared[pair.Setup] && !slices.ContainsFunc(pair.Between, func(i int) bool { return cleared[i] }) {
				continue
			}
			for _, i := range []int{pair.Setup, pair.Teardown} {
				if !cleared[i] {
					cleared[i] = true
					r.clearTask(i)
				}
			}
		}
	}
}

func prepareRerun(facts RunFacts, how Rerun) (*runEdit, error) {
	if facts.Run.Ending != "" {
		return nil, wrongState("run %s is being stopped: wait until it has ended", facts.Run.RunID)
	}
	graph := facts.Graph
	if how.Latest != nil {
		graph = how.Latest.Graph
	}
	if graph.Unreadable != nil {
		return nil, wrongState("run %s cannot run again on that version: %w", facts.Run.RunID, graph.Unreadable)
	}
	r := newRunEdit(facts)
	if how.Latest == nil {
		return r, nil
	}
	return r, r.repin(how.Latest)
}

// carryParams returns the earlier values of the parameters that a version still has, overridden by the new values.
func carryParams(graph *dag.Graph, earlier, anew models.JSON) (dag.Values, error) {
	kept, keptErr := dag.DecodeValues(earlier)
	given, givenErr := dag.DecodeValues(anew)
	if cmp.Or(keptErr, givenErr) != nil {
		return nil, wrongState("the stored parameters are damaged, and cannot be read")
	}
	values := dag.Values{}
	for name, value := range kept {
		if takesParam(graph, name) {
			values[name] = value
		}
	}
	maps.Copy(values, given)
	return values, nil
}

// paramsFor converts a run's parameters from the old version of its DAG to the latest version.
func paramsFor(latest, old *dag.Graph, params models.JSON) (models.JSON, error) {
	if dag.IsSealed(params) {
		// Encrypted values cannot be checked here. They passed the old version's checks, which is enough if the
		// declarations are the same.
		if !reflect.DeepEqual(latest.Params, old.Params) || latest.OpenParams != old.OpenParams {
			return "", errors.New("they hold a secret, and that version declares other parameters")
		}
		return params, nil
	}
	given, err := carryParams(latest, params, "")
	if err != nil {
		return "", err
	}
	return latest.ResolveParams(given)
}

// repin moves the run to another version. Finished tasks keep their results.
func (r *runEdit) repin(latest *DagFacts) error {
	old := r.graph
	params, err := paramsFor(latest.Graph, old, r.run.Params)
	if err != nil {
		return wrongState("the parameters of run %s do not fit the latest version, so use the original one: %w", r.run.RunID, err)
	}
	r.graph, r.run.Version, r.run.Tree, r.run.Params = latest.Graph, latest.Dag.Version, latest.Dag.Tree, params
	if !r.graph.Sticky {
		r.run.Worker = ""
	}
	for i := range r.graph.Tasks {
		task, whole := &r.graph.Tasks[i], r.whole(i)
		was := old.Task(task.ID)
		changedKind := was == nil || was.Kind() != task.Kind() || was.Mapped() != task.Mapped()
		if changedKind && (was == nil || !whole.State.Finished()) {
			r.clearTask(i)
		}
	}
	return nil
}
