package store

import (
	"context"

	"github.com/tideway-scheduler/tideway/models"
)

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

// SmallBlobs returns those of some files that have at most a number of bytes.
func (s Files) SmallBlobs(ctx context.Context, hashes []models.Hash, largest int) (blobs []models.Blob, err error) {
	err = s.read(ctx).Where("hash IN ? AND length(content) <= ?", hashes, largest).Find(&blobs).Error
	return blobs, wrap(err, "read %d files", len(hashes))
}

// Blob returns the content of a file.
func (s Files) Blob(ctx context.Context, hash models.Hash) ([]byte, error) {
	var blob models.Blob
	err := s.read(ctx).Take(&blob, "hash = ?", hash).Error
	return blob.Content, wrap(err, "read file %.12s", hash)
}
