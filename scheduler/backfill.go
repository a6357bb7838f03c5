package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// runBackfills creates the runs of backfills, a few at a time. While a backfill is running it also polls, because
// nothing is sent on due when a person cancels one of the backfill's runs.
func (s *scheduler) runBackfills(ctx context.Context, term *store.Term, due <-chan struct{}) error {
	for {
		running, err := advanceBackfills(ctx, s.Store, term)
		if err != nil {
			return err
		}
		var poll <-chan time.Time
		if running > 0 {
			poll = time.After(pollEvery)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-due:
		case <-poll:
		}
	}
}

func advanceBackfills(ctx context.Context, s *store.Store, term *store.Term) (running int, err error) {
	backfills, err := s.Backfills.List(ctx, models.Backfill{State: models.BackfillRunning}, store.Window{})
	if err != nil {
		return 0, err
	}
	for i := range backfills {
		d, err := s.Dags.Get(ctx, backfills[i].DagID)
		for more := true; more && err == nil; {
			more, err = term.AdvanceBackfill(ctx, &backfills[i], d)
		}
		if store.Permanent(err) && !errors.Is(err, store.ErrNotFound) {
			err = s.Backfills.Cancel(ctx, backfills[i].ID, models.Causef("its runs cannot be created").Because(models.CauseOf(err)))
		}
		// A backfill that cannot even be cancelled is no reason to stop scheduling.
		if err != nil && !store.Permanent(err) {
			return 0, err
		}
	}
	return len(backfills), nil
}
