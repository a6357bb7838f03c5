package storetest

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Connect opens a plain SQL connection that bypasses the store, so that a test can read or write rows directly.
func Connect(tb testing.TB, url string) *sql.DB {
	tb.Helper()
	driver, source := "pgx", url
	if !strings.HasPrefix(url, "postgres") {
		driver, source = "sqlite", "file:"+url+"?_pragma=busy_timeout(10000)"
	}
	db, err := sql.Open(driver, source)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

// CopyRows makes a long history quickly. It inserts copies of the rows that meet a condition, with some columns
// replaced by expressions, in which n numbers the copy from 1.
func CopyRows(tb testing.TB, db *sql.DB, table, condition string, copies int, replaced map[string]string) {
	tb.Helper()
	rows, err := db.QueryContext(tb.Context(), "SELECT * FROM "+table+" LIMIT 0")
	require.NoError(tb, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(tb, err)
	require.NoError(tb, rows.Err())
	values := slices.Clone(columns)
	for i, column := range columns {
		if value, found := replaced[column]; found {
			values[i] = value
		}
	}
	_, err = db.ExecContext(tb.Context(), fmt.Sprintf(
		"INSERT INTO %s (%s) WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < %d) SELECT %s FROM copies, %[1]s WHERE %[5]s",
		table, strings.Join(columns, ", "), copies, strings.Join(values, ", "), condition))
	require.NoError(tb, err)
}
