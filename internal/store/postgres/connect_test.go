package postgres

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/testenv"
)

func TestFailover(t *testing.T) {
	t.Parallel()
	pair := testenv.StartPostgresPair(t)
	first, second := pair.Addresses()[0], pair.Addresses()[1]
	silent := testenv.NewProxy(t, first)
	silent.Cut()
	const whichHost = "SELECT host(inet_server_addr()) || ':' || inet_server_port()"
	hostOf := func(t *testing.T, url string) string {
		_, pool := open(t, url+"&connect_timeout=600", patientLimits)
		return mustAsk(t, pool, whichHost)
	}

	t.Run("the primary is found behind a silent host and a standby", func(t *testing.T) {
		assert.Equal(t, first, hostOf(t, testenv.PostgresURL(silent.Address, second, first)))
	})
	t.Run("target_session_attrs is honoured", func(t *testing.T) {
		for _, attrs := range []string{"standby", "prefer-standby", "read-only"} {
			assert.Equal(t, second, hostOf(t, pair.URL+"&target_session_attrs="+attrs), attrs)
		}
		assert.Equal(t, second, hostOf(t, testenv.PostgresURL(second, first)+"&target_session_attrs=any"))
	})
	t.Run("a standby can be read if it is the only host", func(t *testing.T) {
		assert.Equal(t, second, hostOf(t, pair.Standby.URL))
	})

	server, pool := open(t, pair.URL, testLimits)
	fill(t, pool, 4)
	mustAsk(t, pool, "CREATE TABLE t (n int)")
	works, heard := make(chan bool, 100), make(chan struct{}, 100)
	listening, stop := context.WithCancel(t.Context())
	defer stop()
	go server.Listen(listening, pool, "changes", func() { heard <- struct{}{} }, func(now bool) { works <- now })
	require.True(t, <-works)
	write := func() (host string) {
		// A commit that was under way fails, as its outcome is unknown.
		require.Eventually(t, func() bool {
			var err error
			host, err = ask(t.Context(), pool, "WITH inserted AS (INSERT INTO t VALUES (1)) "+whichHost)
			return err == nil
		}, time.Minute, 10*time.Millisecond)
		return host
	}

	pair.Promote()
	t.Run("a commit that no standby has stays invisible after its caller has given up", func(t *testing.T) {
		_, old := open(t, pair.Standby.URL, patientLimits)
		c, err := old.Conn(t.Context())
		require.NoError(t, err)
		defer c.Close()
		const waits = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
		ctx, giveUp := context.WithCancel(t.Context())
		failed := make(chan error)
		go func() {
			_, err := c.ExecContext(ctx, "INSERT INTO t VALUES (0)")
			failed <- err
		}()
		require.Eventually(t, func() bool { return mustAsk(t, old, waits) == "1" }, time.Minute, 10*time.Millisecond)
		giveUp()
		require.Error(t, <-failed)
		// The driver would cancel in the background, so it is given time to.
		mustAsk(t, old, "SELECT pg_sleep(0.2)")
		assert.Equal(t, "0", mustAsk(t, old, "SELECT count(*) FROM t"))
		assert.Equal(t, "1", mustAsk(t, old, waits))
	})
	t.Run("an old primary that still runs is left", func(t *testing.T) {
		assert.Equal(t, second, write())
		fresh, pool := open(t, pair.URL, patientLimits)
		fresh.awaitOthers = time.Minute
		assert.Equal(t, second, mustAsk(t, pool, whichHost))
	})
	t.Run("the listener follows", func(t *testing.T) {
		require.False(t, <-works)
		require.True(t, <-works)
		require.NoError(t, pool.Notify(t.Context(), "changes"))
		<-heard
	})
	t.Run("the old primary is not taken in place of the new", func(t *testing.T) {
		pair.Primary.Stop()
		_, err := server.connect(t.Context(), nil)
		assert.ErrorIs(t, err, errOldPrimary)
		assert.ErrorContains(t, err, "; nor at "+second+": connection refused")
	})
}

func TestAHostThatTurnsReadOnlyIsLeftByAllConnections(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	_, pool := open(t, url, patientLimits)
	fill(t, pool, 4)
	mustAsk(t, pool, "CREATE TABLE t (n int)")
	fillReadOnly := func() {
		for range 4 {
			c, err := pool.Conn(t.Context())
			require.NoError(t, err)
			defer c.Close()
			_, err = c.ExecContext(t.Context(), "SET default_transaction_read_only = on")
			require.NoError(t, err)
		}
	}
	fillReadOnly()
	_, err := pool.ExecContext(t.Context(), "INSERT INTO t VALUES (1)")
	require.Equal(t, readOnly, code(err))
	_, err = pool.ExecContext(t.Context(), "INSERT INTO t VALUES (1)")
	require.NoError(t, err)
}
