package postgres

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/tideway-scheduler/tideway/internal/sleep"
)

// Exclusively runs work while this process holds an advisory lock, and cancels it if the lock is lost. The lock belongs
// to a transaction, since behind a pooler a session's lock would stay with a backend that other clients get.
func (s *Server) Exclusively(ctx context.Context, lock string, work func(context.Context) error) error {
	pool := s.Pool()
	defer pool.Close()
	tx, err := pool.DB.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // Closing the pool frees the lock too.
	if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext($1))", lock); err != nil {
		return err
	}
	group, locked := errgroup.WithContext(ctx)
	working, done := context.WithCancel(locked)
	group.Go(func() error {
		defer done()
		return work(locked)
	})
	group.Go(func() error {
		// Postgres takes the lock from a process that is frozen or cut off, so this one must show that it is neither.
		for sleep.For(working, s.limits.Stall/4) {
			if _, err := tx.ExecContext(ctx, "SELECT 1"); err != nil {
				return fmt.Errorf("keep the lock: %w", err)
			}
		}
		return nil
	})
	return group.Wait()
}
