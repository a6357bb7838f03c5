package sqlstep

import (
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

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
