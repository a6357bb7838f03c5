package scheduler

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// firstScanTimeout bounds the wait for a first scan that makes progress, so that a very slow folder does not stop
	// all DAGs.
	firstScanTimeout = 2 * time.Minute
	// republishAfter is the pause after the database has refused a change in the folder.
	republishAfter = 15 * time.Second
)

// startFolder begins to publish the DAG folder. It waits for the first scan, so that no run starts from a file that has
// since changed. If that scan hangs or outlasts firstScanTimeout, the published DAGs are scheduled meanwhile.
func (l *leader) startFolder(ctx context.Context) {
	firstScan, scanned := context.WithTimeout(ctx, firstScanTimeout)
	// The term does not wait for this goroutine, which a hung mount can hold for ever. Its writes check the lease.
	l.background.Go(func() {
		defer scanned()
		if err := l.publishFolder(ctx, scanned); err != nil {
			l.end(err)
		}
	})
	// The wait has its own timeouts, so it does not count towards that of the takeover.
	l.Health.endStep()
	defer l.Health.beginStep()
	for firstScan.Err() == nil && l.Folder.StalledFor() < l.timing.fileTimeout {
		sleep.For(firstScan, l.timing.fileTimeout/10)
	}
	if !errors.Is(firstScan.Err(), context.Canceled) {
		l.Log.Warn("the first scan of the DAG folder has not ended; meanwhile DAGs run as they were last published")
	}
}

// publishFolder keeps the database in step with the folder, and calls scanned once the first scan is over. A change that
// the database will never accept does not end the term, since every later term would meet it too.
func (l *leader) publishFolder(ctx context.Context, scanned func()) error {
	for {
		err := l.Folder.Sync(ctx, l.term)
		if err == nil {
			err = l.Folder.AnswerBacklog(ctx, l.term)
		}
		if err == nil {
			l.Health.update(func() { l.Health.publishing = models.SchedulerFault{} })
			scanned()
			err = l.Folder.Watch(ctx, l.term)
		}
		if !store.Permanent(err) {
			return err
		}
		l.Log.Error("cannot publish the DAG folder", zap.Error(err))
		l.Health.update(func() { l.Health.publishing = publishFault })
		scanned()
		if !sleep.For(ctx, republishAfter) {
			return nil
		}
	}
}
