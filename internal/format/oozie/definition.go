package oozie

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/coordinator"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// Definition is a compiled DAG together with the model that it was compiled from, for the converter.
type Definition struct {
	dag.Definition
	// File is the path of the XML file within the project. Either Workflow or Coordinator is set.
	File        string
	Workflow    *workflow.Workflow
	Coordinator *coordinator.Coordinator
	// Root is the file's root element, or nil if the file lies outside the project.
	Root *xmltree.Element
	// Properties are the properties of a run that is given no parameters. Own holds only those from <parameters> and
	// the defaults files, which also apply to a sub-run. Defaults holds only those from files such as
	// config-default.xml.
	Properties, Own, Defaults job.Properties

	locator locator
}

// Definitions compiles a project like Read, and also returns each DAG as a Definition.
func (f Format) Definitions(files dag.FileSet) ([]*Definition, dag.Parsed) {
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
			d.Coordinator, _ = loadJSON[*coordinator.Coordinator](compiled.DAG, definitionTable, "") // compile has just stored it.
		}
		all = append(all, d)
	}
	return all, parsed
}

// URI returns the URI of the application's folder.
func (d *Definition) URI() string { return d.locator.uri }

// ChildWorkflow returns the file of the workflow that an application path names, relative to the project's folder.
func (d *Definition) ChildWorkflow(uri string) (string, error) {
	return d.locator.workflow(uri, d.Coordinator != nil)
}
