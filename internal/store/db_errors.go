package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tideway-scheduler/tideway/internal/outage"
)

const (
	// lockNotAvailable is the SQLSTATE of a statement that has waited too long for a lock.
	lockNotAvailable = "55P03"
	// statementErrors is the class of the SQLSTATEs for a missing privilege, table or column, which no row is the cause of.
	statementErrors = "42"
)

// Permanent reports whether a call to the store would fail in the same way if it were repeated, because the fault lies
// in the call or in the rows that it touches: a value that the database refuses, a row that is missing or cannot be
// decoded. Every other error is passing, since its fault lies in the state of the database: it cannot be reached, or is
// read-only, full or busy.
func Permanent(err error) bool {
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting || err == nil {
		return false
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return permanentInPostgres(refusal)
	}
	if code, ok := sqliteCode(err); ok {
		return slices.Contains([]int{
			sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_RANGE,
		}, code)
	}
	_, network := errors.AsType[net.Error](err)
	_, down := errors.AsType[*outage.Error](err)
	return !network && !down && !slices.ContainsFunc([]error{
		context.Canceled, context.DeadlineExceeded, driver.ErrBadConn, sql.ErrConnDone, sql.ErrTxDone, pgconn.ErrConnClosed,
		io.EOF, io.ErrUnexpectedEOF, ErrLeaseLost,
	}, func(passing error) bool { return errors.Is(err, passing) })
}

func permanentInPostgres(refusal *pgconn.PgError) bool {
	// An error that ends the session is no fault of one call, whichever code a proxy or a failing server gives it.
	if refusal.Severity == "FATAL" || refusal.Severity == "PANIC" || nearWraparound(refusal) {
		return false
	}
	switch refusal.Code[:min(2, len(refusal.Code))] {
	case "08", // connection exception, and every error of PgBouncer
		"25",       // invalid transaction state: read-only, or idle for too long
		"26",       // a prepared statement is missing from this session
		"28", "3D", // the sign-in or the database is refused
		"40", // deadlock or serialization failure
		"53", // out of disk, memory or connections
		"55", // a lock was not granted in time
		"57", // shut down or cancelled
		"58": // input or output error
		return false
	case "0A":
		// A migration has changed the columns of a prepared statement, which the driver prepares again.
		return refusal.Routine != "RevalidateCachedQuery"
	default:
		return true
	}
}

// nearWraparound reports whether Postgres refuses all writes until it is vacuumed. That error has the same code as the
// error for a value that is too large.
func nearWraparound(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Routine == "GetNewTransactionId" || refusal.Routine == "GetNewMultiXactId")
}

// sqliteCode returns the primary result code of an error of SQLite.
func sqliteCode(err error) (code int, ok bool) {
	refusal, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return 0, false
	}
	return refusal.Code() & 0xff, true
}

// postgresCode returns the SQLSTATE of an error of Postgres, and "" for any other error.
func postgresCode(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// diskFailed reports whether the database had no room for a write. SQLite reports a full disk as an I/O error if the
// write was to its index of the WAL.
func diskFailed(err error) bool {
	code, _ := sqliteCode(err)
	return code == sqlite3.SQLITE_FULL || code == sqlite3.SQLITE_IOERR || postgresCode(err) == "53100"
}

// Outage puts the error of a call to the store into words that anybody may be shown.
func Outage(err error) *outage.Error {
	if known, ok := errors.AsType[*outage.Error](err); ok {
		return known
	}
	embedded, _ := sqliteCode(err)
	cause := "the database does not answer: check that it is running and can be reached"
	switch code := postgresCode(err); {
	case diskFailed(err):
		cause = "the database's disk is full or failing: free some space on it"
	case errors.Is(err, pgconn.ErrReadOnlyConnection) || errors.Is(err, pgconn.ErrStandbyConnection):
		cause = "the database is read-only on every host that answers: start the primary, or promote a standby"
	case code == "25006" || embedded == sqlite3.SQLITE_READONLY:
		cause = "the database is read-only: make it writable, or name the primary in " + setting
	case nearWraparound(err):
		cause = "the database has run out of transaction ids: run VACUUM on it"
	case code == "53300":
		cause = "the database has no connection to spare: raise its max_connections, or lower --db-connections"
	case code == "28000" || code == "28P01" || code == "3D000":
		cause = "the database refuses the sign-in: check the user, the password and the database in " + setting
	case code == lockNotAvailable || embedded == sqlite3.SQLITE_BUSY:
		cause = "the database is locked: end the session that holds the lock"
	case Permanent(err):
		cause = "the database refuses a statement: see the log of this process"
	}
	return &outage.Error{Cause: cause, Err: err}
}
