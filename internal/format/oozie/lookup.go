package oozie

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/models"
)

// The planner evaluates decisions, kill messages and sub-workflow calls, but it cannot look at files. So a decision
// that calls an fs: function runs on a worker. The other nodes get a lookup task, which answers their fs: calls first.

// lookupInput is the input of lookupStep.
type lookupInput struct {
	At    string          `json:"at"`
	Texts []string        `json:"texts"`
	Job   *el.WorkflowJob `json:"job"`
	Files files.Resolver  `json:"files"`
	// Then is set for a decision. It holds the task to run for each case in Texts, followed by the default task.
	Then []models.TaskID `json:"then,omitempty"`
	// Lenient is set for a kill node, which must end the run even if its message cannot be evaluated.
	Lenient bool `json:"lenient,omitempty"`
}

// fatal wraps the error of an expression, which fails the workflow without taking an error transition.
func fatal(at string, err error) error {
	return dag.FatalError{Err: job.Errorf("EL_ERROR", "%s: %w", at, err)}
}

func (r *runScope) lookupInput(source string) (dag.Value, error) {
	id, isLookupTask := strings.CutSuffix(string(r.TaskID), lookupSuffix)
	stored, texts, err := r.nodeWithTexts(models.TaskID(id))
	if err != nil {
		return nil, err
	}
	in := lookupInput{At: source, Texts: stored.Texts, Files: r.files(), Lenient: r.Graph.Task(models.TaskID(id)).End != nil}
	if isLookupTask {
		in.Texts = slices.DeleteFunc(texts, func(text string) bool { return !callsFS(text) })
	} else {
		for _, to := range stored.Transitions {
			in.Then = append(in.Then, r.entryTask(to))
		}
	}
	if r.Dir == "" {
		return previewCommand("evaluate", in.Texts), nil
	}
	in.Job, err = r.workflowJob(in.Texts)
	return in, err
}

// entryTask returns the task that the transitions to a node lead to.
func (r *runScope) entryTask(node string) models.TaskID {
	if before := models.TaskID(node + lookupSuffix); r.Graph.Task(before) != nil {
		return before
	}
	return models.TaskID(node)
}

// callName is the key under which a lookup task outputs the answer to an fs: call.
func callName(function string, args el.Args) string {
	return fmt.Sprintf("%s(%s)", function, args.Text(0))
}

func runLookup(ctx context.Context, in *lookupInput, log io.Writer) (dag.Values, error) {
	answers, functions := dag.Values{}, in.Files.Functions(ctx)
	for name, function := range functions {
		functions[name] = el.Function{Params: function.Params, Call: func(args el.Args) (el.Value, error) {
			value, err := function.Call(args)
			if err == nil {
				answers[callName(name, args)] = value
				fmt.Fprintln(log, callName(name, args), "gives", value)
			}
			return value, err
		}}
	}
	chosen, err := firstTrue(in.Texts, in.Job.Env(functions))
	switch {
	case err != nil && in.Lenient:
		fmt.Fprintln(log, err)
		return answers, nil
	case err != nil:
		return nil, fatal(in.At, err)
	case in.Then != nil:
		return dag.Values{chosenOutput: []models.TaskID{in.Then[chosen]}}, nil
	default:
		return answers, nil
	}
}

// fileFunctions returns fs: functions that call answer instead of reading a file system.
func fileFunctions(answer func(call string) (el.Value, error)) el.Functions {
	functions := files.Resolver{}.Functions(context.Background())
	for name, function := range functions {
		functions[name] = el.Function{Params: function.Params, Call: func(args el.Args) (el.Value, error) { return answer(callName(name, args)) }}
	}
	return functions
}
