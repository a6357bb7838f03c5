package ops

import (
	"cmp"
	"context"
	"errors"

	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// Cluster is the installation as a whole: its health, its metrics, its retention and what needs attention.
type Cluster struct{ *core }

// Clean asks for old history to be deleted.
type Clean struct {
	OlderThan string `json:"older_than" doc:"A duration such as 90d. Runs that ended longer ago are deleted"`
	DryRun    bool   `json:"dry_run,omitempty" doc:"Only count the runs"`
}

type Cleaned store.Cleaned

// Clean deletes old runs, and the DAG versions and files that nothing uses any more. progress may be nil.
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
	if err := o.store.Audit.Record(audited(ctx, auditEvent{action: "db.clean", target: "runs older than " + timetable.FormatDuration(age)})); err != nil {
		return Cleaned{}, err
	}
	cleaned, err := o.store.Retention.Clean(ctx, before, func(soFar store.Cleaned) {
		if progress != nil {
			progress(min(soFar.Runs, total), total)
		}
	})
	return Cleaned(cleaned), err
}

// Ready returns nil if the database can be used, and otherwise an *outage.Error. It needs no role.
func (o Cluster) Ready(ctx context.Context) error {
	schema, err := o.store.Schema(ctx)
	switch {
	case err != nil:
		return store.Outage(err)
	// A newer schema is accepted, so that a running server keeps working while the cluster is upgraded.
	case schema.Have < schema.Want:
		return &outage.Error{Cause: schema.Check().Error()}
	default:
		return o.store.Cluster.Check(ctx)
	}
}

// noScheduler returns a message for the user if no scheduler is running or the scheduler cannot start tasks, and
// otherwise "". The message is only a hint, so a failed query is ignored.
func (o *core) noScheduler(ctx context.Context) string {
	switch status, err := o.store.Cluster.SchedulerStatus(ctx); {
	case status.Fault.Kind != "" && status.Fault.Kind != models.SchedulerFolderDown:
		return status.Fault.Cause
	case err == nil && status.Host == "":
		return "no scheduler is running"
	default:
		return ""
	}
}
