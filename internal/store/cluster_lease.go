package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// ErrLeaseLost says that another Term has begun, so the caller's Term can write nothing more.
var ErrLeaseLost = errors.New("another scheduler has taken over")

// Term is the time for which one scheduler holds the lease. The scheduler writes only through its Term, and each write
// fails once another term has begun.
type Term struct {
	*database
	Files Files
	fence int64
	lease time.Duration
}

// Lead begins a term, or returns nil if another scheduler holds the lease. When it returns a term, every transaction of
// the earlier terms has ended, including those of the same scheduler.
func (s Cluster) Lead(ctx context.Context, holder models.Token, host string, lease time.Duration) (*Term, error) {
	return s.lead(ctx, holder, host, lease, false)
}

// Preempt is like Lead, but also takes the lease from a scheduler that has recorded a fault. The caller should have no
// fault itself, or the two would take the lease from each other in turn.
func (s Cluster) Preempt(ctx context.Context, holder models.Token, host string, lease time.Duration) (*Term, error) {
	return s.lead(ctx, holder, host, lease, true)
}

func (s Cluster) lead(ctx context.Context, holder models.Token, host string, lease time.Duration, preempt bool) (*Term, error) {
	now := s.dialect.clock(0)
	var fences []int64
	err := s.heartbeats.WithContext(ctx).Raw(`
		UPDATE scheduler_lease SET fence = fence + 1, namespace_fence = fence + 1, holder = ?, host = ?, expires_at = ?,
			fault_until = CASE WHEN holder = ? THEN fault_until END
		WHERE holder = ? OR expires_at IS NULL OR expires_at < ? OR ? OR (? AND fault_until >= ?)
		RETURNING fence`,
		holder, host, s.dialect.clock(lease), holder, holder, now, s.reserved, preempt, now).Scan(&fences).Error
	if postgresCode(err) == lockNotAvailable {
		err = errors.Join(err, s.endStalledTerm(ctx))
	}
	if err != nil || len(fences) == 0 {
		return nil, wrap(err, "take the scheduler's lease")
	}
	return &Term{database: s.database, Files: s.store.Files, fence: fences[0], lease: lease}, nil
}

// endStalledTerm ends the transaction of a scheduler that froze or was cut off while it sent a statement or received
// rows. Postgres does not count such a transaction as idle, so it would keep every standby from the lease.
func (s Cluster) endStalledTerm(ctx context.Context) error {
	return s.heartbeats.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		// The table is looked up first, since the role may decide which schemas are searched.
		var table int64
		if err := tx.Raw("SELECT 'scheduler_lease'::regclass::bigint").Scan(&table).Error; err != nil {
			return err
		}
		// A session that has taken another role may neither see nor end the sessions of its own user.
		if err := tx.Exec("SET LOCAL ROLE NONE").Error; err != nil {
			return err
		}
		return tx.Exec(`
			SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE relation::bigint = ? AND mode = 'RowShareLock' AND datname = current_database()
				AND usename = session_user AND state = 'active' AND wait_event_type = 'Client'`, table).Error
	})
}

// Renew extends the lease, even if it has run out or was given up. It fails with ErrLeaseLost after a takeover.
func (t *Term) Renew(ctx context.Context) error {
	result := t.heartbeats.WithContext(ctx).Exec(
		"UPDATE scheduler_lease SET expires_at = ? WHERE fence = ?", t.dialect.clock(t.lease), t.fence)
	if result.Error == nil && result.RowsAffected == 0 {
		return ErrLeaseLost
	}
	return wrap(result.Error, "renew the scheduler's lease")
}

// Resign gives up the lease, so that a standby can take over at once.
func (t *Term) Resign(ctx context.Context) error {
	err := t.heartbeats.WithContext(ctx).Exec("UPDATE scheduler_lease SET expires_at = NULL WHERE fence = ?", t.fence).Error
	return wrap(err, "give up the scheduler's lease")
}

// RecordFault tells standbys and people what keeps this scheduler from working. The record lasts as long as a lease, so
// it must be repeated. The zero fault clears it. RecordFault fails with ErrLeaseLost after a takeover.
func (t *Term) RecordFault(ctx context.Context, fault models.SchedulerFault) error {
	until := t.dialect.clock(t.lease)
	if fault.Kind == "" {
		until = gorm.Expr("NULL")
	}
	result := t.heartbeats.WithContext(ctx).Exec(
		"UPDATE scheduler_lease SET fault_kind = ?, fault_cause = ?, fault_until = ? WHERE fence = ?", fault.Kind, fault.Cause, until, t.fence)
	if result.Error == nil && result.RowsAffected == 0 {
		return ErrLeaseLost
	}
	return wrap(result.Error, "record the scheduler's fault")
}

// SchedulerStatus is what the lease says of the scheduler that holds it, or that held it last.
type SchedulerStatus struct {
	// Host is "" unless the lease is valid.
	Host  string
	Fault models.SchedulerFault `gorm:"embedded"`
}

func (s Cluster) SchedulerStatus(ctx context.Context) (SchedulerStatus, error) {
	now := s.dialect.clock(0)
	return scan[SchedulerStatus](s.read(ctx).Raw(`
		SELECT CASE WHEN expires_at >= ? THEN host ELSE '' END AS host,
			CASE WHEN fault_until >= ? THEN fault_kind ELSE '' END AS kind, CASE WHEN fault_until >= ? THEN fault_cause ELSE '' END AS cause
		FROM scheduler_lease`, now, now, now), "read the scheduler's lease")
}

// ActiveScheduler returns the host of the scheduler that holds a valid lease, or "" if none does.
func (s Cluster) ActiveScheduler(ctx context.Context) (string, error) {
	status, err := s.SchedulerStatus(ctx)
	return status.Host, err
}

// transact runs change in a transaction during which no other scheduler can take over. It fails with ErrLeaseLost if
// one already has.
func (t *Term) transact(ctx context.Context, change func(tx *gorm.DB) error) error {
	query := "SELECT fence FROM scheduler_lease WHERE fence = ?"
	if !t.Embedded() {
		query += " FOR KEY SHARE"
	}
	return t.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		var fence int64
		if err := tx.Raw(query, t.fence).Scan(&fence).Error; err != nil {
			return err
		}
		if fence != t.fence {
			return ErrLeaseLost
		}
		return change(tx)
	})
}

// write runs change through Term.transact and then wakes the scheduler's pass loop, so that it sees the change.
func (t *Term) write(ctx context.Context, change func(tx *gorm.DB) error) error {
	if err := t.transact(ctx, change); err != nil {
		return err
	}
	t.waker.wake()
	return nil
}
