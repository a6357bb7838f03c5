package dagbag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/bundle"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/models"
)

// Load compiles a DAG file, a project or a folder of them. A path within dagsDir is read as the scheduler would read
// it. Problems in the files go into the report, and an error means that the path itself cannot be read.
func Load(path, dagsDir string, formats ...dag.Format) (*Report, error) {
	return load(path, dagsDir, false, time.Now(), formats)
}

// LoadProject is Load for a path that is one project, whatever it looks like.
func LoadProject(path, dagsDir string, formats ...dag.Format) (*Report, error) {
	return load(path, dagsDir, true, time.Now(), formats)
}

func load(path, dagsDir string, asProject bool, now time.Time, formats []dag.Format) (*Report, error) {
	at, err := compile.Locate(path, dagsDir, asProject, formats)
	if err != nil {
		return nil, err
	}
	r, err := loadLocation(at, now)
	if err != nil || asProject || len(r.Errors) == 0 {
		return r, err
	}
	if other := at.Alternative(); other != nil {
		if better, _ := loadLocation(other, now); better != nil && better.mends(r, path) {
			if at.Target.IsDir {
				better.Warnings = slices.Insert(better.Warnings, 0, dag.ProblemIn(path,
					"this is read as one project, since its folders have errors as projects of their own: say so with --project, or name it with --dags to see those errors"))
			}
			return better, nil
		}
	}
	return r, nil
}

// mends reports whether r, a second reading of a path, has no errors and makes DAGs from the files that the first reading
// was about. A reading that merely skips a broken file has not mended it.
func (r *Report) mends(first *Report, path string) bool {
	used := map[string]bool{}
	for i := range r.Dags {
		r.addSources(used, &r.Dags[i])
	}
	if !first.at.Target.IsDir {
		return len(r.Errors) == 0 && used[path]
	}
	return len(r.Errors) == 0 && !slices.ContainsFunc(first.Errors, func(problem dag.Problem) bool { return !used[problem.File] })
}

func loadLocation(at *compile.Location, now time.Time) (*Report, error) {
	r, err := newReport(at)
	if err != nil {
		return nil, err
	}
	if r.addPoolsFile(); compile.NeedOthers(r.definitions) {
		others := at.CompileOthers()
		r.warn(others.Warnings...)
		for _, src := range others.Sources {
			r.Others = append(r.Others, r.claim(src, func(*dag.Definition, *compile.Source) {})...)
		}
	}
	r.check(now)
	return r, nil
}

// newReport compiles a location. The caller adds what the DAGs may refer to, and then calls check.
func newReport(at *compile.Location) (*Report, error) {
	compiled, err := at.Compile()
	if err != nil {
		return nil, err
	}
	r := &Report{Root: at.Files.Dir, at: at, catalog: compile.NewCatalog(), owners: map[models.DagID]*compile.Source{}}
	r.fail(compiled.Errors...)
	r.warn(compiled.Warnings...)
	for _, src := range compiled.Sources {
		if !src.HoldsDags() {
			r.Ordinary = append(r.Ordinary, at.Openable(src.Path))
		}
		r.Dags = append(r.Dags, r.claim(src, func(definition *dag.Definition, owner *compile.Source) {
			r.fail(compile.DuplicateID(definition, at.Openable(owner.Path)))
		})...)
	}
	for _, e := range r.Dags {
		r.definitions = append(r.definitions, e.compiled.Definition)
	}
	return r, nil
}

// claim records src as the owner of its DAG ids and returns its valid DAGs. It calls taken for an id that has an owner.
func (r *Report) claim(src *compile.Source, taken func(*dag.Definition, *compile.Source)) (entries []Entry) {
	for i := range src.Definitions {
		definition := &src.Definitions[i]
		if owner := r.owners[definition.DAG.ID]; owner != nil {
			taken(definition, owner)
			continue
		}
		r.owners[definition.DAG.ID] = src
		if r.catalog.Add(definition.DAG, len(src.Errors) > 0); len(src.Errors) == 0 {
			file := r.at.Name(src)
			if src.ProjectTop() != nil {
				file = definition.At.File
			}
			entries = append(entries, Entry{
				DAG: definition.DAG, File: r.at.Openable(file), Project: src.Project, Main: definition.Main, source: src, compiled: &src.Dags[i],
			})
		}
	}
	return entries
}

// addPoolsFile adds the pools file's pools. They replace stored pools that came from that file or have the same name.
func (r *Report) addPoolsFile() {
	file := r.at.Pools()
	r.Pools = append(slices.DeleteFunc(r.catalog.Pools, func(pool models.Pool) bool {
		return pool.FromFile || slices.ContainsFunc(file.Pools, func(other models.Pool) bool { return other.Name == pool.Name })
	}), file.Pools...)
	r.catalog.Pools, r.hasPoolsFile = r.Pools, file.File != nil
	r.fail(append(file.Unreadable.Problems(), file.Errors...)...)
}

// check adds the problems in the DAGs' references and in the files that they ship, and then sorts all problems.
func (r *Report) check(now time.Time) {
	for _, found := range r.catalog.Check(r.definitions, now) {
		r.fail(found.Problem)
		found.File = r.at.Openable(found.File)
		r.findings = append(r.findings, found)
	}
	selections := map[bundle.Key]*bundle.Selection{}
	for _, e := range r.Dags {
		r.warn(compile.CheckCatchup(e.compiled.Definition, now)...)
		switch key, ships := bundle.KeyOf(e.source, e.DAG); {
		case !ships || r.at.Standalone:
		case !r.at.Target.IsDir && e.source.ProjectTop() == nil:
			// A single file is checked without listing its folder, which may be huge.
			r.checkSelection(e.compiled, &bundle.Selection{Err: bundle.CheckPatterns(e.source.Parent, e.DAG.Files)})
		default:
			if selections[key] == nil {
				selections[key] = bundle.Select(r.at.Folder, e.source, e.DAG)
				r.fail(selections[key].Unusable.Problems()...)
			}
			r.checkSelection(e.compiled, selections[key])
		}
	}
	r.sort()
}

func (r *Report) checkSelection(d *compile.Dag, selected *bundle.Selection) {
	at := cmp.Or(d.FilesAt, d.At)
	if selected.Err != nil {
		if r.fail(dag.Problem{Position: at, Message: selected.Err.Error()}); errors.Is(selected.Err, ErrTooLarge) {
			r.tooLarge = append(r.tooLarge, r.Errors[len(r.Errors)-1])
		}
		return
	}
	for _, pattern := range selected.Unmatched() {
		r.warn(dag.Problem{Position: at, Message: fmt.Sprintf(
			"%q in files matches nothing: a pattern starts in the DAG file's folder, and needs **/ to look below it", pattern)})
	}
}

// fail adds errors to the report. Their paths must be relative to Root, as must those given to warn.
func (r *Report) fail(problems ...dag.Problem) { r.Errors = r.appendOpenable(r.Errors, problems) }
func (r *Report) warn(problems ...dag.Problem) { r.Warnings = r.appendOpenable(r.Warnings, problems) }

func (r *Report) appendOpenable(to, problems []dag.Problem) []dag.Problem {
	for _, problem := range problems {
		problem.File = r.at.Openable(problem.File)
		to = append(to, problem)
	}
	return to
}

// sort orders the errors and the warnings by position, and drops duplicates.
func (r *Report) sort() {
	slices.SortFunc(r.Errors, dag.CompareProblems)
	slices.SortFunc(r.Warnings, dag.CompareProblems)
	r.Errors, r.Warnings = slices.Compact(r.Errors), slices.Compact(r.Warnings)
}
