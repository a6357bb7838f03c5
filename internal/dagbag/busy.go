package dagbag

import (
	"context"
	"sync/atomic"
	"time"
)

// folderLock lets one goroutine at a time read the DAG folder. A call to a hung mount cannot be interrupted, so the
// holder may never unlock. Unlike a mutex, the lock therefore lets waiters give up, and tells how long it has been held.
type folderLock struct {
	held  chan struct{}
	since atomic.Pointer[time.Time]
}

func (l *folderLock) lock(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case l.held <- struct{}{}:
		l.since.Store(new(time.Now()))
		return nil
	}
}

func (l *folderLock) unlock() {
	l.since.Store(nil)
	<-l.held
}

// BusyFor returns how long the present reading of the folder has taken, or 0 if none is under way.
func (b *Bag) BusyFor() time.Duration {
	if since := b.reading.since.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

// LastScanTook returns how long the latest scan took, by which a folder that is always slow can be told from a hung one.
func (b *Bag) LastScanTook() time.Duration { return time.Duration(b.lastScanTook.Load()) }
