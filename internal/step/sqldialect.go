package step

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"
)

const (
	connectTimeout = 30 * time.Second
	// cleanUpTimeout bounds each thing that is done after a stop, so that the step ends before it is killed.
	cleanUpTimeout = 3 * time.Second
)

// dialect is what differs between the databases.
type dialect struct {
	syntax syntax
	// alone matches the outline of a statement that cannot be part of a transaction.
	alone *regexp.Regexp
	// beginRead and beginWrite start a transaction.
	beginRead, beginWrite string
	// staysManual is set where statements no longer commit by themselves after the first transaction.
	staysManual bool
	connect     func(ctx context.Context, address string, j *job) (connection, error)
}

// connection is one session with a database.
type connection interface {
	// run cancels the statement on the server when ctx ends. What may pass by itself is a notYetError.
	run(ctx context.Context, s statement) (*sqlResult, error)
	close()
}

// errDatabaseURL never quotes the URL, in which a password may be anywhere once it is malformed.
var errDatabaseURL = errors.New("url cannot be read: write it as SCHEME://user:password@host:port/database, " +
	"and percent-encode special characters in the password, as in %2F for /")

// parseDatabaseURL returns the URL in the form that its dialect connects to.
func parseDatabaseURL(text string) (string, *dialect, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), ":")
	switch scheme = strings.ToLower(scheme); scheme {
	case "postgres", "postgresql":
		address, err := serverURL(scheme, rest)
		return address, postgresDialect(), err
	case "mysql":
		address, err := serverURL(scheme, rest)
		return address, mysqlDialect(), err
	case "sqlite":
		address, err := sqliteURI(rest)
		return address, sqliteDialect(), err
	case "file":
		return "file:" + rest, sqliteDialect(), nil
	default:
		return "", nil, errors.New("url names no known database: start it with postgres://, mysql:// or sqlite: and a path")
	}
}

// serverURL makes sure that no piece of a password is taken for the host or the database, which errors show.
func serverURL(scheme, rest string) (string, error) {
	rest, ok := strings.CutPrefix(rest, "//")
	end := strings.IndexAny(rest+"/", "/?#")
	authority, tail := rest[:end], rest[end:]
	path, query, _ := strings.Cut(tail, "?")
	firstName, _, _ := strings.Cut(query, "=")
	if !ok || strings.Contains(path+firstName, "@") {
		return "", errDatabaseURL
	}
	return scheme + "://" + strings.Replace(authority, "@", "%40", max(0, strings.Count(authority, "@")-1)) + tail, nil
}
