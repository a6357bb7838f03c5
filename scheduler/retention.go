package scheduler

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
)

// cleanEvery is the longest pause between two clean-ups.
const cleanEvery = time.Hour

// runRetention deletes old runs, and the versions and files that nothing uses any more. A failure does not end
// the term: scheduling matters more, and the next round carries on.
func (s *scheduler) runRetention(ctx context.Context) error {
	pause := cleanEvery
	if s.Retention > 0 {
		pause = min(max(s.Retention/10, pollEvery), cleanEvery)
	}
	// The first clean-up is delayed by up to a minute, because a scheduler is busy just after it starts.
	for wait := min(pause, time.Minute); ; wait = pause {
		if !sleep.For(ctx, wait) {
			return nil
		}
		var before time.Time
		if s.Retention > 0 {
			before = s.Store.Now().Add(-s.Retention)
		}
		cleaned, err := s.Store.Retention.Clean(ctx, before, nil)
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("cannot delete old history", zap.Error(err))
		} else if cleaned.Runs > 0 {
			s.Log.Info("deleted old runs", zap.Int("runs", cleaned.Runs))
		}
	}
}
