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

// finishLate handles a result whose claim has ended, as when its worker was cut off. It takes the result where
// plan.JudgeLate allows that. Otherwise it returns false, and says on the attempt and in its log what was reported.
func (s Attempts) finishLate(ctx context.Context, result *claim.Result) (taken bool, err error) {
	// Most results that come here are repeated ones, for which the run need not be locked.
	var attempt models.Attempt
	if err := s.db.WithContext(ctx).Where(isAttempt(result.Attempt)).Limit(1).Find(&attempt).Error; err != nil {
		return false, err
	}
	if attempt.State == "" || plan.JudgeLate(&attempt, result) == plan.IgnoreLate {
		return false, nil
	}
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return s.takeLate(tx, result) })
	if refusal, refused := errors.AsType[plan.TooLateError](err); refused {
		err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return s.noteLate(tx, result, refusal) })
	} else {
		taken = err == nil
	}
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return taken, err
}

func (s *database) takeLate(tx *gorm.DB, result *claim.Result) error {
	return s.reviveAttempt(tx, result.Attempt, func(attempt *models.Attempt) error {
		switch plan.JudgeLate(attempt, result) {
		case plan.IgnoreLate:
			return ErrNotFound
		case plan.RefuseLate:
			return plan.ErrAttemptEnded
		case plan.TakeLate:
		}
		err := tx.Exec("UPDATE attempts SET state = 'running', phase = ?, token = ?, "+withoutResult+" WHERE ?",
			result.Phase, result.Token, isAttempt(result.Attempt)).Error
		if err == nil {
			_, err = s.finish(tx, result)
		}
		return err
	})
}

const withoutResult = "cause = NULL, reason = '', final = FALSE, wake_at = NULL, ended_at = NULL"

// reviveAttempt lets rewrite give an attempt a new state, and takes back what its run has made of the old state. If the
// run is a sub-DAG's that had ended, the task that started the run waits for it again.
func (s *database) reviveAttempt(tx *gorm.DB, key models.AttemptKey, rewrite func(*models.Attempt) error) error {
	var parent *models.Parent
	// The run is locked before its attempts, in the same order as in Commit, so that the two cannot deadlock.
	err := s.changeRun(tx, key.RunKey, func(facts plan.RunFacts) (plan.RunPlan, error) {
		attempt, err := lockAttempt(tx, key)
		if err == nil {
			// The retry goes first, since a task instance may have only one open attempt.
			err = withdrawLater(tx, key)
		}
		if err == nil {
			err = rewrite(attempt)
		}
		if err != nil {
			return plan.RunPlan{}, err
		}
		if facts.Run.State == models.RunFailed {
			parent = facts.Run.Parent
		}
		return plan.UndoResult(facts, attempt)
	})
	if err != nil || parent == nil {
		return err
	}
	err = s.reviveAttempt(tx, parent.AttemptKey, func(attempt *models.Attempt) error {
		if !attempt.State.Open() && attempt.State != models.AttemptFailed {
			return plan.ErrRunWentOn
		}
		return tx.Exec("UPDATE attempts SET state = 'waiting', "+withoutResult+" WHERE ?", isAttempt(attempt.AttemptKey)).Error
	})
	if _, refused := errors.AsType[plan.TooLateError](err); refused || errors.Is(err, ErrNotFound) {
		return plan.ErrParentWentOn
	}
	return err
}

func lockAttempt(tx *gorm.DB, key models.AttemptKey) (*models.Attempt, error) {
	var attempt models.Attempt
	return &attempt, needRows(tx.Where(isAttempt(key)).Clauses(forUpdate).Find(&attempt))
}

// withdrawLater deletes the retry that was created after an attempt. It fails with plan.ErrRetryClaimed if the retry
// has started or ended. A retry that a worker has handed back has not started.
func withdrawLater(tx *gorm.DB, key models.AttemptKey) error {
	isLater := gorm.Expr("? AND number > ?", isInstance(key.InstanceKey), key.Number)
	var later []models.Attempt
	if err := tx.Where(isLater).Clauses(forDelete).Find(&later).Error; err != nil {
		return err
	}
	if slices.ContainsFunc(later, func(a models.Attempt) bool { return a.StartedAt != nil || !a.State.Open() }) {
		return plan.ErrRetryClaimed
	}
	return tx.Exec("DELETE FROM attempts WHERE ?", isLater).Error
}

// noteLate adds to an ended attempt's cause, and to its log, that a result came which could not be taken. A result that
// is reported again is noted only once.
func (s *database) noteLate(tx *gorm.DB, result *claim.Result, refusal plan.TooLateError) error {
	attempt, err := lockAttempt(tx, result.Attempt)
	if err != nil || attempt.State.Open() {
		return err
	}
	for c := attempt.Cause; c != nil; c = c.Next {
		if c.Kind == models.CauseLateResult {
			return nil
		}
	}
	note := refusal.Note(result)
	note.Date = s.Now()
	cause := attempt.Cause.And(note)
	if err := tx.Exec("UPDATE attempts SET cause = ?, reason = ? WHERE ?", cause, sentence(cause), isAttempt(result.Attempt)).Error; err != nil {
		return err
	}
	var last models.LogChunk
	if err := tx.Where(isAttempt(result.Attempt)).Order("position DESC").Limit(1).Find(&last).Error; err != nil {
		return err
	}
	line := "tideway: " + note.String() + "\n"
	if n := len(last.Content); n > 0 && last.Content[n-1] != '\n' {
		line = "\n" + line
	}
	return appendLog(tx, []models.LogChunk{{AttemptKey: result.Attempt, Position: last.Position + int64(len(last.Content)), Content: []byte(line)}})
}
