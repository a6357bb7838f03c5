package step

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

func sqliteDialect() *dialect {
	return &dialect{
		// A transaction that reads first and then meets another writer would fail without waiting.
		syntax: sqliteSyntax, beginRead: "BEGIN", beginWrite: "BEGIN IMMEDIATE", connect: connectSQLite,
		alone: regexp.MustCompile(`^(VACUUM|ATTACH|DETACH` +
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

func connectSQLite(ctx context.Context, address string, j *job) (connection, error) {
	file, query, _ := strings.Cut(address, "?")
	options, err := url.ParseQuery(query)
	if err != nil {
		return nil, fmt.Errorf("url has a wrong option: %w", err)
	}
	if !strings.Contains(query, "timeout") {
		options.Add("_pragma", fmt.Sprintf("busy_timeout(%d)", connectTimeout.Milliseconds()))
	}
	if j.check && !options.Has("mode") {
		// A sensor must not create the file that it waits for.
		options.Set("mode", "rw")
	}
	connector, err := sqlite.NewConnector(file + "?" + options.Encode())
	if err != nil {
		return nil, fmt.Errorf("url has a wrong option: %w", err)
	}
	conn, err := openConn(ctx, sql.OpenDB(connector))
	if err != nil {
		return nil, fmt.Errorf("open %s: %w; check the path in url", strings.TrimPrefix(file, "file:"), explainSQLite(err, statement{}))
	}
	return sqliteConn{conn}, nil
}

func (c sqliteConn) run(ctx context.Context, s statement) (*sqlResult, error) {
	result, err := c.execute(ctx, s)
	return result, explainSQLite(err, s)
}

func explainSQLite(err error, s statement) error {
	refusal, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	const primaryCode = 0xff
	switch code, message := refusal.Code()&primaryCode, err.Error(); {
	case code == sqlite3.SQLITE_BUSY || code == sqlite3.SQLITE_CANTOPEN || strings.Contains(message, "no such table"):
		return notYetError{err}
	case len(s.values) > 0 && (strings.Contains(message, `near "?"`) || strings.Contains(message, "parameters") || strings.Contains(message, "variables") && s.verb == "CREATE"):
		return fmt.Errorf("%w: %s", err, noBindingAdvice)
	default:
		return err
	}
}
