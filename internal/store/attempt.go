package store

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

func isInstance(key models.InstanceKey) clause.Expr {
	return gorm.Expr("run_key = ? AND task_id = ? AND map_index = ?", key.RunKey, key.TaskID, key.MapIndex)
}

func isAttempt(key models.AttemptKey) clause.Expr {
	return gorm.Expr("run_key = ? AND task_id = ? AND map_index = ? AND number = ?", key.RunKey, key.TaskID, key.MapIndex, key.Number)
}

// List returns every attempt of a task instance, oldest first.
func (s Attempts) List(ctx context.Context, key models.InstanceKey) ([]models.Attempt, error) {
	return findAll[models.Attempt](s.read(ctx).Where(isInstance(key)).Order("number"), "list the attempts of %s", key)
}

// stopAttempts asks attempts to stop. An attempt with no process, job or sub-DAG to wait for is cancelled at once.
func (s *database) stopAttempts(tx *gorm.DB, stops []plan.Stop) error {
	const busy = "(state = 'running' OR phase IN ('poll', 'find', 'child'))"
	for _, batch := range batchStops(stops) {
		key, cause := batch[0].Attempt, batch[0].Cause
		indexes := mapRows(batch, func(stop *plan.Stop) int { return stop.Attempt.MapIndex })
		err := tx.Exec(`
			UPDATE attempts SET stop_cause = ?, stop_reason = ?,
				state    = CASE WHEN `+busy+` THEN state ELSE 'cancelled' END,
				cause    = CASE WHEN `+busy+` THEN cause ELSE ? END,
				reason   = CASE WHEN `+busy+` THEN reason ELSE ? END,
				ended_at = CASE WHEN `+busy+` THEN ended_at ELSE ? END
			WHERE run_key = ? AND task_id = ? AND map_index IN ? AND number = ? AND `+openAttempt,
			cause, sentence(cause), cause, sentence(cause), s.Now(), key.RunKey, key.TaskID, indexes, key.Number).Error
		if err != nil {
			return err
		}
	}
	return nil
}

// batchStops groups the stops that differ only in their item, so that cancelling a long for_each takes few statements.
func batchStops(stops []plan.Stop) (batches [][]plan.Stop) {
	filling := map[plan.Stop]int{}
	for _, stop := range stops {
		group := stop
		group.Attempt.MapIndex = models.NoIndex
		at, found := filling[group]
		if !found || len(batches[at]) == batchSize {
			at, batches = len(batches), append(batches, nil)
			filling[group] = at
		}
		batches[at] = append(batches[at], stop)
	}
	return batches
}

// loseExpired marks these attempts as lost, if they still run on a worker whose lease has run out.
func (s *database) loseExpired(tx *gorm.DB, keys []models.AttemptKey) error {
	for _, key := range keys {
		err := s.loseAttempts(tx, "stopped answering", gorm.Expr(
			"? AND NOT EXISTS (SELECT 1 FROM workers WHERE name = attempts.worker AND ?)", isAttempt(key), s.leaseIsValid()))
		if err != nil {
			return err
		}
	}
	return nil
}

// loseAttempts ends the claims of the matching running attempts, because their worker is gone. what completes the cause
// "worker NAME ...", as in "was restarted".
func (s *database) loseAttempts(tx *gorm.DB, what string, match clause.Expr) error {
	var attempts []models.Attempt
	if err := tx.Where(openAttempt+" AND state = 'running' AND ?", match).Clauses(forUpdate).Find(&attempts).Error; err != nil {
		return err
	}
	for i := range attempts {
		a := &attempts[i]
		result := claim.Result{
			Attempt: a.AttemptKey, Token: a.Token, Outputs: a.Outputs, Due: true, EndedAt: s.Now(),
			Cause: models.Causef("worker %s %s", a.Worker, what),
		}
		result.State, result.Phase = a.Phase.AfterLoss(a.Outputs)
		if _, err := s.finish(tx, &result); err != nil {
			return err
		}
	}
	return nil
}

// Open returns every attempt that has yet to end, without its outputs.
func (s Attempts) Open(ctx context.Context) ([]models.Attempt, error) {
	return findAll[models.Attempt](s.read(ctx).Omit("outputs").Where(openAttempt), "list open attempts")
}

// IdleAttempt is an attempt that waits for a person or for another DAG.
type IdleAttempt struct {
	models.Attempt
	DagID models.DagID
	RunID models.RunID
}

// Idle returns the idle attempts of some projects, or of all if projects is nil, the oldest first.
func (s Attempts) Idle(ctx context.Context, projects []models.ProjectName) ([]IdleAttempt, error) {
	query := s.read(ctx).Table("attempts a").Select("a.*, r.dag_id, r.run_id").Joins("JOIN dag_runs r ON r.run_key = a.run_key").
		Where("a." + openAttempt + " AND a.phase = 'idle' AND a.wake_at IS NULL AND a.stop_cause IS NULL").Order("a.queued_at")
	if projects != nil {
		query = query.Where(ofProjects, projects)
	}
	return scan[[]IdleAttempt](query, "list the waiting attempts")
}

// Times returns the times and states of a run's attempts, ordered by number. It leaves out the attempts of mapped
// items.
func (s Attempts) Times(ctx context.Context, run models.RunKey) ([]models.Attempt, error) {
	query := s.read(ctx).Select("task_id, number, state, cause, started_at, ended_at").Where("run_key = ? AND map_index = ?", run, models.NoIndex).
		Order("number")
	return findAll[models.Attempt](query, "list the attempts of run %d", run)
}

// ItemTimes returns the times and states of up to limit started attempts of a run's mapped items, ordered by start.
func (s Attempts) ItemTimes(ctx context.Context, run models.RunKey, limit int) ([]models.Attempt, error) {
	var attempts []models.Attempt
	err := s.read(ctx).Select("task_id, state, started_at, ended_at").Where("run_key = ? AND map_index >= 0 AND started_at IS NOT NULL", run).
		Limit(limit).Find(&attempts).Error
	slices.SortFunc(attempts, func(a, b models.Attempt) int { return a.StartedAt.Compare(*b.StartedAt) })
	return attempts, wrap(err, "list the attempts of run %d", run)
}

// Successes lists the tasks of a run whose present success ended before a time, and those that are marked as a success.
func (s Attempts) Successes(ctx context.Context, run models.RunKey, before time.Time) (found claim.Successes, err error) {
	// An instance is still queued or running until the planner has seen the success of its attempt.
	earlier := s.read(ctx).Raw(`
		SELECT DISTINCT task_id FROM attempts a JOIN task_instances i USING (run_key, task_id, map_index)
		WHERE run_key = ? AND a.number = i.tries AND a.state = 'success' AND a.ended_at < ?
			AND i.state IN ('queued', 'running', 'waiting', 'success')
		ORDER BY task_id`, run, stored(before))
	if found.Earlier, err = scan[[]models.TaskID](earlier, "list the successes of run %d", run); err != nil || len(found.Earlier) == 0 {
		return found, err
	}
	// A task that succeeds by running has no cause.
	marked := s.read(ctx).Raw("SELECT DISTINCT task_id FROM task_instances WHERE run_key = ? AND state = 'success' AND cause IS NOT NULL", run)
	found.Marked, err = scan[[]models.TaskID](marked, "list the marked tasks of run %d", run)
	return found, err
}

// ExpectCallback gives a running attempt the hash of its callback token. It returns the URL for callbacks.
func (s Attempts) ExpectCallback(ctx context.Context, key models.AttemptKey, token models.Token, callback models.Hash) (url string, err error) {
	update := s.db.WithContext(ctx).Raw("UPDATE attempts SET callback = ? WHERE ? AND token = ? AND state = 'running' RETURNING (SELECT callback_url FROM cluster)",
		callback, isAttempt(key), token)
	return scan[string](update, "store the callback of attempt %s", key)
}

// UseCallback makes the open attempt with this callback hash due for a poll. A second call fails with ErrNotFound.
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
