// Package scan finds out which files a DAG folder holds, and when they change. It does not know what the files mean.
//
// A Folder is one scan of the disk (folder.go), whose entries can be read only as they were listed (entry.go, zip.go).
// It leaves out Tideway's own files (private.go), and knows which files are ignored (ignore.go, git.go). A Settler
// finds out which files have stopped changing (settle.go), and a Watcher says when to scan again (watch.go).
package scan

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

const (
	// maxEntries bounds the files and folders that one scan lists.
	maxEntries = 500_000
	// MaxPathLength keeps a path, in bytes, within what Postgres can index.
	MaxPathLength = 1024
)

const ErrTooManyEntries = LayoutError("the DAG folder holds too many files: move what is not DAGs or their scripts out of it")

// Folder is one scan of the files below a root. It lists a subfolder when first asked to, so that a subfolder which is
// neither searched nor shipped costs nothing. It is not safe for concurrent use.
type Folder struct {
	// Dir is the absolute path of the root, with its links unresolved.
	Dir  string
	Root *Entry
	// Only is nil, or the one child of the root that Narrow has left visible.
	Only *Entry
	// Room is the number of entries that may still be listed.
	Room int
	// Private lists Tideway's own files and folders, as given to Withhold.
	Private []PrivateFile
	// Use says why the folder is read, which decides the hidden files that StaysLocal keeps from being shipped.
	Use Use

	listings map[string]*listing
	// consulted holds the stamps of files outside the listings that the scan depends on, by absolute path. A file
	// that was absent has a zero stamp.
	consulted map[string]Stamp
	// ignoreFiles is keyed by the Path of a folder, and gitScopes by its real path.
	ignoreFiles map[string]ignoreScope
	gitScopes   map[string]gitScope
	// namedOnly holds the rules of NamedOnlyFile.
	namedOnly ignoreRules
}

// listing is what a folder held when it was listed, sorted by name.
type listing struct {
	dir      *Entry
	children []*Entry
	err      error
}

// Open resolves the links in dir once, so that a link which is swapped during the scan cannot mix two folders.
func Open(dir string) (*Folder, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	root, err := openRoot(absolute)
	if err != nil {
		return nil, err
	}
	return &Folder{
		Dir: absolute, Root: root, Room: maxEntries, listings: map[string]*listing{}, consulted: map[string]Stamp{},
		ignoreFiles: map[string]ignoreScope{}, gitScopes: map[string]gitScope{},
	}, nil
}

func openRoot(dir string) (*Entry, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	// With the slash, anything but a folder is an error.
	id, err := idOf(resolved + "/")
	return &Entry{Name: ".", Path: ".", Real: resolved, IsDir: true, Stamp: Stamp{id: id}}, err
}

// Narrow hides every child of the root but one.
func (f *Folder) Narrow(only *Entry) {
	f.Only, f.listings[f.Root.Path] = only, &listing{dir: f.Root, children: []*Entry{only}}
}

// Top returns the entry that holds everything visible: Only if that is set, or else the root.
func (f *Folder) Top() *Entry { return cmp.Or(f.Only, f.Root) }

// Swapped reports whether Dir has come to lead to another folder, or to none.
func (f *Folder) Swapped() bool {
	root, err := openRoot(f.Dir)
	return err != nil || !root.Same(f.Root)
}

// Changed reports whether anything that the scan has seen differs on disk.
func (f *Folder) Changed() bool {
	if f.Swapped() {
		return true
	}
	for file, then := range f.consulted {
		if stampAt(file) != then {
			return true
		}
	}
	for _, then := range f.listings {
		if errors.Is(then.err, ErrTooManyEntries) {
			continue
		}
		now, err := readDir(then.dir, maxEntries)
		if (err == nil) != (then.err == nil) || !slices.EqualFunc(now, then.children, (*Entry).Same) {
			return true
		}
	}
	return false
}

// List returns the entries of a folder, sorted by name. The caller must not change the slice.
func (f *Folder) List(dir *Entry) ([]*Entry, error) {
	if dir.zipped != nil {
		return dir.zipped.children, nil
	}
	l := f.listings[dir.Path]
	if l == nil {
		l = &listing{dir: dir}
		l.children, l.err = readDir(dir, f.Room)
		f.listings[dir.Path] = l
		f.Room -= len(l.children)
	}
	return l.children, l.err
}

func readDir(dir *Entry, room int) (children []*Entry, err error) {
	if dir.Err != nil {
		return nil, dir.Err
	}
	// Without O_DIRECTORY, a pipe that has taken the folder's place would block for ever.
	folder, err := os.OpenFile(dir.Real, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(-1)
	if len(names) > room {
		err = ErrTooManyEntries
	}
	if slices.Sort(names); err != nil || dir.Parent != nil && isHome(dir, names) {
		return nil, err
	}
	for _, name := range withoutDatabases(names) {
		if child := stat(dir, name); child != nil {
			children = append(children, child)
		}
	}
	return children, nil
}

// Child returns an entry of dir, or nil. It does not list dir, which may be huge.
func (f *Folder) Child(dir *Entry, name string) *Entry {
	if l := f.listings[dir.Path]; dir.zipped == nil && (l == nil || l.err != nil) {
		return stat(dir, name)
	}
	children, _ := f.List(dir)
	if i, ok := slices.BinarySearchFunc(children, name, func(e *Entry, name string) int { return cmp.Compare(e.Name, name) }); ok {
		return children[i]
	}
	return nil
}

// File is like Child, but returns nil for a folder.
func (f *Folder) File(dir *Entry, name string) *Entry {
	if e := f.Child(dir, name); e != nil && !e.IsDir {
		return e
	}
	return nil
}

// FileAbove returns a file in the folder that lies some levels above the root, or nil. Its Path begins with "..".
func (f *Folder) FileAbove(levels int, name string) *Entry {
	up := filepath.Clean(strings.Repeat("../", levels))
	return f.File(&Entry{Path: up, Real: filepath.Join(f.Dir, up), Parent: f.Root}, name)
}

// Find returns the entry with a path, or nil.
func (f *Folder) Find(path string) *Entry {
	at := f.Root
	for name := range strings.SplitSeq(path, "/") {
		if at != nil && name != "." {
			at = f.Child(at, name)
		}
	}
	return at
}

// stat returns the entry for a name in dir, or nil for a file that is gone, a broken or circular link, or a socket.
func stat(dir *Entry, name string) *Entry {
	e := &Entry{Name: name, Path: name, Real: strings.TrimSuffix(dir.Real, "/") + "/" + name, Parent: dir}
	if dir.Parent != nil {
		e.Path = dir.Path + "/" + name
	}
	dir.noteAccess()
	var status unix.Stat_t
	err := unix.Lstat(e.Real, &status)
	if err == nil && status.Mode&unix.S_IFMT == unix.S_IFLNK {
		if err = unix.Stat(e.Real, &status); err == nil {
			e.Real, err = filepath.EvalSymlinks(e.Real)
		}
		if err == nil && isForbiddenTarget(e.Real) {
			return nil
		}
	}
	switch kind := status.Mode & unix.S_IFMT; {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR):
		return nil
	case err != nil:
		e.Err = err
	case kind == unix.S_IFREG:
		e.Stamp = stampOf(&status)
	case kind != unix.S_IFDIR || name == "lost+found" || e.isLoop():
		return nil
	default:
		e.IsDir, e.Stamp = true, Stamp{id: stampOf(&status).id}
	}
	if !utf8.ValidString(name) {
		e.Err = LayoutError("the name is not UTF-8: rename it")
	} else if len(e.Path) > MaxPathLength {
		e.Err = LayoutError(fmt.Sprintf("the path is longer than %d bytes: shorten it", MaxPathLength))
	}
	return e
}

// isLoop reports whether the entry is a link to a folder that holds the link.
func (e *Entry) isLoop() bool {
	for above := e.Parent; above != nil; above = above.Parent {
		if IsBelow(e.Real, above.Real) {
			return true
		}
	}
	return false
}

// Original returns the path of a linked entry's target, if the scan sees that target too. Otherwise it returns the
// entry's own path.
func (f *Folder) Original(e *Entry) string {
	target, inside := PathWithin(f.Root.Real, e.Real)
	if !inside || IsHiddenPath(target) || f.Only != nil && !IsBelow(f.Only.Path, target) {
		return e.Path
	}
	return target
}

// IsAlias reports whether the entry is reached through a link, and the scan also sees it under its own path.
func (f *Folder) IsAlias(e *Entry) bool { return f.Original(e) != e.Path }

// PathWithin returns the path of file from dir, if file is dir or lies in it. Both paths must be clean.
func PathWithin(dir, file string) (string, bool) {
	switch dir {
	case file:
		return ".", true
	case ".":
		return file, true
	}
	rest, inside := strings.CutPrefix(file, strings.TrimSuffix(dir, "/"))
	if !inside || !strings.HasPrefix(rest, "/") {
		return "", false
	}
	return rest[1:], true
}

// IsBelow reports whether file is dir or lies in it.
func IsBelow(dir, file string) bool {
	_, inside := PathWithin(dir, file)
	return inside
}

// IsHiddenPath reports whether any name in a path begins with a dot.
func IsHiddenPath(path string) bool {
	return strings.HasPrefix(path, ".") || strings.Contains(path, "/.")
}

// Exists reports whether a file or a folder exists. It follows links.
func Exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
