package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

func postgresDialect() *dialect {
	return &dialect{
		syntax: postgresSyntax, beginRead: "BEGIN", beginWrite: "BEGIN", connect: connectPostgres,
		alone: regexp.MustCompile(`^(VACUUM|CLUSTER|REINDEX|DISCARD ALL|(COMMIT|ROLLBACK) PREPARED` +
			`|(CREATE|DROP) (DATABASE|TABLESPACE|SUBSCRIPTION|(UNIQUE )?INDEX CONCURRENTLY)` +
			`|ALTER (SYSTEM|SUBSCRIPTION|DATABASE .* TABLESPACE|TYPE .* ADD VALUE|TABLE .* DETACH .* CONCURRENTLY))\b`),
	}
}

// controlsTransactions reports whether the body of a DO statement commits or rolls back.
func controlsTransactions(text string) bool {
	return regexp.MustCompile(`(?im)(^|;|\b(BEGIN|THEN|ELSE|LOOP))\s*(COMMIT|ROLLBACK)( AND CHAIN)?\s*;`).MatchString(text)
}

type postgres struct {
	conn  *pgconn.PgConn
	types *pgtype.Map
}

func connectPostgres(ctx context.Context, address string, j *job) (connection, error) {
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		return nil, explainPostgresURL(address)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "tideway")
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { j.logf("  %s: %s", notice.Severity, notice.Message) }
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cleanUpTimeout}
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err == nil {
		return &postgres{conn: conn, types: pgtype.NewMap()}, nil
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, fmt.Errorf("connect to Postgres at %s:%d: %w; check url", config.Host, config.Port, explainPostgres(refusal, statement{}))
	}
	// There is a line for each try, with and without TLS.
	causes := slices.Compact(strings.Split(cmp.Or(errors.Unwrap(err), err).Error(), "\n"))
	return nil, notYetError{fmt.Errorf("cannot reach Postgres: %s; check url, and that the server runs", strings.Join(causes, "; "))}
}

// explainPostgresURL looks for the fault in a copy without credentials, since the driver quotes what it cannot read.
func explainPostgresURL(address string) error {
	_, err := pgconn.ParseConfig(regexp.MustCompile(`(//)[^/?]*@|(password=)[^&]*`).ReplaceAllString(address, "$1$2"))
	if err == nil {
		return errDatabaseURL
	}
	if fault, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		fault.ConnString = "url"
	}
	return fmt.Errorf("%w: correct the url", err)
}

func (p *postgres) close() {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpTimeout)
	defer cancel()
	_ = p.conn.Close(ctx)
}

func (p *postgres) run(ctx context.Context, s statement) (*sqlResult, error) {
	if s.verb == "COPY" && (strings.Contains(s.outline, " FROM STDIN") || strings.Contains(s.outline, " TO STDOUT")) {
		return nil, errors.New("COPY cannot use STDIN or STDOUT here: use psql in a run task")
	}
	result, err := p.execute(ctx, s)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, explainPostgres(refusal, s)
	}
	if err != nil && p.conn.IsClosed() {
		return nil, notYetError{fmt.Errorf("the connection to Postgres was lost: %w", err)}
	}
	return result, err
}

func (p *postgres) execute(ctx context.Context, s statement) (*sqlResult, error) {
	values, types := make([][]byte, len(s.values)), make([]uint32, len(s.values))
	for i, value := range s.values {
		if types[i] = literalType(value); value != nil {
			values[i] = []byte(textOf(value))
		}
	}
	if err := p.settleTypes(ctx, s.text, types); err != nil {
		return nil, err
	}
	reader := p.conn.ExecParams(ctx, s.text, values, types, nil, nil)
	fields := reader.FieldDescriptions()
	result := &sqlResult{returnsRows: len(fields) > 0}
	for _, field := range fields {
		result.columns = append(result.columns, field.Name)
	}
	for reader.NextRow() {
		result.add(func() []dag.Value { return p.row(fields, reader.Values()) })
	}
	tag, err := reader.Close()
	if !result.returnsRows {
		result.count = int(tag.RowsAffected())
	}
	result.counts = result.returnsRows || s.changesRows() || tag.Select()
	return result, err
}

// inferredType leaves the type of a value to the place where it is used.
const inferredType = 0

// literalType is the type that Postgres would give the value if it were written in the statement.
func literalType(value dag.Value) uint32 {
	switch v := value.(type) {
	case bool:
		return pgtype.BoolOID
	case float64:
		return pgtype.NumericOID
	case int:
		if v < math.MinInt32 || v > math.MaxInt32 {
			return pgtype.Int8OID
		}
		return pgtype.Int4OID
	default:
		return inferredType
	}
}

// settleTypes makes text of the values whose place implies no type, as in "$1 IS NULL" or "concat($1)". Postgres
// does so for a literal, but refuses a placeholder, and names only one at a time.
func (p *postgres) settleTypes(ctx context.Context, text string, types []uint32) error {
	inTransaction := p.conn.TxStatus() == 'T'
	savepoint := func(command string) error {
		if !inTransaction {
			return nil
		}
		return p.conn.Exec(ctx, command+" tideway_types").Close()
	}
	if !slices.Contains(types, inferredType) {
		return nil
	}
	if err := savepoint("SAVEPOINT"); err != nil {
		return err
	}
	for {
		_, err := p.conn.Prepare(ctx, "", text, types)
		if err == nil {
			return savepoint("RELEASE")
		}
		i := untypedParameter(err) - 1
		if i < 0 || i >= len(types) || types[i] != inferredType {
			return err
		}
		types[i] = pgtype.TextOID
		if err := savepoint("ROLLBACK TO"); err != nil {
			return err
		}
	}
}

// untypedParameter returns the number of the placeholder whose type err asks for, or 0.
func untypedParameter(err error) int {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.Code != "42P18" {
		return 0
	}
	_, after, _ := strings.Cut(refusal.Message, "$")
	number, _ := strconv.Atoi(after[:len(after)-len(strings.TrimLeft(after, "0123456789"))])
	return number
}

const noBindingAdvice = "if this statement takes no bound values, write {{ raw(x) }}"

func explainPostgres(e *pgconn.PgError, s statement) error {
	advice := e.Hint
	switch {
	case e.Code == "25001" || e.Code == "2D000":
		advice = "write COMMIT before and after this statement, so that it runs outside a transaction"
	case len(s.values) > 0 && (e.Code == "42P02" || e.Code == "08P01" || e.Code == "42601" && strings.Contains(e.Message, "$")):
		advice = noBindingAdvice
	}
	message := e.Message
	if characters := []rune(s.text); e.Position > 0 && int(e.Position) <= len(characters) {
		if before := string(characters[:e.Position-1]); len(before) > s.start && strings.Contains(before[s.start:], "\n") {
			message += fmt.Sprintf(" on line %d", s.line+strings.Count(before[s.start:], "\n"))
		}
	}
	parts := []string{fmt.Sprintf("%s (SQLSTATE %s)", message, e.Code), dag.Shorten(e.Detail, 300), advice}
	err := errors.New(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))

	// A mistyped alias has the same code as a missing table.
	missingTable := e.Code == "42P01" && e.Routine != "errorMissingRTE"
	// These are for too many connections, and for a server that stops or starts.
	unavailable := slices.Contains([]string{"53300", "57P01", "57P02", "57P03"}, e.Code)
	if missingTable || unavailable {
		return notYetError{err}
	}
	return err
}
