package oozie

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/coordinator"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// Definition is a compiled DAG with what it was made from, for those who translate it.
type Definition struct {
	dag.Definition
	// File is the path of its XML within the project. One of Workflow and Coordinator is set.
	File        string
	Workflow    *workflow.Workflow
	Coordinator *coordinator.Coordinator
	// Root is that of the file, or nil if it lies outside the project.
	Root *xmltree.Element
	// Properties are those of a run that is given none. Own are the ones that it also has when another starts it, and
	// Defaults those of config-default.xml and its like.
	Properties, Own, Defaults job.Properties

	locator locator
}

// Definitions is Read that also returns each of the DAGs as a Definition.
func (f Format) Definitions(files dag.ProjectFiles) ([]*Definition, dag.Parsed) {
	p := f.open(files)
	parsed := p.compile()
	var all []*Definition
	for _, compiled := range parsed.Definitions {
		a := loadApplication(compiled.DAG)
		d := &Definition{Definition: compiled, File: a.file, Properties: a.staticProperties(), Own: job.Merge(a.parameters, a.defaults), Defaults: a.defaults}
		d.locator = p.locator(a.dir(), folderOf(d.Properties.Get(a.kind.pathKey)))
		if document := p.document(a.file); document != nil {
			d.Root = document.root
		}
		if a.kind == workflowKind {
			d.Workflow = p.document(a.file).flow
		} else {
			d.Coordinator, _ = loadJSON[*coordinator.Coordinator](compiled.DAG, definitionTable, "") // It has just been stored.
		}
		all = append(all, d)
	}
	return all, parsed
}

// URI returns what the application calls its folder.
func (d *Definition) URI() string { return d.locator.uri }

// ChildWorkflow returns the file of the workflow that an application path names, from the project's folder.
func (d *Definition) ChildWorkflow(uri string) (string, error) {
	return d.locator.workflow(uri, d.Coordinator != nil)
}
