package dagbag

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Load reads a DAG file, a project or a folder of them, as a scheduler on dagsDir would if it lies there. What is
// wrong in the files is in the report; the error says that path itself cannot be read.
func Load(path, dagsDir string, formats ...dag.ProjectFormat) (*Report, error) {
	return loadAt(path, dagsDir, time.Now(), formats...)
}

// LoadProject is Load for a path that is one project, whatever it looks like.
func LoadProject(path, dagsDir string, formats ...dag.ProjectFormat) (*Report, error) {
	l, err := loadLocation(&location{typed: path, formats: formats, isProject: true}, dagsDir, time.Now())
	if err != nil {
		return nil, err
	}
	return l.report, nil
}

func loadAt(typed, dagsDir string, now time.Time, formats ...dag.ProjectFormat) (*Report, error) {
	l, err := loadLocation(&location{typed: typed, formats: formats}, dagsDir, now)
	if err != nil {
		return nil, err
	}
	return cmp.Or(l.asOneProject(now), l.inProjectAbove(now), l.report), nil
}

func loadLocation(at *location, dagsDir string, now time.Time) (*loader, error) {
	if err := at.locate(dagsDir); err != nil {
		return nil, err
	}
	return at.load(now)
}

// load reads a location that has been opened.
func (at *location) load(now time.Time) (*loader, error) {
	l := newLoader(at)
	switch {
	case at.target.isDir:
		if err := cmp.Or(at.target.err, at.folder.list(at.target).err); err != nil {
			return nil, fmt.Errorf("%s: %s", at.typed, describe(err))
		}
		l.loadBelow(l.target)
	case at.isProject:
		l.loadProjectOfFile()
	default:
		l.loadFile()
	}
	pools := at.folder.readPools()
	l.report.Pools, l.report.hasPoolsFile, l.catalog.pools = pools.pools, pools.entry != nil, pools.pools
	l.errors = append(l.errors, pools.errors...)
	if slices.ContainsFunc(l.definitions, func(definition *dag.Definition) bool { return refersToOthers(definition.DAG) }) {
		l.loadOthers()
	}
	l.finish(now)
	return l, nil
}

// loader fills a report. Its problems have paths within the root.
type loader struct {
	*location
	report  *Report
	catalog *catalog
	owners  map[models.DagID]*source
	// definitions are those of the report's Dags.
	definitions      []*dag.Definition
	errors, warnings []dag.Problem
}

func newLoader(at *location) *loader {
	at.folder.named = at.isProject
	return &loader{location: at, report: &Report{Root: at.folder.dir, location: at}, catalog: newCatalog(), owners: map[models.DagID]*source{}}
}

// finish checks what has been loaded, and completes the report.
func (l *loader) finish(now time.Time) {
	l.check(now)
	l.report.Errors, l.report.Warnings = l.present(l.errors), l.present(l.warnings)
}

// loadProjectOfFile loads a zip file, or the project that a file lies in.
func (l *loader) loadProjectOfFile() {
	top := l.target.firstLevel()
	if top.isDir {
		l.loadBelow(top)
		if l.folder.marking(top) == nil && l.isProjectFile(l.target.name) {
			l.errors = append(l.errors, dag.Problem{
				Position: dag.Position{File: l.target.path},
				Message:  "this file is read only as part of a project, and no file makes its folder one",
			})
		}
		return
	}
	if l.folder.marking(top) != nil {
		src := l.folder.wholeSource(top)
		l.folder.load(src)
		l.adopt(src)
		return
	}
	l.errors = append(l.errors, dag.Problem{
		Position: dag.Position{File: top.path},
		Message:  "no file in it makes this zip file a project: unpack it, or check DAG files in it with `tideway deploy --dry-run`",
	})
	if zipped, _ := unfold(top, func(e archive.Entry) bool { return l.isProjectFile(e.Path) }); zipped != nil {
		l.warnings = append(l.warnings, l.folder.nearMisses(zipped)...)
	}
}

func (l *loader) loadFile() {
	if misplaced := l.folder.misplaced(l.target); len(misplaced) > 0 {
		l.errors = append(l.errors, misplaced...)
		return
	}
	src := l.folder.source(l.target)
	src.load(l.name(l.target), nil)
	if l.adopt(src); !src.isDAGFile() {
		_, damage := src.autopsy(l.name(l.target))
		if l.warnings = nil; len(damage) == 0 {
			damage = []dag.Problem{{
				Position: dag.Position{File: l.name(l.target)},
				Message:  "this is not a DAG file: a DAG has tasks at its top level",
			}}
		}
		l.errors = append(l.errors, damage...)
	}
}

func (l *loader) loadBelow(dir *entry) {
	found := l.folder.search(dir)
	l.folder.load(found.sources...)
	l.warnings = append(l.warnings, found.misplaced...)
	for dir, err := range found.unreadable {
		l.errors = append(l.errors, faultOf(dir, err))
	}
	for _, defaults := range l.folder.defaults {
		l.errors = append(l.errors, defaults.errors...)
	}
	for _, src := range found.sources {
		if l.adopt(src); !src.isDAGFile() {
			l.report.Ordinary = append(l.report.Ordinary, l.openable(src.path))
		}
	}
	if len(l.errors)+len(found.misplaced) == 0 && !slices.ContainsFunc(found.sources, (*source).isDAGFile) {
		l.warnings = append(l.warnings, l.folder.nearMisses(dir)...)
	}
}

// adopt adds a file that was asked for.
func (l *loader) adopt(src *source) {
	l.errors, l.warnings = append(l.errors, src.Errors...), append(l.warnings, src.Warnings...)
	for i := range src.Definitions {
		definition := &src.Definitions[i]
		if owner := l.owners[definition.DAG.ID]; owner != nil {
			l.errors = append(l.errors, duplicate(definition, l.openable(owner.path)))
		} else if entry, valid := l.claim(src, i); valid {
			l.report.Dags, l.definitions = append(l.report.Dags, entry), append(l.definitions, definition)
		}
	}
}

func (l *loader) claim(src *source, i int) (claimed Entry, valid bool) {
	d := src.Definitions[i].DAG
	l.owners[d.ID] = src
	l.catalog.add(d, len(src.Errors) > 0)
	file := l.name(src.entry)
	if src.whole != nil {
		file = src.Definitions[i].At.File
	}
	return Entry{DAG: d, File: l.openable(file), Project: src.project, Main: src.Definitions[i].Main, source: src, index: i}, len(src.Errors) == 0
}

// loadOthers adds the rest of the root, whose errors do not count.
func (l *loader) loadOthers() {
	found := l.folder.search(l.folder.root)
	if slices.Contains(slices.Collect(maps.Values(found.unreadable)), errTooManyEntries) {
		l.warnings = append(l.warnings, dag.Problem{
			Position: dag.Position{File: l.name(l.target)},
			Message:  "there are too many files around this one to find all other DAGs: keep DAGs in a folder of their own, and name it with --dags",
		})
	}
	others := slices.DeleteFunc(found.sources, func(src *source) bool { return isBelow(l.target.path, src.path) })
	l.folder.load(others...)
	for _, src := range others {
		for i, definition := range src.Definitions {
			if l.owners[definition.DAG.ID] != nil {
				continue
			}
			if entry, valid := l.claim(src, i); valid {
				l.report.Others = append(l.report.Others, entry)
			}
		}
	}
}

func (l *loader) check(now time.Time) {
	for _, found := range l.catalog.check(l.definitions, now) {
		l.errors = append(l.errors, found.Problem)
		found.File = l.openable(found.File)
		l.report.findings = append(l.report.findings, found)
	}
	shipments := map[shipmentKey]*shipment{}
	for i, definition := range l.definitions {
		if warning, warned := catchupWarning(definition, now); warned {
			l.warnings = append(l.warnings, warning)
		}
		src := l.report.Dags[i].source
		key, ships := src.shipmentKey(definition.DAG)
		switch {
		case !ships || l.stray:
		case !l.target.isDir && src.whole == nil:
			// One file is checked without a look at its folder, which may be huge.
			_, _, err := compilePatterns(path.Dir(src.path), definition.DAG.Files)
			l.checkShipment(definition, &shipment{err: err})
		default:
			if shipments[key] == nil {
				shipments[key] = l.folder.shipWith(src, definition.DAG)
				for file, err := range shipments[key].unusable {
					l.errors = append(l.errors, faultOf(file, err))
				}
			}
			l.checkShipment(definition, shipments[key])
		}
	}
}

func (l *loader) checkShipment(definition *dag.Definition, shipped *shipment) {
	at := filesAt(definition)
	if shipped.err == nil {
		for _, p := range shipped.patterns {
			if p.written != "" && !p.exclude && !p.used {
				l.warnings = append(l.warnings, dag.Problem{Position: at, Message: fmt.Sprintf(
					"%q in files matches nothing: a pattern starts in the DAG file's folder, and needs **/ to look below it", p.written)})
			}
		}
		return
	}
	problem := dag.Problem{Position: at, Message: shipped.err.Error()}
	l.errors = append(l.errors, problem)
	if errors.Is(shipped.err, ErrTooLarge) {
		problem.File = l.openable(problem.File)
		l.report.tooLarge = append(l.report.tooLarge, problem)
	}
}

// present sorts problems, drops repeats, and makes their files openable.
func (l *loader) present(problems []dag.Problem) []dag.Problem {
	problems = slices.Clone(problems)
	for i := range problems {
		problems[i].File = l.openable(problems[i].File)
	}
	return sortProblems(problems)
}

func sortProblems(problems []dag.Problem) []dag.Problem {
	slices.SortFunc(problems, dag.CompareProblems)
	return slices.Compact(problems)
}
