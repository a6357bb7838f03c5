package oozie

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/internal/tool"
	"github.com/tideway-scheduler/tideway/models"
)

// A failed action reports its Oozie error code and message in these outputs.
const (
	errorCodeOutput    = "error_code"
	errorMessageOutput = "error_message"
)

// chosenOutput is the output from which the planner reads a decision's choice.
const chosenOutput = "chosen"

// workflowJob returns the state of the run that is needed to evaluate texts. It loads only the results of the nodes
// that the texts can read, since each result costs a query on a worker.
func (r *runScope) workflowJob(texts []string) (*el.WorkflowJob, error) {
	whole, err := loadJSON[storedWorkflow](r.Graph.DAG, definitionTable, "")
	if err != nil {
		return nil, err
	}
	workflowJob := &el.WorkflowJob{ID: r.jobID(), Name: whole.Name, Run: r.Run.Reruns, Properties: r.properties, Nodes: map[string]el.NodeResult{}}
	workflowJob.Budget = r.Budget
	names, all := el.NodesReadBy(texts...)
	if all {
		names = slices.Sorted(maps.Keys(r.Graph.Tables[definitionTable]))
	}
	var lastError time.Time
	for _, name := range names {
		id := models.TaskID(name)
		result, found, err := r.Task(id)
		if err != nil {
			return nil, err
		}
		if !found || result.State != models.TaskSuccess && result.State != models.TaskFailed {
			continue
		}
		if workflowJob.Nodes[name], err = r.nodeResult(id, result); err != nil {
			return nil, err
		}
		if result.State == models.TaskFailed && r.Graph.Task(id).End == nil && !result.EndedAt.Before(lastError) {
			workflowJob.LastErrorNode, lastError = name, result.EndedAt
		}
	}
	return workflowJob, nil
}

// nodeResult translates the result of a task into Oozie's terms.
func (r *runScope) nodeResult(id models.TaskID, result dag.TaskResult) (node el.NodeResult, err error) {
	stored, err := r.node(id)
	if err != nil || len(stored.Transitions) == 0 {
		return node, err
	}
	outputs, _ := result.Outputs.(dag.Values)
	text := func(key string) string {
		value, _ := dag.FormatValue(outputs[key]) // A value decoded from JSON always formats.
		return value
	}
	task, failed := r.Graph.Task(id), result.State == models.TaskFailed
	switch {
	case task.Type == "fork":
		return el.NodeResult{Transition: "*"}, nil
	case task.Type == "decision":
		to := stored.Transitions[len(stored.Transitions)-1] // The default transition comes last.
		if chosen, _ := outputs[chosenOutput].([]dag.Value); len(chosen) > 0 {
			to, _ = chosen[0].(string)
		}
		return el.NodeResult{Transition: strings.TrimSuffix(to, lookupSuffix)}, nil
	case stored.Body == nil:
		return el.NodeResult{Transition: stored.Transitions[0]}, nil
	}
	node = el.NodeResult{Transition: stored.Transitions[0], ExternalStatus: externalStatus(task.Type, failed)}
	// With <capture-output> the program chooses the output keys, so they cannot be trusted to identify a YARN job.
	if stored.Body.Child("capture-output") == nil {
		node.ExternalID, node.TrackerURI = text(tool.ApplicationOutput), text(step.TrackingURLOutput)
	}
	switch {
	case failed && task.SubDag != nil:
		node.Transition, node.ErrorMessage = stored.Transitions[1], result.Reason
	case failed:
		// Use a default code if the action set none: it was lost or stopped, failed on YARN, or its mail was not sent.
		code := "JA018"
		if stored.Body.Name == "email" {
			code = string(action.CodeNotSent)
		}
		node.Transition, node.ErrorCode, node.ErrorMessage = stored.Transitions[1], cmp.Or(text(errorCodeOutput), code), cmp.Or(text(errorMessageOutput), result.Reason)
	case task.SubDag == nil:
		node.Data = el.Map{}
		for key := range outputs {
			node.Data[key] = text(key)
		}
		if node.ExternalID != "" {
			node.Data["hadoopJobs"] = hadoopJobs(outputs)
		}
	}
	return node, nil
}

// hadoopJobs lists the YARN applications that an action started, by their MapReduce job ids.
func hadoopJobs(outputs dag.Values) string {
	all, several := outputs[step.ApplicationsOutput].([]dag.Value)
	if !several {
		all = []dag.Value{outputs[tool.ApplicationOutput]}
	}
	var jobs []string
	for _, id := range all {
		jobs = append(jobs, strings.Replace(fmt.Sprint(id), "application_", "job_", 1))
	}
	return strings.Join(jobs, ",")
}

func externalStatus(actionType string, failed bool) string {
	words := [2]string{"SUCCEEDED", "FAILED/KILLED"}
	switch actionType {
	case "ssh", "fs", "email":
		words = [2]string{"OK", "ERROR"}
	case subWorkflowType:
		words[1] = "KILLED"
	}
	if failed {
		return words[1]
	}
	return words[0]
}
