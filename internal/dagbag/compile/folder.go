// Package compile turns the files of a scanned folder into compiled DAGs and diagnostics, with the formats that it is given.
//
// The unit of work is a Source: one DAG file under its defaults (source.go, defaults.go), or one project (project.go),
// known by a mark: a file such as workflow.xml (marks.go). A Folder finds the sources, and compiles those that have changed.
// The scheduler takes a Snapshot of the whole folder (snapshot.go), while a command compiles the Location that the user
// typed (locate.go, location.go). A Catalog checks what DAGs say about each other (check*.go).
package compile

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/models"
)

// Folder finds and compiles the sources of one scan. It reads only what it is asked about.
type Folder struct {
	Files *scan.Folder

	fileFormat     dag.FileFormat
	projectFormats []dag.ProjectFormat
	// upload and named are passed on to formats, in dag.FileSet.
	upload *models.Upload
	named  bool

	cache, earlier Cache
	// outer holds the defaults from above the root.
	outer  scope
	scopes map[string]*scope
	// holdsDags and projects cache answers about the root's children, by name. A nil project means "not a project".
	holdsDags map[string]bool
	projects  map[string]*project
	// published holds the paths of the sources of published DAGs. They stay sources while they are empty or damaged.
	published map[string]bool
}

// Cache carries compiled files from one scan to the next, keyed by path. The zero value is empty.
type Cache struct {
	sources  map[string]*Source
	defaults map[string]defaultsFile
	zips     map[string]openedZip
	marks    map[markKey]markResult
}

// Open starts a scan of dir. The formats must include exactly one dag.FileFormat.
func Open(dir string, formats []dag.Format, earlier Cache) (*Folder, error) {
	f := &Folder{
		earlier: earlier, scopes: map[string]*scope{}, holdsDags: map[string]bool{}, projects: map[string]*project{}, published: map[string]bool{},
		cache: Cache{map[string]*Source{}, map[string]defaultsFile{}, map[string]openedZip{}, map[markKey]markResult{}},
	}
	if f.fileFormat, f.projectFormats = splitFormats(formats); f.fileFormat == nil {
		return nil, errors.New("no format for DAG files is configured")
	}
	f.outer.format = f.fileFormat
	var err error
	f.Files, err = scan.Open(dir)
	return f, err
}

func splitFormats(formats []dag.Format) (ofFiles dag.FileFormat, ofProjects []dag.ProjectFormat) {
	for _, format := range formats {
		switch format := format.(type) {
		case dag.FileFormat:
			ofFiles = format
		case dag.ProjectFormat:
			ofProjects = append(ofProjects, format)
		}
	}
	return ofFiles, ofProjects
}

func (f *Folder) Cache() Cache { return f.cache }

// Found is the result of a search for sources.
type Found struct {
	// Sources are sorted by path.
	Sources []*Source
	// Unsearched holds the folders that could not be searched.
	Unsearched scan.Unusable
	// HasFiles is set if the search came across any file that is not hidden.
	HasFiles bool
}

// search finds the possible DAG files in and below dir, and the projects that dir holds or lies in. It compiles nothing.
func (f *Folder) search(dir *scan.Entry) Found {
	found := f.searchDagFiles(dir)
	firstLevel := []*scan.Entry{dir.FirstLevel()}
	if dir.Parent == nil {
		firstLevel, _ = f.Files.List(dir) // The search has noted the error.
	}
	for _, e := range firstLevel {
		if src := f.ProjectSource(e); src != nil {
			found.Sources = append(found.Sources, src)
		}
	}
	slices.SortFunc(found.Sources, func(a, b *Source) int { return cmp.Compare(a.Path, b.Path) })
	return found
}

// searchDagFiles goes breadth first, so that the nearest files are found even if the scan reaches its limit of entries.
func (f *Folder) searchDagFiles(dir *scan.Entry) Found {
	found := Found{Unsearched: scan.Unusable{}}
	for queue := []*scan.Entry{dir}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		if f.Files.IsAlias(dir) {
			continue
		}
		if f.isNamedLikeZip(dir) {
			found.Unsearched[dir.Path] = errNamedLikeZip
			continue
		}
		children, err := f.Files.List(dir)
		if err != nil {
			found.Unsearched[dir.Path] = err
			continue
		}
		// A defaults file is checked even if no DAG file lies below it.
		f.scope(dir)
		for _, child := range children {
			found.HasFiles = found.HasFiles || !child.IsDir && !child.IsHidden()
			switch {
			case child.IsDir && f.searches(child):
				queue = append(queue, child)
			case f.mayHoldDags(child):
				found.Sources = append(found.Sources, f.fileSource(child))
			}
		}
	}
	return found
}

func (f *Folder) mayHoldDags(e *scan.Entry) bool {
	return !e.IsDir && f.fileFormat.Defines(e.Name) && !isConfiguration(e) && f.searches(e)
}

// isConfiguration reports whether the file configures the DAG folder.
func isConfiguration(e *scan.Entry) bool {
	return e.Name == dag.DefaultsFile || e.Name == scan.IgnoreFile || e.Path == dag.PoolsFile
}

// compile compiles, in parallel, the sources that are not compiled yet.
func (f *Folder) compile(sources ...*Source) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(sources)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(sources)); i = next.Add(1) - 1 {
				sources[i].compile(sources[i].Path, f.earlier.sources[sources[i].Path])
			}
		})
	}
	workers.Wait()
}

// IsDagFileOrConfiguration reports whether a file, or the file that it links to, holds DAGs or configures them.
func (f *Folder) IsDagFileOrConfiguration(file *scan.Entry) bool {
	return isConfiguration(file) || f.isDagFile(file)
}

func (f *Folder) isDagFile(file *scan.Entry) bool {
	known := f.cache.sources[file.Path] != nil
	if !f.fileFormat.Defines(file.Name) {
		return known
	}
	if !known && f.Files.IsAlias(file) {
		file = cmp.Or(f.Files.Find(f.Files.Original(file)), file)
	}
	if f.cache.sources[file.Path] == nil && !f.mayHoldDags(file) {
		return false
	}
	s := f.fileSource(file)
	s.compile(s.Path, f.earlier.sources[s.Path])
	return s.HoldsDags() || f.published[file.Path]
}

// InOtherProject reports whether e is, or leads into, a project other than the one that the path from lies in.
func (f *Folder) InOtherProject(e *scan.Entry, from string) bool {
	ours, _, _ := strings.Cut(from, "/")
	first, _, nested := strings.Cut(f.Files.Original(e), "/")
	if first == ours || !nested && !e.IsDir && !isZip(first) {
		return false
	}
	holdsDags, known := f.holdsDags[first]
	if !known {
		top := f.Files.Child(f.Files.Root, first)
		holdsDags = top != nil && f.hasDags(top)
		f.holdsDags[first] = holdsDags
	}
	return holdsDags
}

// hasDags reports whether a first-level entry holds DAGs in any format.
func (f *Folder) hasDags(e *scan.Entry) bool {
	return f.IsProject(e) || e.IsDir && f.searches(e) &&
		slices.ContainsFunc(f.searchDagFiles(e).Sources, func(s *Source) bool { return f.isDagFile(s.Entry) })
}

// PoolsFile is the compiled pools file of a folder.
type PoolsFile struct {
	// File is nil if the folder has none.
	File   *scan.Entry
	Pools  []models.Pool
	Errors []dag.Problem
	// Unreadable holds the path of the pools file and the error, if the file could not be read.
	Unreadable scan.Unusable
}

func (f *Folder) Pools() (p PoolsFile) {
	if p.File = f.Files.File(f.Files.Root, dag.PoolsFile); p.File == nil {
		return p
	}
	if content, err := p.File.Content(dag.MaxFileSize + 1); err != nil {
		p.Unreadable = scan.Unusable{p.File.Path: err}
	} else {
		p.Pools, p.Errors = f.fileFormat.ReadPools(dag.File{Path: p.File.Path, Content: content})
	}
	return p
}
