package dagbag

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tideway-scheduler/tideway/internal/format/yaml"
)

// folder is one scan of a DAG folder. It reads only what it is asked about.
type folder struct {
	*listing
	// outer holds the defaults from above the root.
	outer  scope
	scopes map[string]*scope
	parses
	earlier parses
	// projects says of first-level folders whether they hold DAGs.
	projects map[string]bool
	// heldDAGs has the files of published DAGs, which stay DAG files while they are empty or damaged.
	heldDAGs map[string]bool
}

// parses is what a scan leaves to the next, by path.
type parses struct {
	sources  map[string]*source
	defaults map[string]defaultsFile
}

func newFolder(l *listing, earlier parses) *folder {
	return &folder{
		listing: l, earlier: earlier, scopes: map[string]*scope{}, projects: map[string]bool{}, heldDAGs: map[string]bool{},
		parses: parses{sources: map[string]*source{}, defaults: map[string]defaultsFile{}},
	}
}

// findings is what a search for DAG files came across.
type findings struct {
	// sources are sorted by path, and not loaded yet.
	sources []*source
	// unreadable holds the folders that could not be searched, by path.
	unreadable map[string]error
	// occupied is set if there was any file that is not hidden.
	occupied bool
}

// search finds the YAML files in and below dir. It goes breadth first, so that the nearest are found even
// when there is no room for all.
func (f *folder) search(dir *entry) findings {
	found := findings{unreadable: map[string]error{}}
	for queue := []*entry{dir}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		if dir.parent != nil && f.original(dir) != dir.path {
			continue
		}
		if dir.err != nil {
			found.unreadable[dir.path] = dir.err
			continue
		}
		listed := f.list(dir)
		if listed.err != nil {
			found.unreadable[dir.path] = listed.err
			continue
		}
		scope := f.scope(dir)
		for _, child := range listed.children {
			found.occupied = found.occupied || !child.isDir && !isHidden(child.name)
			switch {
			case child.isDir && scope.searches(child):
				queue = append(queue, child)
			case f.mayHoldDAGs(child):
				found.sources = append(found.sources, f.source(child))
			}
		}
	}
	slices.SortFunc(found.sources, func(a, b *source) int { return cmp.Compare(a.path, b.path) })
	return found
}

func (f *folder) mayHoldDAGs(e *entry) bool {
	return !e.isDir && isYAML(e.name) && !isConfiguration(e) && f.scope(e.parent).searches(e)
}

// isConfiguration reports whether the file is one of those that configure the DAG folder.
func isConfiguration(e *entry) bool {
	return e.name == yaml.DefaultsFile || e.name == ignoreFile || e.path == yaml.PoolsFile
}

func (f *folder) source(file *entry) *source {
	s := f.sources[file.path]
	if s == nil {
		s = &source{entry: file, scope: f.scope(file.parent)}
		s.signature = sign(s.scope.signature, file.stamp)
		f.sources[file.path] = s
	}
	return s
}

// load loads, in parallel, those of the sources that are not loaded yet.
func (f *folder) load(sources ...*source) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(sources)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(sources)); i = next.Add(1) - 1 {
				if s := sources[i]; s.parsed == nil {
					s.load(s.path, f.earlier.sources[s.path])
				}
			}
		})
	}
	workers.Wait()
}

// isDAGFile reports whether the file, or the one that it is a link to, holds DAGs.
func (f *folder) isDAGFile(file *entry) bool {
	if !isYAML(file.name) {
		return f.sources[file.path] != nil
	}
	if original := f.original(file); original != file.path && f.sources[file.path] == nil {
		file = cmp.Or(f.find(original), file)
	}
	if f.sources[file.path] == nil && !f.mayHoldDAGs(file) {
		return false
	}
	s := f.source(file)
	if s.parsed == nil {
		s.load(s.path, f.earlier.sources[s.path])
	}
	return s.isDAGFile() || f.heldDAGs[file.path]
}

// projectFolder returns the first-level folder that is or holds e, if that is a project, and otherwise "".
func (f *folder) projectFolder(e *entry) string {
	first, _, nested := strings.Cut(f.original(e), "/")
	if !nested && !e.isDir {
		return ""
	}
	isProject, known := f.projects[first]
	if !known {
		if dir := f.child(f.root, first); dir != nil && dir.isDir && f.scope(f.root).searches(dir) {
			isProject = slices.ContainsFunc(f.search(dir).sources, func(s *source) bool { return f.isDAGFile(s.entry) })
		}
		f.projects[first] = isProject
	}
	if !isProject {
		return ""
	}
	return first
}
