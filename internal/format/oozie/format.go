// Package oozie compiles the workflows, coordinators and bundles of Oozie applications to DAGs, and evaluates them as
// they run. Its subpackages read and check the definitions, and carry out the actions.
//
// compiler.go, submission.go, application.go and locate.go find the definitions and their properties. workflow.go,
// node.go, coordinator.go and bundle.go compile them. evaluators.go lists what is evaluated during a run, and step.go
// what runs on a worker. The other files each serve one entry of those two lists.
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

// Syntax is the name of this format in compiled DAGs.
const Syntax = "oozie"

// Site says where the files of a Hadoop cluster are found.
type Site struct {
	// Paths maps URI prefixes to absolute folders.
	Paths map[string]string
	// DagFolder is the absolute path of the DAG folder. An application that Paths maps into that folder is run as a DAG.
	DagFolder string
}

// Format is the dag.ProjectFormat of Oozie applications.
type Format struct {
	Site Site
	// Given are properties from the command line. If it is not nil and the user named the project itself, the project
	// counts as submitted with them, and a parameter without a value is an error.
	Given job.Properties
}

// definitionKind holds the names that differ between workflows, coordinators and bundles.
type definitionKind struct {
	// root is the name of the root element.
	root string
	// file is the default file name, for an application path that names a folder.
	file string
	// pathKey is the property that holds the application path.
	pathKey  string
	defaults string
}

var (
	workflowKind    = &definitionKind{"workflow-app", "workflow.xml", job.WorkflowPath, "config-default.xml"}
	coordinatorKind = &definitionKind{"coordinator-app", "coordinator.xml", job.CoordinatorPath, "coord-config-default.xml"}
	bundleKind      = &definitionKind{"bundle-app", "bundle.xml", job.BundlePath, "bundle-config-default.xml"}

	// kinds lists each kind before the kinds that it can start.
	kinds = []*definitionKind{bundleKind, coordinatorKind, workflowKind}
)

// kindOf returns nil for a file that is not a definition. A file with no root element is judged by its name, so that a
// damaged definition is reported and not ignored.
func kindOf(file string, root *xmltree.Element) *definitionKind {
	for _, k := range kinds {
		if root == nil && path.Base(file) == k.file || root != nil && root.Name == k.root {
			return k
		}
	}
	return nil
}

func (Format) Name() string { return Syntax }

// Marks reports whether a file is a workflow, a coordinator or a bundle.
func (f Format) Marks(file string, head func() []byte) bool {
	if !f.Defines(file) || path.Ext(file) != ".xml" {
		return false
	}
	root, _ := xmltree.Read(file, bytes.NewReader(head()), dag.HeadSize)
	return kindOf(file, root) != nil
}

func (Format) Defines(file string) bool {
	return slices.Contains([]string{".xml", ".properties"}, path.Ext(file)) && !strings.Contains("/"+file, "/.") && !strings.HasPrefix(file, "__MACOSX/")
}

// Read compiles each workflow, each coordinator that is in no bundle, and each coordinator of each bundle.
func (f Format) Read(files dag.FileSet) dag.Parsed { return f.open(files).compile() }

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

// nameOf returns the name of a file's DAG within its project.
func nameOf(file string) string {
	return dag.SanitizeName(strings.ReplaceAll(strings.TrimSuffix(file, ".xml"), "/", "."))
}

// dagID returns the id of a file's DAG. file is relative to the project's folder, and may lead into another project.
func dagID(project models.ProjectName, file string) models.DagID {
	return models.DagID(nameOf(path.Join(string(project), file)))
}
