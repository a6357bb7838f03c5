package explain

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// treeComparer tells how the files that go with DAGs would change. Many DAGs share theirs.
type treeComparer struct {
	store *store.Store
	known map[[2]models.Hash][]string
}

// compare returns a difference, or none, between a stored tree and an edited one. Either may be absent.
func (c treeComparer) compare(ctx context.Context, stored models.Hash, edited *models.Tree) (_ []string, err error) {
	before, after := &models.Tree{}, &models.Tree{}
	if edited != nil {
		after = edited
	}
	pair := [2]models.Hash{stored, after.Hash}
	if differences, known := c.known[pair]; known || stored == after.Hash {
		return differences, nil
	}
	if stored != "" {
		if before, err = c.store.Files.Tree(ctx, stored); err != nil {
			return nil, err
		}
	}
	c.known[pair] = nil
	if paths := differingFiles(before, after); len(paths) > 0 {
		c.known[pair] = []string{"files changed: " + firstFew(paths)}
	}
	return c.known[pair], nil
}

// differingFiles leaves out hidden files, which the archive of a folder lacks.
func differingFiles(trees ...*models.Tree) []string {
	count := map[models.TreeFile]int{}
	for _, tree := range trees {
		for _, file := range tree.Files {
			if file.Tree = ""; !file.Mode.IsDir() && !strings.Contains("/"+file.Path, "/.") {
				count[file]++
			}
		}
	}
	paths := map[string]bool{}
	for file, n := range count {
		if n < len(trees) {
			paths[file.Path] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}
