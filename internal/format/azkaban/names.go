package azkaban

import (
	"cmp"
	"hash/fnv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Syntax is the name of this format in compiled DAGs.
const Syntax = "azkaban"

func DagID(project models.ProjectName, flow string) models.DagID {
	return models.DagID(dag.SanitizeName(string(project)) + "." + dag.SanitizeName(flow))
}

// TaskID returns the id of the task that Azkaban calls by a nested id, such as node:job.
func TaskID(nestedID string) models.TaskID {
	names := strings.Split(nestedID, dag.MemberSeparator)
	for i := range names {
		names[i] = dag.SanitizeName(names[i])
	}
	return models.TaskID(strings.Join(names, dag.MemberSeparator))
}

// NodeName returns the name of a task's job within its own flow.
func NodeName(task *dag.Task) string {
	return cmp.Or(task.Name, string(task.ID[strings.LastIndex(string(task.ID), dag.MemberSeparator)+1:]))
}

// NestedID returns Azkaban's nested id of a task, such as node:job. It is the inverse of TaskID.
func NestedID(graph *dag.Graph, task *dag.Task) string {
	if task.Within == "" {
		return NodeName(task)
	}
	return NestedID(graph, graph.Task(task.Within)) + dag.MemberSeparator + NodeName(task)
}

// ProjectID returns Azkaban's numeric id of a project. It is a hash of the name, so that a project in the DAG folder
// has an id too, and it fits the int of a Java client.
func ProjectID(project models.ProjectName) int64 {
	hash := fnv.New32a()
	hash.Write([]byte(project))
	return int64(max(1, hash.Sum32()>>1))
}

// RuntimeParameter returns the name of the run parameter that sets a property for one job or embedded flow.
func RuntimeParameter(nestedID, key string) string {
	return "runtimeProperty[" + nestedID + "][" + key + "]"
}

// SubmitUser returns the user who submitted a run. A run that a .flow file's trigger started counts as the uploader's.
func SubmitUser(graph *dag.Graph, triggeredBy models.UserName) string {
	return cmp.Or(string(triggeredBy), graph.Tables[uploadTable]["by"], "tideway")
}

// SetsFailureAction reports whether a flow's config sets failure.action. A request then overrides it only with
// failureActionOverride.
func SetsFailureAction(graph *dag.Graph) bool {
	return graph.Tables[configTable]["failure.action"] != ""
}

// ForAdmins reports whether Azkaban accepts a flow parameter only from an admin.
func ForAdmins(parameter string) bool {
	return parameter == priorityParameter || parameter == executorParameter ||
		strings.HasPrefix(parameter, "azkaban.flow") || strings.HasPrefix(parameter, "azkaban.job")
}
