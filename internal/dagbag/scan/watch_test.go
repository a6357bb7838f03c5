package scan

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

// write creates empty files, with the folders that they lie in.
func write(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
}

func tempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

// listAll opens a folder and lists everything in it.
func listAll(t *testing.T, dir string) *Folder {
	t.Helper()
	f, err := Open(dir)
	require.NoError(t, err)
	for queue := []*Entry{f.Root}; len(queue) > 0; queue = queue[1:] {
		if queue[0].IsDir {
			children, err := f.List(queue[0])
			require.NoError(t, err)
			queue = append(queue, children...)
		}
	}
	return f
}

func TestEventsEndTheWait(t *testing.T) {
	base := tempDir(t)
	write(t, base, "one/dags/p/a.yaml", "two/dags/p/a.yaml")
	current := filepath.Join(base, "current")
	require.NoError(t, os.Symlink("one", current))
	dir := filepath.Join(current, "dags")
	for _, change := range []func(){
		func() { write(t, dir, "p/b.yaml") },
		func() {
			require.NoError(t, os.Symlink("two", current+".new"))
			require.NoError(t, os.Rename(current+".new", current))
		},
		func() { require.NoError(t, os.RemoveAll(filepath.Join(base, "two"))) },
	} {
		f, w := listAll(t, dir), NewWatcher(dir, zap.NewNop())
		assert.True(t, w.Follow(f))
		assert.False(t, w.Follow(f))
		assert.False(t, f.Changed())
		change()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		assert.True(t, w.Wait(ctx, time.Hour, 0, nil))
		assert.True(t, f.Changed())
		cancel()
		w.Close()
	}
}

func TestWatchesFollowAReplacedFolder(t *testing.T) {
	dir := filepath.Join(tempDir(t), "dags")
	write(t, dir, "p/a.yaml", "q/a.yaml")
	w := NewWatcher(dir, zap.NewNop())
	defer w.Close()
	w.Follow(listAll(t, dir))
	require.NoError(t, os.Rename(dir, dir+".old"))
	write(t, dir, "p/a.yaml")
	assert.True(t, w.Follow(listAll(t, dir)))
	assert.NotContains(t, w.kernel.WatchList(), filepath.Join(dir, "q"))
	assert.Contains(t, w.kernel.WatchList(), filepath.Join(dir, "p"))
}
