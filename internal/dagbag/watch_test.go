package dagbag

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
)

// hurried makes the Bag's clock run fast, so that files settle within a few scans.
func hurried(b *Bag) *Bag {
	began := time.Now()
	b.now = func() time.Time { return began.Add(100 * time.Since(began)) }
	return b
}

func TestWatchPublishesUntilStopped(t *testing.T) {
	t.Parallel()
	s := storetest.SQLite(t)
	term, dir := storetest.Lead(t, s), filepath.Join(t.TempDir(), "not yet")
	bag := hurried(New(dir, s, zap.NewNop()))
	require.NoError(t, bag.Sync(t.Context(), term))
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- bag.Watch(ctx, term) }()

	writeFiles(t, dir, time.Now(), files{"p/q/a.yaml": simple})
	require.Eventually(t, func() bool {
		count, err := s.Dags.PublishedCount(t.Context())
		return err == nil && count == 1
	}, time.Minute, 10*time.Millisecond)
	stop()
	require.NoError(t, <-ended)
	assert.Equal(t, "p/q/a.yaml", rowsOf(t, s)["p.q.a"].File)
}

func TestWatchEndsWhenDeposed(t *testing.T) {
	t.Parallel()
	s := storetest.SQLite(t)
	old := storetest.Lead(t, s)
	storetest.Lead(t, s)
	require.ErrorIs(t, hurried(New(folderOf(t, files{"a.yaml": simple}), s, zap.NewNop())).Watch(t.Context(), old), store.ErrLeaseLost)
}

func TestEventsEndTheWait(t *testing.T) {
	base := folderOf(t, files{"one/dags/p/a.yaml": simple, "two/dags/p/a.yaml": simple})
	link(t, "one", filepath.Join(base, "current"))
	dir := filepath.Join(base, "current/dags")
	r := start(t, storetest.SQLite(t), dir)
	for _, change := range []func(){
		func() { r.write(files{"p/b.yaml": simple}) },
		func() { link(t, "two", filepath.Join(base, "current")) },
		func() { require.NoError(t, os.RemoveAll(filepath.Join(base, "two"))) },
	} {
		r.after(0)
		w := newWatches(dir, zap.NewNop())
		assert.True(t, w.follow(r.bag.listing))
		assert.False(t, w.follow(r.bag.listing))
		change()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		assert.True(t, w.wait(ctx, time.Hour, 0))
		cancel()
		w.close()
	}
}

func TestWatchesFollowAReplacedFolder(t *testing.T) {
	r := startWith(t, files{"p/a.yaml": simple, "q/a.yaml": simple})
	w := newWatches(r.dir, zap.NewNop())
	defer w.close()
	w.follow(r.bag.listing)
	require.NoError(t, os.Rename(r.dir, r.dir+".old"))
	r.write(files{"p/a.yaml": simple})
	r.after(0)
	assert.True(t, w.follow(r.bag.listing))
	assert.NotContains(t, w.watcher.WatchList(), filepath.Join(r.dir, "q"))
	assert.Contains(t, w.watcher.WatchList(), filepath.Join(r.dir, "p"))
}
