package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// beginChild starts the run of a sub-DAG, or for a retry reopens it, and opens the attempt that waits for it.
func (s *State) beginChild(ti *instance) error {
	child, err := s.childOf(ti)
	if err == nil {
		err = s.holdLaunch(ti, &child)
	}
	if dag.IsFatal(err) || dag.IsOverLimit(err) {
		return fmt.Errorf("dag: %w", err)
	} else if err != nil {
		// Because is used and not %w, so that a suggested DAG name stays a separate cause that ShownTo can hide.
		return models.Causef("dag").Because(models.CauseOf(err))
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
	if child.Reopens {
		s.spend(ti.run, rowsPerReopening*stepsPerRow)
	}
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
	id, err := evaluate(s, ti, ti.task.SubDag.ID, dag.Languages.Text)
	if err != nil {
		return Launch{}, err
	}
	d := s.published(models.DagID(id))
	switch {
	case d == nil && ti.run.dag.Dag.Uploaded:
		return Launch{}, fmt.Errorf("project %s has no DAG %.250q", ti.run.dag.Dag.Project, id)
	case d == nil:
		suggestion := models.Suggestion(dag.Suggest(models.DagID(id), slices.Sorted(maps.Keys(s.dags))))
		return Launch{}, models.Quotef("there is no DAG %.250q", id).Because(suggestion)
	case ti.run.dag.Dag.Uploaded && d.Dag.Project != ti.run.dag.Dag.Project:
		return Launch{}, fmt.Errorf("an upload may run only its own DAGs, and %s is not one", id)
	case d.Dag.Missing:
		return Launch{}, &models.Cause{Kind: models.CauseFileMissing, Dag: d.Dag.ID, Text: d.Dag.File}
	case d.Dag.Lock != nil && !s.within(ti.run, d):
		// The lock's reason is left out, since the caller may be of another project.
		return Launch{}, &models.Cause{Kind: models.CauseLocked, Dag: d.Dag.ID}
	}
	if err := s.countCall(ti.run, d, parent.Depth); err != nil {
		return Launch{}, err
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
	if err != nil {
		return Launch{}, err
	}
	if params, err = s.sealerOf(ti.run).For(d.Dag.ID).Seal(params); err != nil {
		return Launch{}, err
	}
	child := NewRun(&d.Dag, models.SubRun, timetable.Tick{Logical: row.LogicalDate, IntervalStart: row.IntervalStart, Fire: row.IntervalEnd}, params, s.now)
	child.Parent, child.Options.Priority = parent, row.Options.Priority
	return Launch{Run: child, Graph: d.Graph}, nil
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

// followChild ends the attempt of a dag task when its sub-DAG's run has ended. Even an attempt that was asked to stop
// stays open until then.
func (s *State) followChild(ti *instance) {
	a := ti.attempt
	if child := s.children[a.AttemptKey]; child != nil && a.StopCause != nil && child.row.Ending == "" {
		child.markForReview(s)
	}
	q := childQuestion(a)
	findings, answered := s.ask(ti, q)
	about := func(kind models.CauseKind) *models.Cause { return &models.Cause{Kind: kind, Dag: q.Dag, Run: q.Run} }
	switch {
	case !answered || len(findings) > 0 && !findings[0].State.Finished():
	case len(findings) == 0:
		s.endAttempt(ti, attemptResult{state: models.AttemptFailed, cause: about(models.CauseChildDeleted)})
	case findings[0].AllSkipped:
		s.endAttempt(ti, attemptResult{state: models.AttemptSkipped, cause: about(models.CauseRunSkipped)})
	case findings[0].State == models.RunSuccess:
		if outputs, err := s.adoptOutputs(ti.run, q.Dag, findings[0].Outputs); err != nil {
			s.endAttempt(ti, attemptResult{state: models.AttemptFailed, cause: about(models.CauseChildOutputs).Because(models.CauseOf(err))})
		} else {
			s.endAttempt(ti, attemptResult{state: models.AttemptSuccess, outputs: outputs})
		}
	case a.StopCause != nil:
		s.endAttempt(ti, attemptResult{state: models.AttemptCancelled, cause: a.StopCause})
	default:
		// The failure is final if the sub-DAG's run was cancelled, since a retry would undo that person's cancel.
		final := findings[0].State == models.RunCancelled || s.isRunaway(ti.run, q.Dag)
		s.endAttempt(ti, attemptResult{state: models.AttemptFailed, final: final, cause: about(models.CauseChildFailed).Because(findings[0].Cause).Abridged()})
	}
}

// parentStop returns the cause for stopping a sub-DAG's run whose parent attempt was asked to stop, or else nil.
func (s *State) parentStop(r *run) *models.Cause {
	parent := r.row.Parent
	if parent == nil {
		return nil
	}
	ti := s.instance(parent.InstanceKey)
	if ti == nil || ti.attempt == nil || ti.attempt.Number != parent.Number || ti.attempt.StopCause == nil {
		return nil
	}
	return models.Cause{Kind: models.CauseParentStopped, Dag: parent.DagID, Task: parent.InstanceKey}.Because(ti.attempt.StopCause).Abridged()
}
