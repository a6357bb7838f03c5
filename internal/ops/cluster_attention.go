package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/why"
	"github.com/tideway-scheduler/tideway/models"
)

// Attention lists the problems and pending approvals in the projects that the actor may read, the newest first.
type Attention struct {
	// NoScheduler and NoWorker are set if none is running. A draining worker does not count as running.
	NoScheduler, NoWorker bool
	// Outages are the faults of the database, the scheduler or all workers.
	Outages  []why.Reason
	Stranded []why.Stranded
	// Failed holds failed runs that still need attention, at most one for each DAG.
	Failed []Run
	// Missed holds the deadlines that were missed in the last day, and Unsent the notifications given up in that time.
	Missed    []models.MissedDeadline
	Unsent    []Notification
	Errors    []dag.Problem
	Approvals []PendingApproval
}

type PendingApproval struct {
	TaskRef
	Message string
	Since   time.Time
}

// Attention returns the problems that the home page shows. most is the greatest length of each list.
func (o Cluster) Attention(ctx context.Context, most int) (a Attention, err error) {
	projects, err := scopeOf(ctx, models.AllProjects, models.RoleRead)
	if err != nil || needAnywhere(ctx, models.RoleRead) != nil {
		return a, err
	}
	const day = 24 * time.Hour
	yesterday, first := o.store.Now().Add(-day), Paging{Limit: most}

	workers, workersErr := o.store.Workers.List(ctx)
	a.NoWorker = !slices.ContainsFunc(workers, func(w models.Worker) bool { return w.State.Live() && w.State != models.WorkerDraining })
	outages, outagesErr := o.explainer(ctx).Outages(ctx)
	a.NoScheduler = slices.ContainsFunc(outages, why.IsNoScheduler)
	a.Outages = slices.DeleteFunc(outages, why.IsNoScheduler)
	var strandedErr error
	if !a.NoScheduler && !a.NoWorker {
		a.Stranded, strandedErr = o.explainer(ctx).Stranded(ctx)
	}

	failed, failedErr := o.failedRuns(ctx, store.Window{Projects: projects, Limit: most}, yesterday)
	for i := range failed {
		if len(a.Failed) < most && !slices.ContainsFunc(a.Failed, func(listed Run) bool { return listed.DagID == failed[i].DagID }) {
			a.Failed = append(a.Failed, o.viewer(ctx).run(&failed[i]))
		}
	}

	// Sending is retried for a day, so a notification that was given up in the last day can be up to two days old.
	unsent, unsentErr := Notifications(o).List(ctx, NotificationQuery{Paging: first, State: models.NotificationFailed})
	a.Unsent = slices.DeleteFunc(unsent.Items, func(n Notification) bool { return n.At.Before(yesterday.Add(-day)) })

	missed, missedErr := o.store.Dags.MissedDeadlines(ctx, store.MissedDeadlineFilter{Projects: projects, Since: yesterday, Limit: most})
	// Dags.Errors would also decode every stored DAG, which is too slow for a page that polls.
	fileErrors, filesErr := o.readableErrors(ctx)
	a.Missed, a.Errors = missed, mapRows(fileErrors[:min(len(fileErrors), most)], problemView)
	a.Approvals, err = o.pendingApprovals(ctx, projects, most)
	return a, cmp.Or(workersErr, outagesErr, strandedErr, failedErr, unsentErr, missedErr, filesErr, err)
}

func (o Cluster) pendingApprovals(ctx context.Context, projects []models.ProjectName, most int) (pending []PendingApproval, err error) {
	attempts, err := o.store.Attempts.Idle(ctx, projects)
	if err != nil {
		return nil, err
	}
	graphs, err := o.store.Versions.Graphs(ctx, mapRows(attempts, func(a *store.IdleAttempt) models.Hash { return a.Version }))
	for i := len(attempts) - 1; i >= 0 && len(pending) < most; i-- {
		a := &attempts[i]
		if graph := graphs[a.Version]; graph != nil && graph.Task(a.TaskID) != nil && graph.Task(a.TaskID).Kind() == dag.ApprovalWait {
			pending = append(pending, PendingApproval{TaskRef: nameOf(a.InstanceKey).In(RunRef{DagID: a.DagID, RunID: a.RunID}), Message: a.Cause.String(), Since: a.QueuedAt})
		}
	}
	return pending, err
}

// failedRuns returns the failed runs that no later success has superseded, the newest first. It includes the last
// failed run of each backfill that is running or has ended after since.
func (o Cluster) failedRuns(ctx context.Context, window store.Window, since time.Time) ([]models.DagRun, error) {
	failed, failedErr := o.store.Runs.StandingFailures(ctx, "", window)
	backfills, err := why.BackfillFailures(ctx, o.store.Backfills, "", window, since)
	for _, b := range backfills {
		// Ignore the dates that the backfill has skipped or not yet reached, since it did not cause their failures.
		own := slices.DeleteFunc(b.Dates, func(date store.BackfillDate) bool { return date.Action == "" || date.Action == models.BackfillKeep })
		if len(own) > 0 {
			run, runErr := o.store.Runs.Newest(ctx, store.RunFilter{Dag: b.DagID, RunID: own[len(own)-1].RunID})
			if err = cmp.Or(err, runErr); run != nil {
				failed = append(failed, *run)
			}
		}
	}
	slices.SortFunc(failed, func(a, b models.DagRun) int { return cmp.Compare(b.Key, a.Key) })
	return failed, cmp.Or(failedErr, err)
}
