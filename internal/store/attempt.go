package store

import (
	"context"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

func isInstance(key models.InstanceKey) clause.Expr {
	return gorm.Expr("run_key = ? AND task_id = ? AND map_index = ?", key.RunKey, key.TaskID, key.MapIndex)
}

func isAttempt(key models.AttemptKey) clause.Expr {
	return gorm.Expr("run_key = ? AND task_id = ? AND map_index = ? AND number = ?", key.RunKey, key.TaskID, key.MapIndex, key.Number)
}

// Claim gives a queued attempt to a worker. It returns nil when the attempt is taken, stopped or gone,
// when its DAG is too new for this binary, or when the worker's lease has run out. A claim that is
// repeated with the same token succeeds again, whatever has become of the lease.
func (s *Store) Claim(ctx context.Context, key models.AttemptKey, worker *models.Worker, token models.Token) (*models.Attempt, error) {
	var claimed []models.Attempt
	err := s.db.WithContext(ctx).Raw(`
		UPDATE attempts SET state = 'running', worker = ?, token = ?, started_at = ?
		WHERE ? AND (state = 'running' AND token = ? OR state = 'queued'
			AND (SELECT format FROM dag_versions WHERE hash = attempts.version) <= ?
			AND EXISTS (SELECT 1 FROM workers WHERE name = ? AND session = ? AND ?))
		RETURNING *`,
		worker.Name, token, now(), isAttempt(key), token, dag.CurrentFormat, worker.Name, worker.Session, s.leaseRuns()).Scan(&claimed).Error
	if err != nil || len(claimed) == 0 {
		return nil, wrap(err, "claim attempt %s", key)
	}
	s.nudger.nudgeSoon()
	return &claimed[0], nil
}

// Result is how an attempt ended. Workers keep it on disk until it is reported.
type Result struct {
	Attempt  models.AttemptKey   `json:"attempt"`
	Token    models.Token        `json:"token"`
	State    models.AttemptState `json:"state"`
	Reason   string              `json:"reason,omitempty"`
	ExitCode *int                `json:"exit_code,omitempty"`
	Outputs  models.JSON         `json:"outputs,omitempty"`
	EndedAt  time.Time           `json:"ended_at"`
}

// Finish records a result together with the end of its log. It returns false when the result does not
// stand, because the attempt has been called lost or deleted meanwhile.
func (s *Store) Finish(ctx context.Context, result Result, log ...models.LogChunk) (stands bool, err error) {
	finish := func(tx *gorm.DB) error {
		if err := appendLog(tx, log); err != nil {
			return err
		}
		update := tx.Exec(`
			UPDATE attempts SET state = ?, reason = ?, exit_code = ?, outputs = ?, ended_at = ?
			WHERE ? AND token = ? AND state IN ('running', ?)`,
			result.State, cleanText(result.Reason), result.ExitCode, cleanText(string(result.Outputs)), stored(result.EndedAt),
			isAttempt(result.Attempt), result.Token, result.State)
		stands = update.RowsAffected == 1
		return update.Error
	}
	if db := s.db.WithContext(ctx); len(log) == 0 {
		err = finish(db)
	} else {
		err = db.Transaction(finish)
	}
	if err != nil {
		return false, wrap(err, "record the result of attempt %s", result.Attempt)
	}
	s.nudger.nudge()
	return stands, nil
}

// RunningOn returns the attempts that a worker holds, each with the reason to stop it or "".
func (s *Store) RunningOn(ctx context.Context, worker models.WorkerName) (map[models.AttemptKey]string, error) {
	db := s.heartbeats
	if s.Embedded() {
		db = s.reader
	}
	var rows []models.Attempt
	err := db.WithContext(ctx).Select("run_key, task_id, map_index, number, stop_reason").
		Where(openAttempt+" AND state = 'running' AND worker = ?", worker).Find(&rows).Error
	held := make(map[models.AttemptKey]string, len(rows))
	for i := range rows {
		held[rows[i].AttemptKey] = rows[i].StopReason
	}
	return held, wrap(err, "list the attempts of worker %s", worker)
}

// Attempts returns every attempt of a task instance, oldest first.
func (s *Store) Attempts(ctx context.Context, key models.InstanceKey) ([]models.Attempt, error) {
	var attempts []models.Attempt
	err := s.read(ctx).Where(isInstance(key)).Order("number").Find(&attempts).Error
	return attempts, wrap(err, "list the attempts of %s", key)
}

func moveAttempts(tx *gorm.DB, moves []plan.Move) error {
	for _, move := range moves {
		if err := tx.Exec("UPDATE attempts SET state = ? WHERE ? AND state = ?", move.To, isAttempt(move.Attempt), move.From).Error; err != nil {
			return err
		}
	}
	return nil
}

func stopAttempts(tx *gorm.DB, stops []plan.Stop) error {
	for _, stop := range stops {
		reason := cleanText(stop.Reason)
		err := tx.Exec(`
			UPDATE attempts SET stop_reason = ?,
				state    = CASE state WHEN 'running' THEN state ELSE 'cancelled' END,
				reason   = CASE state WHEN 'running' THEN reason ELSE ? END,
				ended_at = CASE state WHEN 'running' THEN ended_at ELSE ? END
			WHERE ? AND `+openAttempt, reason, reason, now(), isAttempt(stop.Attempt)).Error
		if err != nil {
			return err
		}
	}
	return nil
}

// loseExpired closes those of the attempts that still run on a worker with no lease.
func (s *Store) loseExpired(tx *gorm.DB, keys []models.AttemptKey) error {
	for _, key := range keys {
		err := loseAttempts(tx, "stopped answering", gorm.Expr(
			"? AND NOT EXISTS (SELECT 1 FROM workers WHERE name = attempts.worker AND ?)", isAttempt(key), s.leaseRuns()))
		if err != nil {
			return err
		}
	}
	return nil
}

// loseAttempts closes the running attempts that match, saying what their worker did.
func loseAttempts(tx *gorm.DB, what string, match clause.Expr) error {
	return tx.Exec(`
		UPDATE attempts SET state = 'lost', reason = 'worker ' || worker || ' ' || ?, ended_at = ?
		WHERE `+openAttempt+` AND state = 'running' AND ?`, what, now(), match).Error
}
