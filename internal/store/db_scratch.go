package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dburl"
)

// Scratch makes an empty schema in a Postgres database. It returns the URL of a database that lives in that schema
// alone, and the function that drops it.
func Scratch(ctx context.Context, databaseURL string) (scratchURL string, drop func() error, err error) {
	schema := "tideway_scratch_" + strings.ToLower(rand.Text()[:10])
	execute := func(ctx context.Context, statement string) error {
		s, err := Open(ctx, Options{URL: databaseURL, Connections: 1})
		if err != nil {
			return err
		}
		defer s.Close()
		if err := s.db.WithContext(ctx).Exec(statement).Error; err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
		return nil
	}
	if err := execute(ctx, "CREATE SCHEMA "+schema); err != nil {
		return "", nil, err
	}
	drop = func() error { return execute(context.WithoutCancel(ctx), "DROP SCHEMA "+schema+" CASCADE") }
	return dburl.WithOption(databaseURL, "search_path", schema), drop, nil
}
