package store

import (
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// ErrMissing says that a DAG's file is gone.
var ErrMissing = errors.New("the DAG is missing")

func (s Schedules) Get(ctx context.Context, id models.ScheduleID) (*models.Schedule, error) {
	return takePointer[models.Schedule](s.read(ctx).Where("id = ?", id), "read schedule %d", id)
}

// Of returns the stored schedules of these DAGs. A DAG without one has no entry.
func (s Schedules) Of(ctx context.Context, ids []models.DagID) (map[models.DagID]*models.Schedule, error) {
	rows, err := findIn[models.Schedule](s.read(ctx), "dag_id", ids)
	byDag := make(map[models.DagID]*models.Schedule, len(rows))
	for i := range rows {
		byDag[rows[i].DagID] = &rows[i]
	}
	return byDag, wrap(err, "read schedules")
}

// Set stores a DAG's schedule, replaces any earlier stored one, and sets its id. The DAG is scheduled from SetAt on. It
// fails with ErrMissing if the DAG is missing, and with a plan.LockedError if the DAG is locked.
func (s Schedules) Set(ctx context.Context, schedule *models.Schedule) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		d, err := raiseRevision(tx, schedule.DagID)
		if err != nil {
			return err
		}
		if d.Missing {
			return ErrMissing
		}
		if err := plan.CheckUnlocked(d); err != nil {
			return err
		}
		// The existing id is looked up first, because an upsert would use up a new id even when it only updates.
		var before models.Schedule
		if err := tx.Select("id").Limit(1).Find(&before, "dag_id = ?", d.ID).Error; err != nil {
			return err
		}
		schedule.ID = before.ID
		if err := tx.Save(schedule).Error; err != nil {
			return err
		}
		return tx.Exec("UPDATE dags SET scheduled_since = ? WHERE id = ?", schedule.SetAt, d.ID).Error
	}), "set the schedule of %s", schedule.DagID)
}

// SetTimeLimits replaces the time limits of a stored schedule, and updates *schedule to the stored row. It fails with
// ErrNotFound if the schedule is gone.
func (s Schedules) SetTimeLimits(ctx context.Context, schedule *models.Schedule, limits []models.TimeLimit) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if _, err := raiseRevision(tx, schedule.DagID); err != nil {
			return err
		}
		var row models.Schedule
		if err := tx.Take(&row, "id = ?", schedule.ID).Error; err != nil {
			return err
		}
		row.Options.Limits = limits
		*schedule = row
		return tx.Save(&row).Error
	}), "set the time limits of the schedule of %s", schedule.DagID)
}

// Remove deletes a stored schedule, so that the DAG follows its file again. It fails with ErrNotFound if there is none.
func (s Schedules) Remove(ctx context.Context, schedule *models.Schedule) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if _, err := raiseRevision(tx, schedule.DagID); err != nil {
			return err
		}
		if err := needRows(tx.Exec("DELETE FROM schedules WHERE id = ?", schedule.ID)); err != nil {
			return err
		}
		return tx.Exec("UPDATE dags SET scheduled_since = ? WHERE id = ?", s.Now(), schedule.DagID).Error
	}), "remove the schedule of %s", schedule.DagID)
}

// dropUploaded marks uploaded DAGs as missing. It also deletes their stored schedules, since an uploaded DAG does not
// vanish by accident as a file can. The caller must have locked the DAGs.
func dropUploaded(tx *gorm.DB, ids []models.DagID) error {
	if err := execIn(tx, "DELETE FROM schedules WHERE dag_id IN ?", ids); err != nil {
		return err
	}
	return markMissing(tx, ids)
}

// replanSkippingTick makes the scheduler plan a DAG again if its ticks are skipped while a run is open. A plan that is
// being made would otherwise overlook the run that the caller has just created.
func replanSkippingTick(tx *gorm.DB, id models.DagID) error {
	var schedule models.Schedule
	err := tx.Select("options").Limit(1).Find(&schedule, "dag_id = ?", id).Error
	if err == nil && schedule.Options.Concurrency == models.SkipIfOpen {
		_, err = raiseRevision(tx, id)
	}
	return err
}
