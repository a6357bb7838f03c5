package forecast

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// historyEvaluator wraps the evaluator of an expression language. A simulated task has no real outputs, so an
// expression that reads them gets the result that it had in the task's latest run.
type historyEvaluator struct {
	*simulation
	language dag.Evaluator
}

func (s *simulation) historyLanguages() dag.Languages {
	languages := dag.Languages{}
	for name, evaluator := range s.Languages {
		languages[name] = historyEvaluator{simulation: s, language: evaluator}
	}
	return languages
}

func (h historyEvaluator) Evaluate(source string, scope *dag.Scope) (dag.Value, error) {
	r := h.byName[RunName{DagID: scope.DagID, RunID: scope.RunID}]
	at, _ := r.graph.Index(scope.TaskID)
	// A forecast sees sealed values only as their mask, so it treats them like made-up values.
	madeUp := scope.Index != models.NoIndex && r.tasks[at].madeUp || dag.IsSealed(scope.Run.Params)
	watched := *scope
	watched.Task = func(id models.TaskID) (dag.TaskResult, bool, error) {
		result, found, err := scope.Task(id)
		if i, known := r.graph.Index(id); known && !r.tasks[i].realOutputs || result.Sealed {
			madeUp = true
		}
		return result, found, err
	}
	value, err := h.language.Evaluate(source, &watched)
	e := expression{simulation: h.simulation, run: r, task: &r.graph.Tasks[at], source: source, index: scope.Index}
	if madeUp || r.madeUpParams && (err != nil || e.task.SubDag == nil) {
		value, err = e.replace(value, err, madeUp), nil
		r.tasks[at].madeUp = r.tasks[at].madeUp || source == e.task.ForEach.Source || e.task.SubDag != nil && source != e.task.If.Source
	}
	if e.task.SubDag != nil && source == e.task.SubDag.ID.Source {
		text, _ := dag.FormatValue(value)
		h.subDag = models.DagID(text)
	}
	return value, err
}

// expression is an expression of a task. Its role, such as if or for_each, is found by comparing source with the task.
type expression struct {
	*simulation
	run    *run
	task   *dag.Task
	source string
	index  int
}

// replace returns the expression's result in the latest run. Without history it returns value if that was computed from
// real data only, and otherwise a guess.
func (e *expression) replace(value dag.Value, err error, madeUp bool) dag.Value {
	replacement, known := e.fromHistory(e.history.of(e.run.row.DagID, e.task.ID))
	if known {
		return replacement
	}
	e.run.guessed = e.run.guessed || madeUp || err != nil
	if err == nil && !madeUp {
		return value
	}
	return replacement
}

// fromHistory works out what the expression gave in the latest run, or returns a guess and false.
func (e *expression) fromHistory(past *taskHistory) (dag.Value, bool) {
	t := e.task
	switch latest := past.instance(e.index); {
	case e.source == t.If.Source:
		unmet := latest != nil && (latest.State == models.TaskSkipped || latest.State == models.TaskCancelled && t.CancelIfUnmet)
		return !unmet || latest.Tries > 0, latest != nil
	case e.source == t.ForEach.Source && past.latest != nil:
		return slices.Repeat([]dag.Value{""}, past.latest.Items), true
	case e.source == t.ForEach.Source:
		return []dag.Value{""}, false
	case len(t.Switch) > 0:
		return e.caseFromHistory(past)
	case t.Wait != nil && e.source == t.Wait.Delay.Source:
		usual, known := past.median()
		return timetable.FormatDuration(max(usual.Round(time.Second), time.Second)), known
	case t.Wait != nil && e.source == t.Wait.Until.Source:
		usual, known := past.median()
		return plan.DescribeTime(e.now.Add(usual)), known
	case t.SubDag != nil && e.source == t.SubDag.ID.Source:
		return string(cmp.Or(past.child, placeholderID(e.projectOf(e.run.row.DagID)))), past.child != ""
	case t.SubDag != nil && e.source == t.SubDag.ParamsObject.Source:
		return e.parameters(), true
	case t.SubDag != nil:
		return e.parameter(), true
	default:
		// The remaining expressions are messages, which do not affect the schedule.
		return "", true
	}
}

// caseFromHistory reports whether this case of a switch was taken last time. Without history it guesses true, so that
// the first case is followed.
func (e *expression) caseFromHistory(past *taskHistory) (dag.Value, bool) {
	if past.latest == nil {
		return true, false
	}
	chosen, made := plan.Chosen(past.latest.Choice)
	return !made || slices.ContainsFunc(e.task.Switch, func(c dag.Case) bool { return c.If.Source == e.source && slices.Equal(c.Then, chosen) }), made
}

// parameters makes up a valid value for each parameter of the task's sub-DAG.
func (e *expression) parameters() dag.Values {
	id, values := e.subDag, dag.Values{}
	if e.task.SubDag.ID.Language == "" {
		id = models.DagID(e.task.SubDag.ID.Source)
	}
	if callee := e.dags[id]; callee != nil {
		for _, param := range callee.Graph.Params {
			values[param.Name] = anyValue(param)
		}
	}
	return values
}

// parameter makes up a value for the sub-DAG's parameter that this expression sets.
func (e *expression) parameter() dag.Value {
	values := e.parameters()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if e.task.SubDag.Params[name].Source == e.source {
			return values[name]
		}
	}
	return ""
}

func anyValue(param dag.Param) dag.Value {
	text := map[dag.ParamType]models.JSON{
		dag.StringParam: `""`, dag.IntegerParam: "1", dag.NumberParam: "1", dag.BooleanParam: "true", dag.ArrayParam: `[""]`, dag.ObjectParam: "{}",
	}[param.Type]
	if len(param.Enum) > 0 {
		text = param.Enum[0]
	}
	// This cannot fail, since a compiled DAG holds valid JSON.
	value, _ := dag.DecodeValue(cmp.Or(param.Default, text))
	return value
}
