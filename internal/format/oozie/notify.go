package oozie

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// The properties that hold the URLs which Oozie calls on each change of state.
const (
	workflowURL    = "oozie.wf.workflow.notification.url"
	actionURL      = "oozie.wf.action.notification.url"
	coordinatorURL = "oozie.coord.action.notification.url"
)

// notificationRule returns a webhook for the URL in property. It applies only to runs that have the property as a parameter.
func notificationRule(property string, events ...models.Event) []dag.Notify {
	return []dag.Notify{{
		When: events, Channel: models.WebhookChannel, OnlyWithParam: property,
		To: dag.Expr{Language: urlLanguage, Source: property}, Request: dag.Request{Method: dag.Literal(http.MethodGet)},
	}}
}

// declareURLs declares a parameter for each notification URL that the files set, so that every run has it.
func declareURLs(d *dag.DAG, a *application, names ...string) {
	static := a.staticProperties()
	for _, name := range names {
		if static[name] != "" {
			value, _ := dag.EncodeValue(static[name]) // Encoding strings cannot fail.
			d.Params = append(d.Params, dag.Param{Name: name, Type: dag.StringParam, Default: value})
		}
	}
}

// parentID returns the parent id of a workflow that this run starts.
func (r *runScope) parentID() string {
	if in, err := r.inputCheck(); r.app.kind == coordinatorKind && err == nil {
		return fmt.Sprintf("%s@%d", in.JobID, in.Coordinator.Number(in.Nominal))
	}
	return r.jobID()
}

func (r *runScope) notificationURL(property string) (dag.Value, error) {
	event, _ := r.Notification["event"].(string)
	status, err := r.status(property, models.Event(event))
	var pairs []string
	for token, value := range map[string]string{
		"$jobId": r.jobID(), "$actionId": r.parentID(), "$parentId": r.properties.Get(parentProperty), "$nodeName": string(r.TaskID), "$status": status,
	} {
		// Oozie leaves : and @ as they are, and they are safe in a query.
		pairs = append(pairs, token, strings.NewReplacer("%3A", ":", "%40", "@").Replace(url.QueryEscape(value)))
	}
	return strings.NewReplacer(pairs...).Replace(r.properties.Get(property)), err
}

// These maps give a run's $status: by the event, or after a failure by the type of the task that failed.
var (
	eventStatuses   = map[models.Event]string{models.EventStart: "RUNNING", models.EventSuccess: "SUCCEEDED", models.EventCancel: "KILLED"}
	failureStatuses = map[string]string{"kill": "KILLED", "workflow": "KILLED", "inputs": "TIMEDOUT"}
)

// status returns Oozie's $status for an event.
func (r *runScope) status(property string, event models.Event) (string, error) {
	if property == actionURL {
		return r.nodeStatus(event)
	}
	if status, known := eventStatuses[event]; known {
		return status, nil
	}
	for i := range r.Graph.Tasks {
		task := &r.Graph.Tasks[i]
		status := failureStatuses[task.Type]
		if status == "" {
			continue
		}
		if result, _, err := r.Task(task.ID); err != nil || result.State == models.TaskFailed {
			return status, err
		}
	}
	return "FAILED", nil
}

func (r *runScope) nodeStatus(event models.Event) (string, error) {
	if event == models.EventStart {
		return "S:RUNNING", nil
	}
	result, _, err := r.Task(r.TaskID)
	if err != nil {
		return "", err
	}
	// The task may have been cleared since the event, so the event decides its state.
	if result.State = models.TaskSuccess; event == models.EventFailure {
		result.State = models.TaskFailed
	}
	node, err := r.nodeResult(r.TaskID, result)
	return "T:" + node.Transition, err
}
