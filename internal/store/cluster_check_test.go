package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

// Only a query that needs new room on the disk of Postgres fails when that disk is full.
func TestCheckMakesPostgresWriteAFile(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	s, observer := storetest.Open(t, store.Options{URL: url}), storetest.Connect(t, url)
	require.Eventually(t, func() bool {
		// A session reports its statistics at most once a second, at the end of a statement.
		require.NoError(t, s.Cluster.Check(t.Context()))
		var files int
		require.NoError(t, observer.QueryRow("SELECT temp_files FROM pg_stat_database WHERE datname = current_database()").Scan(&files))
		return files > 0
	}, time.Minute, 100*time.Millisecond)

	limited := storetest.Open(t, store.Options{URL: url + "&temp_file_limit=0"})
	require.NoError(t, limited.Cluster.Check(t.Context()), "a ban on temporary files is no outage")
}
