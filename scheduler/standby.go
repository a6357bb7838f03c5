package scheduler

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
)

// compareEvery is how often a standby compares its DAG folder with what is published.
const compareEvery = time.Minute

// compareFolders warns, until ctx ends, when this standby would publish other DAGs than the active scheduler does. It
// warns only of differences that two comparisons in a row have found, since a deploy reaches hosts at different times.
func (s *scheduler) compareFolders(ctx context.Context) {
	var comparedAt time.Time
	var seen, warnedOf []string
	for sleep.For(ctx, s.timing.campaignEvery) {
		if role(s.role.Load()) != standingBy || time.Since(comparedAt) < compareEvery {
			continue
		}
		differences, err := s.Folder.Compare(ctx)
		if comparedAt = time.Now(); err != nil {
			continue
		}
		lasting := slices.DeleteFunc(slices.Clone(differences), func(d string) bool { return !slices.Contains(seen, d) })
		if len(lasting) > 0 && !slices.Equal(lasting, warnedOf) {
			s.Log.Warn("this standby's DAG folder differs from the active scheduler's, and would replace it after a takeover",
				zap.Int("count", len(lasting)), zap.Strings("differences", lasting[:min(len(lasting), 10)]))
		}
		seen, warnedOf = differences, lasting
	}
}
