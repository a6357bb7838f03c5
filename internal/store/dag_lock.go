package store

import (
	"context"
	"encoding/json"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Lock locks a DAG, and replaces any earlier lock.
func (s Dags) Lock(ctx context.Context, id models.DagID, lock models.Lock) error {
	lock.Reason = cleanText(lock.Reason)
	text, _ := json.Marshal(lock) // Text and the present time always encode.
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if _, err := raiseRevision(tx, id); err != nil {
			return err
		}
		return tx.Exec("UPDATE dags SET locked = ? WHERE id = ?", string(text), id).Error
	}), "lock DAG %s", id)
}

// Unlock lifts a DAG's lock, if it has one. It is then scheduled from now.
func (s Dags) Unlock(ctx context.Context, id models.DagID) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if _, err := raiseRevision(tx, id); err != nil {
			return err
		}
		return tx.Exec("UPDATE dags SET locked = NULL, scheduled_since = ? WHERE id = ? AND locked IS NOT NULL", s.Now(), id).Error
	}), "unlock DAG %s", id)
}

// needUnlocked fails with a plan.LockedError, or else keeps the DAG from being locked until the transaction ends.
func needUnlocked(tx *gorm.DB, id models.DagID) error {
	var d models.Dag
	if err := tx.Clauses(forUpdate).Take(&d, "id = ?", id).Error; err != nil {
		return err
	}
	return plan.CheckUnlocked(&d)
}
