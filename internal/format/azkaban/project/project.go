// Package project reads the files of an Azkaban project, Flow 1.0 or 2.0, into a checked model. It does no I/O and
// expands no variables, since those have values only when a job starts.
//
// read.go is the entry. jobfiles.go and stack.go read Flow 1.0, and flowfiles.go, trigger.go and yaml*.go read Flow
// 2.0. Both are checked by graph.go, embedding.go, jobchecks.go and commands.go. condition*.go hold the conditions.
package project

import "github.com/tideway-scheduler/tideway/internal/dag"

// Project is the result of Read. Its parts share memory, so callers must not change them.
type Project struct {
	// Version is 1 for .job files and 2 for .flow files.
	Version int
	// Flows are sorted by ID. With any error they may be incomplete or cyclic, and must not be run.
	Flows []*Flow
	// Errors and Warnings are sorted by file and line.
	Errors, Warnings []Problem
}

// Flow is a graph of jobs and embedded flows.
type Flow struct {
	// ID is the name of the last job in Flow 1.0, and of the file in Flow 2.0. A nested flow has an ID like file:node.
	ID string
	// Nested marks a flow that is written inside another, and is neither listed nor run alone.
	Nested bool
	At     dag.Position
	// Nodes are sorted by name. In Flow 1.0, a job that is in several flows is the same Node in each.
	Nodes []*Node
	// Config holds the properties that a 2.0 flow passes to all its nodes. A nested flow shares them with its Node.Own.
	Config Properties
	// Parameters maps each parameter name K to the default that the property param.override.K gives it.
	Parameters Properties
	// Trigger is nil if the flow has no schedule of its own.
	Trigger       *Trigger
	FailureAction FailureAction
	// Files are the sorted paths of the files that define the flow, without those of the flows that it embeds.
	Files []string
}

// FlowType is the type of a node that embeds a flow.
const FlowType = "flow"

// Node is a job, or a place where a flow is embedded.
type Node struct {
	Name string
	Type string
	At   dag.Position
	// DependsOn names nodes of the same flow, each once, in the order written.
	DependsOn []string
	// Condition is nil if the node has no condition.
	Condition   *Condition
	ConditionAt dag.Position
	// FlowID is the ID of the flow that a node of FlowType embeds.
	FlowID string
	// Dir is the working folder within the project; "." is its root.
	Dir string
	// Inherited is the .properties stack of a 1.0 job's folder, or nil.
	Inherited *PropertyStack
	Own       Properties
}

// Lookup returns the node's own value for key, or else the value that it inherits from its folder.
func (n *Node) Lookup(key string) (Property, bool) {
	if property, ok := n.Own[key]; ok {
		return property, true
	}
	return n.Inherited.Lookup(key)
}

// Trigger is the schedule that a .flow file gives itself.
type Trigger struct {
	// Cron is a Quartz expression that timetable accepts, and At is where it is written.
	Cron string
	At   dag.Position
	// HasDependencies is set if Azkaban would wait for events before it starts the flow.
	HasDependencies bool
}

// FailureAction says what becomes of the other jobs of a run when one fails for good.
type FailureAction string

// The values of failure.action. FinishRunning is the default.
const (
	FinishRunning  FailureAction = "finish_currently_running"
	CancelAll      FailureAction = "cancel_all"
	FinishPossible FailureAction = "finish_all_possible"
)

// InOrder returns the nodes, each after the nodes that it depends on. The flow must have no errors.
func (f *Flow) InOrder() []*Node {
	byName := make(map[string]*Node, len(f.Nodes))
	for _, node := range f.Nodes {
		byName[node.Name] = node
	}
	return topologicalSort(f.Nodes, func(node *Node) (parents []*Node) {
		for _, name := range node.DependsOn {
			parents = append(parents, byName[name])
		}
		return parents
	}, func([]*Node) {})
}

// HandledFailures returns, for each node with children, whether every child has a macro other than all_success. The
// failure of such a node does not fail the flow.
func (f *Flow) HandledFailures() map[string]bool {
	handled := map[string]bool{}
	for _, node := range f.Nodes {
		handles := node.Condition != nil && node.Condition.Macro != AllSuccess
		for _, parent := range node.DependsOn {
			soFar, seen := handled[parent]
			handled[parent] = handles && (soFar || !seen)
		}
	}
	return handled
}
