package postgres

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tideway-scheduler/tideway/internal/testenv"
)

var patientLimits = Limits{Silence: time.Minute, Stall: 40 * time.Second, Lock: 50 * time.Second}

const showSettings = `SELECT concat_ws(' ', current_setting('idle_in_transaction_session_timeout'), current_setting('lock_timeout'),
	current_setting('search_path'), current_setting('work_mem'))`

func TestSettingsHoldForThisClientAndNoOther(t *testing.T) {
	eachRoute(t, func(t *testing.T, url string, _ testenv.PoolMode) {
		_, pool := open(t, url+"&search_path=mine&options=-c%20work_mem%3D7MB", patientLimits)
		const want = "40s 50s mine 7MB"
		assert.Equal(t, want, mustAsk(t, pool, showSettings))
		tx, err := pool.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		var inTransaction string
		require.NoError(t, tx.QueryRowContext(t.Context(), showSettings).Scan(&inTransaction))
		require.NoError(t, tx.Commit())
		assert.Equal(t, want, inTransaction)

		_, other := open(t, url, Limits{Silence: time.Minute})
		assert.Equal(t, `0 0 "$user", public 4MB`, mustAsk(t, other, showSettings))
	})
}

func TestASingleWriteHasTheLockTimeoutAndReportsAFailedCommit(t *testing.T) {
	eachRoute(t, func(t *testing.T, url string, _ testenv.PoolMode) {
		_, pool := open(t, url, patientLimits)
		mustAsk(t, pool, "CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
		const insert = "INSERT INTO t VALUES ($1) RETURNING current_setting('lock_timeout')"
		assert.Equal(t, "50s", mustAsk(t, pool, insert, 1))
		_, err := ask(t.Context(), pool, insert, 1)
		assert.Equal(t, "23505", code(err))
		_, err = pool.ExecContext(t.Context(), insert, 1)
		assert.Equal(t, "23505", code(err))
		assert.Equal(t, "1", mustAsk(t, pool, "SELECT count(*) FROM t"))
	})
}

func TestClientsShareABackendWithoutMixingUpStatements(t *testing.T) {
	t.Parallel()
	_, pool := open(t, testenv.StartPgBouncer(t, testenv.Postgres(t), testenv.TransactionPooling, "default_pool_size = 2").URL, patientLimits)
	fill(t, pool, 4)
	var clients errgroup.Group
	for _, query := range []string{"SELECT $1::int + 1", "SELECT $1::int + 1", "VALUES (1 + $1::int)", "SELECT 2 * $1::int - 5"} {
		clients.Go(func() error {
			for range 30 {
				answer, err := ask(t.Context(), pool, query, 6)
				if err != nil {
					return err
				}
				assert.Equal(t, "7", answer)
			}
			return nil
		})
	}
	require.NoError(t, clients.Wait())
}

func TestTheLockIsExclusiveAndIsFreed(t *testing.T) {
	eachRoute(t, func(t *testing.T, url string, _ testenv.PoolMode) {
		server, pool := open(t, url, patientLimits)
		const isFree = "SELECT pg_try_advisory_xact_lock(hashtext('name'))"
		require.NoError(t, server.Exclusively(t.Context(), "name", func(context.Context) error {
			assert.Equal(t, "false", mustAsk(t, pool, isFree))
			return nil
		}))
		assert.Equal(t, "true", mustAsk(t, pool, isFree))
	})
}

func TestListenSaysWhetherNotificationsArrive(t *testing.T) {
	eachRoute(t, func(t *testing.T, url string, mode testenv.PoolMode) {
		server, pool := open(t, url, patientLimits)
		c, err := server.connect(t.Context(), nil)
		require.NoError(t, err)
		defer c.Close()
		var heard atomic.Bool
		l := &listener{conn: c, pool: pool, testChannel: "test"}
		works := l.start(t.Context(), "changes", func() { heard.Store(true) })
		require.Equal(t, mode != testenv.TransactionPooling, works)
		if works {
			require.NoError(t, pool.Notify(t.Context(), "changes"))
			l.arrived = false
			assert.True(t, l.test(t.Context()))
			assert.True(t, heard.Load())
		}
	})
}

func TestAPoolersRefusalIsReported(t *testing.T) {
	t.Parallel()
	_, pool := open(t, testenv.StartPgBouncer(t, testenv.Postgres(t), testenv.TransactionPooling).URL+"&dbname=absent", patientLimits)
	assert.ErrorContains(t, pool.PingContext(t.Context()), `database "absent" does not exist`)
}
