package step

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
)

func mysqlDialect() *dialect {
	// START TRANSACTION would release the query's own table locks.
	const begin = "SET autocommit = 0"
	return &dialect{
		syntax: mysqlSyntax, beginRead: begin, beginWrite: begin, staysManual: true, connect: connectMySQL,
		alone: regexp.MustCompile(`^((CREATE( OR REPLACE)?|DROP) (TABLE|TABLES|VIEW|INDEX|UNIQUE|FULLTEXT|SPATIAL|DATABASE|SCHEMA|USER|ROLE` +
			`|PROCEDURE|FUNCTION|TRIGGER|EVENT|SEQUENCE|DEFINER|ALGORITHM|SQL)` +
			`|ALTER|RENAME|TRUNCATE|GRANT|REVOKE|(ANALYZE|OPTIMIZE|REPAIR|CHECK|LOCK) TABLES?|FLUSH|SET TRANSACTION)\b`),
	}
}

type mysqlConn struct {
	sqlConn
	id uint64
}

func mysqlConfig(address string) (*mysql.Config, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return nil, errDatabaseURL
	}
	options := u.Query()
	// The driver panics on the last, and would send the others as SET password = ...
	for _, name := range []string{"user", "password", "strict"} {
		if options.Has(name) {
			return nil, fmt.Errorf("url cannot have the option %q: write it as mysql://user:password@host/database", name)
		}
	}
	if !options.Has("tls") {
		options.Set("tls", "preferred")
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

func connectMySQL(ctx context.Context, address string, _ *job) (connection, error) {
	config, err := mysqlConfig(address)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, fmt.Errorf("url has a wrong option: %w", err)
	}
	// The driver's own timeout does not cover the greeting.
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	m := &mysqlConn{}
	if m.sqlConn, err = openConn(ctx, sql.OpenDB(connector)); err == nil {
		if err = m.conn.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&m.id); err == nil {
			return m, nil
		}
		m.close()
	}
	return nil, fmt.Errorf("connect to MySQL at %s: %w; check url, and that the server runs", config.Addr, explainMySQL(err, statement{}))
}

func (m *mysqlConn) run(ctx context.Context, s statement) (*sqlResult, error) {
	result, err := m.execute(ctx, s)
	if err == nil {
		return result, nil
	}
	if ctx.Err() != nil {
		// The driver only hangs up, which a busy server does not notice.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		_, _ = m.db.ExecContext(ctx, fmt.Sprintf("KILL QUERY %d", m.id))
	}
	return nil, explainMySQL(err, s)
}

func explainMySQL(err error, s statement) error {
	const tooManyConnections, shuttingDown, syntaxError, noSuchTable, variableInView = 1040, 1053, 1064, 1146, 1351
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		switch {
		case slices.Contains([]uint16{tooManyConnections, shuttingDown, noSuchTable}, refusal.Number):
			return notYetError{err}
		case len(s.values) > 0 && (refusal.Number == variableInView || refusal.Number == syntaxError && strings.Contains(refusal.Message, "'?")):
			return fmt.Errorf("%w: %s", err, noBindingAdvice)
		}
	}
	if _, ok := errors.AsType[net.Error](err); ok || errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) {
		return notYetError{err}
	}
	return err
}
