package sqlstep

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/models"
)

func mysqlDialect() *dialect {
	return &dialect{
		// Autocommit is turned off in place of START TRANSACTION, which would release the query's LOCK TABLES.
		syntax: sqllex.MySQL, begin: "SET autocommit = 0", beginIsLasting: true, connect: connectMySQL,
		nonTransactional: regexp.MustCompile(`^((CREATE( OR REPLACE)?|DROP) (TABLE|TABLES|VIEW|INDEX|UNIQUE|FULLTEXT|SPATIAL|DATABASE|SCHEMA|USER|ROLE` +
			`|PROCEDURE|FUNCTION|TRIGGER|EVENT|SEQUENCE|DEFINER|ALGORITHM|SQL)` +
			`|ALTER|RENAME|TRUNCATE|GRANT|REVOKE|(ANALYZE|OPTIMIZE|REPAIR|CHECK|LOCK) TABLES?|FLUSH|SET TRANSACTION)\b`),
	}
}

// mysqlDefaults are the options that are added to a URL that lacks them. All but tls are session variables.
var mysqlDefaults = map[string]string{
	"tls": "preferred",
	// Strict mode makes a value that does not fit an error. A warning is too late if there is no rollback.
	"sql_mode":             "CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')",
	"group_concat_max_len": "1073741824",
}

type mysqlConn struct {
	sqlConn
	id   uint64
	logf func(format string, args ...any)
	// sqlMode and charset are the session's settings when they were last read. keepsCount is set if they must not be
	// read again yet, because the next statement asks how many rows the latest one changed.
	sqlMode, charset string
	keepsCount       bool
}

func mysqlConfig(address string) (*mysql.Config, error) {
	address, malformed := dburl.Normalize(address)
	u, err := url.Parse(address)
	// A password with a ? or # would end the host early.
	if malformed != nil || err != nil || u.Hostname() == "" || u.User == nil && strings.Contains(address, "@") {
		return nil, fmt.Errorf("url cannot be read: %w", dburl.ErrMalformed)
	}
	options := u.Query()
	// The driver panics on "strict", and would send "user" and "password" to the server in a SET statement.
	for _, name := range []string{"user", "password", "strict"} {
		if options.Has(name) {
			return nil, fmt.Errorf("url cannot have the option %q: write it as mysql://user:password@host/database", name)
		}
	}
	for name, value := range mysqlDefaults {
		if !options.Has(name) {
			options.Set(name, value)
		}
	}
	config, err := mysql.ParseDSN(fmt.Sprintf("tcp(%s)/?%s", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")), options.Encode()))
	if err != nil {
		return nil, fmt.Errorf("url has a wrong option: %w", err)
	}
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	config.InterpolateParams, config.MultiStatements, config.ParseTime = false, false, false
	config.Timeout, config.Logger = cmp.Or(config.Timeout, connectTimeout), &mysql.NopLogger{}
	return config, nil
}

func connectMySQL(ctx context.Context, address string, task Task) (connection, error) {
	config, err := mysqlConfig(address)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, fmt.Errorf("url has a wrong option: %w", err)
	}
	// The driver's own timeout covers only the dial, and not the wait for the server's handshake.
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	m := &mysqlConn{logf: task.Logf}
	if m.sqlConn, err = openConn(ctx, sql.OpenDB(connector)); err == nil {
		if err = m.setUp(ctx); err == nil {
			return m, nil
		}
		m.close()
	}
	return nil, fmt.Errorf("connect to MySQL at %s: %w; check url, and that the server runs", config.Addr, explainMySQL(err))
}

func (m *mysqlConn) setUp(ctx context.Context) error {
	// MariaDB keeps so few warnings that harmless ones could crowd out a warning of lost data. MySQL keeps more and
	// lets only administrators change the limit, so the statement is in a comment that only MariaDB runs.
	if _, err := m.conn.ExecContext(ctx, "/*M! SET max_error_count = 65535 */"); err != nil {
		return err
	}
	return m.conn.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&m.id)
}

func (m *mysqlConn) run(ctx context.Context, s statement) (*statementResult, error) {
	result, err := m.send(ctx, s)
	if err == nil {
		return result, nil
	}
	if ctx.Err() != nil {
		// On cancellation the driver only closes the connection, and the server would keep running the query.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepio.CleanUpTimeout)
		defer cancel()
		_, _ = m.db.ExecContext(ctx, fmt.Sprintf("KILL QUERY %d", m.id))
	}
	return nil, explainMySQL(err)
}

func (m *mysqlConn) send(ctx context.Context, s statement) (*statementResult, error) {
	text, bound, err := m.write(ctx, s)
	if err != nil {
		return nil, err
	}
	var result *statementResult
	if s.verb == "SELECT" {
		result, err = m.queryPrepared(ctx, text, bound)
	} else {
		result, err = m.execute(ctx, s, text, bound)
	}
	if err != nil || s.countIsRead {
		return result, err
	}
	return result, m.checkWarnings(ctx)
}

// queryPrepared gets rows in their binary form. As text, a FLOAT has only six digits.
func (m *mysqlConn) queryPrepared(ctx context.Context, text string, bound []any) (*statementResult, error) {
	prepared, err := m.conn.PrepareContext(ctx, text)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	return lastResult(prepared.QueryContext(ctx, bound...))
}

func explainMySQL(err error) error {
	const tooManyConnections, shuttingDown, noSuchTable = 1040, 1053, 1146
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		if slices.Contains([]uint16{tooManyConnections, shuttingDown, noSuchTable}, refusal.Number) {
			return stepio.NotYet(err)
		}
		// SQLSTATE 45000 comes from a procedure's SIGNAL. Its message may hold data, and is marked as data.
		if string(refusal.SQLState[:]) == "45000" {
			err = models.Quotef("Error %d (45000): %s", refusal.Number, models.Data(refusal.Message))
		}
		return fmt.Errorf("%w%s", err, timeAdvice(refusal.Message))
	}
	if _, ok := errors.AsType[net.Error](err); ok || errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) {
		return stepio.NotYet(err)
	}
	return err
}

// dataWarnings are the codes of the warnings which mean that the server has lost or altered data.
var dataWarnings = []int{
	1260,       // GROUP_CONCAT was cut short.
	1261, 1262, // A loaded row has too few or too many fields.
	1048, 1263, // NULL was replaced by a default.
	1264, 1265, 1406, // A value does not fit its column.
	1292, 1300, 1366, // Text is not the number, the time or the characters that it was read as.
	1301, // A result is larger than max_allowed_packet, and became NULL.
	1931, // A query reached a limit of MariaDB's, such as that of recursion, and rows are missing.
}

var quotedInstant = lazy.Regexp(`'\d{4}-\d\d-\d\dT[\d:.]+(Z|[-+]\d\d:\d\d)'`)

// timeAdvice returns advice to add to a message that quotes a time with an offset, and "" for any other message.
func timeAdvice(message string) string {
	if !quotedInstant().MatchString(message) {
		return ""
	}
	return ": write a time as TIMESTAMP '{{ ... }}', or as CONCAT({{ ... }}) where text is meant"
}

// checkWarnings fails if the server cut or misread data in the last statement, and logs its first other warnings.
func (m *mysqlConn) checkWarnings(ctx context.Context) error {
	const mostLogged = 3
	rows, err := m.conn.QueryContext(ctx, "SHOW WARNINGS")
	if err != nil {
		return err
	}
	defer rows.Close()
	for logged := 0; rows.Next(); {
		var level, message string
		var number int
		if err := rows.Scan(&level, &number, &message); err != nil {
			return err
		}
		if level != "Note" && slices.Contains(dataWarnings, number) {
			return fmt.Errorf("the server cut or misread data (warning %d): %s%s", number, message, timeAdvice(message))
		}
		if level != "Note" && logged < mostLogged {
			m.logf("  warning %d: %s", number, message)
			logged++
		}
	}
	return rows.Err()
}
