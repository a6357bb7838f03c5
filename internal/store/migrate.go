package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/pressly/goose/v3"

	"github.com/tideway-scheduler/tideway/migrations"
)

const versionTable = "schema_versions"

// ErrNewerSchema says that a later release has migrated the database.
var ErrNewerSchema = errors.New("the database is newer than this binary")

// Schema compares the database's migrations with those of this binary.
type Schema struct {
	// Have is 0 for an empty database.
	Have, Want int64
}

// Check returns nil when this binary can use the database as it is.
func (v Schema) Check() error {
	switch {
	case v.Have > v.Want:
		return fmt.Errorf("%w: it has schema version %d and this binary knows up to %d: upgrade tideway", ErrNewerSchema, v.Have, v.Want)
	case v.Have == 0:
		return errors.New("the database has no tables yet: start a scheduler, or run `tideway db migrate`")
	case v.Have < v.Want:
		return fmt.Errorf("the database has schema version %d and this binary needs %d: start a scheduler, or run `tideway db migrate`", v.Have, v.Want)
	default:
		return nil
	}
}

// Schema reads the version of the database, and writes nothing.
func (s *Store) Schema(ctx context.Context) (Schema, error) {
	// Migrations are numbered from 1 with no gap, and both dialects have the same SQL files.
	files, err := fs.ReadDir(migrations.Files, "postgres")
	if err != nil {
		return Schema{}, err
	}
	schema := Schema{Want: int64(len(files) + len(goMigrations()))}
	tables, err := s.read(ctx).Migrator().GetTables()
	if slices.Contains(tables, versionTable) {
		err = s.read(ctx).Raw("SELECT coalesce(max(version_id), 0) FROM " + versionTable).Scan(&schema.Have).Error
	}
	return schema, wrap(err, "read the schema version")
}

// Migrate applies the migrations that the database lacks, and returns the Schema from before they ran. Several
// processes may call it at once.
func (s *Store) Migrate(ctx context.Context) (Schema, error) {
	before, err := s.Schema(ctx)
	if err != nil {
		return before, err
	}
	if before.Have >= before.Want {
		return before, before.Check()
	}
	return before, wrap(s.dialect.migrate(ctx), "migrate the database")
}

func applyMigrations(ctx context.Context, dialect goose.Dialect, folder string, pool *sql.DB) error {
	files, err := fs.Sub(migrations.Files, folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, pool, files, goose.WithTableName(versionTable), goose.WithGoMigrations(goMigrations()...))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// goMigrations returns the migrations that are written in Go. They share one sequence of numbers with the SQL files of
// package migrations. Their SQL must run on both databases. They must not read rows into the types of package models,
// since those types follow the latest schema.
func goMigrations() []*goose.Migration {
	return []*goose.Migration{goose.NewGoMigration(3, &goose.GoFunc{RunTx: migrateReleasedRows}, nil)}
}

// migrateReleasedRows converts the DAGs that the first release stored, and copies its reason texts into the cause
// columns, in the form that models.Cause.Scan reads. This slow work is kept out of migration 2, which locks whole
// tables.
func migrateReleasedRows(ctx context.Context, tx *sql.Tx) error {
	if err := migrateDags(ctx, tx); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `
		UPDATE dag_runs SET cause = 'sentence:' || reason WHERE reason <> '';
		UPDATE task_instances SET cause = 'sentence:' || reason WHERE reason <> '';
		UPDATE attempts SET cause = 'sentence:' || nullif(reason, ''), stop_cause = 'sentence:' || nullif(stop_reason, '')
			WHERE reason <> '' OR stop_reason <> '';
		UPDATE notifications SET full_cause = 'sentence:' || cause WHERE cause <> ''`)
	return wrap(err, "give causes to the stored sentences")
}
