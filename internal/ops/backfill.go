package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// defaultBackfillRuns bounds a backfill of a DAG that has no max_active_runs.
const defaultBackfillRuns = 16

// NewBackfill asks for a backfill.
type NewBackfill struct {
	DateRange
	Reprocess     models.Reprocess `json:"reprocess,omitempty" enum:"none,failed,all" doc:"Which finished runs to run again; none if absent"`
	MaxActiveRuns int              `json:"max_active_runs,omitempty" minimum:"0" doc:"At most the DAG's own, which is the default"`
	Reverse       bool             `json:"reverse,omitempty"`
	Params        Params           `json:"params,omitempty"`
	DryRun        bool             `json:"dry_run,omitempty" doc:"Only say what would be done"`
}

// Backfill is a backfill and how far it has come. That of a dry run has no id and no state.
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

// BackfillCounts sorts the dates of a backfill. Total is the sum of the others.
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
	switch c.Total += count; {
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

// BackfillDate is one date of a backfill, with the run that it has now.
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

// CreateBackfill hands a backfill to the scheduler.
func (o *Ops) CreateBackfill(ctx context.Context, id models.DagID, request NewBackfill) (Backfill, error) {
	d, err := o.findDag(ctx, id)
	if err != nil {
		return Backfill{}, err
	}
	row, err := o.newBackfill(d, request)
	if err != nil {
		return Backfill{}, err
	}
	dates, err := plan.BackfillDates(d.Graph.Schedule, row.FirstDate, row.LastDate, o.store.Now())
	switch {
	case err != nil:
		return Backfill{}, refuse(Invalid, "%v", err)
	case len(dates) == 0:
		return Backfill{}, refuse(Invalid, "the schedule %q has no tick from %s to %s whose interval has ended: choose other dates", d.Graph.Schedule, request.From, request.To)
	case request.Reverse:
		slices.Reverse(dates)
	}
	if request.DryRun {
		return o.previewBackfill(ctx, row, dates)
	}
	row.State = models.BackfillRunning
	if err := o.store.CreateBackfill(ctx, row, dates); errors.Is(err, store.ErrExists) {
		return Backfill{}, refuse(Conflict, "DAG %s has a backfill that is running: let it end, or cancel it", id)
	} else if err != nil {
		return Backfill{}, err
	}
	view := backfillView(row)
	view.Counts.add("", "", len(dates))
	view.WaitingFor = o.lackOfScheduler(ctx)
	return view, nil
}

func (o *Ops) newBackfill(d *plan.DagFacts, request NewBackfill) (*models.Backfill, error) {
	switch {
	case !d.Graph.Schedule.Fires():
		return nil, refuse(Invalid, "DAG %s has no schedule, and so no dates to fill: trigger it with a date instead", d.Dag.ID)
	case d.Dag.Missing:
		return nil, refuse(Conflict, "the file of DAG %s is missing: restore %s", d.Dag.ID, d.Dag.File)
	case request.Reverse && d.Graph.DependsOnPast():
		return nil, refuse(Invalid, "DAG %s has a task with depends_on_past, so its dates cannot go in reverse", d.Dag.ID)
	}
	given, err := request.Params.values()
	if err != nil {
		return nil, err
	}
	if _, err := d.Graph.ResolveParams(given); err != nil {
		return nil, refuse(Invalid, "%v", err)
	}
	limit := cmp.Or(d.Graph.MaxActiveRuns, request.MaxActiveRuns, defaultBackfillRuns)
	row := &models.Backfill{
		DagID: d.Dag.ID, Reprocess: cmp.Or(request.Reprocess, models.ReprocessNone), Reverse: request.Reverse,
		MaxActiveRuns: min(cmp.Or(request.MaxActiveRuns, limit), limit), CreatedAt: o.store.Now(),
	}
	if row.Params, err = dag.EncodeValue(given); err != nil {
		return nil, err
	}
	row.FirstDate, row.LastDate, err = request.parse(d.Graph)
	return row, err
}

func (o *Ops) previewBackfill(ctx context.Context, row *models.Backfill, dates []models.BackfillDate) (Backfill, error) {
	runs, err := o.store.TickRuns(ctx, row.DagID, row.FirstDate, row.LastDate)
	byDate := make(map[int64]models.DagRun, len(runs))
	for _, run := range runs {
		byDate[run.LogicalDate.UnixMicro()] = run
	}
	view := backfillView(row)
	view.Dates = views(dates, func(date *models.BackfillDate) BackfillDate {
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

// Backfills lists the backfills of a DAG, or of all, the newest first.
func (o *Ops) Backfills(ctx context.Context, id models.DagID) ([]Backfill, error) {
	if id != "" {
		if _, err := o.findDag(ctx, id); err != nil {
			return nil, err
		}
	}
	rows, err := o.store.Backfills(ctx, models.Backfill{DagID: id})
	list := make([]Backfill, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		list[i], err = o.countBackfill(ctx, &rows[i])
	}
	return list, err
}

func (o *Ops) countBackfill(ctx context.Context, row *models.Backfill) (Backfill, error) {
	view := backfillView(row)
	counts, err := o.store.CountBackfill(ctx, row)
	for _, count := range counts {
		view.Counts.add(count.Action, count.RunState, count.Count)
	}
	return view, err
}

// Backfill describes one backfill, with each of its dates if asked.
func (o *Ops) Backfill(ctx context.Context, id models.BackfillID, withDates bool) (Backfill, error) {
	rows, err := o.store.Backfills(ctx, models.Backfill{ID: id})
	if err == nil && (len(rows) == 0 || id == 0) {
		err = refuse(NotFound, "there is no backfill %d: see `tideway backfills list`", id)
	}
	if err != nil {
		return Backfill{}, err
	}
	view, err := o.countBackfill(ctx, &rows[0])
	if view.State == models.BackfillRunning {
		view.WaitingFor = o.lackOfScheduler(ctx)
	}
	if err != nil || !withDates {
		return view, err
	}
	dates, err := o.store.BackfillDates(ctx, &rows[0])
	view.Dates = views(dates, func(date *store.BackfillDate) BackfillDate {
		return BackfillDate{LogicalDate: date.LogicalDate, Action: date.Action, RunID: date.RunID, State: date.RunState}
	})
	return view, err
}

// CancelBackfill ends a backfill and cancels its open runs.
func (o *Ops) CancelBackfill(ctx context.Context, id models.BackfillID) (Backfill, error) {
	failure := o.store.CancelBackfill(ctx, id, "the backfill was cancelled by "+actorOf(ctx).Name)
	view, err := o.Backfill(ctx, id, false)
	if err == nil && errors.Is(failure, store.ErrNotFound) {
		return view, refuse(Conflict, "backfill %d is %s: only one that is running can be cancelled", id, view.State)
	}
	return view, cmp.Or(err, failure)
}
