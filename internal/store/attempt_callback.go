package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// ExpectCallback gives a running attempt the hash of its callback token. It returns the URL for callbacks.
func (s Attempts) ExpectCallback(ctx context.Context, key models.AttemptKey, token models.Token, callback models.Hash) (url string, err error) {
	err = s.db.WithContext(ctx).Raw("UPDATE attempts SET callback = ? WHERE ? AND token = ? AND state = 'running' RETURNING (SELECT callback_url FROM cluster)",
		callback, isAttempt(key), token).Scan(&url).Error
	return url, wrap(err, "store the callback of attempt %s", key)
}

// UseCallback makes the open attempt with this callback due for a poll. It works once, and then fails with ErrNotFound.
func (s Attempts) UseCallback(ctx context.Context, callback models.Hash) error {
	const matches = "callback <> '' AND callback = ? AND " + openAttempt
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		var attempt models.Attempt
		if err := tx.Select("run_key").Take(&attempt, matches, callback).Error; err != nil {
			return err
		}
		if err := tx.Exec("UPDATE dag_runs SET revision = revision + 1 WHERE run_key = ?", attempt.RunKey).Error; err != nil {
			return err
		}
		if err := needRows(tx.Exec("UPDATE attempts SET callback = '', wake_at = ? WHERE "+matches, s.Now(), callback)); err != nil {
			return err
		}
		return recordChange(tx, change{Kind: runChanged, RunKey: attempt.RunKey})
	}), "use a callback")
}
