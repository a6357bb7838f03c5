// Package azkaban compiles the flows of an Azkaban project to DAGs, and runs their jobs. Package project reads and
// checks the files, and package job works out a job's properties and commands as it starts.
package azkaban

import (
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/models"
)

// Format is the dag.ProjectFormat of Azkaban projects.
type Format struct{ Site Site }

// Name returns Syntax.
func (Format) Name() string { return Syntax }

// Marks reports whether a file makes its project one of Azkaban's.
func (Format) Marks(path string, _ func() []byte) bool { return project.Marks(path) }

// Defines reports whether Read needs a file.
func (Format) Defines(path string) bool { return project.Defines(path) }

// Read compiles each flow that can be run alone.
func (f Format) Read(files dag.ProjectFiles) dag.Parsed {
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

// Server returns what the site lets a project ask for.
func (s *Site) Server() project.Server {
	return project.Server{Knows: s.Knows, MaxXms: s.MaxXms, MaxXmx: s.MaxXmx}
}

// maxCompiledBytes bounds the properties in all DAGs of a project, which shared jobs and embedded flows multiply.
const maxCompiledBytes = 256 << 20

// projectCompiler is the state of one call of Read.
type projectCompiler struct {
	dag.Parsed
	site     Site
	files    dag.ProjectFiles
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

// report adds a problem once, however many flows share its job.
func (c *projectCompiler) report(list *[]dag.Problem, at dag.Position, format string, args ...any) {
	problem := dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)}
	if !c.reported[problem] && len(*list) < project.MaxProblems {
		c.reported[problem], *list = true, append(*list, problem)
	}
}
