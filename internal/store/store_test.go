package store_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// eachURL runs test on an empty database of each kind, with the name of its database/sql driver.
func eachURL(t *testing.T, test func(t *testing.T, driver, url string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, "sqlite", filepath.Join(t.TempDir(), "tideway.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, "pgx", testenv.Postgres(t)) })
}

func TestSeveralMigrateAtOnce(t *testing.T) {
	eachURL(t, func(t *testing.T, _, url string) {
		var starts errgroup.Group
		clusters := make([]string, 4)
		for i := range clusters {
			starts.Go(func() error {
				s, err := store.Open(t.Context(), store.Options{URL: url})
				if err != nil {
					return err
				}
				defer s.Close()
				if _, err = s.Migrate(t.Context()); err == nil {
					clusters[i], err = s.Cluster.ID(t.Context())
				}
				return err
			})
		}
		require.NoError(t, starts.Wait())
		assert.NotEmpty(t, clusters[0])
		assert.Equal(t, []string{clusters[0], clusters[0], clusters[0], clusters[0]}, clusters)
	})
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	eachURL(t, func(t *testing.T, driver, url string) {
		s := storetest.Open(t, store.Options{URL: url})
		db, err := sql.Open(driver, url)
		require.NoError(t, err)
		defer db.Close()
		_, err = db.Exec("INSERT INTO schema_versions (version_id, is_applied) VALUES (999, TRUE)")
		require.NoError(t, err)
		_, err = s.Migrate(t.Context())
		assert.ErrorIs(t, err, store.ErrNewerSchema)
		assert.ErrorContains(t, err, "upgrade tideway")
	})
}

func TestBothDialectsHaveTheSameColumns(t *testing.T) {
	columns := map[string][]string{}
	eachURL(t, func(t *testing.T, driver, url string) {
		storetest.Open(t, store.Options{URL: url})
		db, err := sql.Open(driver, url)
		require.NoError(t, err)
		defer db.Close()
		var all string
		require.NoError(t, db.QueryRow(map[string]string{
			"sqlite": "SELECT group_concat(t.name || '.' || c.name) FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'",
			"pgx":    "SELECT string_agg(table_name || '.' || column_name, ',') FROM information_schema.columns WHERE table_schema = 'public'",
		}[driver]).Scan(&all))
		columns[driver] = strings.Split(all, ",")
	})
	if len(columns) == 2 {
		assert.ElementsMatch(t, columns["pgx"], columns["sqlite"])
	}
}

func TestOpenNamesTheSettingAndNoPassword(t *testing.T) {
	missing := strings.Replace(testenv.Postgres(t), "@", ":hunter2@", 1)
	missing = missing[:strings.LastIndexByte(missing, '/')] + "/absent?sslmode=disable"
	for _, url := range []string{
		missing, "postgres://ann:hunter2%@127.0.0.1/db", "mysql://ann:hunter2@127.0.0.1/db", "postgres:hunter2",
		"host=" + t.TempDir() + " password=hunter2", "password=a hunter2 dbname=x", "pasword=hunter2",
	} {
		_, err := store.Open(t.Context(), store.Options{URL: url})
		require.ErrorContains(t, err, "--db (TIDEWAY_DB)")
		assert.NotContains(t, err.Error(), "hunter2")
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestOnlyOneProcessReservesASQLiteDatabase(t *testing.T) {
	options := store.Options{URL: filepath.Join(t.TempDir(), "a folder?", "tideway.db")}
	require.NoError(t, storetest.Open(t, options).Reserve())
	assert.ErrorContains(t, storetest.Open(t, options).Reserve(), "another tideway process")
}

func TestANewSQLiteDatabaseIsItsOwnersAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tideway.db")
	s, err := store.Open(t.Context(), store.Options{URL: path})
	require.NoError(t, err)
	defer s.Close()
	_, err = s.Migrate(t.Context())
	require.NoError(t, err)
	for _, suffix := range []string{"", "-wal", "-shm"} {
		info, err := os.Stat(path + suffix)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode(), info.Name())
	}
}
