package dagbag

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/dag"
)

const zipSuffix = ".zip"

func isZip(name string) bool { return strings.HasSuffix(name, zipSuffix) }

var errNamedLikeZip = fmt.Errorf("a folder at the top cannot be named like a zip file: rename it, or name it in %s if it is no project", ignoreFile)

// posesAsZip reports whether the paths in a folder would be taken for those in a zip file, which is another project.
func (f *folder) posesAsZip(e *entry) bool {
	return e.isDir && e.parent == f.root && isZip(e.name) && e != f.sole && f.upload == nil
}

// zipFolder is a first-level zip file, seen as a folder. Later scans share it. Only its table of contents is in memory.
type zipFolder struct {
	file *entry
	// top is nil unless the zip file is sound and the name of a file in it is a mark.
	top *entry
	err error
}

// zipped is the part of an entry that leads into a zip file.
type zipped struct {
	// file is zero for a folder.
	file archive.Entry
	// children are sorted by name.
	children []*entry
}

func (z *zipped) copyTo(to io.Writer, limit int64) error {
	source, err := z.file.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	_, err = io.Copy(to, io.LimitReader(source, limit))
	return err
}

// openZip reads a zip file, unless an earlier scan has.
func (f *folder) openZip(file *entry) *zipFolder {
	z, before := f.earlier.zips[file.path], f.earlier.sources[file.path]
	if z == nil || !sameEntry(z.file, file) || z.err != nil && (before == nil || !before.trusted) {
		z = &zipFolder{file: file}
		z.top, z.err = unfold(file, func(e archive.Entry) bool { return f.isMark(e.Path, e.Open) })
	}
	f.zips[file.path] = z
	return z
}

// unfold returns a zip file as a folder, or nil if it holds no wanted file. Such a one is held to no limits.
func unfold(file *entry, wanted func(archive.Entry) bool) (*entry, error) {
	if file.err != nil {
		return nil, file.err
	}
	contents, err := archive.Open(file, file.stamp.size)
	if err != nil {
		return nil, fmt.Errorf("it is not a whole zip file (%w): copy it again, or name it in %s if it is no project", errors.Unwrap(err), ignoreFile)
	}
	if !contents.Holds(wanted) {
		return nil, nil
	}
	members, err := contents.Entries()
	if err != nil {
		return nil, err
	}
	top := &entry{name: file.name, path: file.path, parent: file.parent, isDir: true, zipped: &zipped{}}
	byPath := map[string]*entry{".": top}
	for i, member := range members {
		e := addMember(byPath, member.Path)
		if e.isDir = member.IsDir; e.isDir {
			continue
		}
		// Damage to a script must keep the last good version too.
		if err := member.Verify(); err != nil {
			return nil, err
		}
		e.zipped.file, e.stamp = member, file.stamp
		e.stamp.member, e.stamp.size, e.stamp.executable = i+1, int64(member.UncompressedSize64), member.IsExecutable()
	}
	for _, e := range byPath {
		slices.SortFunc(e.zipped.children, func(a, b *entry) int { return cmp.Compare(a.name, b.name) })
	}
	return top, nil
}

// addMember returns the entry at a path in a zip file. If need be it adds that, and those above it, as folders.
func addMember(byPath map[string]*entry, within string) *entry {
	if byPath[within] == nil {
		dir, name := addMember(byPath, path.Dir(within)), path.Base(within)
		e := &entry{name: name, path: dir.path + "/" + name, parent: dir, isDir: true, zipped: &zipped{}}
		byPath[within], dir.zipped.children = e, append(dir.zipped.children, e)
	}
	return byPath[within]
}

// mayPass reports whether reading again could succeed although the file stays as it is.
func mayPass(err error) bool {
	_, fromDisk := errors.AsType[*fs.PathError](err)
	return fromDisk || errors.Is(err, errChanged)
}

// problemsOf words why a file cannot be used. The names in a refused zip file may be anything, so they are quoted.
func problemsOf(file string, err error) (problems []dag.Problem) {
	refusal, refused := errors.AsType[*archive.Error](err)
	if !refused || len(refusal.Problems) == 0 || mayPass(err) {
		return []dag.Problem{faultOf(file, err)}
	}
	for _, p := range refusal.Problems {
		problems = append(problems, dag.Problem{Position: dag.Position{File: file}, Message: fmt.Sprintf("the entry %q: %s", p.File, p.Message)})
	}
	return problems
}
