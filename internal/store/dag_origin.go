package store

import (
	"cmp"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// Origin names the existing DAG whose file was moved or copied to make the DAG that is being published.
type Origin struct {
	Kind OriginKind
	ID   models.DagID
	// SameSchedule is set if the files of both DAGs define the same schedule.
	SameSchedule bool
}

// OriginKind says how a DAG's file relates to the file of its Origin.
type OriginKind int

const (
	// Moved says that the file was moved. The new DAG replaces the old one, which goes missing.
	Moved OriginKind = iota + 1
	// Copied says that the file was copied. The new DAG begins at the original's last tick.
	Copied
	// CopyEdited says that a copy has been edited, so the original's ticks no longer count as its own.
	CopyEdited
)

// upsertWithOrigins writes the rows of publications, and gives each DAG what it takes from its origin.
func upsertWithOrigins(tx *gorm.DB, publications []Publication, rows []models.Dag, at time.Time) error {
	before, err := lockOrigins(tx, publications)
	if err == nil {
		err = upsertDags(tx, rows)
	}
	for i := 0; i < len(publications) && err == nil; i++ {
		err = inherit(tx, &publications[i], before, at)
	}
	return err
}

// lockOrigins locks the rows of a batch's DAGs and of their origins, and returns them as they are before publishing.
// All are locked at once in id order, as in Commit, to avoid a deadlock. It does nothing if no DAG has an origin.
func lockOrigins(tx *gorm.DB, batch []Publication) (map[models.DagID]models.Dag, error) {
	var ids []models.DagID
	for i := range batch {
		if ids = append(ids, batch[i].Version.DagID); batch[i].Origin.Kind != 0 {
			ids = append(ids, batch[i].Origin.ID)
		}
	}
	if len(ids) == len(batch) {
		return nil, nil
	}
	slices.Sort(ids)
	rows, err := findIn[models.Dag](tx.Order("id").Clauses(forUpdate), "id", ids)
	before := make(map[models.DagID]models.Dag, len(rows))
	for _, row := range rows {
		before[row.ID] = row
	}
	return before, err
}

// inherit copies scheduling state, such as the last tick and the pause flag, to a newly published DAG from its origin.
func inherit(tx *gorm.DB, p *Publication, before map[models.DagID]models.Dag, at time.Time) error {
	origin, exists := before[p.Origin.ID]
	if !exists {
		return nil
	}
	var heir models.Dag
	if err := tx.Take(&heir, "id = ?", p.Version.DagID).Error; err != nil {
		return err
	}
	// The origin's seed is kept, because H in a cron field is a hash of the DAG's id. With the new id the DAG would
	// fire at other times, and repeat or miss a period.
	heir.Seed = cmp.Or(origin.Seed, origin.ID)
	switch own, known := before[heir.ID]; p.Origin.Kind {
	case CopyEdited:
		heir.CopyOf, heir.LastTick, heir.ScheduledSince, heir.ScheduleChangedAt = "", nil, stored(at), stored(at)
	case Copied:
		heir.CopyOf, heir.LastTick, heir.Paused, heir.Lock = origin.ID, origin.LastTick, heir.Paused || origin.Paused, origin.Lock
	case Moved:
		if err := replaceOrigin(tx, &heir, &origin, !known || own.Missing, p.Origin.SameSchedule); err != nil {
			return err
		}
	}
	var err error
	if p.Origin.Kind == CopyEdited {
		err = tx.Exec("DELETE FROM dropped_ticks WHERE dag_id = ?", heir.ID).Error
	} else {
		err = inheritTicksAhead(tx, heir.ID, origin.ID)
	}
	if err != nil {
		return err
	}
	return tx.Select("copy_of", "seed", "last_tick", "paused", "locked", "scheduled_since", "schedule_changed_at").Updates(&heir).Error
}

// replaceOrigin hands the state of a moved DAG from its old id (origin) to its new id (heir). If the new id existed
// already, it keeps its own pause flag and lock.
func replaceOrigin(tx *gorm.DB, heir, origin *models.Dag, isNew, sameSchedule bool) error {
	schedule := tx.Exec("UPDATE schedules SET dag_id = ? WHERE dag_id = ? AND NOT EXISTS (SELECT 1 FROM schedules WHERE dag_id = ?)", heir.ID, origin.ID, heir.ID)
	if schedule.Error != nil {
		return schedule.Error
	}
	if heir.CopyOf = ""; heir.LastTick == nil || origin.LastTick != nil && origin.LastTick.After(*heir.LastTick) {
		heir.LastTick = origin.LastTick
	}
	if isNew {
		heir.Paused, heir.Lock = origin.Paused, origin.Lock
		err := tx.Exec("INSERT INTO asset_marks SELECT ?, asset FROM asset_marks WHERE dag_id = ? ON CONFLICT DO NOTHING", heir.ID, origin.ID).Error
		if err != nil {
			return err
		}
	}
	// The new DAG takes over the ticks that are due but have no run yet.
	if !origin.Missing && (schedule.RowsAffected > 0 || isNew && sameSchedule) {
		heir.ScheduledSince, heir.ScheduleChangedAt = origin.ScheduledSince, origin.ScheduleChangedAt
	}
	if err := tx.Exec("DELETE FROM asset_marks WHERE dag_id = ?", origin.ID).Error; err != nil {
		return err
	}
	return markMissing(tx, []models.DagID{origin.ID})
}
