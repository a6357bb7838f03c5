package project

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/java"
)

// readJobFiles reads a Flow 1.0 project. All its jobs form one graph. Each job that no other job depends on defines a
// flow, which consists of that job and its ancestors.
func (r *reader) readJobFiles(jobFiles, propertiesFiles []dag.File) {
	for _, file := range jobFiles {
		if !r.countJob(dag.Position{File: file.Path}) {
			return
		}
	}
	folders := r.readStacks(propertiesFiles)
	g := newGraph("the project")
	for _, file := range jobFiles {
		v := r.readJob(file, folders)
		if r.overLimit {
			return
		}
		r.addVertex(g, v)
	}
	r.link(g)

	lastJobs := map[string]*vertex{}
	for _, v := range g.vertices {
		root, _ := v.Lookup("root.node")
		if !r.countSteps(len(root.Value)/bytesPerValue, root.At) {
			return
		}
		if !v.hasChildren || java.IsTrue(root.Value) {
			lastJobs[v.Name] = v
		}
	}
	for _, v := range g.vertices {
		if v.Type == FlowType {
			r.checkFlowName(v, g, lastJobs)
		}
		if lastJobs[v.Name] != nil && !r.overLimit {
			r.flows = append(r.flows, r.flowEndingIn(v, g))
		}
	}
}

func (r *reader) readJob(file dag.File, folders stacks) *vertex {
	node := &Node{Name: nameOf(file.Path), At: dag.Position{File: file.Path, Line: 1}, Dir: path.Dir(file.Path)}
	node.Inherited = folders.of(node.Dir)
	v := &vertex{Node: node}
	var read bool
	if node.Own, read = r.readDefinition(file); !read {
		return v
	}
	jobType, _ := node.Lookup("type")
	switch node.Type = jobType.Value; node.Type {
	case "":
		r.errors.addf(MissingType, node.At, "job %.250q has no type: add a line such as type=command", node.Name)
	case FlowType:
		name, _ := node.Lookup("flow.name")
		node.FlowID = name.Value
	}
	dependencies, _ := node.Lookup("dependencies")
	if !r.countSteps(stepsPerItem*strings.Count(dependencies.Value, ",")+(len(dependencies.Value)+len(node.Type)+len(node.FlowID))/bytesPerValue, node.At) {
		return v
	}
	for name := range strings.SplitSeq(dependencies.Value, ",") {
		v.dependOn(Property{Value: name, At: dependencies.At})
	}
	condition, _ := node.Lookup("condition")
	r.setCondition(node, condition)
	r.checkJob(node, node.Inherited.push(node.Own))
	return v
}

func (r *reader) checkFlowName(v *vertex, g *graph, lastJobs map[string]*vertex) {
	name, _ := v.Lookup("flow.name")
	switch {
	case lastJobs[v.FlowID] != nil:
	case v.FlowID == "":
		jobType, _ := v.Lookup("type")
		r.errors.addf(MissingEmbeddedFlow, jobType.At, "job %.250q has type flow but no flow.name: name the last job of the flow to embed", v.Name)
	case g.byName[v.FlowID] != nil:
		r.errors.addf(MissingEmbeddedFlow, name.At,
			"%.250q is not a flow, because other jobs depend on it: name the flow's last job, or add root.node=true to %s",
			v.FlowID, g.byName[v.FlowID].At.File)
	default:
		r.errors.addf(MissingEmbeddedFlow, name.At, "there is no flow %.250q: %s", v.FlowID, r.suggest(v.FlowID, maps.Keys(lastJobs)))
	}
}

// flowEndingIn returns the flow of a job and all its ancestors.
func (r *reader) flowEndingIn(last *vertex, g *graph) *Flow {
	flow := &Flow{ID: last.Name, At: last.At, FailureAction: FinishRunning}
	seen := map[*PropertyStack]bool{}
	members, steps := g.withAncestors(last)
	if g.flowsSize += steps; g.flowsSize > MaxFlowsSize {
		r.exceedFlowsSize(last.At)
	}
	for _, v := range members {
		flow.Nodes = append(flow.Nodes, v.Node)
		flow.Files = append(flow.Files, v.At.File)
		for stack := v.Inherited; stack != nil && !seen[stack]; stack = stack.Parent {
			seen[stack] = true
			flow.Files = append(flow.Files, stack.Files...)
		}
	}
	sortNodes(flow.Nodes)
	slices.Sort(flow.Files)
	// Use the nearest param_override.properties, so that a zip may hold the whole project in one top folder.
	for stack := last.Inherited; stack != nil && flow.Parameters == nil; stack = stack.Parent {
		flow.Parameters = stack.parameters
	}
	r.countSteps(len(flow.Files), last.At)
	return flow
}
