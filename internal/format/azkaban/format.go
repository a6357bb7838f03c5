// Package azkaban compiles the flows of an Azkaban project to DAGs, and runs their jobs. Package project reads and
// checks the files, and package jobplan resolves a job's properties and commands when it starts.
//
// format.go, flow.go and node.go compile. evaluators.go, properties.go and jobinput.go resolve a job during a run.
// step.go, yarn.go and callbacks.go run it on a worker. site.go holds the server's settings.
package azkaban

import (
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/models"
)

// Format is the dag.ProjectFormat of Azkaban projects.
type Format struct{ Site Site }

func (Format) Name() string { return Syntax }

func (Format) Marks(path string, _ func() []byte) bool { return project.Marks(path) }

func (Format) Defines(path string) bool { return project.Defines(path) }

// Read compiles every flow except the nested ones, which cannot be run alone.
func (f Format) Read(files dag.FileSet) dag.Parsed {
	read := f.Site.Server().Read(files.Files)
	c := &projectCompiler{site: f.Site, files: files, flows: map[string]*project.Flow{}, reported: map[dag.Problem]bool{}}
	for _, problem := range read.Errors {
		c.Errors = append(c.Errors, problem.Problem)
	}
	for _, problem := range read.Warnings {
		c.Warnings = append(c.Warnings, problem.Problem)
	}
	if len(c.Errors) == 0 {
		c.compileFlows(read.Flows)
	}
	if len(c.Errors) > 0 {
		c.Definitions = nil
	}
	return c.Parsed
}

// Server returns the job types and memory limits that a project is checked against.
func (s *Site) Server() project.Server {
	return project.Server{Knows: s.Knows, MaxXms: s.MaxXms, MaxXmx: s.MaxXmx}
}

// maxCompiledBytes bounds the total size of the properties in a project's DAGs. A shared job or an embedded flow is
// copied into every DAG that uses it, so small files can compile to very large DAGs.
const maxCompiledBytes = 256 << 20

// projectCompiler is the state of one call of Read.
type projectCompiler struct {
	dag.Parsed
	site     Site
	files    dag.FileSet
	flows    map[string]*project.Flow
	reported map[dag.Problem]bool
	bytes    int
}

func (c *projectCompiler) compileFlows(flows []*project.Flow) {
	for _, flow := range flows {
		c.flows[flow.ID] = flow
	}
	taken := map[models.DagID]string{}
	for _, flow := range flows {
		if flow.Nested {
			continue
		}
		definition := c.compile(flow)
		if c.bytes > maxCompiledBytes {
			c.report(&c.Errors, flow.At, "the flows have more than %d MiB of properties, counting those of a shared job or folder at each use: split the project", maxCompiledBytes>>20)
			return
		}
		c.checkID(taken, definition.DAG.ID, flow)
		c.Definitions = append(c.Definitions, definition)
	}
}

func (c *projectCompiler) checkID(taken map[models.DagID]string, id models.DagID, flow *project.Flow) {
	switch other, err := taken[id], dag.CheckName(string(id)); {
	case err != nil:
		c.report(&c.Errors, flow.At, "the flow's DAG needs an id: %v", err)
	case other != "":
		c.report(&c.Errors, flow.At, "flows %q and %q would both have the id %s: rename one of them", other, flow.ID, id)
	}
	taken[id] = flow.ID
}

// report adds a problem to list only once, even if several flows share the job that has it.
func (c *projectCompiler) report(list *[]dag.Problem, at dag.Position, format string, args ...any) {
	problem := dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)}
	if !c.reported[problem] && len(*list) < project.MaxProblems {
		c.reported[problem], *list = true, append(*list, problem)
	}
}
