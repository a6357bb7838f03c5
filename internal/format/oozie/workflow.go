package oozie

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/models"
)

// storedWorkflow is the part of a workflow, apart from its nodes, that is stored in the DAG for use at run time.
type storedWorkflow struct {
	Name   string           `json:"name"`
	Global *xmltree.Element `json:"global,omitempty"`
}

// workflowCompiler compiles one workflow to a DAG.
type workflowCompiler struct {
	*projectCompiler
	*dag.DAG
	flow *workflow.Workflow
	// properties are those of a run that is given no parameters.
	properties job.Properties
	// edges holds the incoming edges of each node.
	edges map[string][]dag.Edge
	// lookupTasks maps a node to its lookup task, if it has one.
	lookupTasks map[models.TaskID]models.TaskID
	functions   el.Functions
}

func (p *projectCompiler) addWorkflow(d *document) {
	a, sources := p.applicationOf(d)
	static, submitted := a.staticProperties(), p.isSubmitted(d)
	options := workflow.Options{Child: !submitted, SkipForkJoin: strings.EqualFold(static.Get("oozie.wf.validate.ForkJoin"), "false")}
	flow := workflow.Read(d.root, options, &p.report)
	if flow == nil {
		return
	}
	d.flow = flow
	w := &workflowCompiler{projectCompiler: p, flow: flow, properties: static, edges: edgesOf(flow), DAG: &dag.DAG{
		ID: dagID(p.files.Name, d.path), Description: flow.Name,
		ForeignDAG: dag.ForeignDAG{Name: nameOf(d.path), MustReachEnd: true, Tables: a.tables()},
		Notify:     notificationRule(workflowURL, models.EventStart, models.EventSuccess, models.EventFailure, models.EventCancel),
	}}
	w.lookupTasks, w.functions = map[models.TaskID]models.TaskID{}, new(el.WorkflowJob).Env(fileFunctions(nil)).Functions
	w.declareParameters(submitted && p.files.Named && p.Given != nil)
	declareURLs(w.DAG, a, workflowURL, actionURL)
	storeJSON(w.DAG, definitionTable, "", storedWorkflow{Name: flow.Name, Global: flow.Global})
	p.addTimeLimits(w.DAG, "", flow.SLA)
	for _, node := range flow.Nodes {
		if node.Reachable && node.Kind != workflow.Start {
			w.addNode(node)
		}
	}
	for i := range w.Tasks {
		for _, branch := range w.Tasks[i].Switch {
			branch.Then[0] = cmp.Or(w.lookupTasks[branch.Then[0]], branch.Then[0])
		}
	}
	p.add(w.DAG, flow.At, submitted, sources...)
}

// declareParameters makes each of <parameters> that has no value a required parameter of the DAG. If the workflow is
// being submitted from the command line, a missing value is an error at once.
func (w *workflowCompiler) declareParameters(submitted bool) {
	required := map[string]bool{}
	for _, parameter := range w.flow.Parameters {
		if parameter.HasDefault || w.properties[parameter.Name] != "" {
			continue
		}
		if required[parameter.Name] = true; submitted {
			w.report.Errorf(parameter.At, "E0738", "the parameter %s has no value: give it a <value>, set it in job.properties, or give --param %[1]s=VALUE", parameter.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(required)) {
		w.Params = append(w.Params, dag.Param{Name: name, Type: dag.StringParam})
	}
}

// edgesOf returns the incoming edges of each node: one for each transition of a reachable node other than start.
func edgesOf(flow *workflow.Workflow) map[string][]dag.Edge {
	edges := map[string][]dag.Edge{}
	for _, node := range flow.Nodes {
		if !node.Reachable || node.Kind == workflow.Start {
			continue
		}
		for i, to := range node.Transitions {
			when := dag.OnSuccess
			switch {
			case node.Kind == workflow.Action && i == 1:
				when = dag.OnFailure
			case node.Kind == workflow.Decision && slices.Contains(node.Transitions[i+1:], to):
				// Several cases with the same target need only one edge, since a decision takes one transition.
				continue
			case node.Kind == workflow.Decision && i == len(node.Cases):
				when = dag.OnDefault
			case node.Kind == workflow.Decision:
				when = dag.OnChosen
			}
			edges[to] = append(edges[to], dag.Edge{From: models.TaskID(node.Name), When: when})
		}
	}
	return edges
}
