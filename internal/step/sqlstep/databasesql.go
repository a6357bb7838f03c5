package sqlstep

import (
	"context"
	"database/sql"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// sqlConn is a session through database/sql, which MySQL and SQLite share.
type sqlConn struct {
	db   *sql.DB
	conn *sql.Conn
}

func openConn(ctx context.Context, db *sql.DB) (sqlConn, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		_ = db.Close()
	}
	return sqlConn{db, conn}, err
}

func (c sqlConn) close() {
	_ = c.conn.Close()
	_ = c.db.Close()
}

func (c sqlConn) execute(ctx context.Context, s statement, text string, bound []any) (*statementResult, error) {
	if !s.changesRows() || strings.Contains(s.outline, " RETURNING") {
		return lastResult(c.conn.QueryContext(ctx, text, bound...))
	}
	outcome, err := c.conn.ExecContext(ctx, text, bound...)
	if err != nil {
		return nil, err
	}
	count, err := outcome.RowsAffected()
	return &statementResult{hasCount: true, count: int(count)}, err
}

// lastResult reads all result sets of a query, closes rows, and returns the last set that has columns.
func lastResult(rows *sql.Rows, err error) (*statementResult, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	// A procedure may give several results, and fail after any of them.
	last := &statementResult{}
	for more := true; more; more = rows.NextResultSet() {
		result, err := readRows(rows)
		if err != nil {
			return nil, err
		}
		if result.returnsRows {
			last = result
		}
	}
	return last, rows.Err()
}

func readRows(rows *sql.Rows) (*statementResult, error) {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	result := &statementResult{hasCount: len(columns) > 0, returnsRows: len(columns) > 0}
	cells, targets := make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		result.columns, targets[i] = append(result.columns, column.Name()), &cells[i]
	}
	result.numberDuplicates()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		result.add(func() []dag.Value {
			values := make([]dag.Value, len(cells))
			for i, cell := range cells {
				values[i] = cellValue(cell, columns[i].DatabaseTypeName())
			}
			return values
		})
	}
	return result, rows.Err()
}

func cellValue(cell any, typeName string) dag.Value {
	switch v := cell.(type) {
	case int64, uint64:
		return decimalValue(fmt.Sprint(v))
	case float32:
		number, _ := strconv.ParseFloat(fmt.Sprint(v), 64) // A conversion would turn 0.1 into 0.10000000149.
		return floatValue(number)
	case float64:
		return floatValue(v)
	case string:
		return textValue(v)
	case []byte:
		return bytesValue(v, typeName)
	case time.Time:
		return timeValue(v, typeName)
	default:
		return v
	}
}

func bytesValue(data []byte, typeName string) dag.Value {
	switch typeName {
	case "DECIMAL", "UNSIGNED BIGINT":
		return decimalValue(string(data))
	case "BIT":
		return decimalValue(new(big.Int).SetBytes(data).String())
	case "JSON":
		return jsonValue(string(data))
	default:
		return textValue(string(data))
	}
}

// timeValue turns a time that SQLite's driver has parsed, as it does after RETURNING, back into SQLite's text form.
func timeValue(t time.Time, typeName string) string {
	const layout = time.DateTime + ".999999999"
	switch _, offset := t.Zone(); {
	case offset != 0:
		return t.Format(layout + "-07:00")
	case typeName == "DATE" && t.Equal(t.Truncate(24*time.Hour)):
		return t.Format(time.DateOnly)
	default:
		return t.Format(layout)
	}
}
