package compile

import (
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
)

// scope is what the defaults and ignore files of a folder, and of the folders above it, say about its DAG files.
type scope struct {
	// searched is set if DAG files are looked for in the folder.
	searched bool
	// format reads DAG files under defaultsFiles.
	format        dag.FileFormat
	defaultsFiles []*scan.Entry
	// signature covers the text of the defaults files, and modified is their newest mtime.
	signature scan.Signature
	modified  int64
	// unreadable holds the defaults and ignore files that could not be read. They break every DAG in the folder.
	unreadable scan.Unusable
}

// defaultsFile is a parsed defaults file. Its first three fields are those of the scope that ends with it.
type defaultsFile struct {
	format    dag.FileFormat
	signature scan.Signature
	modified  int64
	errors    []dag.Problem
}

// searches reports whether e may be or hold a DAG file.
func (f *Folder) searches(e *scan.Entry) bool {
	return f.scope(e.Parent).searched && !e.IsHidden() && !f.Files.Ignores(e)
}

func (f *Folder) scope(dir *scan.Entry) *scope {
	if known := f.scopes[dir.Path]; known != nil {
		return known
	}
	s := f.outer
	s.searched = true
	if dir.Parent != nil {
		s = *f.scope(dir.Parent)
		// An alias is not searched, or the DAGs of a folder that is also reached through a link would run twice.
		s.searched = dir == f.Files.Only || f.searches(dir) && !f.Files.IsAlias(dir)
	}
	f.scopes[dir.Path] = &s
	if s.searched {
		s.addUnreadable(f.Files.UnreadableIgnoreFiles(dir))
	}
	if dir == f.Files.Top() {
		// An upload brings the defaults from above its folder as a chain of single folders, the outermost first.
		for inherited := f.Files.Child(dir, scan.InheritedFolder); inherited != nil; inherited = f.firstSubfolder(inherited) {
			f.addDefaults(&s, f.Files.File(inherited, dag.DefaultsFile))
		}
	}
	f.addDefaults(&s, f.Files.File(dir, dag.DefaultsFile))
	return &s
}

func (f *Folder) firstSubfolder(dir *scan.Entry) *scan.Entry {
	children, _ := f.Files.List(dir)
	if i := slices.IndexFunc(children, func(e *scan.Entry) bool { return e.IsDir }); i >= 0 {
		return children[i]
	}
	return nil
}

// addDefaults lays a defaults file, which may be nil, over a scope.
func (f *Folder) addDefaults(s *scope, file *scan.Entry) {
	if file == nil {
		return
	}
	content, err := file.Content(dag.MaxFileSize + 1)
	if err != nil {
		s.addUnreadable(scan.Unusable{file.Path: err})
		return
	}
	text := dag.File{Path: file.Path, Content: content}
	s.signature, s.modified = scan.SignFile(s.signature, text), max(s.modified, file.Stamp.Modified)
	defaults := f.earlier.defaults[file.Path]
	if defaults.signature != s.signature {
		defaults.format, defaults.errors = s.format.WithDefaults(text)
	}
	if defaults.signature, defaults.modified = s.signature, s.modified; s.searched {
		f.cache.defaults[file.Path] = defaults
	}
	s.format, s.defaultsFiles = defaults.format, append(slices.Clip(s.defaultsFiles), file)
}

// addUnreadable merges files and s.unreadable into a new map, since the scope of the parent folder shares the old one.
func (s *scope) addUnreadable(files scan.Unusable) {
	if len(files) > 0 {
		files = maps.Clone(files)
		maps.Copy(files, s.unreadable)
		s.unreadable = files
	}
}

// DefaultsFiles returns the defaults files that apply in a folder, the outermost first.
func (f *Folder) DefaultsFiles(dir *scan.Entry) []*scan.Entry { return f.scope(dir).defaultsFiles }

// SkippedOnlyInPlace reports whether e is not searched here, but would be in a copy of dir. That is so if an ignore
// file above dir names it, or if it is a link to another folder.
func (f *Folder) SkippedOnlyInPlace(dir, e *scan.Entry) bool {
	return f.scope(e.Parent).searched && !e.IsHidden() && (!f.searches(e) || e.IsDir && !f.scope(e).searched) && !f.Files.IgnoresWithin(dir, e)
}
