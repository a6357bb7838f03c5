package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// isTick selects scheduled and backfill runs. It matches the partial unique index that allows one such run per tick.
const isTick = "kind IN ('scheduled', 'backfill')"

// A backfill's transactions are kept short, since the scheduler's passes may have to wait for them.
const (
	runsPerTransaction      = 100
	instancesPerTransaction = 2000
)

// Create stores a backfill with its dates, and sets its id. It fails with ErrExists if the DAG already has a running
// backfill, and with a plan.LockedError if the DAG is locked.
func (s Backfills) Create(ctx context.Context, backfill *models.Backfill, dates []models.BackfillDate) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if err := needUnlocked(tx, backfill.DagID); err != nil {
			return err
		}
		if err := tx.Create(backfill).Error; err != nil {
			return err
		}
		for i := range dates {
			dates[i].Backfill, dates[i].Position = backfill.ID, i
		}
		if err := insert(tx, dates); err != nil {
			return err
		}
		return recordChange(tx, change{Kind: backfillChanged})
	}), "create a backfill of %s", backfill.DagID)
}

// List returns the backfills that match the fields set in like, the newest first.
func (s Backfills) List(ctx context.Context, like models.Backfill, window Window) ([]models.Backfill, error) {
	return findAll[models.Backfill](window.apply(s.read(ctx).Where(&like), "id", ofProjects), "list backfills")
}

// BackfillDate is a date of a backfill with its run, if it has one.
type BackfillDate struct {
	models.BackfillDate
	RunID    models.RunID
	RunState models.RunState
}

func (s Backfills) datesWithRuns(ctx context.Context, backfill *models.Backfill) *gorm.DB {
	return s.read(ctx).Table("backfill_dates d").Where("d.backfill = ?", backfill.ID).
		Joins("LEFT JOIN dag_runs r ON r.dag_id = ? AND r.logical_date = d.logical_date AND r."+isTick, backfill.DagID)
}

func (s Backfills) orderedDates(ctx context.Context, backfill *models.Backfill) *gorm.DB {
	return s.datesWithRuns(ctx, backfill).Select("d.*, r.run_id, r.state AS run_state").Order("d.position")
}

// Dates returns the dates of a backfill, in its order.
func (s Backfills) Dates(ctx context.Context, backfill *models.Backfill) ([]BackfillDate, error) {
	return scan[[]BackfillDate](s.orderedDates(ctx, backfill), "list the dates of backfill %d", backfill.ID)
}

// FailedDates returns the dates of a backfill whose runs have failed, in its order.
func (s Backfills) FailedDates(ctx context.Context, backfill *models.Backfill) ([]BackfillDate, error) {
	return scan[[]BackfillDate](s.orderedDates(ctx, backfill).Where("r.state = 'failed'"), "list the failed dates of backfill %d", backfill.ID)
}

// DatesToDo returns the first dates that a backfill has not reached.
func (s Backfills) DatesToDo(ctx context.Context, backfill *models.Backfill, limit int) ([]BackfillDate, error) {
	return scan[[]BackfillDate](s.orderedDates(ctx, backfill).Where("d.action = ''").Limit(limit), "list the dates of backfill %d", backfill.ID)
}

// BackfillCount is the number of a backfill's dates that have the same action and the same run state.
type BackfillCount struct {
	Action   models.BackfillAction
	RunState models.RunState
	Count    int
}

// Count counts the dates of a backfill, grouped by action and run state.
func (s Backfills) Count(ctx context.Context, backfill *models.Backfill) ([]BackfillCount, error) {
	query := s.datesWithRuns(ctx, backfill).Select("d.action, r.state AS run_state, count(*) AS count").Group("d.action, r.state")
	return scan[[]BackfillCount](query, "count the dates of backfill %d", backfill.ID)
}

// OfTicks returns the scheduled and backfill runs of a DAG between two logical dates, both included.
func (s Runs) OfTicks(ctx context.Context, id models.DagID, from, to time.Time) ([]models.DagRun, error) {
	query := s.read(ctx).Select("run_key, run_id, state, logical_date").
		Where(isTick+" AND dag_id = ? AND logical_date BETWEEN ? AND ?", id, stored(from), stored(to))
	return findAll[models.DagRun](query, "list the runs of %s", id)
}

// Cancel ends a running backfill and cancels its open runs. It fails with ErrNotFound if it is not running.
func (s Backfills) Cancel(ctx context.Context, id models.BackfillID, cause *models.Cause) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error { return s.cancelBackfill(tx, id, cause) }), "cancel backfill %d", id)
}

func (s *database) cancelBackfill(tx *gorm.DB, id models.BackfillID, cause *models.Cause) error {
	if err := s.endBackfill(tx, id, models.BackfillCancelled, cause.String()); err != nil {
		return err
	}
	var open []models.RunKey
	err := tx.Model(&models.DagRun{}).Where(openRun+" AND backfill = ?", id).Order("run_key").Clauses(forUpdate).Pluck("run_key", &open).Error
	atOnce := min(len(open), runsPerTransaction)
	for i := 0; i < atOnce && err == nil; i++ {
		err = s.changeRun(tx, open[i], func(facts plan.RunFacts) (plan.RunPlan, error) { return plan.Cancel(facts, cause, s.Now()) })
	}
	if err != nil {
		return err
	}
	return leaveCancelToScheduler(tx, open[atOnce:], cause)
}

// leaveCancelToScheduler only marks runs as being cancelled. The scheduler stops and ends them over many passes, while
// doing so here would make every DAG wait for one long transaction.
func leaveCancelToScheduler(tx *gorm.DB, runs []models.RunKey, cause *models.Cause) error {
	for batch := range slices.Chunk(runs, batchSize) {
		err := tx.Exec("UPDATE dag_runs SET ending = ?, cause = ?, reason = ?, revision = revision + 1 WHERE run_key IN ? AND ending = ''",
			models.RunCancelled, cause, sentence(cause), batch).Error
		if err != nil {
			return err
		}
	}
	return recordChange(tx, mapRows(runs, func(key *models.RunKey) change { return change{Kind: runChanged, RunKey: *key} })...)
}

func (s *database) endBackfill(tx *gorm.DB, id models.BackfillID, state models.BackfillState, reason string) error {
	return needRows(tx.Exec("UPDATE backfills SET state = ?, reason = ?, ended_at = ? WHERE id = ? AND state = 'running'", state, cleanText(reason), s.Now(), id))
}

// AdvanceBackfill creates the runs of a backfill's next dates, as many as its limit allows, and ends the backfill when
// all have finished. It reports whether it stopped early to keep the transaction short. The backfill of a DAG that is
// locked or unreadable waits.
func (t *Term) AdvanceBackfill(ctx context.Context, backfill *models.Backfill, d *plan.DagFacts) (more bool, err error) {
	datesPerTransaction := min(runsPerTransaction, 1+instancesPerTransaction/max(1, len(d.Graph.Tasks)))
	s := t.store
	var open int64
	// The open runs can be counted outside the transaction, since only this method adds runs to the backfill.
	if err := s.read(ctx).Model(&models.DagRun{}).Where(openRun+" AND backfill = ?", backfill.ID).Count(&open).Error; err != nil {
		return false, wrap(err, "count the runs of backfill %d", backfill.ID)
	}
	var dates []models.BackfillDate
	if err := s.read(ctx).Where("action = '' AND backfill = ?", backfill.ID).Order("position").Limit(datesPerTransaction).Find(&dates).Error; err != nil {
		return false, wrap(err, "read the dates of backfill %d", backfill.ID)
	}
	room := backfill.MaxActiveRuns - int(open)
	if room <= 0 || len(dates) == 0 && open > 0 || len(dates) > 0 && !canRun(d) {
		return false, nil
	}

	err = t.write(ctx, func(tx *gorm.DB) error {
		if len(dates) == 0 {
			return s.endBackfill(tx, backfill.ID, models.BackfillDone, "")
		}
		if err := needUnlocked(tx, backfill.DagID); err != nil {
			return err
		}
		// This update only locks the backfill's row, so that it cannot be cancelled while runs are added.
		if err := needRows(tx.Exec("UPDATE backfills SET state = state WHERE id = ? AND state = 'running'", backfill.ID)); err != nil {
			return err
		}
		for i := 0; i < len(dates) && room > 0; i++ {
			action, err := s.fillDate(tx, backfill, &dates[i], d)
			if refusal, refused := errors.AsType[plan.StateError](err); refused {
				return s.cancelBackfill(tx, backfill.ID, models.CauseOf(refusal))
			} else if err != nil {
				return err
			}
			if action != models.BackfillKeep {
				room--
			}
		}
		more = room > 0
		return nil
	})
	if _, locked := errors.AsType[plan.LockedError](err); locked || errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return more, wrap(err, "advance backfill %d", backfill.ID)
}

func canRun(d *plan.DagFacts) bool { return d.Dag.Lock == nil && d.Graph.Unreadable == nil }

func (s *database) fillDate(tx *gorm.DB, backfill *models.Backfill, date *models.BackfillDate, d *plan.DagFacts) (models.BackfillAction, error) {
	var existing models.DagRun
	err := tx.Where(isTick+" AND dag_id = ? AND logical_date = ?", backfill.DagID, date.LogicalDate).Clauses(forUpdate).Limit(1).Find(&existing).Error
	if err != nil {
		return "", err
	}
	fresh, err := plan.BackfillLaunch(backfill, date, d, s.Now())
	if err != nil {
		return "", err
	}
	action := plan.BackfillAction(backfill.Reprocess, existing.State)
	switch action {
	case models.BackfillRedo:
		err = s.changeRun(tx, existing.Key, func(facts plan.RunFacts) (plan.RunPlan, error) { return plan.BackfillRedo(backfill, date, facts, d) })
	case models.BackfillCreate:
		var created []plan.RunFacts
		if created, err = createRuns(tx, []plan.Launch{fresh}); len(created) == 0 {
			action = models.BackfillKeep
		} else if err == nil {
			err = recordChange(tx, change{Kind: runChanged, RunKey: created[0].Run.Key})
		}
	default:
	}
	if err != nil {
		return "", err
	}
	return action, tx.Exec("UPDATE backfill_dates SET action = ? WHERE backfill = ? AND position = ?", action, backfill.ID, date.Position).Error
}
