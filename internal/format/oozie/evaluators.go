package oozie

import (
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/models"
)

// Each of these languages computes one kind of value during a run, from the XML that is stored in the DAG's tables. The
// source of an expression is not code: it only selects what to evaluate, or is shown to users.
const (
	actionLanguage          dag.Language = "oozie-action"
	caseLanguage            dag.Language = "oozie-case"
	messageLanguage         dag.Language = "oozie-message"
	lookupLanguage          dag.Language = "oozie-lookup"
	retryLanguage           dag.Language = "oozie-retry"
	childDagLanguage        dag.Language = "oozie-callee"
	childPropertiesLanguage dag.Language = "oozie-properties"
	inputsLanguage          dag.Language = "oozie-inputs"
	slaLanguage             dag.Language = "oozie-sla"
	urlLanguage             dag.Language = "oozie-url"
)

// Languages returns the evaluators of compiled definitions.
func Languages(site Site) dag.Languages {
	languages := dag.Languages{}
	for language, evaluate := range map[dag.Language]func(*runScope, string) (dag.Value, error){
		actionLanguage: (*runScope).actionInput, caseLanguage: (*runScope).caseHolds, messageLanguage: (*runScope).killMessage, lookupLanguage: (*runScope).lookupInput,
		retryLanguage: (*runScope).retry, childDagLanguage: (*runScope).childDagID, childPropertiesLanguage: (*runScope).childProperties, inputsLanguage: (*runScope).inputs,
		slaLanguage: (*runScope).sla, urlLanguage: (*runScope).notificationURL,
	} {
		languages[language] = evaluator{site, evaluate}
	}
	return languages
}

type evaluator struct {
	site     Site
	evaluate func(*runScope, string) (dag.Value, error)
}

func (e evaluator) Evaluate(source string, scope *dag.Scope) (dag.Value, error) {
	if err := scope.Budget.Spend(dag.StepsFor(len(scope.Run.Params))); err != nil {
		return nil, err
	}
	a := loadApplication(scope.Graph.DAG)
	return e.evaluate(&runScope{Scope: scope, site: e.site, app: a, properties: a.propertiesOf(scope)}, source)
}

// runScope is a run of a workflow or a coordinator, as one of its tasks sees it.
type runScope struct {
	*dag.Scope
	site       Site
	app        *application
	properties job.Properties
}

func (r *runScope) node(id models.TaskID) (storedNode, error) {
	if err := r.Budget.Spend(dag.Steps(len(r.Graph.Tables[definitionTable][string(id)]) / 2)); err != nil {
		return storedNode{}, err
	}
	return loadJSON[storedNode](r.Graph.DAG, definitionTable, id)
}

// resolvedProperties returns the properties with each ${name} substituted, which can make many copies of a long value.
func (r *runScope) resolvedProperties() (job.Properties, error) {
	resolved := make(job.Properties, len(r.properties))
	for name := range r.properties {
		resolved[name] = r.properties.Get(name)
		if err := r.Budget.Spend(dag.Steps(len(resolved[name]))); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

// jobID returns an id in the form of Oozie's job ids, since scripts make file names of them.
func (r *runScope) jobID() string {
	if r.app.kind == coordinatorKind {
		return string(r.DagID) + "-C"
	}
	return fmt.Sprintf("%07d-%s-tideway-W", r.Run.Key, strings.Replace(r.Run.CreatedAt.UTC().Format("060102150405.000"), ".", "", 1))
}

func (r *runScope) appURI() string { return folderOf(r.properties.Get(r.app.kind.pathKey)) }

func (r *runScope) files() files.Resolver {
	return files.Resolver{
		Mapping: r.site.Paths, Root: r.Dir, AppDir: r.app.dir(), AppURI: r.appURI(),
		NameNode: r.properties.Get("nameNode"), User: r.properties.Get(job.UserName),
	}
}
