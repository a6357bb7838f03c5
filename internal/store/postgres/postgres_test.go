package postgres

import (
	"context"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

var testLimits = Limits{Silence: 2 * time.Second, Stall: 40 * time.Second, Lock: 50 * time.Second}

func open(t *testing.T, url string, limits Limits) (*Server, Pool) {
	t.Helper()
	server, err := New(url, limits)
	require.NoError(t, err)
	pool := server.Pool()
	t.Cleanup(func() {
		require.NoError(t, pool.Close())
		require.NoError(t, server.Close())
	})
	return server, pool
}

// eachRoute runs test on a new database: directly, and through PgBouncer in each mode.
func eachRoute(t *testing.T, test func(t *testing.T, url string, mode testenv.PoolMode)) {
	t.Parallel()
	for name, mode := range map[string]testenv.PoolMode{"direct": "", "session": testenv.SessionPooling, "transaction": testenv.TransactionPooling} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := testenv.Postgres(t)
			if mode != "" {
				url = testenv.StartPgBouncer(t, url, mode).URL
			}
			test(t, url, mode)
		})
	}
}

// viaProxy returns a URL that reaches the same database through a new proxy.
func viaProxy(t *testing.T, databaseURL string) (string, *testenv.Proxy) {
	t.Helper()
	parsed, err := url.Parse(databaseURL)
	require.NoError(t, err)
	proxy := testenv.NewProxy(t, parsed.Host)
	parsed.Host = proxy.Address
	return parsed.String(), proxy
}

func ask(ctx context.Context, pool Pool, query string, args ...any) (answer string, err error) {
	rows, err := pool.QueryContext(ctx, query, args...)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		err = rows.Scan(&answer)
	}
	if err != nil {
		return "", err
	}
	return answer, rows.Err()
}

func mustAsk(t *testing.T, pool Pool, query string, args ...any) string {
	t.Helper()
	answer, err := ask(t.Context(), pool, query, args...)
	require.NoError(t, err)
	return answer
}

// fill leaves the pool with so many idle connections.
func fill(t *testing.T, pool Pool, connections int) {
	t.Helper()
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	for range connections {
		c, err := pool.Conn(t.Context())
		require.NoError(t, err)
		defer c.Close()
	}
}
