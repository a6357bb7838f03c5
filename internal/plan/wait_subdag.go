package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// MaxDepth bounds how deeply runs may start runs.
	MaxDepth = 50
	// maxRecursiveRuns bounds the open runs of a DAG that calls itself, as a recursion may branch at every level.
	maxRecursiveRuns = 10_000
)

// beginChild starts the run of a sub-DAG, or for a retry reopens it, and opens the attempt that waits for it.
func (s *State) beginChild(ti *instance) error {
	child, err := s.childOf(ti)
	if err != nil {
		return fmt.Errorf("dag: %w", err)
	}
	row := s.edit(ti)
	if ti.task.RetryInNewRun && row.ChildRetry == models.RetryAutomatically {
		row.ChildTry = 0
	}
	s.beginAttempt(ti, models.Attempt{
		State: models.AttemptWaiting, Phase: models.PhaseChild, StartedAt: new(s.now),
		Child: child.Run.DagID, ChildTry: row.ChildTry,
	})
	child.Run.Parent.AttemptKey, child.Run.RunID = ti.attempt.AttemptKey, ChildRunID(ti.attempt)
	child.Reopens, child.Retry = row.ChildTry > 0, row.ChildRetry
	row.ChildTry, row.ChildRetry = cmp.Or(row.ChildTry, row.Tries), models.RetryAutomatically
	s.thisPass.children[child.Run.DagID]++
	out := s.planFor(ti.run)
	out.Children = append(out.Children, child)
	s.copyAttemptState(ti)
	ti.markForReview(s)
	return nil
}

// ChildRunID returns the id of the run that an attempt starts or reopens.
func ChildRunID(a *models.Attempt) models.RunID {
	key := a.AttemptKey
	key.Number = cmp.Or(a.ChildTry, a.Number)
	if key.MapIndex == models.NoIndex {
		return models.RunID(fmt.Sprintf("%s__%d:%s:%d", models.SubRun, key.RunKey, key.TaskID, key.Number))
	}
	return models.RunID(fmt.Sprintf("%s__%d:%s:%d:%d", models.SubRun, key.RunKey, key.TaskID, key.MapIndex, key.Number))
}

func (s *State) childOf(ti *instance) (Launch, error) {
	row := &ti.run.row
	parent := &models.Parent{DagID: row.DagID, RunID: row.RunID, Depth: 1, TickDate: ti.run.tickDate()}
	if row.Parent != nil {
		parent.Depth += row.Parent.Depth
	}
	if parent.Depth > MaxDepth {
		return Launch{}, fmt.Errorf("sub-DAGs are nested more than %d deep: check the condition that should end the recursion", MaxDepth)
	}
	id, err := evaluate(s, ti, ti.task.SubDag.ID, dag.Languages.Text)
	if err != nil {
		return Launch{}, err
	}
	d := s.published(models.DagID(id))
	switch {
	case d == nil && ti.run.dag.Dag.Uploaded:
		return Launch{}, fmt.Errorf("project %s has no DAG %.250q", ti.run.dag.Dag.Project, id)
	case d == nil:
		return Launch{}, fmt.Errorf("there is no DAG %.250q: %s", id, dag.Suggest(models.DagID(id), slices.Sorted(maps.Keys(s.dags))))
	case ti.run.dag.Dag.Uploaded && d.Dag.Project != ti.run.dag.Dag.Project:
		return Launch{}, fmt.Errorf("an upload may run only its own DAGs, and %s is not one", id)
	case d.Dag.Missing:
		return Launch{}, fmt.Errorf("the file of DAG %s is missing: restore %s", id, d.Dag.File)
	case d.Dag.Lock != nil && !s.within(ti.run, d):
		// The reason is left out, since the caller may be of another project.
		return Launch{}, fmt.Errorf("DAG %s is locked: have it unlocked, and retry", id)
	case len(d.runs)+s.thisPass.children[d.Dag.ID] >= maxRecursiveRuns && s.within(ti.run, d):
		return Launch{}, fmt.Errorf("DAG %s calls itself and has %d open runs: check the condition that should end the recursion", id, maxRecursiveRuns)
	}

	scope, err := s.scopeOf(ti)
	if err != nil {
		return Launch{}, err
	}
	given, err := s.languages.Params(ti.task.SubDag, scope)
	if err != nil {
		return Launch{}, err
	}
	params, err := d.Graph.ResolveParams(asDeclared(given, d.Graph.Params))
	if err == nil {
		params, err = s.vaultOf(ti.run).For(d.Dag.ID).Seal(params)
	}
	if err != nil {
		return Launch{}, err
	}
	child := NewRun(&d.Dag, models.SubRun, timetable.Tick{Logical: row.LogicalDate, IntervalStart: row.IntervalStart, Fire: row.IntervalEnd}, params, s.now)
	child.Parent, child.Options.Priority = parent, row.Options.Priority
	return Launch{Run: child, Graph: d.Graph}, nil
}

// within reports whether a run or any of its parent runs belongs to the DAG.
func (s *State) within(r *run, d *dagState) bool {
	for r != nil && r.dag != d && r.row.Parent != nil {
		r = s.runs[r.row.Parent.RunKey]
	}
	return r != nil && r.dag == d
}

// asDeclared converts the values given to string parameters into text, as if they came from a command line.
func asDeclared(given dag.Values, params []dag.Param) dag.Values {
	for _, param := range params {
		if value := given[param.Name]; value != nil && param.Type == dag.StringParam {
			if text, err := dag.FormatValue(value); err == nil {
				given[param.Name] = text
			}
		}
	}
	return given
}

func childQuestion(a *models.Attempt) Question {
	return Question{Dag: a.Child, Run: ChildRunID(a)}
}

// followChild ends the attempt of a dag task when its sub-DAG's run has ended. An attempt that is to stop waits for
// that too.
func (s *State) followChild(ti *instance) {
	a := ti.attempt
	if child := s.children[a.AttemptKey]; child != nil && a.StopReason != "" && child.row.Ending == "" {
		child.markForReview(s)
	}
	q := childQuestion(a)
	findings, answered := s.ask(ti, q)
	name := fmt.Sprintf("run %s of DAG %s", q.Run, q.Dag)
	switch {
	case !answered || len(findings) > 0 && !findings[0].State.Finished():
	case len(findings) == 0:
		s.endAttempt(ti, attemptResult{state: models.AttemptFailed, reason: name + " was deleted"})
	case findings[0].AllSkipped:
		s.endAttempt(ti, attemptResult{state: models.AttemptSkipped, reason: "all tasks of " + name + " were skipped"})
	case findings[0].State == models.RunSuccess:
		if outputs, err := s.adoptOutputs(ti.run, q.Dag, findings[0].Outputs); err != nil {
			s.endAttempt(ti, attemptResult{state: models.AttemptFailed, reason: fmt.Sprintf("read the outputs of %s: %v", name, err)})
		} else {
			s.endAttempt(ti, attemptResult{state: models.AttemptSuccess, outputs: outputs})
		}
	case a.StopReason != "":
		s.endAttempt(ti, attemptResult{state: models.AttemptCancelled, reason: a.StopReason})
	default:
		// Someone who cancels the child does not want it started again.
		cancelled := findings[0].State == models.RunCancelled
		s.endAttempt(ti, attemptResult{state: models.AttemptFailed, final: cancelled, reason: shorten(name + " did not succeed: " + findings[0].Reason)})
	}
}

// shorten keeps the two ends of a reason that has grown on its way up through nested runs.
func shorten(reason string) string {
	const keep = 400
	if len(reason) <= 2*keep {
		return reason
	}
	return strings.ToValidUTF8(reason[:keep]+" ... "+reason[len(reason)-keep:], "")
}

// parentStop says why a run must follow its parent in stopping, or is "".
func (s *State) parentStop(r *run) string {
	parent := r.row.Parent
	if parent == nil {
		return ""
	}
	ti := s.instance(parent.InstanceKey)
	if ti == nil || ti.attempt == nil || ti.attempt.Number != parent.Number || ti.attempt.StopReason == "" {
		return ""
	}
	return shorten(fmt.Sprintf("task %s of DAG %s was stopped: %s", ti.name(), parent.DagID, ti.attempt.StopReason))
}
