package oozie

import (
	"path"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

const (
	// globalProperty is the property that passes a <global> to a sub-workflow, as JSON.
	globalProperty = "oozie.wf.globalconf"
	parentProperty = "oozie.wf.parent.id"
)

// childDagID returns the id of the DAG that a coordinator or a sub-workflow action starts.
func (r *runScope) childDagID(string) (dag.Value, error) {
	uri, _, err := r.childWorkflow()
	if err != nil {
		return nil, err
	}
	file, err := r.locator().workflow(uri, r.app.kind == coordinatorKind)
	if err != nil {
		return nil, err
	}
	return string(dagID(r.app.project, file)), nil
}

// childProperties returns the properties of the workflow that a coordinator or a sub-workflow action starts.
func (r *runScope) childProperties(string) (dag.Value, error) {
	uri, properties, err := r.childWorkflow()
	if err != nil {
		return nil, err
	}
	if authority, rest := splitURI(uri); authority == "" && !path.IsAbs(rest) {
		uri = joinURI(r.appURI(), rest)
	}
	return job.Merge(properties, job.Properties{job.WorkflowPath: uri, parentProperty: r.parentID()}), nil
}

func (r *runScope) locator() locator {
	has := func(file string) bool {
		_, found := r.Graph.Tables[workflowsTable][file]
		return found
	}
	return locator{site: r.site, project: r.app.project, uploaded: r.app.uploaded, has: has, dir: r.app.dir(), uri: r.appURI()}
}

// childWorkflow returns the application path and the properties of the workflow to start.
func (r *runScope) childWorkflow() (uri string, properties job.Properties, err error) {
	if r.app.kind == coordinatorKind {
		return r.coordinatorWorkflow()
	}
	stored, env, err := r.currentNode()
	if err != nil {
		return "", nil, err
	}
	evaluate := func(text string) (value string) {
		if err == nil {
			value, err = el.EvaluateTrimmed(text, env)
		}
		return value
	}
	uri, properties = evaluate(stored.Body.TextOf("app-path")), job.Properties{job.UserName: r.properties.Get(job.UserName)}
	if err == nil && stored.Body.Child("propagate-configuration") != nil {
		if properties, err = r.resolvedProperties(); err == nil {
			properties[globalProperty], err = r.globalForChild(env)
		}
	}
	own := job.Properties{}
	for _, property := range stored.Body.Child("configuration").All("property") {
		own[evaluate(property.TextOf("name"))] = evaluate(property.TextOf("value"))
	}
	if err != nil {
		return "", nil, fatal(stored.At, err)
	}
	return uri, job.Merge(properties, own), nil
}

func (r *runScope) globalForChild(env *el.Env) (string, error) {
	own, inherited, err := r.global()
	if err == nil {
		inherited, err = action.EvaluateGlobal(own, inherited, env)
	}
	if err != nil {
		return "", err
	}
	text, err := dag.EncodeValue(inherited)
	return strings.TrimPrefix(string(text), "{}"), err
}
