package dagbag

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// packedFile is a shipped file with the hash of its content, or a folder.
type packedFile struct {
	*entry
	blob models.Hash
}

// packed is a shipment whose files have been read.
type packed struct {
	// tree is nil if there is nothing to copy.
	tree *models.Tree
	// files are by their path within the root.
	files map[string]packedFile
	// unreadable holds the files that could not be read, by path.
	unreadable map[string]error
}

func (p *packed) hash() models.Hash {
	if p == nil || p.tree == nil {
		return ""
	}
	return p.tree.Hash
}

// addBlobs notes, for each blob of the tree, a file that has its content.
func (p *packed) addBlobs(files map[models.Hash]*entry) {
	for _, file := range p.files {
		if !file.isDir {
			files[file.blob] = file.entry
		}
	}
}

// digests holds the hashes worked out in one scan, since shipments overlap.
type digests map[stamp]models.Hash

// read hashes the files of the shipment that differ from those of an earlier one. In place of a file that is
// restless or cannot be read it takes the earlier content, if there is any.
func (s *shipment) read(earlier map[string]packedFile, restless map[string]bool, known digests) *packed {
	p := &packed{files: make(map[string]packedFile, len(s.entries)), unreadable: map[string]error{}}
	for _, e := range s.entries {
		before, existed := earlier[e.path]
		switch {
		case e.isDir:
			p.files[e.path] = packedFile{entry: e}
		case existed && before.stamp == e.stamp:
			p.files[e.path] = packedFile{e, before.blob}
		case !restless[e.path]:
			if blob, err := known.of(e); err != nil {
				p.unreadable[e.path] = err
			} else {
				p.files[e.path] = packedFile{e, blob}
			}
		}
		if _, taken := p.files[e.path]; existed && !taken {
			p.files[e.path] = before
		}
	}
	p.tree = s.treeOf(p.files)
	return p
}

func (d digests) of(file *entry) (models.Hash, error) {
	if blob, known := d[file.stamp]; known {
		return blob, nil
	}
	blob, err := file.digest()
	if err == nil {
		d[file.stamp] = blob
	}
	return blob, err
}

func (s *shipment) treeOf(files map[string]packedFile) *models.Tree {
	const plain, executable = 0o644, 0o755
	if len(files) == 0 && s.dir == s.top {
		return nil
	}
	tree := &models.Tree{Dir: s.local(s.dir)}
	hasDir := false
	for file := range maps.Values(files) {
		row := models.TreeFile{Path: s.local(file.path), Mode: plain, Blob: file.blob}
		if file.isDir {
			row.Mode = fs.ModeDir | executable
		} else if file.stamp.executable {
			row.Mode = executable
		}
		hasDir = hasDir || isBelow(tree.Dir, row.Path)
		tree.Files = append(tree.Files, row)
	}
	if !hasDir {
		tree.Files = append(tree.Files, models.TreeFile{Path: tree.Dir, Mode: fs.ModeDir | executable})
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
