package store_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

func execute(t *testing.T, url, statement string) {
	t.Helper()
	_, err := storetest.Connect(t, url).ExecContext(t.Context(), statement)
	require.NoError(t, err)
}

func TestAnEncodingThatCannotHoldAllTextIsRefused(t *testing.T) {
	t.Parallel()
	admin := testenv.Postgres(t)
	for encoding, refused := range map[string]bool{"EUC_JP": true, "SQL_ASCII": false} {
		name := "in_" + strings.ToLower(encoding)
		execute(t, admin, fmt.Sprintf("CREATE DATABASE %s ENCODING %s TEMPLATE template0", name, encoding))
		t.Cleanup(func() {
			_, err := storetest.Connect(t, admin).Exec("DROP DATABASE " + name + " WITH (FORCE)")
			require.NoError(t, err)
		})
		options := store.Options{URL: admin + "&client_encoding=LATIN1&dbname=" + name}
		if refused {
			_, err := store.Open(t.Context(), options)
			assert.ErrorContains(t, err, "the encoding EUC_JP, which cannot hold all text: make one with `createdb --encoding=UTF8")
			continue
		}
		const text = "https://é.example/🌊"
		s := storetest.Open(t, options)
		require.NoError(t, s.Cluster.SetServerURLs(t.Context(), text, ""))
		stored, err := s.Cluster.BaseURL(t.Context())
		require.NoError(t, err)
		assert.Equal(t, text, stored)
	}
}

func TestAScratchSchemaWorksThroughTransactionPooling(t *testing.T) {
	t.Parallel()
	direct := testenv.Postgres(t)
	url, drop, err := store.Scratch(t.Context(), testenv.StartPgBouncer(t, direct, testenv.TransactionPooling).URL)
	require.NoError(t, err)
	scheduler, other := openUnmigrated(t, url), openUnmigrated(t, url)
	var migrations errgroup.Group
	for _, s := range []*store.Store{scheduler, other} {
		migrations.Go(func() error {
			_, err := s.Migrate(t.Context())
			return err
		})
	}
	require.NoError(t, migrations.Wait())
	require.NoError(t, scheduler.Retention.Vacuum(t.Context()))
	require.NoError(t, scheduler.Cluster.Check(t.Context()))
	schema, err := openUnmigrated(t, direct).Schema(t.Context())
	require.NoError(t, err)
	assert.Zero(t, schema.Have, "the tables are not in the scratch schema")

	// No notification can arrive, so only polling wakes the scheduler.
	ctx, stop := context.WithCancel(t.Context())
	var listener sync.WaitGroup
	listener.Go(func() { scheduler.Planner.Listen(ctx) })
	require.NoError(t, other.Workers.SetDrained(t.Context(), "w", true))
	<-scheduler.Planner.Wakeups()
	stop()
	listener.Wait()
	require.NoError(t, drop())
}

func openUnmigrated(t *testing.T, url string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), store.Options{URL: url})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func TestCheckNamesWhatKeepsTheDatabaseFromBeingWritten(t *testing.T) {
	t.Parallel()
	require.NoError(t, storetest.SQLite(t).Cluster.Check(t.Context()))
	url := testenv.Postgres(t)
	s := storetest.Open(t, store.Options{URL: url})
	require.NoError(t, s.Cluster.Check(t.Context()))
	cause := func(s *store.Store) string {
		fault, ok := errors.AsType[*outage.Error](s.Cluster.Check(t.Context()))
		require.True(t, ok)
		return fault.Cause
	}
	assert.Contains(t, cause(openUnmigrated(t, url+"&default_transaction_read_only=on")), "read-only")

	execute(t, url, `CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
		CREATE TRIGGER no_room BEFORE UPDATE ON cluster EXECUTE FUNCTION no_room()`)
	err := s.Cluster.SetServerURLs(t.Context(), "", "")
	require.Error(t, err)
	assert.False(t, store.Permanent(err))
	assert.Contains(t, cause(s), "disk is full")
}

func TestPermanent(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"22P05", "22021", "23514", "42501", "42P01", "54000", "P0001", "XX001"} {
		assert.True(t, store.Permanent(fmt.Errorf("write: %w", &pgconn.PgError{Code: code})), code)
	}
	for _, code := range []string{"08P01", "25006", "25P03", "40001", "40P01", "53100", "53300", "55P03", "57014", "57P01", "58030"} {
		assert.False(t, store.Permanent(&pgconn.PgError{Code: code}), code)
	}
	assert.False(t, store.Permanent(&pgconn.PgError{Code: "XX000", Severity: "FATAL"}))
	wraparound := &pgconn.PgError{Code: "54000", Severity: "ERROR", Routine: "GetNewTransactionId"}
	assert.False(t, store.Permanent(wraparound))
	assert.Contains(t, store.Outage(wraparound).Cause, "VACUUM")
	assert.Contains(t, store.Outage(pgconn.ErrReadOnlyConnection).Cause, "start the primary")
	for _, err := range []error{nil, context.DeadlineExceeded, driver.ErrBadConn, io.ErrUnexpectedEOF, store.ErrLeaseLost, &outage.Error{}} {
		assert.False(t, store.Permanent(err), err)
	}
	assert.True(t, store.Permanent(store.ErrNotFound))

	url := testenv.Postgres(t)
	_, err := store.Open(t.Context(), store.Options{URL: url + "&user=nobody"})
	require.Error(t, err)
	assert.False(t, store.Permanent(err), "a refused sign-in is no fault of one call")

	embedded := storetest.Connect(t, storetest.SQLite(t).File())
	embedded.SetMaxOpenConns(1)
	_, err = embedded.Exec("INSERT INTO absent VALUES (1)")
	assert.True(t, store.Permanent(err), err)
	_, err = embedded.Exec("PRAGMA max_page_count = 1; UPDATE cluster SET base_url = hex(zeroblob(1000000))")
	assert.False(t, store.Permanent(err))
	assert.Contains(t, store.Outage(err).Cause, "disk is full")
}

// Postgres's own limit on an idle transaction does not cover a client that stops between two messages of a statement.
func TestASchedulerThatStopsInTheMiddleOfAStatementIsReplaced(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	storetest.Open(t, store.Options{URL: url})
	// The user takes another role at sign-in. Roles belong to the whole server, so they are named after the database.
	var user string
	require.NoError(t, storetest.Connect(t, url).QueryRowContext(t.Context(), "SELECT current_database()").Scan(&user))
	execute(t, url, fmt.Sprintf(`CREATE ROLE %[1]s_owner; GRANT ALL ON ALL TABLES IN SCHEMA public TO %[1]s_owner;
		CREATE USER %[1]s IN ROLE %[1]s_owner; ALTER USER %[1]s SET role = %[1]s_owner`, user))
	url += "&user=" + user
	s := openUnmigrated(t, url)
	stopped, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer stopped.Close(t.Context())
	_, err = stopped.Exec(t.Context(), "BEGIN; SELECT fence FROM scheduler_lease FOR KEY SHARE")
	require.NoError(t, err)
	stopped.PgConn().Frontend().SendParse(&pgproto3.Parse{Query: "SELECT 1"})
	require.NoError(t, stopped.PgConn().Frontend().Flush())

	require.Eventually(t, func() bool {
		term, _ := s.Cluster.Lead(t.Context(), "standby", "host", time.Hour)
		return term != nil
	}, time.Minute, time.Millisecond)
}
