package sqlstep

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
)

const connectTimeout = 30 * time.Second

// dialect holds the syntax, the transaction statements and the connect function of one kind of database.
type dialect struct {
	syntax sqllex.Dialect
	// nonTransactional matches the outline of a statement that cannot be part of a transaction.
	nonTransactional *regexp.Regexp
	// begin starts a transaction. beginWrite, if set, takes its place where the statements may change something.
	begin, beginWrite string
	// beginIsLasting is set if begin turns autocommit off for the rest of the session.
	beginIsLasting bool
	connect        func(ctx context.Context, address string, task Task) (connection, error)
}

// connection is one session with a database.
type connection interface {
	// run executes a statement, and cancels it on the server if ctx ends. Transient errors are stepio.NotYet.
	run(ctx context.Context, s statement) (*statementResult, error)
	close()
}

// parseDatabaseURL returns the URL in the form that its dialect connects to.
func parseDatabaseURL(text string) (string, *dialect, error) {
	text = strings.TrimSpace(text)
	_, rest, _ := strings.Cut(text, ":")
	switch kind, err := dburl.KindOf(text); kind {
	case dburl.Postgres:
		return text, postgresDialect(), nil
	case dburl.MySQL:
		return text, mysqlDialect(), nil
	case dburl.SQLite:
		address, err := sqliteURI(rest)
		return address, sqliteDialect(), err
	case dburl.SQLiteURI:
		return "file:" + rest, sqliteDialect(), nil
	default:
		return "", nil, err
	}
}
