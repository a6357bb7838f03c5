package sqlstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/models"
)

func postgresDialect() *dialect {
	return &dialect{
		syntax: sqllex.Postgres, begin: "BEGIN", connect: connectPostgres,
		nonTransactional: regexp.MustCompile(`^(VACUUM|CLUSTER|REINDEX|DISCARD ALL|(COMMIT|ROLLBACK) PREPARED` +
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

func connectPostgres(ctx context.Context, address string, task Task) (connection, error) {
	parsed, err := dburl.ParsePostgres(address)
	if err != nil {
		return nil, fmt.Errorf("url cannot be read: %w", err)
	}
	config := &parsed.Config
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { task.Logf("  %s: %s", notice.Severity, notice.Message) }
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler { return canceller{conn} }
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err == nil {
		return &postgres{conn: conn, types: pgtype.NewMap()}, nil
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, fmt.Errorf("connect to Postgres at %s:%d: %w; check url", config.Host, config.Port, explainPostgres(refusal, statement{}, ""))
	}
	// The driver's error has a line for each try, with and without TLS, which often say the same.
	causes := slices.Compact(strings.Split(cmp.Or(errors.Unwrap(err), err).Error(), "\n"))
	return nil, stepio.NotYet(fmt.Errorf("cannot reach Postgres: %s; check url, and that the server runs", strings.Join(causes, "; ")))
}

// canceller cancels the running statement when its context ends. Unlike the driver's own handler, it waits for the answer
// to its request even if the statement has ended, because PgBouncer 1.18 crashes if the sender hangs up before that.
type canceller struct{ conn *pgconn.PgConn }

func (c canceller) HandleCancel(ctx context.Context) {
	deadline := time.Now().Add(stepio.CleanUpTimeout)
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	// If either fails, the connection is broken, and the statement fails by itself.
	_ = c.conn.Conn().SetDeadline(deadline)
	_ = c.conn.CancelRequest(ctx)
}

func (c canceller) HandleUnwatchAfterCancel() { _ = c.conn.Conn().SetDeadline(time.Time{}) }

func (p *postgres) close() {
	ctx, cancel := context.WithTimeout(context.Background(), stepio.CleanUpTimeout)
	defer cancel()
	_ = p.conn.Close(ctx)
}

func (p *postgres) run(ctx context.Context, s statement) (*statementResult, error) {
	if s.verb == "COPY" && (strings.Contains(s.outline, " FROM STDIN") || strings.Contains(s.outline, " TO STDOUT")) {
		return nil, errors.New("COPY cannot use STDIN or STDOUT here: use psql in a run task")
	}
	// Without standard_conforming_strings the server reads \' as an escaped quote, and the step does not. A value might
	// then land inside quotes.
	if p.conn.ParameterStatus("standard_conforming_strings") == "off" && strings.Contains(s.text, `\'`) && slices.ContainsFunc(s.tokens, token.isValue) {
		return nil, errors.New(`standard_conforming_strings is off, so \' is ambiguous: write a quote within text as ''`)
	}
	if encoding := p.conn.ParameterStatus("client_encoding"); encoding != "UTF8" && slices.ContainsFunc(s.tokens, token.hasNonASCII) {
		return nil, fmt.Errorf("a value is not plain ASCII, and would be misread as %s: leave client_encoding at UTF8", encoding)
	}
	text, bound := s.write(adaptForPostgres(s.tokens), sqllex.Postgres, quotePostgres)
	result, err := p.execute(ctx, s, text, bound)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, explainPostgres(refusal, s, text)
	}
	if err != nil && p.conn.IsClosed() {
		return nil, stepio.NotYet(fmt.Errorf("the connection to Postgres was lost: %w", err))
	}
	return result, err
}

func (p *postgres) execute(ctx context.Context, s statement, text string, bound []any) (*statementResult, error) {
	values, types := make([][]byte, len(bound)), make([]uint32, len(bound))
	for i, value := range bound {
		values[i] = []byte(stepio.Text(value))
	}
	if err := p.resolveParameterTypes(ctx, text, types); err != nil {
		return nil, err
	}
	reader := p.conn.ExecParams(ctx, text, values, types, nil, nil)
	fields := reader.FieldDescriptions()
	result := &statementResult{returnsRows: len(fields) > 0}
	for _, field := range fields {
		result.columns = append(result.columns, field.Name)
	}
	result.numberDuplicates()
	for reader.NextRow() {
		result.add(func() []dag.Value { return p.row(fields, reader.Values()) })
	}
	tag, err := reader.Close()
	if !result.returnsRows {
		result.count = int(tag.RowsAffected())
	}
	result.hasCount = result.returnsRows || s.changesRows() || tag.Select()
	return result, err
}

// inferredType is the type OID that asks Postgres to infer a parameter's type from its context.
const inferredType = 0

// resolveParameterTypes sets the type to text for each parameter whose type Postgres cannot infer, as in "$1 IS NULL".
// Postgres reports only one such parameter at a time, so the statement is prepared repeatedly.
func (p *postgres) resolveParameterTypes(ctx context.Context, text string, types []uint32) error {
	if len(types) == 0 {
		return nil
	}
	// A failed Prepare would abort the open transaction, so a savepoint guards the attempts.
	inTransaction := p.conn.TxStatus() == 'T'
	savepoint := func(command string) error {
		if !inTransaction {
			return nil
		}
		return p.conn.Exec(ctx, command+" tideway_types").Close()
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
func untypedParameter(err error) (number int) {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "42P18" {
		_, after, _ := strings.Cut(refusal.Message, "$")
		_, _ = fmt.Sscanf(after, "%d", &number)
	}
	return number
}

// explainPostgres turns the server's error into a message with the line in the query. text is the SQL that was sent.
func explainPostgres(e *pgconn.PgError, s statement, text string) error {
	advice := e.Hint
	if e.Code == "25001" || e.Code == "2D000" {
		advice = "write COMMIT before and after this statement, so that it runs outside a transaction"
	}
	message := e.Message
	if characters := []rune(text); e.Position > 0 && int(e.Position) <= len(characters) {
		if before := string(characters[:e.Position-1]); len(before) > s.start && strings.Contains(before[s.start:], "\n") {
			message += fmt.Sprintf(" on line %d", s.line+strings.Count(before[s.start:], "\n"))
		}
	}
	// Errors of class P0 come from a function's RAISE. Their message may hold data, and is marked as data.
	var said any = message
	if strings.HasPrefix(e.Code, "P0") {
		said = models.Data(message)
	}
	details := slices.DeleteFunc([]string{dag.Shorten(e.Detail, 300), advice}, func(part string) bool { return part == "" })
	err := models.Quotef("%s (SQLSTATE %s)", said, e.Code).Because(models.Data(strings.Join(details, ": ")).Cause())

	// A mistyped alias has the same code as a missing table.
	missingTable := e.Code == "42P01" && e.Routine != "errorMissingRTE"
	// These codes mean too many connections, or a server that is stopping or starting.
	unavailable := slices.Contains([]string{"53300", "57P01", "57P02", "57P03"}, e.Code)
	if missingTable || unavailable {
		return stepio.NotYet(err)
	}
	return err
}

func (p *postgres) row(fields []pgconn.FieldDescription, cells [][]byte) []dag.Value {
	values := make([]dag.Value, len(cells))
	for i, cell := range cells {
		if cell != nil {
			values[i] = p.value(fields[i].DataTypeOID, string(cell))
		}
	}
	return values
}

// value reads Postgres's text form of a value. A type that JSON has no match for stays in that form.
func (p *postgres) value(oid uint32, text string) dag.Value {
	switch oid {
	case pgtype.BoolOID:
		return text == "t"
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.NumericOID:
		return decimalValue(text)
	case pgtype.Float4OID, pgtype.Float8OID:
		number, _ := strconv.ParseFloat(text, 64)
		return floatValue(number)
	case pgtype.JSONOID, pgtype.JSONBOID:
		return jsonValue(text)
	case pgtype.TimestamptzOID:
		for _, zone := range []string{"-07", "-07:00"} {
			if instant, err := time.Parse(time.DateTime+zone, text); err == nil {
				return instant.Format(dag.TimeLayout)
			}
		}
	}
	if known, ok := p.types.TypeForOID(oid); ok {
		if array, ok := known.Codec.(*pgtype.ArrayCodec); ok {
			return p.list(array.ElementType.OID, text)
		}
	}
	return text
}

func (p *postgres) list(elementOID uint32, text string) dag.Value {
	var array pgtype.Array[pgtype.Text]
	if err := p.types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(text), &array); err != nil || len(array.Dims) > 1 {
		return text
	}
	list := make([]dag.Value, len(array.Elements))
	for i, element := range array.Elements {
		if element.Valid {
			list[i] = p.value(elementOID, element.String)
		}
	}
	return list
}
