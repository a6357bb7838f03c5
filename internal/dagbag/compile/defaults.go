package compile

import (
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
)

// A scope holds the settings that apply to the DAG files of one folder: their defaults, and whether the folder is
// ignored. It combines the folder's own defaults and ignore files with those of the folders above it.
type scope struct {
	// searched is set if DAG files are looked for in the folder.
	searched bool
	// format reads DAG files with the values of defaultsFiles applied.
	format        dag.FileFormat
	defaultsFiles []*scan.Entry
	// signature covers the text of the defaults files, and modified is their newest mtime.
	signature scan.Signature
	modified  int64
	// unreadable holds the defaults and ignore files that could not be read. They break every DAG in the folder.
	unreadable scan.Unusable
}

// defaultsFile caches a parsed defaults file. format, signature and modified include the defaults files above it.
type defaultsFile struct {
	format    dag.FileFormat
	signature scan.Signature
	modified  int64
	errors    []dag.Problem
}

// searches reports whether the scan looks for DAGs in e: neither e nor a folder above it is hidden or ignored.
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
		// A link to another folder of the scan is not searched, or that folder's DAGs would run twice.
		s.searched = dir == f.Files.Only || f.searches(dir) && !f.Files.IsAlias(dir)
	}
	f.scopes[dir.Path] = &s
	if s.searched {
		s.addUnreadable(f.Files.UnreadableIgnoreFiles(dir))
	}
	if dir == f.Files.Top() {
		// An upload stores the defaults files from above its original folder in nested folders, the outermost first.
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

// addDefaults applies a defaults file on top of the defaults that s already has. It does nothing if file is nil.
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
