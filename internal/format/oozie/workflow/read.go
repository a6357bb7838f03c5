package workflow

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/schema"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// maxNodes bounds the nodes of a definition, and so the depth of the recursive walks.
const maxNodes = 10_000

// Options say how a definition is started.
type Options struct {
	// SkipForkJoin is for a job that sets oozie.wf.validate.ForkJoin=false.
	SkipForkJoin bool
	// Child is set for a workflow that only another definition starts. The parent may pass down a name-node and a
	// resource-manager, so they are not required. It may also turn off the fork and join checks, so these only warn.
	Child bool
}

// Read returns the workflow in root, or nil if it adds an error to the report. It stops after the first stage that
// finds an error. The caller checks whether the parameters have values.
func Read(root *xmltree.Element, options Options, report *job.Report) *Workflow {
	r := &reader{root: root, options: options}
	defer report.Add(&r.report)
	for _, stage := range []func(){r.checkSchema, r.readHead, r.readNodes, r.followTransitions, r.checkClusters, r.pairForks, r.warn} {
		if stage(); r.report.Failed() {
			return nil
		}
	}
	return r.flow
}

type reader struct {
	root    *xmltree.Element
	options Options
	// report is separate from the caller's, which may hold the errors of other files.
	report job.Report
	flow   *Workflow
	// order holds the reachable nodes, each after every node that leads to it.
	order []*Node
}

func (r *reader) checkSchema() {
	if r.root.Name != "workflow-app" {
		r.report.Errorf(r.root.At, "E0701", "a workflow begins with <workflow-app>, not <%s>: name the file of a workflow", r.root.Name)
		return
	}
	schema.Check(r.root, &r.report)
}

func (r *reader) readHead() {
	r.flow = &Workflow{
		Name: r.root.Attrs["name"], At: r.root.At, byName: map[string]*Node{},
		Global: r.root.Child("global"), SLA: r.root.Child("info"),
	}
	for _, property := range r.root.Child("parameters").All("property") {
		name := property.Child("name")
		if name.Text == "" {
			r.report.Errorf(name.At, "E0739", "a parameter has an empty name: give it one, or remove the <property>")
		}
		r.flow.Parameters = append(r.flow.Parameters, Parameter{Name: name.Text, HasDefault: property.Child("value") != nil, At: property.At})
	}
}

// readNodes builds the nodes, and makes the checks that also apply to unreachable nodes.
func (r *reader) readNodes() {
	elements := r.root.All(string(Start), string(Decision), string(Fork), string(Join), string(Kill), string(Action), string(End))
	if len(elements) > maxNodes {
		r.report.Errorf(elements[maxNodes].At, "", "the workflow has %d nodes, and at most %d are allowed: move some to sub-workflows",
			len(elements), maxNodes)
		return
	}
	types := schema.ActionTypes()
	for _, e := range elements {
		n := newNode(e)
		if n.Kind == Action && !slices.Contains(types, n.Type) {
			r.report.Errorf(n.Body.At, "E0723", "action %q is of the type %s, which cannot be run: use one of %s", n.Name, n.Type, dag.Join(types))
		}
		if first := r.flow.Node(n.Name); first != nil {
			r.report.Errorf(n.At, "E0705", "the node on line %d is named %q too: rename one", first.At.Line, n.Name)
		} else {
			r.flow.byName[n.Name] = n
		}
		if i := slices.Index(n.Transitions, n.Name); i >= 0 {
			r.report.Errorf(n.transitionsAt[i], "E0706", "%s %q goes to itself: name another node", n.Kind, n.Name)
		}
		r.flow.Nodes = append(r.flow.Nodes, n)
	}
}

// newNode relies on the element having passed the schema.
func newNode(e *xmltree.Element) *Node {
	n := &Node{Name: e.Attrs["name"], Kind: Kind(e.Name), At: e.At, element: e}
	switch n.Kind {
	case Start:
		n.Name = StartName
		n.addTransitions("to", e)
	case Join:
		n.addTransitions("to", e)
	case Fork:
		n.addTransitions("start", e.Children...)
	case Decision:
		choices := e.Child("switch")
		n.addTransitions("to", choices.Children...)
		for _, c := range choices.All("case") {
			n.Cases = append(n.Cases, Case{Text: c.Text, At: c.At})
		}
	case Action:
		n.addTransitions("to", e.All("ok", "error")...)
		n.Body, n.Type, n.SLA = e.Children[0], e.Children[0].Name, e.Child("info")
		n.Cred, n.RetryMax = e.Attrs["cred"], e.Attrs["retry-max"]
		n.RetryInterval, n.RetryPolicy = e.Attrs["retry-interval"], e.Attrs["retry-policy"]
	case Kill:
		n.Message = e.TextOf("message")
	case End:
	}
	return n
}

func (n *Node) addTransitions(attribute string, elements ...*xmltree.Element) {
	for _, e := range elements {
		n.Transitions, n.transitionsAt = append(n.Transitions, e.Attrs[attribute]), append(n.transitionsAt, e.At)
	}
}

// needsNoCluster are the types of action that need neither a name-node nor a resource-manager.
var needsNoCluster = []string{"fs", "sub-workflow", "ssh", "email"}

// checkClusters reports actions without a name node or a resource manager. Like Oozie, it also checks unreachable actions.
func (r *reader) checkClusters() {
	if r.options.Child {
		return
	}
	manager := []string{"job-tracker", "resource-manager"}
	for _, n := range r.flow.Nodes {
		if n.Kind != Action || slices.Contains(needsNoCluster, n.Type) {
			continue
		}
		if n.Body.Child("name-node") == nil && r.flow.Global.Child("name-node") == nil {
			r.report.Errorf(n.Body.At, "E0701", "action %q has no <name-node>: add one to it or to <global>", n.Name)
		}
		if n.Body.Child(manager...) == nil && r.flow.Global.Child(manager...) == nil {
			r.report.Errorf(n.Body.At, "E0701", "action %q has no <resource-manager> or <job-tracker>: add one to it or to <global>", n.Name)
		}
	}
}
