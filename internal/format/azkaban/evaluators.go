package azkaban

import (
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/models"
)

// These are the expression languages of a compiled flow. A condition's source is its text. In the other languages the
// source is only the job's file and line, for errors, and the properties to evaluate come from the DAG's Tables.
const (
	conditionLanguage dag.Language = "azkaban-condition"
	jobLanguage       dag.Language = "azkaban-job"
	pollLanguage      dag.Language = "azkaban-poll"
	cancelLanguage    dag.Language = "azkaban-cancel"
	userLanguage      dag.Language = "azkaban-user"
)

// Languages returns the evaluators of compiled flows.
func Languages(site Site) dag.Languages {
	return dag.Languages{
		conditionLanguage: evaluator(evaluateCondition), jobLanguage: evaluator(site.evaluateJob), userLanguage: evaluator(site.runAsUser),
		pollLanguage: site.yarnEvaluator(false), cancelLanguage: site.yarnEvaluator(true),
	}
}

type evaluator func(source string, scope *dag.Scope) (dag.Value, error)

func (e evaluator) Evaluate(source string, scope *dag.Scope) (dag.Value, error) {
	return e(source, scope)
}

// evaluateCondition evaluates a job's condition. The task's trigger rule has already checked the condition's macro.
func evaluateCondition(source string, scope *dag.Scope) (dag.Value, error) {
	condition, err := project.ParseCondition(source)
	if err != nil {
		return nil, err
	}
	prefix := scope.Graph.Task(scope.TaskID).Within
	if prefix != "" {
		prefix += dag.MemberSeparator
	}
	outputs := map[string]jobplan.Properties{}
	for _, name := range condition.Jobs {
		if outputs[name], err = outputsOf(scope, prefix+models.TaskID(dag.SanitizeName(name))); err != nil {
			return nil, err
		}
	}
	holds := condition.Evaluate(func(name, key string) (string, bool) {
		value, found := outputs[name][key]
		// Past the budget the outputs read as absent, which ends the work quickly.
		err = scope.Budget.Spend(dag.Steps(len(value)))
		return value, found && err == nil
	})
	return holds, err
}

// stepsPerOutput is the work of copying one output.
const stepsPerOutput = 8

// outputsOf merges the outputs of tasks. A later task's value replaces an earlier task's.
func outputsOf(scope *dag.Scope, ids ...models.TaskID) (jobplan.Properties, error) {
	merged := jobplan.Properties{}
	for _, id := range ids {
		result, _, err := scope.Task(id)
		if err != nil {
			return nil, err
		}
		values, _ := result.Outputs.(dag.Values)
		if err := scope.Budget.Spend(stepsPerOutput * dag.Steps(len(values))); err != nil {
			return nil, err
		}
		for key, value := range values {
			merged[key], _ = dag.FormatValue(value) // A value decoded from JSON always formats.
		}
	}
	return merged, nil
}

// IsRefusedUser reports whether name is one of the users that Azkaban never runs a job as.
func IsRefusedUser(name string) bool { return name == "root" || name == "azkaban" }

// runAsUser returns the name of the user that a job runs as, or nil for the worker's own user.
func (s Site) runAsUser(source string, scope *dag.Scope) (dag.Value, error) {
	if s.Proxying == ProxyNone {
		return nil, nil
	}
	layers, err := s.layersOf(scope)
	if err != nil {
		return nil, err
	}
	info := s.runInfo(scope)
	name, err := jobplan.ProxyUser(layers, info)
	if name == "" && s.Proxying == ProxyAll {
		name = info.User
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", source, err)
	case IsRefusedUser(name):
		return nil, fmt.Errorf("%s: no job may run as %s: name another under user.to.proxy, or set execute.as.user=false in --azkaban-properties", source, name)
	case name == "":
		return nil, nil
	default:
		return name, nil
	}
}
