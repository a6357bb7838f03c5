package dagbag

import (
	"context"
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
	bag := hurried(New(dir, s, zap.NewNop(), formats()...))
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
	require.ErrorIs(t, hurried(New(folderOf(t, files{"a.yaml": simple}), s, zap.NewNop(), formats()...)).Watch(t.Context(), old), store.ErrLeaseLost)
}
