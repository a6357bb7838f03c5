package bundle

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/models"
)

// Bundle holds the files that a DAG ships to its tasks, with their hashes. A nil Bundle ships nothing.
type Bundle struct {
	// Tree is nil if there is nothing to copy.
	Tree *models.Tree
	// Files are keyed by their path from the root.
	Files map[string]File
}

// File is a shipped file with the hash of its content, or an empty folder.
type File struct {
	*scan.Entry
	Blob models.Hash
}

// Hash returns the hash of the tree, or "" if there is none.
func (b *Bundle) Hash() models.Hash {
	if b == nil || b.Tree == nil {
		return ""
	}
	return b.Tree.Hash
}

// AddBlobs adds each file of the bundle to files, keyed by the hash of its content.
func (b *Bundle) AddBlobs(files map[models.Hash]*scan.Entry) {
	for _, file := range b.Files {
		if !file.IsDir {
			files[file.Blob] = file.Entry
		}
	}
}

// Hashes remembers the hashes of files during one scan, since bundles overlap.
type Hashes map[scan.Stamp]models.Hash

func (h Hashes) of(file *scan.Entry) (models.Hash, error) {
	if blob, known := h[file.Stamp]; known {
		return blob, nil
	}
	blob, err := file.Hash()
	if err == nil {
		h[file.Stamp] = blob
	}
	return blob, err
}

// Read hashes the selected files. It leaves out those that cannot be read.
func (s *Selection) Read(hashes Hashes) *Bundle {
	b, _ := s.reread(nil, nil, hashes)
	return b
}

// reread builds a bundle, and hashes only the files that differ from those in earlier. For a file that is still
// changing or cannot be read, the bundle keeps the content from earlier, if there is any.
func (s *Selection) reread(earlier map[string]File, changing map[string]bool, hashes Hashes) (b *Bundle, unreadable scan.Unusable) {
	b, unreadable = &Bundle{Files: make(map[string]File, len(s.Entries))}, scan.Unusable{}
	for _, e := range s.Entries {
		before, existed := earlier[e.Path]
		switch {
		case e.IsDir:
			b.Files[e.Path] = File{Entry: e}
		case existed && before.Stamp == e.Stamp:
			b.Files[e.Path] = File{e, before.Blob}
		case !changing[e.Path]:
			if blob, err := hashes.of(e); err != nil {
				unreadable[e.Path] = err
			} else {
				b.Files[e.Path] = File{e, blob}
			}
		}
		if _, taken := b.Files[e.Path]; existed && !taken {
			b.Files[e.Path] = before
		}
	}
	b.Tree = s.treeOf(b.Files)
	return b, unreadable
}

// modeOf returns the mode that is stored for an entry: that of a folder, an executable or a plain file.
func modeOf(e *scan.Entry) fs.FileMode {
	switch {
	case e.IsDir:
		return fs.ModeDir | 0o755
	case e.Stamp.Executable:
		return 0o755
	default:
		return 0o644
	}
}

func (s *Selection) treeOf(files map[string]File) *models.Tree {
	if len(files) == 0 && s.dir == s.top {
		return nil
	}
	tree := &models.Tree{Dir: s.fromTop(s.dir.Path)}
	for _, file := range files {
		tree.Files = append(tree.Files, models.TreeFile{Path: s.fromTop(file.Path), Mode: modeOf(file.Entry), Blob: file.Blob})
	}
	// Tasks start in Dir, so it must exist even if nothing in it is shipped.
	if !slices.ContainsFunc(tree.Files, func(row models.TreeFile) bool { return scan.IsBelow(tree.Dir, row.Path) }) {
		tree.Files = append(tree.Files, models.TreeFile{Path: tree.Dir, Mode: modeOf(s.dir)})
	}
	slices.SortFunc(tree.Files, func(a, b models.TreeFile) int { return cmp.Compare(a.Path, b.Path) })

	manifest := append([]byte(tree.Dir), 0)
	for _, row := range tree.Files {
		manifest = fmt.Appendf(manifest, "%s\x00%o\x00%s\x00", row.Path, uint32(row.Mode), row.Blob)
	}
	tree.Hash = models.HashOf(manifest)
	for i := range tree.Files {
		tree.Files[i].Tree = tree.Hash
	}
	return tree
}
