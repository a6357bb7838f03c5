package project

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const (
	jobSuffix        = ".job"
	propertiesSuffix = ".properties"
	flowSuffix       = ".flow"
	projectSuffix    = ".project"
)

// Marks reports whether the file makes its folder an Azkaban project.
func Marks(path string) bool { return hasSuffix(path, jobSuffix, projectSuffix) }

// Defines reports whether Read needs the content of the file.
func Defines(path string) bool {
	return hasSuffix(path, jobSuffix, propertiesSuffix, flowSuffix, projectSuffix)
}

// hasSuffix reports whether a file has one of the suffixes and is not hidden. As in Azkaban, a hidden folder is fine.
func hasSuffix(file string, suffixes ...string) bool {
	return !strings.HasPrefix(path.Base(file), ".") && slices.Contains(suffixes, path.Ext(file))
}

// nameOf returns the name that a file gives its job or flow.
func nameOf(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

// reader is the state of one call of Read.
type reader struct {
	server           Server
	errors, warnings problems
	flows            []*Flow
	// overLimit is set once a limit is exceeded. All further work is then skipped.
	overLimit bool
	// These counters are compared with the limits in limits.go.
	jobs, yamlValues, steps, suggestionSteps int
	// checked and conditions are caches, so that a value that many jobs inherit is checked or parsed only once.
	checked    map[dag.Position]bool
	conditions map[Property]*Condition
}

// Server holds the job types and limits that a project is checked against. The zero value accepts every job type, and
// has Azkaban's default limits.
type Server struct {
	Knows func(jobType string) bool
	// MaxXms and MaxXmx limit the JVM memory that a job may ask for, in bytes.
	MaxXms, MaxXmx uint64
}

// Read loads and checks a project. The order of the files does not matter, and files for which Defines is false are
// ignored. A job type that the server does not know gets a warning.
func (s Server) Read(files []dag.File) *Project {
	r := &reader{server: s, checked: map[dag.Position]bool{}, conditions: map[Property]*Condition{}}
	bySuffix := r.selectDefinitions(files)
	project := &Project{Version: 1}
	if len(bySuffix[projectSuffix]) > 0 {
		project.Version = 2
	}
	switch {
	case r.overLimit:
	case project.Version == 2:
		r.readFlowFiles(bySuffix[projectSuffix], bySuffix[flowSuffix])
		r.ignore(bySuffix[jobSuffix], "a project with a .project file reads no .job files: move the jobs into a .flow file, or delete the .project file")
	default:
		r.readJobFiles(bySuffix[jobSuffix], bySuffix[propertiesSuffix])
		r.ignore(bySuffix[flowSuffix], `.flow files are read only with a .project file: add flow20.project with the line "azkaban-flow-version: 2.0"`)
	}
	slices.SortStableFunc(r.flows, func(a, b *Flow) int { return cmp.Compare(a.ID, b.ID) })
	if !r.overLimit {
		r.checkEmbedding()
	}
	if len(r.flows) == 0 && len(r.errors.list) == 0 {
		at := dag.Position{File: "."}
		if project.Version == 2 {
			at.File = bySuffix[projectSuffix][0].Path
		}
		r.warnings.addf(NoFlows, at, "the project has no flows: add .job files, or .flow files and a .project file")
	}
	if !r.overLimit {
		project.Flows = r.flows
	}
	project.Errors, project.Warnings = r.errors.sorted(), r.warnings.sorted()
	return project
}

// selectDefinitions returns the files for which Defines is true, by suffix and sorted by path.
func (r *reader) selectDefinitions(files []dag.File) map[string][]dag.File {
	var defining []dag.File
	for _, file := range files {
		if file.Path = path.Clean("/" + file.Path)[1:]; Defines(file.Path) {
			defining = append(defining, file)
		}
	}
	slices.SortStableFunc(defining, func(a, b dag.File) int { return cmp.Compare(a.Path, b.Path) })
	bySuffix := map[string][]dag.File{}
	total := 0
	for i, file := range defining {
		at := dag.Position{File: strings.ToValidUTF8(file.Path, "\uFFFD")}
		total += len(file.Content)
		switch {
		case i == MaxFiles || total > MaxTotalSize:
			r.exceedLimit(at, "the project has more than %d files or %d MiB of definitions: split it", MaxFiles, MaxTotalSize>>20)
		case strings.Count(file.Path, "/") > MaxFolderDepth:
			r.exceedLimit(at, "the file lies more than %d folders deep: move it up", MaxFolderDepth)
		case at.File != file.Path:
			r.errors.addf(InvalidEncoding, at, "the file's name is not UTF-8: rename it, or zip the project with UTF-8 names")
		}
		suffix := path.Ext(file.Path)
		bySuffix[suffix] = append(bySuffix[suffix], file)
	}
	return bySuffix
}

// ignore gives one warning for the files that belong to the other Flow version.
func (r *reader) ignore(files []dag.File, why string) {
	if len(files) > 0 {
		r.warnings.addf(Ignored, dag.Position{File: files[0].Path, Line: 1}, "%s", why)
	}
}

// exceedLimit reports that a limit is exceeded. Only the first call adds an error.
func (r *reader) exceedLimit(at dag.Position, format string, args ...any) {
	if !r.overLimit {
		r.overLimit = true
		r.errors.addf(TooLarge, at, format, args...)
	}
}

// countJob counts one more job towards MaxJobs, and reports whether the project is still within its limits.
func (r *reader) countJob(at dag.Position) bool {
	if r.jobs++; r.jobs > MaxJobs {
		r.exceedLimit(at, "the project has more than %d jobs: split it", MaxJobs)
	}
	return !r.overLimit
}

// countSteps counts work towards maxSteps, and reports whether to go on.
func (r *reader) countSteps(steps int, at dag.Position) bool {
	if r.steps += steps; r.steps > maxSteps {
		r.exceedLimit(at, "checking the project takes more than %d steps: split it, or let fewer jobs inherit long lists", maxSteps)
	}
	return !r.overLimit
}

// suggest proposes a fix for an unknown name. It stops comparing names once maxSuggestionSteps is spent.
func (r *reader) suggest(name string, candidates iter.Seq[string]) string {
	const fallback = "add it, or correct the name"
	var names []string
	for candidate := range candidates {
		// Charge each candidate at least 100 steps, since even a short name must be sorted and compared.
		r.suggestionSteps += 100 + len(name)*len(candidate)
		if r.suggestionSteps > maxSuggestionSteps {
			return fallback
		}
		names = append(names, candidate)
	}
	slices.Sort(names)
	if nearest, ok := dag.Nearest(name, names); ok {
		return fmt.Sprintf("did you mean %.250q?", nearest)
	}
	return fallback
}

// checkSize reports whether a file is small enough to be read, and adds an error if it is not.
func (r *reader) checkSize(file dag.File) bool {
	if len(file.Content) > MaxFileSize {
		r.errors.addf(TooLarge, dag.Position{File: file.Path}, "the file is larger than %d MiB: split it", MaxFileSize>>20)
	}
	return len(file.Content) <= MaxFileSize
}
