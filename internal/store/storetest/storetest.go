// Package storetest gives tests migrated databases. A package that uses Postgres calls testenv.Main in TestMain.
package storetest

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

// Each runs test on SQLite and on Postgres.
func Each(t *testing.T, test func(t *testing.T, s *store.Store)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// SQLite returns an empty store in a temporary file.
func SQLite(tb testing.TB) *store.Store {
	tb.Helper()
	return Open(tb, store.Options{URL: filepath.Join(tb.TempDir(), "tideway.db"), Throwaway: true})
}

// Postgres returns an empty store in a database of its own.
func Postgres(tb testing.TB) *store.Store {
	tb.Helper()
	return Open(tb, store.Options{URL: testenv.Postgres(tb)})
}

// Open opens and migrates a store, and closes it when the test ends.
func Open(tb testing.TB, options store.Options) *store.Store {
	tb.Helper()
	s, err := store.Open(tb.Context(), options)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, s.Close()) })
	_, err = s.Migrate(tb.Context())
	require.NoError(tb, err)
	return s
}

// Lead begins a scheduler's term whose lease outlasts the test. Each call ends the term of the previous call.
func Lead(tb testing.TB, s *store.Store) *store.Term {
	tb.Helper()
	term, err := s.Cluster.Lead(tb.Context(), "test", "test", time.Hour)
	require.NoError(tb, err)
	require.NotNil(tb, term)
	return term
}
