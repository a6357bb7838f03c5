package store

import (
	"context"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// hold keeps hashes from being collected, so that what is found to be stored stays so until it is named.
func (s Files) hold(ctx context.Context, hashes []models.Hash) error {
	return wrap(s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return s.holdHashes(tx, hashes) }), "hold stored files")
}

// AbsentBlobs returns those of the hashes that name no blob, each once.
func (s Files) AbsentBlobs(ctx context.Context, hashes []models.Hash) ([]models.Hash, error) {
	if err := s.hold(ctx, hashes); err != nil {
		return nil, err
	}
	wanted := setOf(hashes)
	found, err := findIn[models.Hash](s.read(ctx).Table("blobs").Select("hash"), "hash", slices.Collect(maps.Keys(wanted)))
	for _, hash := range found {
		delete(wanted, hash)
	}
	return slices.Sorted(maps.Keys(wanted)), wrap(err, "look for stored files")
}

// PutBlobs stores the content of files.
func (s Files) PutBlobs(ctx context.Context, blobs []models.Blob) error {
	for i := range blobs {
		if blobs[i].Content == nil {
			blobs[i].Content = []byte{}
		}
	}
	return wrap(insertNew(s.db.WithContext(ctx), blobs), "store files")
}

// PutTrees stores those of the trees that are new. Their blobs must be stored already.
func (s Files) PutTrees(ctx context.Context, trees []*models.Tree) error {
	const filesPerTransaction = 10 * batchSize
	absent := make(map[models.Hash]*models.Tree, len(trees))
	for _, tree := range trees {
		absent[tree.Hash] = tree
	}
	if err := s.hold(ctx, slices.Collect(maps.Keys(absent))); err != nil {
		return err
	}
	found, err := findIn[models.Hash](s.read(ctx).Table("trees").Select("hash"), "hash", slices.Collect(maps.Keys(absent)))
	if err != nil {
		return wrap(err, "look for stored file trees")
	}
	for _, hash := range found {
		delete(absent, hash)
	}
	for len(absent) > 0 {
		var rows []models.Tree
		var files []models.TreeFile
		for hash, tree := range absent {
			rows, files = append(rows, *tree), append(files, tree.Files...)
			if delete(absent, hash); len(files) >= filesPerTransaction {
				break
			}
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
