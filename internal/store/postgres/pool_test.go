package postgres

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/testenv"
)

func TestOnlyTheWaitForAConnectionIsLimited(t *testing.T) {
	eachRoute(t, func(t *testing.T, url string, _ testenv.PoolMode) {
		_, pool := open(t, url, patientLimits)
		fill(t, pool, 1)
		tx, err := pool.BeginTx(t.Context(), nil)
		require.NoError(t, err)

		hurried, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		_, err = ask(hurried, pool, "SELECT 1")
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		queued := make(chan error, 1)
		go func() {
			_, err := ask(t.Context(), pool, "SELECT 1")
			queued <- err
		}()
		require.Eventually(t, func() bool {
			pool.watchdog.tick()
			return len(queued) > 0
		}, time.Minute, time.Millisecond)
		assert.ErrorIs(t, <-queued, errPoolBusy)

		require.NoError(t, tx.Commit())
		_, err = enqueue(t.Context(), pool.watchdog, func(waiting context.Context) (struct{}, error) {
			_, done := dequeue(waiting)
			defer done()
			for range 2 * longestWaitTicks {
				pool.watchdog.tick()
			}
			return struct{}{}, waiting.Err()
		})
		assert.NoError(t, err, "a call that has its connection")

		hurried, cancel = context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		_, err = ask(hurried, pool, "SELECT pg_sleep(600)")
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestAReadEndsOnTheServerWhenItsCallerGivesUp(t *testing.T) {
	t.Parallel()
	_, pool := open(t, testenv.Postgres(t), patientLimits)
	awaitSleepers := func(want string) {
		const sleepers = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
		require.Eventually(t, func() bool { return mustAsk(t, pool, sleepers) == want }, time.Minute, 10*time.Millisecond)
	}
	ctx, giveUp := context.WithCancel(t.Context())
	go func() { _, _ = ask(ctx, pool, "SELECT pg_sleep(600)") }()
	awaitSleepers("1")
	giveUp()
	awaitSleepers("0")
}
