package oozie

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/step"
)

const (
	actionStep dag.StepName = "oozie"
	// MailStep runs email actions. It has a name of its own because the worker sends mail only for this step.
	MailStep   dag.StepName = "oozie-email"
	lookupStep dag.StepName = "oozie-lookup"
	inputsStep dag.StepName = "oozie-inputs"
)

// Steps returns the steps that compiled definitions run on workers.
func Steps() []step.Extra {
	return []step.Extra{extra(actionStep, runAction), extra(MailStep, runAction), extra(lookupStep, runLookup), extra(inputsStep, checkInputs)}
}

func extra[Input any](name dag.StepName, do func(context.Context, *Input, io.Writer) (dag.Values, error)) step.Extra {
	return step.Extra{Name: name, Run: func(ctx context.Context, input dag.Values, log io.Writer) (step.Reply, error) {
		var in Input
		if err := dag.Recode(input, &in); err != nil {
			return step.Reply{}, err
		}
		outputs, err := do(ctx, &in, log)
		return step.Reply{Outputs: outputs}, err
	}}
}

// actionInput is the input of an action's step. The step evaluates the expressions itself, because they may call fs:
// functions or be in a job-xml file.
type actionInput struct {
	At        string                `json:"at"`
	Name      string                `json:"name"`
	Body      *xmltree.Element      `json:"body"`
	Global    *xmltree.Element      `json:"global"`
	Inherited action.GlobalSettings `json:"inherited"`
	Defaults  job.Properties        `json:"defaults"`
	Job       *el.WorkflowJob       `json:"job"`
	Files     files.Resolver        `json:"files"`
}

func (in *actionInput) request(fileFunctions el.Functions) action.Request {
	return action.Request{
		Body: in.Body, Global: in.Global, Inherited: in.Inherited, Defaults: in.Defaults, Properties: in.Job.Properties,
		Env: in.Job.Env(fileFunctions), Files: in.Files, JobID: in.Job.ID, Name: in.Name,
	}
}

// global returns the workflow's own <global>, and the settings that its parent workflow propagated.
func (r *runScope) global() (own *xmltree.Element, inherited action.GlobalSettings, err error) {
	whole, err := loadJSON[storedWorkflow](r.Graph.DAG, definitionTable, "")
	if text := r.properties[globalProperty]; err == nil && text != "" {
		if err = json.Unmarshal([]byte(text), &inherited); err != nil {
			err = fmt.Errorf("%s is set by a parent workflow alone: %w", globalProperty, err)
		}
	}
	return whole.Global, inherited, err
}

// actionInput returns the input of an action's step. Outside a worker it returns the commands instead, for display.
func (r *runScope) actionInput(source string) (dag.Value, error) {
	stored, errNode := r.node(r.TaskID)
	global, inherited, errGlobal := r.global()
	if err := cmp.Or(errNode, errGlobal); err != nil {
		return nil, err
	}
	texts := slices.Concat(stored.texts(), textsIn(global))
	if len(stored.Body.All("job-xml"))+len(global.All("job-xml"))+len(inherited.JobXML) > 0 {
		// Expressions in job-xml files may read any node, and this call makes workflowJob load them all.
		texts = []string{"${wf:lastErrorNode()}"}
	}
	workflowJob, err := r.workflowJob(texts)
	if err != nil {
		return nil, err
	}
	in := actionInput{At: source, Name: string(r.TaskID), Body: stored.Body, Global: global, Inherited: inherited, Defaults: r.app.defaults, Job: workflowJob, Files: r.files()}
	if r.Dir != "" {
		return in, nil
	}
	in.Files.Root = "/project"
	commands, env, err := action.Preview(in.request(fileFunctions(func(call string) (el.Value, error) {
		return nil, fmt.Errorf("only a worker can answer %s", call)
	})))
	return dag.Values{"commands": commands, "env": env}, err
}

// previewCommand describes a step's input as a command line, for display outside a worker.
func previewCommand(verb string, words []string) dag.Values {
	return dag.Values{"commands": [][]string{append([]string{verb}, words...)}}
}

func runAction(ctx context.Context, in *actionInput, log io.Writer) (dag.Values, error) {
	in.Job.Callback = os.Getenv("TIDEWAY_CALLBACK_URL")
	outputs, err := action.Run(ctx, in.request(in.Files.Functions(ctx)), log)
	if err == nil {
		return outputs, nil
	}
	if outputs == nil {
		outputs = dag.Values{}
	}
	if coded, ok := errors.AsType[*job.Error](err); ok {
		outputs[errorCodeOutput], outputs[errorMessageOutput] = string(coded.Code), coded.Err.Error()
	}
	return outputs, fmt.Errorf("%s: %w", in.At, err)
}
