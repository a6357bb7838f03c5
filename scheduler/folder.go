package scheduler

import (
	"context"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// startFolder begins to publish the DAG folder. It waits for the first scan, so that no run starts from a file that has
// since changed. If that scan hangs or is very slow, it returns anyway, and the published DAGs are scheduled meanwhile.
func (l *leader) startFolder(ctx context.Context) {
	firstScan, scanned := context.WithCancel(ctx)
	// The term does not wait for this goroutine, which a hung mount can hold for ever. Its writes check the lease.
	l.background.Go(func() {
		defer scanned()
		if err := l.publishFolder(ctx, scanned); err != nil {
			l.end(err)
		}
	})
	for l.Folder.BusyFor() < l.timing.folderWait && sleep.For(firstScan, l.timing.folderWait/10) {
		l.Health.noteProgress()
	}
	l.Health.noteProgress()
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
		if !sleep.For(ctx, l.timing.patience) {
			return nil
		}
	}
}
