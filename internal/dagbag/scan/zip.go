package scan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/archive"
)

// zipMember is the part of an Entry that lies in a zip file.
type zipMember struct {
	// file is zero for a folder.
	file archive.Entry
	// children are sorted by name.
	children []*Entry
}

func (z *zipMember) copyTo(to io.Writer, limit int64) error {
	source, err := z.file.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	_, err = io.Copy(to, io.LimitReader(source, limit))
	return err
}

// OpenZip returns a zip file as a folder with the same path. Only its table of contents is kept in memory. If it holds
// no wanted file the result is nil, and the limits of an archive do not apply.
func (e *Entry) OpenZip(wanted func(archive.Entry) bool) (*Entry, error) {
	if e.Err != nil {
		return nil, e.Err
	}
	contents, err := archive.Open(e, e.Stamp.Size)
	if err != nil {
		return nil, fmt.Errorf("it is not a whole zip file (%w): copy it again, or name it in %s if it is no project", errors.Unwrap(err), IgnoreFile)
	}
	if !contents.Holds(wanted) {
		return nil, nil
	}
	members, err := contents.Entries()
	if err != nil {
		return nil, err
	}
	top := &Entry{Name: e.Name, Path: e.Path, Parent: e.Parent, IsDir: true, zipped: &zipMember{}}
	byPath := map[string]*Entry{".": top}
	for i, member := range members {
		added := addMember(byPath, member.Path)
		if added.IsDir = member.IsDir; added.IsDir {
			continue
		}
		// Every file is verified now, so that a damaged script also keeps the last good version of the project.
		if err := member.Verify(); err != nil {
			return nil, err
		}
		added.zipped.file, added.Stamp = member, e.Stamp
		added.Stamp.member, added.Stamp.Size, added.Stamp.Executable = i+1, int64(member.UncompressedSize64), member.IsExecutable()
	}
	for _, dir := range byPath {
		slices.SortFunc(dir.zipped.children, func(a, b *Entry) int { return cmp.Compare(a.Name, b.Name) })
	}
	return top, nil
}

// addMember returns the entry at a path in a zip file. If that entry or any above it is new, it is added as a folder.
func addMember(byPath map[string]*Entry, within string) *Entry {
	if byPath[within] == nil {
		dir, name := addMember(byPath, path.Dir(within)), path.Base(within)
		e := &Entry{Name: name, Path: dir.Path + "/" + name, Parent: dir, IsDir: true, zipped: &zipMember{}}
		byPath[within], dir.zipped.children = e, append(dir.zipped.children, e)
	}
	return byPath[within]
}
