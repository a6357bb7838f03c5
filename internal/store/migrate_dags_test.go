package store_test

import (
	"database/sql"
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/migrations"
	"github.com/tideway-scheduler/tideway/models"
)

// The file compiled.jsonl holds what the first release stored for the DAG folder beside it.
const firstRelease = "testdata/release-1/"

const insertLikeFirstRelease = `INSERT INTO dag_versions (hash, dag_id, format, compiled, source, created_at)
	VALUES ($1, $1, 1, $2, '', '2026-01-05 00:00:00')`

func TestMigrationCarriesOverTheDagsOfTheFirstRelease(t *testing.T) {
	lines, err := os.ReadFile(firstRelease + "compiled.jsonl")
	require.NoError(t, err)
	released := map[models.DagID]string{}
	for line := range strings.Lines(string(lines)) {
		var d struct{ ID models.DagID }
		require.NoError(t, json.Unmarshal([]byte(line), &d))
		released[d.ID] = line
	}
	today, err := dagbag.Load(firstRelease+"dags", firstRelease+"dags", yaml.Format{}, azkaban.Format{Site: azkaban.DefaultSite()}, oozie.Format{})
	require.NoError(t, err)
	require.Len(t, today.Dags, len(released))

	eachURL(t, func(t *testing.T, driver, url string) {
		db := firstReleaseDatabase(t, driver, url)
		for id, compiled := range released {
			_, err := db.Exec(insertLikeFirstRelease, id, compiled)
			require.NoError(t, err)
		}
		_, err := db.Exec(insertLikeFirstRelease, "damaged", "{")
		require.NoError(t, err)
		s := storetest.Open(t, store.Options{URL: url})
		damaged, err := s.Versions.Graph(t.Context(), "damaged")
		require.NoError(t, err)
		assert.Error(t, damaged.Unreadable)

		for _, entry := range today.Dags {
			id, want := entry.DAG.ID, *entry.DAG
			want.Format = 1
			migrated, err := s.Versions.Graph(t.Context(), models.Hash(id))
			require.NoError(t, err)
			assert.JSONEq(t, encode(t, &want), encode(t, migrated.DAG), id)

			var compiled string
			require.NoError(t, db.QueryRow("SELECT compiled FROM dag_versions WHERE hash = $1 AND format = 1", id).Scan(&compiled))
			var before, after any
			require.NoError(t, json.Unmarshal([]byte(released[id]), &before))
			require.NoError(t, json.Unmarshal([]byte(compiled), &after))
			assert.Equal(t, before, withoutAddedKeys(after), "a worker of the release must read what it read before")
		}

		_, err = db.Exec(insertLikeFirstRelease, "late", released["sales"])
		assert.Error(t, err, "a version that the migration has missed would be misread")
	})
}

func firstReleaseDatabase(t *testing.T, driver, url string) *sql.DB {
	t.Helper()
	db, folder, dialect := storetest.Connect(t, url), "postgres", goose.DialectPostgres
	if driver == "sqlite" {
		folder, dialect = "sqlite", goose.DialectSQLite3
	}
	files, err := fs.Sub(migrations.Files, folder)
	require.NoError(t, err)
	provider, err := goose.NewProvider(dialect, db, files, goose.WithTableName("schema_versions"))
	require.NoError(t, err)
	_, err = provider.UpTo(t.Context(), 1)
	require.NoError(t, err)
	return db
}

func encode(t *testing.T, d *dag.DAG) string {
	t.Helper()
	text, err := d.Encode()
	require.NoError(t, err)
	return string(text)
}

func withoutAddedKeys(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range []string{"env_list", "time_limits", "shares_files", "calendar_offset", "retry_in_new_run"} {
			delete(value, key)
		}
		for _, inner := range value {
			withoutAddedKeys(inner)
		}
	case []any:
		for _, inner := range value {
			withoutAddedKeys(inner)
		}
	}
	return value
}
