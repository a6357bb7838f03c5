// Package oozie compiles the workflows, coordinators and bundles of Oozie applications to DAGs, and evaluates them as
// they run. Its subpackages read and check the definitions, and do the work of actions.
package oozie

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/models"
)

// Syntax is that of the DAGs which definitions are compiled to.
const Syntax = "oozie"

// Site says where the files of a Hadoop cluster are found.
type Site struct {
	// Paths maps the beginnings of URIs to absolute folders.
	Paths map[string]string
	// DagFolder is absolute. An application path that is mapped into it names a DAG.
	DagFolder string
}

// Format is the dag.ProjectFormat of Oozie applications.
type Format struct {
	Site Site
	// Given are properties from a command line. Unless it is nil, a project that is named counts as submitted with them,
	// and so must have all its parameters.
	Given job.Properties
}

// definitionKind is a sort of definition.
type definitionKind struct {
	// root is the name of its element.
	root string
	// file is what it is called where an application path names a folder.
	file string
	// pathKey is the property that names it.
	pathKey  string
	defaults string
}

var (
	workflowKind    = &definitionKind{"workflow-app", "workflow.xml", job.WorkflowPath, "config-default.xml"}
	coordinatorKind = &definitionKind{"coordinator-app", "coordinator.xml", job.CoordinatorPath, "coord-config-default.xml"}
	bundleKind      = &definitionKind{"bundle-app", "bundle.xml", job.BundlePath, "bundle-config-default.xml"}

	// kinds has each after those that start it.
	kinds = []*definitionKind{bundleKind, coordinatorKind, workflowKind}
)

// kindOf returns nil for what is no definition. A file with no root at all is judged by its name, so that a definition
// that has been damaged is an error.
func kindOf(file string, root *xmltree.Element) *definitionKind {
	for _, k := range kinds {
		if root == nil && path.Base(file) == k.file || root != nil && root.Name == k.root {
			return k
		}
	}
	return nil
}

// Name returns Syntax.
func (Format) Name() string { return Syntax }

// Marks reports whether a file is a workflow, a coordinator or a bundle.
func (f Format) Marks(file string, head func() []byte) bool {
	if !f.Defines(file) || path.Ext(file) != ".xml" {
		return false
	}
	root, _ := xmltree.Read(file, bytes.NewReader(head()), dag.HeadSize)
	return kindOf(file, root) != nil
}

// Defines reports whether Read needs a file.
func (Format) Defines(file string) bool {
	return slices.Contains([]string{".xml", ".properties"}, path.Ext(file)) && !strings.Contains("/"+file, "/.") && !strings.HasPrefix(file, "__MACOSX/")
}

// Read compiles each workflow, each coordinator that no bundle has, and each coordinator of each bundle.
func (f Format) Read(files dag.ProjectFiles) dag.Parsed { return f.open(files).compile() }

func (p *projectCompiler) compile() dag.Parsed {
	for _, definition := range p.definitions {
		switch {
		case definition.problem != nil:
		case definition.kind == bundleKind:
			p.addScheduled(definition, "bundle", p.addBundle)
		case definition.kind == coordinatorKind:
			p.addScheduled(definition, "coordinator", p.addCoordinator)
		default:
			p.addWorkflow(definition)
		}
	}
	if p.report.Failed() {
		p.compiled = nil
	}
	return dag.Parsed{Definitions: p.compiled, Errors: p.report.Errors, Warnings: p.report.Warnings}
}

// nameOf returns what the DAG of a file is called within its project.
func nameOf(file string) string {
	return dag.Spell(strings.ReplaceAll(strings.TrimSuffix(file, ".xml"), "/", "."))
}

// dagID takes the path of a file from the project's folder, which may lead to another project.
func dagID(project models.ProjectName, file string) models.DagID {
	return models.DagID(nameOf(path.Join(string(project), file)))
}
