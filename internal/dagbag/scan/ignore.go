package scan

import (
	"path"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
)

const (
	// IgnoreFile names, in gitignore syntax, the files in its folder and below that are not parsed.
	IgnoreFile = ".tidewayignore"
	// InheritedFolder lies at the top of an upload. It holds the defaults files from above the folder that was packed,
	// each under the path that it had in its DAG folder.
	InheritedFolder = ".tideway-inherited"
	// NamedOnlyFile lies in the InheritedFolder. It lists, in gitignore syntax, the hidden files that git ignored where
	// the upload was packed. They are shipped only with the DAGs that name them.
	NamedOnlyFile = "named-only"
)

// ignoreScope holds the IgnoreFile rules that apply in one folder, including those of the folders above it.
type ignoreScope struct {
	ignoreRules
	// unreadable holds the ignore files of this folder, not of those above it, that could not be read.
	unreadable Unusable
}

// Ignores reports whether an IgnoreFile names the entry, or a folder above it.
func (f *Folder) Ignores(e *Entry) bool { return f.ignoreScope(e.Parent).match(e.Path, e.IsDir) }

// IgnoresWithin is like Ignores, but considers only the ignore files in and below dir.
func (f *Folder) IgnoresWithin(dir, e *Entry) bool {
	outside := func(file ignoreFile) bool { return !IsBelow(dir.Path, file.dir) }
	return rulesOf(slices.DeleteFunc(slices.Clone(f.ignoreScope(e.Parent).files), outside)).match(e.Path, e.IsDir)
}

// UnreadableIgnoreFiles returns the ignore files of dir that could not be read, and so have no effect on Ignores.
func (f *Folder) UnreadableIgnoreFiles(dir *Entry) Unusable { return f.ignoreScope(dir).unreadable }

func (f *Folder) ignoreScope(dir *Entry) ignoreScope {
	s, known := f.ignoreFiles[dir.Path]
	if known || !dir.IsDir {
		return s
	}
	if dir.Parent != nil {
		s.ignoreRules = f.ignoreScope(dir.Parent).ignoreRules
	}
	if dir.zipped != nil && dir.Parent.zipped == nil {
		// A zip file is treated as a folder here. This rule keeps patterns for folders, such as */, from matching it.
		s.add(dir.Parent.Path, []byte("!/"+dag.EscapeGlob(dir.Name)+"/"))
	}
	s.add(dir.Path, s.read(f.File(dir, IgnoreFile)))
	if dir == f.Top() {
		if inherited := f.Child(dir, InheritedFolder); inherited != nil {
			f.namedOnly.add(dir.Path, s.read(f.File(inherited, NamedOnlyFile)))
		}
	}
	f.ignoreFiles[dir.Path] = s
	return s
}

// read returns nil for a file that is nil or cannot be read.
func (s *ignoreScope) read(file *Entry) []byte {
	if file == nil {
		return nil
	}
	content, err := file.Content(dag.MaxFileSize)
	if err != nil {
		s.unreadable = Unusable{file.Path: err}
		return nil
	}
	return content
}

// ignoreRules is a chain of files in gitignore syntax, the outermost first. Adding to a copy leaves the original as it is.
type ignoreRules struct {
	files   []ignoreFile
	matcher *gitignore.Matcher
}

type ignoreFile struct {
	dir     string
	content []byte
}

// slips matches a ./ at the start of a pattern and a tab at its end. Git takes both literally, so that the pattern
// matches nothing. Here they are dropped, since a file that its author meant to ignore must not be run or shipped.
var slips = lazy.Regexp(`(?m)^(\x{FEFF}?!?)\.(/)|\t[ \t]*\r?$`)

func (r *ignoreRules) add(dir string, content []byte) {
	if len(content) > 0 {
		*r = rulesOf(append(slices.Clip(r.files), ignoreFile{dir, slips().ReplaceAll(content, []byte("$1$2"))}))
	}
}

func rulesOf(files []ignoreFile) ignoreRules {
	matcher := gitignore.New("")
	for _, file := range files {
		matcher.AddPatterns(file.content, path.Clean("/" + file.dir)[1:])
	}
	return ignoreRules{files, matcher}
}

// match reports whether the rules name a file. Its path is absolute if the rules' folders are, or else from the root.
func (r ignoreRules) match(file string, isDir bool) bool {
	return r.matcher != nil && r.matcher.MatchPath(strings.TrimPrefix(file, "/"), isDir)
}
