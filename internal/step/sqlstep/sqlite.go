package sqlstep

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

func sqliteDialect() *dialect {
	return &dialect{
		// Without IMMEDIATE, a transaction that reads first and then meets another writer would fail without waiting.
		syntax: sqllex.SQLite, begin: "BEGIN", beginWrite: "BEGIN IMMEDIATE", connect: connectSQLite,
		nonTransactional: regexp.MustCompile(`^(VACUUM|ATTACH|DETACH` +
			`|PRAGMA (\S+ )?(FOREIGN_KEYS|JOURNAL_MODE|SYNCHRONOUS|TEMP_STORE|WAL_CHECKPOINT|PAGE_SIZE|AUTO_VACUUM))\b`),
	}
}

// sqliteURI turns what follows "sqlite:" into SQLite's own form. The path is taken as it is written.
func sqliteURI(rest string) (string, error) {
	path, options, _ := strings.Cut(strings.TrimPrefix(rest, "//"), "?")
	if path == "" {
		return "", errors.New("url names no file: write it as sqlite:PATH")
	}
	return "file:" + strings.NewReplacer("%", "%25", "#", "%23").Replace(filepath.Clean(path)) + "?" + options, nil
}

type sqliteConn struct{ sqlConn }

func connectSQLite(ctx context.Context, address string, task Task) (connection, error) {
	file, query, _ := strings.Cut(address, "?")
	options, err := url.ParseQuery(query)
	if err != nil {
		return nil, fmt.Errorf("url has a wrong option: %w", err)
	}
	if !strings.Contains(query, "timeout") {
		options.Add("_pragma", fmt.Sprintf("busy_timeout(%d)", connectTimeout.Milliseconds()))
	}
	if task.Sensor && !options.Has("mode") {
		// A sensor must not create the file that it waits for.
		options.Set("mode", "rw")
	}
	if err := registerTimeCollation(); err != nil {
		return nil, err
	}
	connector, err := sqlite.NewConnector(file + "?" + options.Encode())
	if err != nil {
		return nil, fmt.Errorf("url has a wrong option: %w", err)
	}
	conn, err := openConn(ctx, sql.OpenDB(connector))
	if err != nil {
		return nil, fmt.Errorf("open %s: %w; check the path in url", strings.TrimPrefix(file, "file:"), explainSQLite(err))
	}
	return sqliteConn{conn}, nil
}

func (c sqliteConn) run(ctx context.Context, s statement) (*statementResult, error) {
	text, bound := s.write(adaptForSQLite(s), sqllex.SQLite, sqllex.QuoteText)
	if s.verb == "SELECT" {
		text = c.keepTimesAsText(text)
	}
	result, err := c.execute(ctx, s, text, bound)
	return result, explainSQLite(err)
}

// keepTimesAsText wraps a query that has columns declared as dates or times. The driver parses those, and would lose
// the form in which they are stored, but it leaves alone an expression such as +column.
func (c sqliteConn) keepTimesAsText(query string) string {
	var columns []sqlite.ColumnInfo
	// A query that cannot be prepared fails again when it is run.
	_ = c.conn.Raw(func(conn any) (err error) {
		columns, err = conn.(interface {
			ColumnInfo(query string) ([]sqlite.ColumnInfo, error)
		}).ColumnInfo(query)
		return err
	})
	if !slices.ContainsFunc(columns, func(column sqlite.ColumnInfo) bool {
		return slices.Contains([]string{"DATE", "DATETIME", "TIMESTAMP"}, strings.ToUpper(column.DeclType))
	}) {
		return query
	}
	inner, outer := make([]string, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		inner[i] = fmt.Sprintf("c%d", i)
		outer[i] = fmt.Sprintf("+c%d AS %s", i, sqllex.QuoteText(column.Name))
	}
	return fmt.Sprintf("WITH tideway_result(%s) AS (%s) SELECT %s FROM tideway_result", strings.Join(inner, ", "), query, strings.Join(outer, ", "))
}

func explainSQLite(err error) error {
	const primaryCode = 0xff
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		code := refusal.Code() & primaryCode
		if code == sqlite3.SQLITE_BUSY || code == sqlite3.SQLITE_CANTOPEN || strings.Contains(err.Error(), "no such table") {
			return stepio.NotYet(err)
		}
	}
	return err
}
