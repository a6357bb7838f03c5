package azkaban

import (
	"cmp"
	"hash/fnv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Syntax is that of the DAGs which flows are compiled to.
const Syntax = "azkaban"

// DagID returns the id of a flow's DAG.
func DagID(project models.ProjectName, flow string) models.DagID {
	return models.DagID(dag.Spell(string(project)) + "." + dag.Spell(flow))
}

// TaskID returns the id of the task that Azkaban calls by a nested id, such as node:job.
func TaskID(nestedID string) models.TaskID {
	names := strings.Split(nestedID, dag.MemberSeparator)
	for i := range names {
		names[i] = dag.Spell(names[i])
	}
	return models.TaskID(strings.Join(names, dag.MemberSeparator))
}

// NodeName returns what Azkaban calls a task within its flow.
func NodeName(task *dag.Task) string {
	if task.Name != "" {
		return task.Name
	}
	return string(task.ID[strings.LastIndex(string(task.ID), dag.MemberSeparator)+1:])
}

// NestedID undoes TaskID.
func NestedID(graph *dag.Graph, task *dag.Task) string {
	if task.Within == "" {
		return NodeName(task)
	}
	return NestedID(graph, graph.Task(task.Within)) + dag.MemberSeparator + NodeName(task)
}

// ProjectID returns the number that stands for a project. It follows from the name, so a project of the DAG folder
// has one too, and it fits the int of a Java client.
func ProjectID(project models.ProjectName) int64 {
	hash := fnv.New32a()
	hash.Write([]byte(project))
	return int64(max(1, hash.Sum32()>>1))
}

// RuntimeParameter returns the name of the run parameter that sets a property for one job or embedded flow.
func RuntimeParameter(nestedID, key string) string {
	return "runtimeProperty[" + nestedID + "][" + key + "]"
}

// SubmitUser returns whom a run counts as submitted by. For a trigger in a file that is whoever uploaded it.
func SubmitUser(graph *dag.Graph, triggeredBy models.UserName) string {
	return cmp.Or(string(triggeredBy), graph.Tables[uploadTable]["by"], "tideway")
}

// SetsFailureAction reports whether a flow's config has one, which a request overrides only if it says so.
func SetsFailureAction(graph *dag.Graph) bool {
	return graph.Tables[configTable]["failure.action"] != ""
}

// ForAdmins reports whether a flow parameter is one that Azkaban takes only from an admin.
func ForAdmins(parameter string) bool {
	return parameter == priorityParameter || parameter == executorParameter ||
		strings.HasPrefix(parameter, "azkaban.flow") || strings.HasPrefix(parameter, "azkaban.job")
}
