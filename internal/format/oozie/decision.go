package oozie

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/models"
)

// currentNode returns the node of the scope's task, and the Env in which the planner evaluates the node's texts. The
// fs: functions of that Env read their answers from the outputs of the node's lookup task.
func (r *runScope) currentNode() (storedNode, *el.Env, error) {
	stored, texts, err := r.nodeWithTexts(r.TaskID)
	if err != nil {
		return stored, nil, err
	}
	workflowJob, err := r.workflowJob(texts)
	if err != nil {
		return stored, nil, err
	}
	lookedUp, _, err := r.Task(r.TaskID + lookupSuffix)
	answers, _ := lookedUp.Outputs.(dag.Values)
	return stored, workflowJob.Env(fileFunctions(func(call string) (el.Value, error) {
		switch answer := answers[call].(type) {
		case nil:
			return nil, errors.New("no worker has found that out")
		case int:
			return int64(answer), nil
		default:
			return answer, nil
		}
	})), err
}

// nodeWithTexts returns a node, and every text that the planner evaluates for it.
func (r *runScope) nodeWithTexts(id models.TaskID) (storedNode, []string, error) {
	stored, errNode := r.node(id)
	whole, errWhole := loadJSON[storedWorkflow](r.Graph.DAG, definitionTable, "")
	return stored, stored.textsWith(whole.Global), cmp.Or(errNode, errWhole)
}

// caseHolds reports whether source is the case that the scope's decision takes.
func (r *runScope) caseHolds(source string) (dag.Value, error) {
	stored, env, err := r.currentNode()
	if err != nil {
		return nil, err
	}
	chosen, err := firstTrue(stored.Texts, env)
	if err != nil {
		return nil, fatal(stored.At, err)
	}
	return chosen < len(stored.Texts) && stored.Texts[chosen] == source, nil
}

// firstTrue returns the index of the first text that evaluates to true, or len(texts). Like Oozie it evaluates all of
// them, so an error in a later text counts.
func firstTrue(texts []string, env *el.Env) (int, error) {
	first := len(texts)
	for i, text := range texts {
		value, err := el.EvaluateTrimmed(text, env)
		if err != nil {
			return 0, err
		}
		if value == "true" {
			first = min(first, i)
		}
	}
	return first, nil
}

func (r *runScope) killMessage(source string) (dag.Value, error) {
	stored, env, err := r.currentNode()
	if err != nil {
		return nil, err
	}
	message, err := el.EvaluateTrimmed(stored.Texts[0], env)
	if err != nil {
		return fmt.Sprintf("%s: the workflow was killed, and its message cannot be worked out: %v (E0756)", source, err), nil
	}
	const longest = 4000
	return fmt.Sprintf("%.*s", longest, message), nil
}
