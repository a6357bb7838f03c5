package dagbag

import (
	"context"
	"sync/atomic"
	"time"
)

// folderLock lets one goroutine at a time read the DAG folder. A call to a hung mount cannot be interrupted, so the
// holder may never unlock. Unlike a mutex, the lock therefore lets waiters give up, and tracks the holder's progress.
type folderLock struct {
	held chan struct{}
	// progressAt is when the holder took the lock or last went on to another file. It is nil while the lock is free.
	progressAt atomic.Pointer[time.Time]
}

func (l *folderLock) lock(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case l.held <- struct{}{}:
		l.noteProgress()
		return nil
	}
}

func (l *folderLock) noteProgress() { l.progressAt.Store(new(time.Now())) }

func (l *folderLock) unlock() {
	l.progressAt.Store(nil)
	<-l.held
}

// StalledFor returns how long the scan that is under way has not gone on to another file, or 0 if none is under way.
// It stays short for a folder that is large or slow, and grows for a folder that hangs.
func (b *Bag) StalledFor() time.Duration {
	if at := b.reading.progressAt.Load(); at != nil {
		return time.Since(*at)
	}
	return 0
}
