// Package bundle decides which files each DAG ships to its tasks.
//
// Select chooses the files by the DAG's patterns (select.go, patterns.go), and reading a Selection gives a Bundle
// (bundle.go). The scheduler gets its bundles from a Tracker, which waits for files to stop changing (tracker.go).
// Archive packs a folder for an upload (archive.go).
package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
)

// maxFiles and maxBytes limit a bundle, since it is copied for each attempt.
const (
	maxFiles = 20_000
	maxBytes = 256 << 20
)

var ErrTooLarge = errors.New("the files that go with the DAG are too large to copy for each task")

// Key is equal for DAGs that ship the same files.
type Key struct {
	// Dir is the path of the DAG file's folder, or of the project.
	Dir      string
	patterns string
	project  bool
}

// KeyOf returns the key of a DAG's bundle. ships is false for a DAG file whose commands all have an absolute cwd, or
// that has no commands, since none of its tasks would use the files.
func KeyOf(src *compile.Source, d *dag.DAG) (key Key, ships bool) {
	if src.ProjectTop() != nil {
		return Key{Dir: src.Path, project: true}, true
	}
	key = Key{Dir: src.Parent.Path, patterns: strings.Join(d.Files, "\x00")}
	for i := range d.Tasks {
		if task := &d.Tasks[i]; len(task.Commands) > 0 && !path.IsAbs(task.Cwd.Source) {
			return key, true
		}
	}
	return key, false
}

// Selection lists the files that a DAG ships. Their content has not been read yet.
type Selection struct {
	// Entries are the selected files, and the selected folders that will be empty in the bundle.
	Entries []*scan.Entry
	// Unusable holds what was left out because it cannot be read or stored.
	Unusable scan.Unusable
	// Err is set if the patterns are invalid or the files are too large. The DAG is then not published.
	Err error

	folder *compile.Folder
	// dir is the folder of the DAG file, and top is the highest folder that the patterns climb to.
	dir, top *scan.Entry
	patterns []pattern
	// project is set for a project, which also ships its definitions and hidden folders.
	project bool
	bytes   int64
	// overflowed is set if a folder was not listed because the scan had reached its limit of entries.
	overflowed bool
}

// Select chooses the files for a DAG of a source. For a project, d may be nil.
func Select(f *compile.Folder, src *compile.Source, d *dag.DAG) *Selection {
	if top := src.ProjectTop(); top != nil {
		s := &Selection{Unusable: scan.Unusable{}, folder: f, dir: top, top: top, project: true, patterns: []pattern{newPattern("", "**", false)}}
		return s.fill()
	}
	return SelectFrom(f, src.Parent, d.Files)
}

// SelectFrom chooses the files for a DAG file in dir that has the given patterns.
func SelectFrom(f *compile.Folder, dir *scan.Entry, patterns []string) *Selection {
	return newSelection(f, dir, patterns).fill()
}

// CheckPatterns finds an error in the patterns of a DAG file in dir without listing any folder.
func CheckPatterns(dir *scan.Entry, patterns []string) error {
	return newSelection(nil, dir, patterns).Err
}

func newSelection(f *compile.Folder, dir *scan.Entry, patterns []string) *Selection {
	s := &Selection{Unusable: scan.Unusable{}, folder: f, dir: dir}
	s.patterns, s.top, s.Err = compilePatterns(dir, patterns)
	return s
}

func (s *Selection) fill() *Selection {
	if s.Err != nil {
		return s
	}
	if s.walk(s.top, noMatch); s.isFull() {
		s.Err = s.tooLarge(fmt.Sprintf("more than %s files", humanize.Comma(maxFiles)) + s.fullestFolders())
	} else if s.bytes > maxBytes {
		s.Err = s.tooLarge(humanize.IBytes(uint64(s.bytes)) + ", where the limit is " + humanize.IBytes(maxBytes) + s.largestFiles())
	}
	return s
}

func (s *Selection) isFull() bool { return s.overflowed || len(s.Entries) > maxFiles }

// noMatch stands for the index of the deciding pattern while no pattern has matched.
const noMatch = -1

// walk adds what is shipped from below dir. deciding is the index of the last pattern that matches dir or a folder above it.
func (s *Selection) walk(dir *scan.Entry, deciding int) {
	for _, child := range s.candidates(dir, deciding) {
		if s.isFull() {
			return
		}
		deciding := s.lastMatch(child, deciding)
		included := s.includes(deciding)
		switch {
		case !child.IsDir && !included || s.whyWithheld(child) != "":
		case child.Err != nil && included:
			s.Unusable[child.Path] = child.Err
		case child.Err != nil:
		case child.IsDir:
			before := len(s.Entries)
			if s.walk(child, deciding); len(s.Entries) == before && included {
				s.Entries = append(s.Entries, child)
			}
		default:
			s.Entries = append(s.Entries, child)
			s.bytes += child.Stamp.Size
		}
	}
}

func (s *Selection) includes(deciding int) bool {
	return deciding != noMatch && !s.patterns[deciding].exclude
}

func (s *Selection) lastMatch(e *scan.Entry, deciding int) int {
	for i := range s.patterns {
		if p := &s.patterns[i]; (i > deciding || !p.used) && doublestar.MatchUnvalidated(p.glob, e.Path) {
			p.used, deciding = true, max(i, deciding)
		}
	}
	return deciding
}

// candidates returns the entries of dir that a pattern may want. It does not list a folder that no pattern reaches into.
func (s *Selection) candidates(dir *scan.Entry, deciding int) []*scan.Entry {
	var steps, names []string
	if dir.Parent != nil {
		steps = strings.Split(dir.Path, "/")
	}
	for _, p := range s.patterns[deciding+1:] {
		if only, reaches := p.reachesInto(steps); reaches && !p.exclude {
			names = append(names, only)
		}
	}
	if len(names) == 0 && !s.includes(deciding) {
		return nil
	}
	children, err := s.folder.Files.List(dir)
	if err != nil {
		s.Unusable[dir.Path] = err
		s.overflowed = s.overflowed || errors.Is(err, scan.ErrTooManyEntries)
	}
	if s.includes(deciding) || slices.Contains(names, "") {
		return children
	}
	slices.Sort(names)
	var named []*scan.Entry
	for _, name := range slices.Compact(names) {
		if child := s.folder.Files.Child(dir, name); child != nil && err == nil {
			named = append(named, child)
		}
	}
	return named
}

// whyWithheld says why e is not shipped even if a pattern matches it, or returns "".
func (s *Selection) whyWithheld(e *scan.Entry) string {
	switch {
	case s.folder.Files.IsPrivate(e):
		return "it is one of Tideway's own files"
	case s.project && e.IsMetadata():
		return "it belongs to no project"
	case !s.project && e.IsDir && e.IsHidden() && !s.namesHidden(e):
		return fmt.Sprintf("%s is a hidden folder: name it under files, as in files: [., %[1]s]", s.fromDir(e))
	case s.staysLocal(e):
		return fmt.Sprintf("it is hidden and git ignores it: keep its values in secrets, or name it under files, as in files: [., %s]", s.fromDir(e))
	case !s.project && !e.IsDir && s.folder.IsDagFileOrConfiguration(e):
		return "DAG files and the files that configure them are never shipped"
	case s.folder.InOtherProject(e, s.dir.Path):
		return "it belongs to another project"
	default:
		return ""
	}
}

func (s *Selection) staysLocal(e *scan.Entry) bool {
	return (s.project || e.IsHidden()) && !s.namesHidden(e) && s.folder.Files.StaysLocal(e)
}

func (s *Selection) namesHidden(e *scan.Entry) bool {
	return slices.ContainsFunc(s.patterns, func(p pattern) bool { return p.namesHidden(e) })
}

// fromDir returns the path of e as a pattern of the DAG would name it.
func (s *Selection) fromDir(e *scan.Entry) string {
	relative, _ := filepath.Rel(s.dir.Path, e.Path) // Both paths start at the root.
	return relative
}

// fromTop turns a path from the root into a path within the bundle.
func (s *Selection) fromTop(file string) string {
	within, _ := scan.PathWithin(s.top.Path, file)
	return within
}

func (s *Selection) tooLarge(detail string) error {
	if s.project {
		return fmt.Errorf("%w (%s): move some out of the project", ErrTooLarge, detail)
	}
	return fmt.Errorf(`%w (%s): leave some out, as in files: ["!data"], or give the tasks an absolute cwd`, ErrTooLarge, detail)
}

// culpritsShown is the number of files or folders that an error about size names.
const culpritsShown = 3

func (s *Selection) largestFiles() string {
	bySize := slices.SortedStableFunc(slices.Values(s.Entries), func(a, b *scan.Entry) int { return cmp.Compare(b.Stamp.Size, a.Stamp.Size) })
	var named []string
	for _, e := range bySize[:min(culpritsShown, len(bySize))] {
		named = append(named, e.Path+" with "+humanize.IBytes(uint64(e.Stamp.Size)))
	}
	return "; the largest: " + strings.Join(named, ", ")
}

func (s *Selection) fullestFolders() string {
	counts := map[string]int{}
	for _, e := range s.Entries {
		if first, _, nested := strings.Cut(s.fromTop(e.Path), "/"); nested {
			counts[path.Join(s.top.Path, first)]++
		}
	}
	for unlisted, err := range s.Unusable {
		if errors.Is(err, scan.ErrTooManyEntries) {
			counts[unlisted] += maxFiles
		}
	}
	if len(counts) == 0 {
		return ""
	}
	fullest := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	return "; most are in " + strings.Join(fullest[:min(culpritsShown, len(fullest))], ", ")
}

// Unmatched returns the patterns, as they were written, that were meant to add files and have matched nothing.
func (s *Selection) Unmatched() (written []string) {
	for _, p := range s.patterns {
		if p.written != "" && !p.exclude && !p.used {
			written = append(written, p.written)
		}
	}
	return written
}

// Find reports whether the tasks of a DAG file in dir will get file, a path relative to dir. It reads only the folders
// on that path, and returns nil if the patterns have an error.
func Find(f *compile.Folder, dir *scan.Entry, patterns []string, file string) *dag.FoundFile {
	s := newSelection(f, dir, patterns)
	if s.Err != nil {
		return nil
	}
	if file = path.Join(dir.Path, file); scan.IsBelow("..", file) || !scan.IsBelow(s.top.Path, file) {
		return &dag.FoundFile{WhyAbsent: "lies outside the folder that is shipped: name it under files, or link to it"}
	}
	e, deciding := s.top, noMatch
	for name := range strings.SplitSeq(s.fromTop(file), "/") {
		if name == "." {
			break
		}
		if e = f.Files.Child(e, name); e == nil {
			return &dag.FoundFile{WhyAbsent: "is not among the DAG's files: correct the path, which starts in the task's working directory, or add the file"}
		}
		if why := s.whyWithheld(e); why != "" {
			return &dag.FoundFile{WhyAbsent: "is not shipped, since " + why}
		}
		deciding = s.lastMatch(e, deciding)
	}
	// A folder that no pattern includes still exists for the task if anything in it is shipped.
	if e.Path != dir.Path && !s.includes(deciding) && (!e.IsDir || !scan.IsBelow(e.Path, dir.Path) && len(s.candidates(e, deciding)) == 0) {
		return &dag.FoundFile{WhyAbsent: "is left out by files: add it there"}
	}
	return &dag.FoundFile{IsDir: e.IsDir, Executable: e.Stamp.Executable, Read: e.Content}
}

// LeftBehind returns the hidden files in dir that the patterns do not ship because git ignores them.
func LeftBehind(f *compile.Folder, dir *scan.Entry, patterns []string) []*scan.Entry {
	s := newSelection(f, dir, patterns) // An error in the patterns is reported elsewhere.
	children, _ := f.Files.List(dir)
	return slices.DeleteFunc(slices.Clone(children), func(e *scan.Entry) bool { return e.IsDir || !s.staysLocal(e) })
}
