package sqlstep

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
)

const connectTimeout = 30 * time.Second

// dialect is what differs between the databases.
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
	// run cancels the statement on the server when ctx ends. What may pass by itself is marked with stepio.NotYet.
	run(ctx context.Context, s statement) (*statementResult, error)
	close()
}

// CheckURL returns why the step would refuse a URL before it tries to connect, or nil.
func CheckURL(text string) error {
	_, _, err := parseDatabaseURL(text)
	return err
}

// parseDatabaseURL returns the URL in the form that its dialect connects to.
func parseDatabaseURL(text string) (string, *dialect, error) {
	text = strings.TrimSpace(text)
	switch scheme, rest, _ := strings.Cut(text, ":"); {
	case dburl.IsPostgres(text):
		return text, postgresDialect(), nil
	case strings.EqualFold(scheme, "mysql"):
		return text, mysqlDialect(), nil
	case strings.EqualFold(scheme, "sqlite"):
		address, err := sqliteURI(rest)
		return address, sqliteDialect(), err
	case strings.EqualFold(scheme, "file"):
		return "file:" + rest, sqliteDialect(), nil
	default:
		return "", nil, errors.New("url names no known database: start it with postgres://, mysql:// or sqlite: and a path")
	}
}
