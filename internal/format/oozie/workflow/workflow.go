// Package workflow reads an Oozie workflow definition, and checks it as Oozie does when a job is submitted. Read, in
// read.go, lists the stages of the checks, which the other files implement.
package workflow

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// StartName is the name of the start node, which has none in the file.
const StartName = ":start:"

// Workflow is a definition that passed the checks. No expression in it has been evaluated.
type Workflow struct {
	Name       string
	Parameters []Parameter
	// Global and SLA are nil if the definition has none.
	Global, SLA *xmltree.Element
	// Nodes are in the order of the file, so start is the first and end the last.
	Nodes []*Node
	At    dag.Position

	byName map[string]*Node
}

// Node returns the node of that name, or nil.
func (w *Workflow) Node(name string) *Node { return w.byName[name] }

// Parameter is a property that the definition asks for.
type Parameter struct {
	Name string
	// HasDefault is also true for an empty <value/>.
	HasDefault bool
	At         dag.Position
}

// Kind is the name of a node's element.
type Kind string

const (
	Start    Kind = "start"
	End      Kind = "end"
	Kill     Kind = "kill"
	Decision Kind = "decision"
	Fork     Kind = "fork"
	Join     Kind = "join"
	Action   Kind = "action"
)

// Node is a control or action node. The fields that do not apply to its Kind are zero.
type Node struct {
	Name string
	Kind Kind
	At   dag.Position
	// Reachable is set if a route leads here from start. The Transitions of an unreachable node may name unknown nodes.
	Reachable bool
	// Transitions are an action's ok and error, a decision's cases and then its default, or a fork's paths.
	// A name may come more than once.
	Transitions []string

	// Type is the name of an action's Body, such as shell.
	Type      string
	Body, SLA *xmltree.Element
	// These fields are an action's attributes as written, or "".
	Cred, RetryMax, RetryInterval, RetryPolicy string

	// Cases are the cases of a decision. Each belongs to the transition with the same index.
	Cases []Case
	// Message is the message of a kill node.
	Message string
	// Paths is the number of parallel paths that a join waits for. It is 0 if no fork leads to the join.
	Paths int

	element *xmltree.Element
	// transitionsAt holds the position of each transition.
	transitionsAt []dag.Position
}

type Case struct {
	Text string
	At   dag.Position
}
