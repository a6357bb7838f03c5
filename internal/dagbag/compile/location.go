package compile

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/models"
)

// Location is a path that the user typed, within the DAG folder that it is read as part of.
type Location struct {
	*Folder
	Target *scan.Entry
	// Standalone is set for a file outside any DAG folder. Its DAG is named after its base name.
	Standalone bool

	typed   string
	formats []dag.Format
	// isProject is set if the whole first-level folder or zip file around the target is read, as one project.
	isProject bool
	// inferred is set if Locate only guessed that a folder is a DAG folder, or that a file's folder is its project.
	inferred bool
}

// Result holds the compiled sources of a location. The paths of its problems are relative to the root.
type Result struct {
	Sources []*Source
	// Errors and Warnings include those of the sources.
	Errors, Warnings []dag.Problem
}

func (r *Result) add(sources ...*Source) {
	for _, src := range sources {
		r.Sources, r.Errors, r.Warnings = append(r.Sources, src), append(r.Errors, src.Errors...), append(r.Warnings, src.Warnings...)
	}
}

// Compile compiles the file, project or folder that the target names. An error means that the target cannot be read.
func (at *Location) Compile() (r Result, err error) {
	at.named = at.isProject
	switch top := at.Target.FirstLevel(); {
	case at.Target.IsDir:
		if _, err := at.Files.List(at.Target); err != nil {
			return r, scan.FileError(at.typed, err)
		}
		return at.compileFolder(at.Target), nil
	case !at.isProject:
		return at.compileFile(), nil
	case top.IsDir:
		if r = at.compileFolder(top); !at.IsProject(top) && at.isProjectFile(at.Target.Name) {
			r.Errors = append(r.Errors, dag.ProblemIn(at.Target.Path, "this file is read only as part of a project, and no file makes its folder one"))
		}
	case at.IsProject(top):
		src := at.ProjectSource(top)
		at.compile(src)
		r.add(src)
	default:
		r.Errors = append(r.Errors, dag.ProblemIn(top.Path, "no file in it makes this zip file a project: unpack it, or check DAG files in it with `tideway deploy --dry-run`"))
		if zipped, _ := top.OpenZip(func(e archive.Entry) bool { return at.isProjectFile(e.Path) }); zipped != nil {
			r.Warnings = at.unmarkedWarnings(zipped)
		}
	}
	return r, nil
}

func (at *Location) compileFile() (r Result) {
	if r.Errors = at.misplacedMarks(at.Target); len(r.Errors) > 0 {
		return r
	}
	src := at.fileSource(at.Target)
	name := at.Name(src)
	if src.compile(name, nil); src.HoldsDags() {
		r.add(src)
	} else if _, r.Errors = src.WhyNoDags(name); len(r.Errors) == 0 {
		r.Errors = []dag.Problem{dag.ProblemIn(name, "this is not a DAG file: a DAG has tasks at its top level")}
	}
	return r
}

func (f *Folder) compileFolder(dir *scan.Entry) Result {
	found := f.search(dir)
	f.compile(found.Sources...)
	children, _ := f.Files.List(dir)
	misplaced := f.misplacedMarks(children...)
	r := Result{Errors: found.Unsearched.Problems(), Warnings: misplaced}
	for _, defaults := range f.cache.defaults {
		r.Errors = append(r.Errors, defaults.errors...)
	}
	if r.add(found.Sources...); len(r.Errors)+len(misplaced) == 0 && !slices.ContainsFunc(r.Sources, (*Source).HoldsDags) {
		r.Warnings = append(r.Warnings, f.unmarkedWarnings(dir)...)
	}
	return r
}

// CompileOthers compiles the sources in the rest of the root. Their problems are left out of the result.
func (at *Location) CompileOthers() (r Result) {
	found := at.search(at.Files.Root)
	for _, err := range found.Unsearched {
		if errors.Is(err, scan.ErrTooManyEntries) {
			r.Warnings = []dag.Problem{dag.ProblemIn(at.targetName(),
				"there are too many files around this one to find all other DAGs: keep DAGs in a folder of their own, and name it with --dags")}
		}
	}
	r.Sources = slices.DeleteFunc(found.Sources, func(src *Source) bool { return scan.IsBelow(at.Target.Path, src.Path) })
	at.compile(r.Sources...)
	return r
}

// Name returns the path that the format is given for a source.
func (at *Location) Name(src *Source) string {
	if src.Path == at.Target.Path {
		return at.targetName()
	}
	return src.Path
}

func (at *Location) targetName() string {
	if at.Standalone {
		return at.Target.Name
	}
	return at.Target.Path
}

// Openable turns a path from the root into a path that the user can open from where the location was typed.
func (at *Location) Openable(file string) string {
	from, typedDir := at.Target, at.typed
	if !from.IsDir {
		if file == at.targetName() {
			return at.typed
		}
		from, typedDir = from.Parent, filepath.Dir(at.typed)
	}
	absolute := filepath.Join(at.Files.Dir, file)
	relative, err := filepath.Rel(filepath.Join(at.Files.Dir, from.Path), absolute)
	short := filepath.Join(typedDir, relative)
	// If the typed path goes through a link, .. leads somewhere else.
	if err != nil || strings.HasPrefix(relative, "..") && !scan.SameFile(short, absolute) {
		return absolute
	}
	return short
}

// ProjectOf returns the project that a source will belong to once it is deployed, or models.AllProjects if that is unknown.
func (at *Location) ProjectOf(src *Source) models.ProjectName {
	if at.Standalone || at.inferred && src.Project == models.DefaultProject {
		return models.AllProjects
	}
	return src.Project
}
