package store_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

func namespaceOf(t *testing.T, s *store.Store) string {
	t.Helper()
	namespace, err := s.Cluster.QueueNamespace(t.Context())
	require.NoError(t, err)
	return namespace
}

func execOn(t *testing.T, url, statement string) {
	t.Helper()
	db, err := sql.Open("pgx", url)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), statement)
	require.NoError(t, err)
}

func TestACopyOfTheDatabaseHasItsOwnNamespaceAndLocation(t *testing.T) {
	t.Parallel()
	pair := testenv.StartPostgresPair(t)
	var locations []string
	read := func(url string) (cluster, namespace string) {
		s, err := store.Open(t.Context(), store.Options{URL: url})
		require.NoError(t, err)
		defer s.Close()
		_, err = s.Migrate(t.Context())
		require.NoError(t, err)
		cluster, err = s.Cluster.ID(t.Context())
		require.NoError(t, err)
		location, err := s.Cluster.Location(t.Context())
		require.NoError(t, err)
		locations = append(locations, location)
		return cluster, namespaceOf(t, s)
	}
	database := func(server *testenv.Server, name string) string {
		return strings.Replace(server.URL, "/postgres?", "/"+name+"?", 1)
	}
	execOn(t, pair.Primary.URL, "CREATE DATABASE original")
	url := database(pair.Primary, "original")
	cluster, original := read(url)
	assert.Regexp(t, "^"+cluster+":.", original)

	execOn(t, pair.Primary.URL, "CREATE DATABASE staging TEMPLATE original")
	copiedID, fromTemplate := read(database(pair.Primary, "staging"))
	assert.Equal(t, cluster, copiedID)
	assert.NotEqual(t, original, fromTemplate)

	_, otherRoute := read(strings.Replace(url, "127.0.0.1", "localhost", 1) + "&timezone=Asia/Tokyo")
	assert.Equal(t, original, otherRoute)
	_, pooled := read(testenv.StartPgBouncer(t, url, testenv.TransactionPooling).URL)
	assert.Equal(t, original, pooled)

	pair.Promote()
	copiedID, fromBaseBackup := read(database(pair.Primary, "original"))
	assert.Equal(t, cluster, copiedID)
	assert.NotEqual(t, original, fromBaseBackup)

	here, elsewhere := locations[0], locations[1]
	assert.NotEqual(t, here, elsewhere)
	assert.Equal(t, []string{here, elsewhere, here, here, here}, locations, "a failover keeps the location")
}

func TestTheNamespaceIsTheClusterIDWhileTheFirstReleaseIsAtWork(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	s := storetest.Open(t, store.Options{URL: url})
	cluster, err := s.Cluster.ID(t.Context())
	require.NoError(t, err)
	own := namespaceOf(t, s)
	storetest.Lead(t, s)
	assert.Equal(t, own, namespaceOf(t, s))

	for _, step := range []struct{ what, statement, want string }{
		{"its scheduler takes over", "UPDATE scheduler_lease SET fence = fence + 1", cluster},
		{"its scheduler has died", "UPDATE scheduler_lease SET expires_at = now() - interval '1s'", own},
		{"its worker registers", `
			INSERT INTO workers (name, session, host, version, state, slots, queues, lease, drained, overload, started_at, heartbeat_at, expires_at)
			VALUES ('old', '', '', '', 'active', 1, '[]', 0, FALSE, '', now(), now() + interval '1h', now() + interval '1h')`, cluster},
		{"its worker has stopped", "UPDATE workers SET expires_at = now()", own},
		{"its worker's lease was only copied", "UPDATE workers SET expires_at = now() + interval '1h', heartbeat_at = now() - interval '11s'", own},
	} {
		execOn(t, url, step.statement)
		assert.Equal(t, step.want, namespaceOf(t, s), step.what)
	}
}

func TestSQLiteDoesNotUseTheClusterIDAsItsNamespace(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t, store.Options{URL: filepath.Join(t.TempDir(), "tideway.db")})
	cluster, err := s.Cluster.ID(t.Context())
	require.NoError(t, err)
	first := namespaceOf(t, s)
	assert.Regexp(t, "^"+cluster+":.", first)
	assert.Equal(t, first, namespaceOf(t, s))
}
