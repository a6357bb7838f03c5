package postgres

import (
	"context"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/testenv"
)

func TestEveryKindOfCallEndsOnASilentConnection(t *testing.T) {
	t.Parallel()
	direct := testenv.Postgres(t)
	calls := map[string]func(t *testing.T, pool Pool, cut func()) error{
		"statement": func(t *testing.T, pool Pool, cut func()) error {
			cut()
			_, err := pool.ExecContext(t.Context(), "SELECT 1")
			return err
		},
		"begin": func(t *testing.T, pool Pool, cut func()) error {
			cut()
			_, err := pool.BeginTx(t.Context(), nil)
			return err
		},
		"commit": func(t *testing.T, pool Pool, cut func()) error {
			tx, err := pool.BeginTx(t.Context(), nil)
			require.NoError(t, err)
			cut()
			return tx.Commit()
		},
		"rollback": func(t *testing.T, pool Pool, cut func()) error {
			tx, err := pool.BeginTx(t.Context(), nil)
			require.NoError(t, err)
			cut()
			return tx.Rollback()
		},
		"rows": func(t *testing.T, pool Pool, cut func()) error {
			rows, err := pool.QueryContext(t.Context(), "SELECT repeat('x', 100000), pg_sleep(0.01) FROM generate_series(1, 500)")
			require.NoError(t, err)
			defer rows.Close()
			for rows.Next() {
				cut()
			}
			return rows.Err()
		},
	}
	results := map[string]chan error{}
	for name, call := range calls {
		url, proxy := viaProxy(t, direct)
		_, pool := open(t, url+"&connect_timeout=1", testLimits)
		require.Eventually(t, func() bool { return pool.PingContext(t.Context()) == nil }, time.Minute, time.Millisecond)
		result := make(chan error, 1)
		results[name] = result
		go func() { result <- call(t, pool, proxy.Cut) }()
	}
	for name, result := range results {
		// A call that checks its connection first fails only as it tries to make another.
		err := <-result
		assert.Regexp(t, "stopped answering|no answer in time", err, name)
	}
}

func TestOneSilenceEndsAllConnectionsOfThePool(t *testing.T) {
	eachRoute(t, func(t *testing.T, url string, _ testenv.PoolMode) {
		url, proxy := viaProxy(t, url)
		_, pool := open(t, url, testLimits)
		fill(t, pool, 8)
		tx, err := pool.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		proxy.Cut()
		proxy.Heal()
		require.ErrorIs(t, tx.Commit(), errSilent)
		assert.Equal(t, "1", mustAsk(t, pool, "SELECT 1"))
	})
}

func TestAStatementMayTakeLongerThanTheSilence(t *testing.T) {
	eachRoute(t, func(t *testing.T, url string, _ testenv.PoolMode) {
		limits := testLimits
		limits.Silence = 3 * time.Second
		_, pool := open(t, url, limits)
		assert.Equal(t, "done", mustAsk(t, pool, "SELECT 'done' FROM pg_sleep(3.5)"))
	})
}

func TestOnlyTheUsersOwnBusySessionsCountAsWorking(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	_, admin := open(t, url, patientLimits)
	// Roles belong to the whole server, so they are named after the database.
	user := mustAsk(t, admin, "SELECT current_database()")
	mustAsk(t, admin, "CREATE ROLE "+user+"_owner")
	mustAsk(t, admin, "CREATE USER "+user+" IN ROLE "+user+"_owner")
	mustAsk(t, admin, "ALTER USER "+user+" SET role = "+user+"_owner")
	checkpointer := mustAsk(t, admin, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")

	server, pool := open(t, url+"&user="+user, patientLimits)
	fill(t, pool, 1)
	session := mustAsk(t, pool, "SELECT pg_backend_pid()")
	working := func() []string { return server.working(t.Context(), []string{session, checkpointer}) }
	assert.Empty(t, working())
	go func() { _, _ = ask(t.Context(), pool, "SELECT pg_sleep(600)") }()
	require.Eventually(t, func() bool { return slices.Equal(working(), []string{session}) }, time.Minute, 10*time.Millisecond)
}

func TestAFullHostCountsAsWorkingOnlyIfItIsInUse(t *testing.T) {
	t.Parallel()
	direct := testenv.Postgres(t)
	_, admin := open(t, direct, patientLimits)
	user := mustAsk(t, admin, "SELECT current_database()")
	mustAsk(t, admin, "CREATE USER "+user)
	_, first := viaProxy(t, direct)
	_, second := viaProxy(t, direct)
	server, pool := open(t, testenv.PostgresURL(first.Address, second.Address)+"&user="+user, patientLimits)
	fill(t, pool, 1)
	mustAsk(t, admin, "ALTER USER "+user+" CONNECTION LIMIT 0")
	names := []string{"any"}
	assert.Equal(t, names, server.working(t.Context(), names))

	[]*testenv.Proxy{first, second}[slices.Index(server.hosts, server.currentHost())].Cut()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	assert.Empty(t, server.working(ctx, names))
}

// TestTheWatchdogAllowsForUnansweredData drives the ticks by hand.
func TestTheWatchdogAllowsForUnansweredData(t *testing.T) {
	t.Parallel()
	w := startWatchdog(time.Hour, func(context.Context, []string) []string { return nil })
	defer w.stop()
	near, far := net.Pipe()
	defer far.Close()
	go func() { _, _ = io.Copy(io.Discard, far) }()
	s := &socket{Conn: near, watchdog: w}
	w.watch(s, "upload")
	const extraTicks = 20
	_, err := io.WriteString(s, strings.Repeat("x", extraTicks*bytesPerTick))
	require.NoError(t, err)
	read := make(chan error)
	go func() {
		_, err := s.Read(make([]byte, 1))
		read <- err
	}()
	require.Eventually(t, func() bool { return s.silentSince() != 0 }, time.Minute, time.Millisecond)

	for range endAfter + extraTicks - 1 {
		w.tick()
	}
	assert.False(t, s.ended.Load())
	w.tick()
	assert.ErrorIs(t, <-read, errSilent)
}
