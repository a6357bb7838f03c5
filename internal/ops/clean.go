package ops

import (
	"cmp"
	"context"
	"errors"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// Clean asks for old history to be deleted.
type Clean struct {
	OlderThan string `json:"older_than" doc:"A duration such as 90d. Runs that ended longer ago are deleted"`
	DryRun    bool   `json:"dry_run,omitempty" doc:"Only count the runs"`
}

// Cleaned counts what has been deleted.
type Cleaned store.Cleaned

// Clean deletes old runs, and the versions and files that nothing uses. progress may be nil.
func (o Cluster) Clean(ctx context.Context, request Clean, progress func(runs, total int)) (Cleaned, error) {
	age, err := timetable.ParseDuration(request.OlderThan)
	if err == nil && age < 0 {
		err = errors.New("the age is negative: write it as in 90d")
	}
	if err := cmp.Or(needAdmin(ctx), invalid("older_than", err)); err != nil {
		return Cleaned{}, err
	}
	before := o.store.Now().Add(-age)
	total, err := o.store.Retention.CountExpired(ctx, before)
	if err != nil || request.DryRun {
		return Cleaned{Runs: total}, err
	}
	if err := o.store.Audit.Record(audited(ctx, act{action: "db.clean", target: "runs older than " + timetable.FormatDuration(age)})); err != nil {
		return Cleaned{}, err
	}
	cleaned, err := o.store.Retention.Clean(ctx, before, func(so store.Cleaned) {
		if progress != nil {
			progress(min(so.Runs, total), total)
		}
	})
	return Cleaned(cleaned), err
}
