package store

import (
	"context"
	"database/sql"

	"github.com/pressly/goose/v3"
)

// dataMigrations returns the migrations that rewrite stored documents, which SQL alone cannot do. They share one
// sequence of numbers with the SQL files of package migrations.
func dataMigrations() []*goose.Migration {
	return []*goose.Migration{
		dataMigration(3, migrateDags, migrateCauses),
	}
}

// dataStep rewrites some rows. Its SQL runs on both Postgres and SQLite, which both take $1, $2 and so on as
// placeholders. It names its columns, and does not read rows into the types of package models, since those follow the
// latest schema.
type dataStep func(ctx context.Context, tx *sql.Tx) error

// dataMigration returns a migration that runs the steps in order, in one transaction.
func dataMigration(version int64, steps ...dataStep) *goose.Migration {
	return goose.NewGoMigration(version, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		for _, step := range steps {
			if err := step(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	}}, nil)
}
