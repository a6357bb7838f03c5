package scheduler

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"
)

// compareEvery is how often a standby compares its DAG folder with what is published.
const compareEvery = time.Minute

// folderComparison warns when a standby would publish other DAGs than the active scheduler does.
type folderComparison struct {
	comparedAt     time.Time
	seen, warnedOf []string
}

// check warns only of differences that two comparisons in a row have found, since a deploy reaches hosts at different
// times.
func (w *folderComparison) check(ctx context.Context, s *scheduler) {
	if s.Folder == nil || time.Since(w.comparedAt) < compareEvery {
		return
	}
	w.comparedAt = time.Now()
	// The comparison has a timeout, because the standby cannot take over while it runs.
	ctx, cancel := context.WithTimeout(ctx, lease/2)
	defer cancel()
	differences, err := s.Folder.Compare(ctx)
	if err != nil {
		return
	}
	lasting := slices.DeleteFunc(slices.Clone(differences), func(d string) bool { return !slices.Contains(w.seen, d) })
	if len(lasting) > 0 && !slices.Equal(lasting, w.warnedOf) {
		s.Log.Warn("this standby's DAG folder differs from the active scheduler's, and would replace it after a takeover",
			zap.Int("count", len(lasting)), zap.Strings("differences", lasting[:min(len(lasting), 10)]))
	}
	w.seen, w.warnedOf = differences, lasting
}
