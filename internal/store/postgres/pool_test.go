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
		pool.longestQueue = 500 * time.Millisecond
		_, err = ask(t.Context(), pool, "SELECT 1")
		assert.ErrorIs(t, err, errPoolBusy)

		require.NoError(t, tx.Commit())
		assert.Equal(t, "done", mustAsk(t, pool, "SELECT 'done' FROM pg_sleep(0.6)"))

		hurried, cancel = context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		_, err = ask(hurried, pool, "SELECT pg_sleep(600)")
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}
