package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

// blobLife is how long a file stays in the cache. A file that is still in use is then fetched again.
const blobLife = 24 * time.Hour

// Small files are fetched in batches, since a query for each would take longer than all else in a large project.
const (
	smallBlob = 64 << 10
	blobBatch = 256
)

// fileCache copies file trees out of the database, by way of a cache on disk.
type fileCache struct {
	w     *worker
	trees *lru.Cache[models.Hash, *models.Tree]
	// fetching keeps the tasks of a new tree from all reading the same files from the database at once.
	fetching sync.Mutex
	// copying is held for reading during each copy. It is held for writing to empty the cache, and for a copy that must
	// run alone.
	copying sync.RWMutex
}

func newFileCache(w *worker) *fileCache {
	trees, _ := lru.New[models.Hash, *models.Tree](64) // Fails only for a size below 1.
	return &fileCache{w: w, trees: trees}
}

// copyTree copies a tree into root, over any files that are there, and returns the folder in which its tasks start.
func (c *fileCache) copyTree(ctx context.Context, hash models.Hash, root string) (string, error) {
	_, err := os.Lstat(root)
	isNew := errors.Is(err, fs.ErrNotExist)
	discard := func() {
		if isNew {
			c.w.remove(root)
		}
	}
	c.copying.RLock()
	dir, err := c.tryCopy(ctx, hash, root)
	if isOutOfSpace(err) {
		discard()
	}
	c.copying.RUnlock()
	if !isOutOfSpace(err) {
		return dir, err
	}

	// Only a copy with an empty cache, and with no other copy under way, shows whether this tree alone is too large.
	c.copying.Lock()
	defer c.copying.Unlock()
	c.removeOlderThan(0)
	if dir, err = c.tryCopy(ctx, hash, root); !isOutOfSpace(err) {
		return dir, err
	}
	full, _ := c.w.host.Disk(c.w.home.dir)
	discard()
	c.removeOlderThan(0)
	return "", c.w.explainNoRoom(err, full)
}

func (c *fileCache) tryCopy(ctx context.Context, hash models.Hash, root string) (string, error) {
	if err := os.MkdirAll(root, 0o700); err != nil || hash == "" {
		return root, err
	}
	tree, err := c.fetchTree(ctx, hash)
	if err != nil {
		return "", err
	}
	// In a sticky run's directory a task may have left links, which must not lead a copy elsewhere.
	into, err := os.OpenRoot(root)
	if err != nil {
		return "", err
	}
	defer into.Close()
	made := map[string]bool{".": true}
	makeDir := func(dir string) error {
		if made[dir] {
			return nil
		}
		made[dir] = true
		return into.MkdirAll(dir, 0o755)
	}
	for _, file := range tree.Files {
		if file.Mode.IsDir() {
			err = makeDir(file.Path)
		} else if err = makeDir(filepath.Dir(file.Path)); err == nil {
			err = c.copyFile(ctx, file, into)
		}
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return "", err
		}
	}
	return filepath.Join(root, tree.Dir), makeDir(tree.Dir)
}

// fetchTree returns a tree, and puts its small files into the cache.
func (c *fileCache) fetchTree(ctx context.Context, hash models.Hash) (tree *models.Tree, err error) {
	tree, cached := c.trees.Get(hash)
	if !cached {
		if tree, err = fetch(ctx, c.w, func(ctx context.Context) (*models.Tree, error) { return c.w.DB.Files.Tree(ctx, hash) }); err != nil {
			return nil, err
		}
		c.trees.Add(hash, tree)
	}
	var missing []models.Hash
	for _, file := range tree.Files {
		if !file.Mode.IsDir() && !c.has(file.Blob) {
			missing = append(missing, file.Blob)
		}
	}
	for batch := range slices.Chunk(missing, blobBatch) {
		if err := c.fill(ctx, batch, smallBlob); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// fill fetches the files that the cache lacks, skipping any over largest bytes. It writes each file atomically.
func (c *fileCache) fill(ctx context.Context, hashes []models.Hash, largest int) error {
	c.fetching.Lock()
	defer c.fetching.Unlock()
	if hashes = slices.DeleteFunc(hashes, c.has); len(hashes) == 0 {
		return nil
	}
	blobs, err := fetch(ctx, c.w, func(ctx context.Context) ([]models.Blob, error) { return c.w.DB.Files.SmallBlobs(ctx, hashes, largest) })
	for i := 0; err == nil && i < len(blobs); i++ {
		err = replaceFile(c.path(blobs[i].Hash), blobs[i].Content)
	}
	return err
}

func (c *fileCache) path(hash models.Hash) string { return c.w.home.path("blobs", string(hash)) }

func (c *fileCache) has(hash models.Hash) bool {
	_, err := os.Stat(c.path(hash))
	return err == nil
}

// copyFile copies and does not link, so that a task that changes a file changes only its own.
func (c *fileCache) copyFile(ctx context.Context, file models.TreeFile, into *os.Root) error {
	source, err := os.Open(c.path(file.Blob))
	if err != nil {
		// The file is too large for a batch, or was swept a moment ago.
		if err = c.fill(ctx, []models.Hash{file.Blob}, math.MaxInt32); err == nil {
			source, err = os.Open(c.path(file.Blob))
		}
	}
	if err != nil {
		return err
	}
	defer source.Close()
	// Block forks while an executable is written. A fork would inherit the open file, and running it would give
	// ETXTBSY.
	if file.Mode.Perm()&0o111 != 0 {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	const fresh = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	target, err := into.OpenFile(file.Path, fresh, file.Mode.Perm())
	if errors.Is(err, fs.ErrExist) && into.RemoveAll(file.Path) == nil {
		target, err = into.OpenFile(file.Path, fresh, file.Mode.Perm())
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

func (c *fileCache) sweepRegularly(ctx context.Context) {
	for sleep.For(ctx, time.Hour) {
		c.removeOlderThan(blobLife)
	}
}

// emptyIfIdle gives the cache's space back to a disk that is nearly full.
func (c *fileCache) emptyIfIdle() {
	if c.copying.TryLock() {
		defer c.copying.Unlock()
		c.removeOlderThan(0)
	}
}

// removeOlderThan removes all files for an age of 0, whatever the file system's clock says.
func (c *fileCache) removeOlderThan(age time.Duration) {
	entries, _ := os.ReadDir(c.w.home.path("blobs"))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && (age == 0 || time.Since(info.ModTime()) > age) {
			_ = os.Remove(c.w.home.path("blobs", entry.Name()))
		}
	}
}
