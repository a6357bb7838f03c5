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

// The planner evaluates decisions, messages and the calls of sub-workflows, and it does not look at files. So a worker
// makes a decision that calls a function of fs:, and answers such calls beforehand for the others.

// lookUpOrder is the input of lookUpStep.
type lookUpOrder struct {
	At    string          `json:"at"`
	Texts []string        `json:"texts"`
	Job   *el.WorkflowJob `json:"job"`
	Files files.System    `json:"files"`
	// Then is set for a decision. It has a task for each text, and then the default.
	Then []models.TaskID `json:"then,omitempty"`
	// Lenient is set before a kill, which ends the run even if its message cannot be worked out.
	Lenient bool `json:"lenient,omitempty"`
}

// fatal is the error of an expression, which ends a workflow whatever its transitions say.
func fatal(at string, err error) error {
	return dag.FatalError{Err: job.Errorf("EL_ERROR", "%s: %w", at, err)}
}

func (r *run) lookUp(source string) (dag.Value, error) {
	id, before := strings.CutSuffix(string(r.TaskID), lookUpSuffix)
	part, err := r.part(models.TaskID(id))
	if err != nil {
		return nil, err
	}
	o := lookUpOrder{At: source, Texts: part.Texts, Files: r.files(), Lenient: r.Graph.Task(models.TaskID(id)).End != nil}
	if before {
		o.Texts, err = r.textsOf(&part)
		o.Texts = slices.DeleteFunc(o.Texts, func(text string) bool { return !looksAtFiles(text) })
	} else {
		for _, to := range part.Transitions {
			o.Then = append(o.Then, r.entryOf(to))
		}
	}
	if r.Dir == "" {
		return shownAs("evaluate", o.Texts), err
	}
	if err == nil {
		o.Job, err = r.job(o.Texts)
	}
	return o, err
}

// entryOf returns the task that the transitions to a node lead to.
func (r *run) entryOf(node string) models.TaskID {
	if before := models.TaskID(node + lookUpSuffix); r.Graph.Task(before) != nil {
		return before
	}
	return models.TaskID(node)
}

// callName stands for a call of a function of fs: among the outputs of a look-up.
func callName(function string, args el.Args) string {
	return fmt.Sprintf("%s(%s)", function, args.Text(0))
}

func runLookUp(ctx context.Context, o *lookUpOrder, log io.Writer) (dag.Values, error) {
	answers, functions := dag.Values{}, o.Files.Functions(ctx)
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
	chosen, err := firstTrue(o.Texts, o.Job.Env(functions))
	switch {
	case err != nil && o.Lenient:
		fmt.Fprintln(log, err)
		return answers, nil
	case err != nil:
		return nil, fatal(o.At, err)
	case o.Then != nil:
		return dag.Values{chosenOutput: []models.TaskID{o.Then[chosen]}}, nil
	default:
		return answers, nil
	}
}

// fileFunctions returns those of fs:, with their answers from elsewhere.
func fileFunctions(answer func(call string) (el.Value, error)) el.Functions {
	functions := files.System{}.Functions(context.Background())
	for name, function := range functions {
		functions[name] = el.Function{Params: function.Params, Call: func(args el.Args) (el.Value, error) { return answer(callName(name, args)) }}
	}
	return functions
}
