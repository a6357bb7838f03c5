package store

import (
	"context"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// protect keeps hashes from being deleted as unused, so that a file found to be stored is still there when its DAG is
// published.
func (s Files) protect(ctx context.Context, hashes []models.Hash) error {
	return wrap(s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return s.protectHashes(tx, hashes) }), "hold stored files")
}

// AbsentBlobs returns the hashes for which no blob is stored, each once.
func (s Files) AbsentBlobs(ctx context.Context, hashes []models.Hash) ([]models.Hash, error) {
	return s.absent(ctx, "blobs", hashes)
}

// absent returns the hashes that have no row in table. It first protects all the hashes from being deleted as unused.
func (s Files) absent(ctx context.Context, table string, hashes []models.Hash) ([]models.Hash, error) {
	if err := s.protect(ctx, hashes); err != nil {
		return nil, err
	}
	wanted := setOf(hashes)
	found, err := findIn[models.Hash](s.read(ctx).Table(table).Select("hash"), "hash", slices.Collect(maps.Keys(wanted)))
	for _, hash := range found {
		delete(wanted, hash)
	}
	return slices.Sorted(maps.Keys(wanted)), wrap(err, "look for stored files")
}

func (s Files) PutBlobs(ctx context.Context, blobs []models.Blob) error {
	for i := range blobs {
		if blobs[i].Content == nil {
			blobs[i].Content = []byte{}
		}
	}
	return wrap(insertNew(s.db.WithContext(ctx), blobs), "store files")
}

// PutTrees stores the trees that are new. Their blobs must be stored already.
func (s Files) PutTrees(ctx context.Context, trees []*models.Tree) error {
	const filesPerTransaction = 10 * batchSize
	byHash := make(map[models.Hash]*models.Tree, len(trees))
	for _, tree := range trees {
		byHash[tree.Hash] = tree
	}
	absent, err := s.absent(ctx, "trees", slices.Collect(maps.Keys(byHash)))
	if err != nil {
		return err
	}
	for len(absent) > 0 {
		var rows []models.Tree
		var files []models.TreeFile
		for ; len(absent) > 0 && len(files) < filesPerTransaction; absent = absent[1:] {
			tree := byHash[absent[0]]
			rows, files = append(rows, *tree), append(files, tree.Files...)
		}
		err := s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
			if err := insertNew(tx, rows); err != nil {
				return err
			}
			return insertNew(tx, files)
		})
		if err != nil {
			return wrap(err, "store file trees")
		}
	}
	return nil
}

// Tree returns a file tree with its files, sorted by path.
func (s Files) Tree(ctx context.Context, hash models.Hash) (*models.Tree, error) {
	var tree models.Tree
	err := s.read(ctx).Take(&tree, "hash = ?", hash).Error
	if err == nil {
		err = s.read(ctx).Where("tree = ?", hash).Order("path").Find(&tree.Files).Error
	}
	if err != nil {
		return nil, wrap(err, "read file tree %.12s", hash)
	}
	return &tree, nil
}

// SmallBlobs returns the blobs with these hashes that have at most largest bytes.
func (s Files) SmallBlobs(ctx context.Context, hashes []models.Hash, largest int) ([]models.Blob, error) {
	return findAll[models.Blob](s.read(ctx).Where("hash IN ? AND length(content) <= ?", hashes, largest), "read %d files", len(hashes))
}

func (s Files) Blob(ctx context.Context, hash models.Hash) ([]byte, error) {
	blob, err := take[models.Blob](s.read(ctx).Where("hash = ?", hash), "read file %.12s", hash)
	return blob.Content, err
}
