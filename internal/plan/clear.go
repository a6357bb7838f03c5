package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Rerun is what the actions that run tasks again have in common.
type Rerun struct {
	// Latest, when set, moves the run to the DAG's current version and files.
	Latest *DagFacts
	// Reason is given to the attempts that have to stop.
	Reason string
}

// Clear has one task, or with an index one item, run again.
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
		r.reopenMapped(r.whole(i))
	}
	if downstream {
		r.clearAll(r.graph.Descendants(i), cleared)
	}
	r.clearBrackets(cleared)
	return r.plan(how.Reason), nil
}

// Retry has what failed or was cancelled run again, with all that lies behind it.
func Retry(facts RunFacts, how Rerun) (RunPlan, error) {
	if facts.Run.State == models.RunSuccess {
		return RunPlan{}, needsRun(&facts.Run, "retried", "failed, cancelled, or open with a failed task")
	}
	r, err := prepareRerun(facts, how)
	if err != nil {
		return RunPlan{}, err
	}
	cleared := dag.TaskSet{}
	for i := range r.graph.Tasks {
		if whole := r.whole(i); unsuccessful(whole) || slices.ContainsFunc(r.items(whole), unsuccessful) {
			cleared[i] = true
		}
	}
	if len(cleared) == 0 && !facts.Run.State.Finished() {
		return RunPlan{}, needsRun(&facts.Run, "retried", "failed, cancelled, or open with a failed task")
	}
	behind := r.graph.Descendants(cleared.Sorted()...)
	for _, i := range cleared.Sorted() {
		r.redoFailures(i)
	}
	r.clearAll(behind, cleared)
	r.clearBrackets(cleared)
	return r.plan(how.Reason), nil
}

// Redo has a whole run go again.
func Redo(facts RunFacts, how Rerun) (RunPlan, error) {
	r, err := prepareRerun(facts, how)
	if err != nil {
		return RunPlan{}, err
	}
	for i := range r.graph.Tasks {
		r.clearTask(i)
	}
	return r.plan(how.Reason), nil
}

func unsuccessful(row *models.TaskInstance) bool {
	outcome := outcomeOf(row)
	return outcome == models.TaskFailed || outcome == models.TaskUpstreamFailed || outcome == models.TaskCancelled
}

// redoFailures clears a task, but of a mapped one that has its list, only the items that did not succeed.
func (r *roster) redoFailures(i int) {
	whole := r.whole(i)
	if whole.Items == 0 {
		r.clearTask(i)
		return
	}
	for _, item := range r.items(whole) {
		if unsuccessful(item) {
			reset(r.change(item))
		}
	}
	r.reopenMapped(whole)
}

func (r *roster) clearAll(tasks, cleared dag.TaskSet) {
	for _, i := range tasks.Sorted() {
		r.clearTask(i)
	}
	maps.Copy(cleared, tasks)
}

// clearBrackets clears the setup and the teardown around each cleared task, and those around them in turn.
func (r *roster) clearBrackets(cleared dag.TaskSet) {
	for before := -1; before != len(cleared); {
		before = len(cleared)
		for _, bracket := range r.graph.Brackets() {
			if !cleared[bracket.Setup] && !slices.ContainsFunc(bracket.Between, func(i int) bool { return cleared[i] }) {
				continue
			}
			for _, i := range []int{bracket.Setup, bracket.Teardown} {
				if !cleared[i] {
					cleared[i] = true
					r.clearTask(i)
				}
			}
		}
	}
}

func prepareRerun(facts RunFacts, how Rerun) (*roster, error) {
	if facts.Run.Ending != "" {
		return nil, wrongState("run %s is being stopped: wait until it has ended", facts.Run.RunID)
	}
	r := newRoster(facts)
	if how.Latest == nil {
		return r, nil
	}
	return r, r.repin(how.Latest)
}

// repin moves the run to another version. Finished tasks keep their results.
func (r *roster) repin(latest *DagFacts) error {
	old := r.graph
	given, err := dag.DecodeValues(r.run.Params)
	if err != nil {
		return err
	}
	maps.DeleteFunc(given, func(name string, _ dag.Value) bool {
		return !slices.ContainsFunc(latest.Graph.Params, func(p dag.Param) bool { return p.Name == name })
	})
	if r.run.Params, err = latest.Graph.ResolveParams(given); err != nil {
		return wrongState("the parameters of run %s do not fit the latest version, so use the original one: %v", r.run.RunID, err)
	}
	r.graph, r.run.Version, r.run.Tree = latest.Graph, latest.Dag.Version, latest.Dag.Tree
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

func (r *roster) find(key models.InstanceKey) (int, *models.TaskInstance, error) {
	i, ok := r.graph.Index(key.TaskID)
	if !ok {
		return 0, nil, wrongState("this version of DAG %s has no task %s", r.run.DagID, key.TaskID)
	}
	if whole := r.whole(i); key.MapIndex >= whole.Items {
		return 0, nil, wrongState("task %s has %d items, and none with index %d", key.TaskID, whole.Items, key.MapIndex)
	}
	return i, r.rows[key], nil
}

// Mark gives a task, or with an index one item, a result. What failed behind it is cleared.
func Mark(facts RunFacts, key models.InstanceKey, state models.TaskState, by string, now time.Time) (RunPlan, error) {
	r := newRoster(facts)
	i, row, err := r.find(key)
	if err != nil {
		return RunPlan{}, err
	}
	reason := fmt.Sprintf("marked as %s by %s", state, by)
	mark := func(row *models.TaskInstance) {
		r.change(row)
		row.State, row.Reason, row.WakeAt, row.EndedAt = state, reason, nil, new(stored(now))
		row.Excused = state == models.TaskFailed && r.graph.Tasks[i].AllowFailure
		if row.StartedAt == nil && state == models.TaskSuccess {
			row.StartedAt = row.EndedAt
		}
	}
	for _, item := range r.items(row) {
		if item.State != models.TaskSuccess && item.State != models.TaskSkipped {
			mark(item)
		}
	}
	mark(row)
	if key.MapIndex != models.NoIndex {
		r.reopenMapped(r.whole(i))
	}
	if r.run.Ending == "" {
		cleared := dag.TaskSet{}
		for _, j := range r.graph.Descendants(i).Sorted() {
			if outcome := outcomeOf(r.whole(j)); outcome == models.TaskUpstreamFailed || outcome == models.TaskFailed {
				cleared[j] = true
				r.redoFailures(j)
			}
		}
		if r.isSetup(i) && len(cleared) > 0 {
			// Counting it as cleared already lets the mark stand.
			cleared[i] = true
		}
		r.clearBrackets(cleared)
	}
	return r.plan(reason), nil
}

func (r *roster) isSetup(i int) bool {
	return slices.ContainsFunc(r.graph.Brackets(), func(b dag.Bracket) bool { return b.Setup == i })
}
