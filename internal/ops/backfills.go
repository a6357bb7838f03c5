package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Backfills run a DAG for a range of past dates.
type Backfills struct{ *core }

// defaultBackfillRuns is how many runs a backfill keeps open at once if neither the DAG nor the request sets a limit.
const defaultBackfillRuns = 16

type NewBackfill struct {
	DateRange
	Reprocess     models.Reprocess `json:"reprocess,omitempty" enum:"none,failed,all" doc:"Which finished runs to run again; none if absent"`
	MaxActiveRuns int              `json:"max_active_runs,omitempty" minimum:"0" maximum:"1000000" doc:"At most the DAG's own, which is the default"`
	Reverse       bool             `json:"reverse,omitempty"`
	Params        Params           `json:"params,omitempty"`
	DryRun        bool             `json:"dry_run,omitempty" doc:"Only say what would be done"`
}

// Backfill is a backfill and its progress. The result of a dry run has no id and no state.
type Backfill struct {
	ID            models.BackfillID    `json:"id,omitempty"`
	DagID         models.DagID         `json:"dag_id"`
	State         models.BackfillState `json:"state,omitempty"`
	From          time.Time            `json:"from"`
	To            time.Time            `json:"to"`
	Reprocess     models.Reprocess     `json:"reprocess"`
	Reverse       bool                 `json:"reverse"`
	MaxActiveRuns int                  `json:"max_active_runs"`
	Reason        string               `json:"reason,omitempty"`
	WaitingFor    string               `json:"waiting_for,omitempty"`
	Counts        BackfillCounts       `json:"counts"`
	Dates         []BackfillDate       `json:"dates,omitempty"`
	CreatedAt     time.Time            `json:"created_at"`
	EndedAt       *time.Time           `json:"ended_at,omitempty"`
}

// BackfillCounts counts the dates of a backfill by their outcome. Total is the sum of the other fields.
type BackfillCounts struct {
	Total     int `json:"total"`
	Left      int `json:"left" doc:"Not reached yet"`
	Open      int `json:"open"`
	Success   int `json:"success"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
	Kept      int `json:"kept" doc:"Had a run that was left alone"`
}

func (c *BackfillCounts) add(action models.BackfillAction, state models.RunState, count int) {
	c.Total += count
	switch {
	case action == "":
		c.Left += count
	case action == models.BackfillKeep || state == "":
		c.Kept += count
	case state == models.RunSuccess:
		c.Success += count
	case state == models.RunFailed:
		c.Failed += count
	case state == models.RunCancelled:
		c.Cancelled += count
	default:
		c.Open += count
	}
}

// BackfillDate is one date of a backfill, with the date's current run.
type BackfillDate struct {
	LogicalDate time.Time             `json:"logical_date"`
	Action      models.BackfillAction `json:"action,omitempty"`
	RunID       models.RunID          `json:"run_id,omitempty"`
	State       models.RunState       `json:"state,omitempty"`
}

func backfillView(b *models.Backfill) Backfill {
	return Backfill{
		ID: b.ID, DagID: b.DagID, State: b.State, From: b.FirstDate, To: b.LastDate, Reprocess: b.Reprocess, Reverse: b.Reverse,
		MaxActiveRuns: b.MaxActiveRuns, Reason: b.Reason, CreatedAt: b.CreatedAt, EndedAt: b.EndedAt,
	}
}

// Create stores a backfill, whose runs the scheduler then starts. A dry run only returns what would be done.
func (o Backfills) Create(ctx context.Context, id models.DagID, request NewBackfill) (Backfill, error) {
	if err := o.awaitPublished(ctx, id); err != nil {
		return Backfill{}, err
	}
	d, err := o.findDag(ctx, id, models.RoleExecute)
	if err != nil {
		return Backfill{}, err
	}
	row, err := o.newBackfill(d, request)
	if err != nil {
		return Backfill{}, err
	}
	dates, err := plan.BackfillDates(d.Spec(), row.FirstDate, row.LastDate, o.store.Now())
	switch {
	case err != nil:
		return Backfill{}, invalid("from", err)
	case len(dates) == 0:
		return Backfill{}, invalidf("from", "the schedule %q has no tick from %s to %s whose interval has ended: choose other dates", d.Spec(), request.From, request.To)
	case request.Reverse:
		slices.Reverse(dates)
	}
	preview, err := o.previewBackfill(ctx, row, dates)
	if err == nil {
		err = o.refuseDeletedDates(ctx, &preview)
	}
	if err != nil || request.DryRun {
		return preview, err
	}
	row.State = models.BackfillRunning
	event := auditEvent{action: "backfill.create", project: d.Dag.Project, target: string(id), detail: request}
	if err := o.store.Backfills.Create(audited(ctx, event), row, dates); errors.Is(err, store.ErrExists) {
		return Backfill{}, refuse(Conflict, "DAG %s has a backfill that is running: let it end, or cancel it", id)
	} else if err != nil {
		return Backfill{}, refuseIfDeleted(refuseIfLocked(err))
	}
	view := backfillView(row)
	view.Counts.add("", "", len(dates))
	view.WaitingFor = o.noScheduler(ctx)
	return view, nil
}

func (o Backfills) newBackfill(d *plan.DagFacts, request NewBackfill) (*models.Backfill, error) {
	switch {
	case d.Graph.Unreadable != nil:
		return nil, needReadable(d)
	case !d.Spec().Fires():
		return nil, refuse(Invalid, "DAG %s has no schedule, and so no dates to fill: trigger it with a date instead", d.Dag.ID)
	case d.Dag.Missing:
		return nil, errMissing(&d.Dag)
	case request.Reverse && d.Graph.DependsOnPast():
		return nil, invalidf("reverse", "DAG %s has a task with depends_on_past, so its dates cannot go in reverse", d.Dag.ID)
	}
	given, err := request.Params.values()
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(d.Graph.MaxActiveRuns, request.MaxActiveRuns, defaultBackfillRuns)
	row := &models.Backfill{
		DagID: d.Dag.ID, Reprocess: cmp.Or(request.Reprocess, models.ReprocessNone), Reverse: request.Reverse,
		MaxActiveRuns: min(cmp.Or(request.MaxActiveRuns, limit), limit, plan.MaxBackfillRuns(d.Graph)), CreatedAt: o.store.Now(),
	}
	if row.Params, err = dag.EncodeValue(given); err != nil {
		return nil, err
	}
	if given, err = d.BackfillParams(row.Params); err != nil {
		return nil, err
	}
	if _, err := d.Graph.ResolveParams(given); err != nil {
		return nil, invalid("params", err)
	}
	row.FirstDate, row.LastDate, err = request.parse(d.Graph)
	return row, err
}

func (o Backfills) previewBackfill(ctx context.Context, row *models.Backfill, dates []models.BackfillDate) (Backfill, error) {
	runs, err := o.store.Runs.OfTicks(ctx, row.DagID, row.FirstDate, row.LastDate)
	byDate := make(map[int64]models.DagRun, len(runs))
	for _, run := range runs {
		byDate[run.LogicalDate.UnixMicro()] = run
	}
	view := backfillView(row)
	view.Dates = mapRows(dates, func(date *models.BackfillDate) BackfillDate {
		run := byDate[date.LogicalDate.UnixMicro()]
		action := plan.BackfillAction(row.Reprocess, run.State)
		if action == models.BackfillKeep {
			view.Counts.add(action, run.State, 1)
		} else {
			view.Counts.add("", "", 1)
		}
		return BackfillDate{LogicalDate: date.LogicalDate, Action: action, RunID: run.RunID, State: run.State}
	})
	return view, err
}

// refuseDeletedDates refuses a range in which retention has deleted runs. The backfill would otherwise run those dates
// again, believing that they never ran.
func (o Backfills) refuseDeletedDates(ctx context.Context, preview *Backfill) error {
	deleted, err := o.store.Dags.DeletedTicks(ctx, preview.DagID)
	mayHaveRun := func(date BackfillDate) bool { return date.RunID == "" && deleted.Includes(date.LogicalDate) }
	if err != nil || preview.Reprocess == models.ReprocessAll || !slices.ContainsFunc(preview.Dates, mayHaveRun) {
		return err
	}
	return refuse(Conflict, "old runs of DAG %s from %s to %s were deleted, so it is not known which of those dates have run: "+
		"leave them out, or reprocess all", preview.DagID, plan.DescribeTime(deleted.FirstDate), plan.DescribeTime(deleted.LastDate))
}

type BackfillsQuery struct {
	Paging
	OfProject
	DagID models.DagID         `query:"dag_id"`
	State models.BackfillState `query:"state" enum:"running,done,cancelled"`
}

// List returns backfills, the newest first.
func (o Backfills) List(ctx context.Context, query BackfillsQuery) (page Page[Backfill], err error) {
	window, _, err := o.dagWindow(ctx, &query.Paging, query.Project, query.DagID)
	if err != nil {
		return page, err
	}
	rows, err := o.store.Backfills.List(ctx, models.Backfill{DagID: query.DagID, State: query.State}, window)
	page = newPage(&query.Paging, rows, func(b *models.Backfill) models.BackfillID { return b.ID }, backfillView)
	for i := 0; i < len(page.Items) && err == nil; i++ {
		page.Items[i], err = o.countBackfill(ctx, &rows[i])
	}
	return page, err
}

func (o Backfills) countBackfill(ctx context.Context, row *models.Backfill) (Backfill, error) {
	view := backfillView(row)
	counts, err := o.store.Backfills.Count(ctx, row)
	for _, count := range counts {
		view.Counts.add(count.Action, count.RunState, count.Count)
	}
	return view, err
}

func (o Backfills) findBackfill(ctx context.Context, id models.BackfillID, role models.Role) (*models.Backfill, *plan.DagFacts, error) {
	if err := NeedSomeone(ctx); err != nil {
		return nil, nil, err
	}
	rows, err := o.store.Backfills.List(ctx, models.Backfill{ID: id}, store.Window{Limit: 1})
	if err == nil && (len(rows) == 0 || id == 0) {
		err = store.ErrNotFound
	}
	var d *plan.DagFacts
	if err == nil {
		d, err = o.knownDag(ctx, rows[0].DagID)
	}
	if err != nil {
		return nil, nil, refuseIf(err, store.ErrNotFound, NotFound, "there is no backfill %d: see `tideway backfills list`", id)
	}
	return &rows[0], d, need(ctx, role, d.Dag.Project)
}

func (o Backfills) Get(ctx context.Context, id models.BackfillID, withDates bool) (Backfill, error) {
	row, d, err := o.findBackfill(ctx, id, models.RoleRead)
	if err != nil {
		return Backfill{}, err
	}
	view, err := o.countBackfill(ctx, row)
	if view.State == models.BackfillRunning {
		view.WaitingFor = o.noScheduler(ctx)
		if lock := d.Dag.Lock; lock != nil && view.Counts.Left > 0 {
			view.WaitingFor = cmp.Or(view.WaitingFor, "the DAG is "+lock.String())
		}
	}
	if err != nil || !withDates {
		return view, err
	}
	dates, err := o.store.Backfills.Dates(ctx, row)
	view.Dates = mapRows(dates, func(date *store.BackfillDate) BackfillDate {
		return BackfillDate{LogicalDate: date.LogicalDate, Action: date.Action, RunID: date.RunID, State: date.RunState}
	})
	return view, err
}

// Cancel ends a backfill and cancels its open runs.
func (o Backfills) Cancel(ctx context.Context, id models.BackfillID) (Backfill, error) {
	row, d, err := o.findBackfill(ctx, id, models.RoleExecute)
	if err != nil {
		return Backfill{}, err
	}
	event := auditEvent{action: "backfill.cancel", project: d.Dag.Project, target: string(d.Dag.ID), detail: fmt.Sprint("backfill ", id)}
	cause := models.Causef("the backfill was cancelled by %s", ActorOf(ctx).Name)
	failure := o.store.Backfills.Cancel(audited(ctx, event), id, cause)
	if failure == nil {
		row.State, row.Reason, row.EndedAt = models.BackfillCancelled, cause.String(), new(o.store.Now())
	}
	view := readBack(backfillView(row), func() (Backfill, error) {
		stored, _, err := o.findBackfill(ctx, id, models.RoleExecute)
		if err != nil {
			return Backfill{}, err
		}
		return o.countBackfill(ctx, stored)
	})
	return view, refuseIf(failure, store.ErrNotFound, Conflict, "backfill %d is %s: only one that is running can be cancelled", id, view.State)
}
