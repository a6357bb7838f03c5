package testenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// A PostgresPair is a primary and its synchronous standby. Call its methods from the test's goroutine.
type PostgresPair struct {
	// URL names both hosts, with the first primary first.
	URL string
	// Primary and Standby change places in Promote.
	Primary, Standby *Server

	tb     testing.TB
	binDir string
}

// StartPostgresPair starts both servers, and returns once every commit waits for the standby.
func StartPostgresPair(tb testing.TB) *PostgresPair {
	tb.Helper()
	p := &PostgresPair{Primary: StartPostgres(tb), tb: tb, binDir: postgresPrograms(tb)}
	box, err := newSandbox(p.Primary.box.owner)
	require.NoError(tb, err)
	// A standby logs "ready to accept read-only connections".
	p.Primary.ready = "ready to accept"
	p.Standby = &Server{tb: tb, box: box, stopSignal: p.Primary.stopSignal, ready: p.Primary.ready}
	tb.Cleanup(p.Standby.remove)
	p.copyPrimary()
	require.NoError(tb, p.Standby.startOnFreePort(p.Primary.argv))
	p.awaitStandby()
	p.Standby.URL = postgresURL(p.Standby, adminDatabase)
	p.URL = PostgresURL(p.Addresses()...)
	return p
}

// PostgresURL returns the URL for reaching the database of StartPostgres or StartPostgresPair at these addresses, such
// as those of proxies.
func PostgresURL(addresses ...string) string {
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", superuser, strings.Join(addresses, ","), adminDatabase)
}

// Addresses returns the host and port of the primary, and then of the standby.
func (p *PostgresPair) Addresses() []string {
	return []string{p.Primary.address(), p.Standby.address()}
}

// Promote makes the standby the primary, whose commits then wait for no standby until Rejoin. The old primary is left
// as it is, so stop it or cut it off first. If it still runs, it takes connections but can acknowledge no commit.
func (p *PostgresPair) Promote() {
	p.tb.Helper()
	p.Primary, p.Standby = p.Standby, p.Primary
	p.requireStandbys("")
	require.NoError(p.tb, administer(p.Primary, "SELECT pg_promote()"))
}

// Rejoin brings the old primary back on its port as a synchronous standby, so that the pair can fail over again.
func (p *PostgresPair) Rejoin() {
	p.tb.Helper()
	p.Standby.Stop()
	p.copyPrimary()
	p.Standby.Start()
	p.awaitStandby()
}

func (p *PostgresPair) copyPrimary() {
	p.tb.Helper()
	require.NoError(p.tb, os.RemoveAll(filepath.Join(p.Standby.box.dir, "data")))
	// The slot keeps the WAL that a busy primary writes before the standby has started.
	require.NoError(p.tb, administer(p.Primary, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots"))
	require.NoError(p.tb, p.Standby.box.run(filepath.Join(p.binDir, "pg_basebackup"), "--pgdata=data", "--dbname="+p.Primary.URL,
		"--write-recovery-conf", "--create-slot", "--slot=standby", "--checkpoint=fast", "--no-sync", "--no-manifest"))
}

// awaitStandby makes the standby synchronous, and waits until it has caught up.
func (p *PostgresPair) awaitStandby() {
	p.tb.Helper()
	p.requireStandbys("*")
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, p.Primary.URL)
	require.NoError(p.tb, err)
	defer conn.Close(ctx)
	const query = "SELECT count(*) > 0 FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'"
	for synchronous := false; !synchronous; time.Sleep(10 * time.Millisecond) {
		require.NoError(p.tb, conn.QueryRow(ctx, query).Scan(&synchronous))
	}
}

func (p *PostgresPair) requireStandbys(names string) {
	p.tb.Helper()
	require.NoError(p.tb, administer(p.Primary, "ALTER SYSTEM SET synchronous_standby_names = '"+names+"'"))
	require.NoError(p.tb, administer(p.Primary, "SELECT pg_reload_conf()"))
}
