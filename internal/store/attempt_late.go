package store

import (
	"context"
	"errors"
	"slices"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// finishLate records the success of an attempt that was marked as lost while its worker was cut off, so that the work
// is not done again. It returns false if a later attempt has been claimed, or the run has acted on the loss.
func (s Attempts) finishLate(ctx context.Context, result *claim.Result) (bool, error) {
	isLost := gorm.Expr("? AND token = ? AND state = 'lost' AND stop_cause IS NULL", isAttempt(result.Attempt), result.Token)
	err := s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		// The run is locked before its attempts, in the same order as in Commit, so that the two cannot deadlock.
		return s.changeRun(tx, result.Attempt.RunKey, func(facts plan.RunFacts) (plan.RunPlan, error) {
			if err := withdrawLater(tx, result.Attempt); err != nil {
				return plan.RunPlan{}, err
			}
			var lost models.Attempt
			if err := needRows(tx.Raw("UPDATE attempts SET state = 'running' WHERE ? RETURNING *", isLost).Scan(&lost)); err != nil {
				return plan.RunPlan{}, err
			}
			if _, err := s.finish(tx, result); err != nil {
				return plan.RunPlan{}, err
			}
			return plan.UndoLoss(facts, &lost)
		})
	})
	if errors.Is(err, plan.ErrTooLate) || errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// withdrawLater deletes the retry that was created after a lost attempt. It fails with plan.ErrTooLate if the retry has
// been claimed or has ended.
func withdrawLater(tx *gorm.DB, key models.AttemptKey) error {
	isLater := gorm.Expr("? AND number > ?", isInstance(key.InstanceKey), key.Number)
	var later []models.Attempt
	if err := tx.Where(isLater).Clauses(forDelete).Find(&later).Error; err != nil {
		return err
	}
	if slices.ContainsFunc(later, func(a models.Attempt) bool { return a.Token != "" || !a.State.Open() }) {
		return plan.ErrTooLate
	}
	return tx.Exec("DELETE FROM attempts WHERE ?", isLater).Error
}
