package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// leaseIsValid is the condition that a worker's lease has not run out.
func (s *database) leaseIsValid() clause.Expr {
	if s.reserved {
		return gorm.Expr("TRUE")
	}
	return gorm.Expr("expires_at >= ?", s.dialect.clock(0))
}

// Register starts a worker's lease, and marks as lost every attempt that still runs under its name. The caller must
// have reported the results on its disk, and must know that no process of those attempts is left. If the name still has
// a valid lease, previous must be that lease's session, or Register fails with claim.ErrNameTaken. It sets
// worker.Drained to the stored value.
func (s Workers) Register(ctx context.Context, worker *models.Worker, previous models.Token) error {
	queues, err := json.Marshal(worker.Queues)
	if err != nil {
		return err
	}
	err = s.write(ctx, func(tx *gorm.DB) error {
		leftBehind := gorm.Expr("worker = ?", worker.Name)
		if s.reserved {
			leftBehind = gorm.Expr("TRUE")
		}
		var replaced []models.Worker
		err := tx.Raw("DELETE FROM workers WHERE ? OR name = ? AND (session IN (?, ?) OR expires_at < ?) RETURNING name, drained",
			s.reserved, worker.Name, previous, worker.Session, s.dialect.clock(0)).Scan(&replaced).Error
		if err != nil {
			return err
		}
		worker.Drained = slices.ContainsFunc(replaced, func(w models.Worker) bool { return w.Name == worker.Name && w.Drained })
		err = tx.Exec(`
			INSERT INTO workers (name, session, host, version, format, state, slots, queues, lease, drained, overload, started_at, heartbeat_at, expires_at)
			VALUES (?, ?, ?, ?, ?, 'active', ?, ?, ?, ?, ?, ?, ?, ?)`,
			worker.Name, worker.Session, worker.Host, worker.Version, cmp.Or(worker.Format, dag.CurrentFormat), worker.Slots, string(queues), int64(worker.Lease),
			worker.Drained, worker.Overload, s.Now(), s.dialect.clock(0), s.dialect.clock(worker.Lease)).Error
		if err != nil {
			return err
		}
		if err := s.loseAttempts(tx, "was restarted", leftBehind); err != nil {
			return err
		}
		return recordChange(tx, change{Kind: workersChanged})
	})
	if errors.Is(err, ErrExists) {
		err = claim.ErrNameTaken
	}
	return wrap(err, "register worker %s", worker.Name)
}

func isSession(worker *models.Worker) clause.Expr {
	return gorm.Expr("name = ? AND session = ?", worker.Name, worker.Session)
}

// Heartbeat renews a worker's lease, even if it has run out, and reports whether an operator has drained the worker. It
// fails with claim.ErrReplaced if another process has taken the worker's name.
func (s Workers) Heartbeat(ctx context.Context, worker *models.Worker) (drained bool, err error) {
	result := s.heartbeats.WithContext(ctx).Raw("UPDATE workers SET heartbeat_at = ?, expires_at = ? WHERE ? RETURNING drained",
		s.dialect.clock(0), s.dialect.clock(worker.Lease), isSession(worker)).Scan(&drained)
	if result.Error == nil && result.RowsAffected == 0 {
		return false, claim.ErrReplaced
	}
	return drained, wrap(result.Error, "renew the lease of worker %s", worker.Name)
}

// Drain tells the scheduler that a worker is about to end.
func (s Workers) Drain(ctx context.Context, worker *models.Worker) error {
	return s.updateWorker(ctx, worker.Name, gorm.Expr("state = 'draining' WHERE ?", isSession(worker)))
}

// SetDrained tells a worker to take no new work, or to take work again.
func (s Workers) SetDrained(ctx context.Context, name models.WorkerName, drained bool) error {
	return s.updateWorker(ctx, name, gorm.Expr("drained = ? WHERE name = ?", drained, name))
}

// SetOverload records why a worker takes no task. An empty text means that it takes tasks again.
func (s Workers) SetOverload(ctx context.Context, worker *models.Worker, overload string) error {
	return s.updateWorker(ctx, worker.Name, gorm.Expr("overload = ? WHERE ?", overload, isSession(worker)))
}

func (s Workers) updateWorker(ctx context.Context, name models.WorkerName, update clause.Expr) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if err := tx.Exec("UPDATE workers SET ?", update).Error; err != nil {
			return err
		}
		return recordChange(tx, change{Kind: workersChanged})
	}), "update worker %s", name)
}

// Stop ends the lease of a worker that has no process left, and marks the attempts that it has not reported as lost.
func (s Workers) Stop(ctx context.Context, worker *models.Worker) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		result := tx.Exec("UPDATE workers SET state = 'stopped', expires_at = ? WHERE ?", s.dialect.clock(0), isSession(worker))
		if result.Error != nil || result.RowsAffected == 0 {
			return result.Error
		}
		if err := s.loseAttempts(tx, "was stopped", gorm.Expr("worker = ?", worker.Name)); err != nil {
			return err
		}
		return recordChange(tx, change{Kind: workersChanged})
	}), "sign off worker %s", worker.Name)
}

// List returns all workers, ordered by name, in a slice that is never nil. Each worker's state is computed from its
// lease, its overload and its drained flag.
func (s Workers) List(ctx context.Context) ([]models.Worker, error) {
	query := s.read(ctx).Raw(`
		SELECT name, session, host, version, format, slots, queues, lease, drained, overload, started_at, heartbeat_at, expires_at,
			CASE WHEN state = 'stopped' THEN state WHEN expires_at < ? THEN 'lost'
				WHEN overload <> '' THEN 'overloaded' WHEN drained THEN 'draining' ELSE state END AS state
		FROM workers ORDER BY name`, s.dialect.clock(0))
	return findAll[models.Worker](query, "list workers")
}

// StickyRuns returns the open runs that are kept on a worker or pinned to it.
func (s Workers) StickyRuns(ctx context.Context, worker models.WorkerName) ([]models.RunKey, error) {
	query := s.read(ctx).Raw("SELECT run_key FROM dag_runs WHERE "+openRun+" AND ? IN (worker, pinned_to)", worker)
	return findAll[models.RunKey](query, "list the sticky runs of worker %s", worker)
}

// KeptDirectories returns the runs among keys whose sticky directory the worker must keep.
func (s Workers) KeptDirectories(ctx context.Context, worker models.WorkerName, keys []models.RunKey, now time.Time) (kept []models.RunKey, err error) {
	runs, err := findIn[models.DagRun](s.read(ctx), "run_key", keys)
	for i := range runs {
		if runs[i].Worker == worker && plan.KeepsDirectory(&runs[i], now) {
			kept = append(kept, runs[i].Key)
		}
	}
	return kept, wrap(err, "read the sticky runs of worker %s", worker)
}
