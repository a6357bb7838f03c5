// Package fromazkaban translates the flows of an Azkaban project to native DAGs. A job is planned by the code that
// would run it, with placeholders for the values that are known only at run time. So the DAG cannot differ from the job
// in precedence, splitting or arguments.
//
// flow.go, edges.go and condition.go translate the graph. plan.go plans a job, with the placeholders that variables.go,
// properties.go and dates.go make. job.go, script.go and callback.go write its task.
package fromazkaban

import (
	"maps"
	"path"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/models"
)

// projectTranslator holds what the translations of all flows share.
type projectTranslator struct {
	name  models.ProjectName
	site  azkaban.Site
	files convert.Files
	flows map[string]*project.Flow
	code  *codeIndex
}

// Translate returns a DAG for each flow that can be run alone. definitions are the files that Azkaban reads, and files
// are all of the project's files.
func Translate(definitions dag.FileSet, files convert.Files, site azkaban.Site) convert.Translation {
	compiled := azkaban.Format{Site: site}.Read(definitions)
	if len(compiled.Errors) > 0 {
		return convert.Translation{Errors: compiled.Errors}
	}
	read := site.Server().Read(definitions.Files)
	s := &projectTranslator{name: definitions.Name, site: site, files: files, flows: map[string]*project.Flow{}, code: newCodeIndex(files)}
	for _, flow := range read.Flows {
		s.flows[flow.ID] = flow
	}
	t := convert.Translation{Replaces: isReplaced, Notes: notesOf(compiled.Warnings, read.Warnings)}
	for _, definition := range compiled.Definitions {
		f := s.translate(definition.DAG)
		t.Dags, t.Notes = append(t.Dags, f.DAG), append(t.Notes, f.notes...)
	}
	return t
}

// isReplaced reports whether the DAGs replace a project file. A .properties file stays, since a program may read it.
func isReplaced(file string) bool { return project.Defines(file) && path.Ext(file) != ".properties" }

// notesOf turns a project's warnings into notes. It looks each warning's Kind up in classified.
func notesOf(warnings []dag.Problem, classified []project.Problem) (notes []convert.Note) {
	kinds := map[dag.Problem]project.Kind{}
	for _, problem := range classified {
		kinds[problem.Problem] = problem.Kind
	}
	for _, warning := range warnings {
		switch kinds[warning] {
		case project.UnknownType: // Each such job has a note of its own.
		case project.UnsupportedTrigger:
			notes = append(notes, convert.Note{Problem: warning, Kind: convert.Dropped})
		default:
			notes = append(notes, convert.Note{Problem: warning, Kind: convert.Warning})
		}
	}
	return notes
}

// translate translates a flow. It starts over whenever a job shows that a property must be inlined, since earlier jobs
// may have made it a parameter.
func (t *projectTranslator) translate(compiled *dag.DAG) *flowTranslator {
	for inlined := map[string]bool{}; ; {
		f := newFlowTranslator(t, compiled, maps.Clone(inlined))
		f.addNodes(&flowInstance{Flow: f.root})
		if len(f.inlined) == len(inlined) {
			return f
		}
		inlined = f.inlined
	}
}
