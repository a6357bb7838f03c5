package step

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const (
	maxRows     = 1000
	maxRowBytes = mebibyte
)

// sqlResult is what a statement gave. It keeps rows only while they are few.
type sqlResult struct {
	// counts is set if the statement returned or changed rows, and returnsRows for the first of these.
	counts, returnsRows bool
	count               int
	columns             []string
	first               []dag.Value
	rows                []dag.Value
	bytes               int
	tooLarge            bool
}

// add counts a row, and reads it if it may be kept.
func (r *sqlResult) add(read func() []dag.Value) {
	if r.count++; r.tooLarge {
		return
	}
	values := read()
	if r.count == 1 {
		r.first = values
	}
	row := r.object(values)
	r.rows, r.bytes = append(r.rows, row), r.bytes+encodedSize(row)
	if r.count > maxRows || r.bytes > maxRowBytes {
		r.rows, r.tooLarge = nil, true
	}
}

func (r *sqlResult) object(values []dag.Value) dag.Values {
	row := make(dag.Values, len(values))
	for i, value := range values {
		row[r.columns[i]] = value
	}
	return row
}

func (j *job) setResult(r *sqlResult) {
	j.outputs["row_count"] = r.count
	if r.tooLarge {
		j.logf(`the output "rows" is left out: it holds at most %d rows and %d MiB`, maxRows, maxRowBytes/mebibyte)
	} else if r.returnsRows {
		j.outputs["rows"] = append([]dag.Value{}, r.rows...)
	}
	for i, value := range r.first {
		j.outputs[r.columns[i]] = value
	}
}

// test passes if there is a first row, and all of it is true.
func (r *sqlResult) test() error {
	if !r.returnsRows {
		return errors.New("there is no result to check: end the SQL with a SELECT")
	}
	if r.count == 0 {
		return notYetError{errors.New("the check is false: its query gave no row")}
	}
	for i, value := range r.first {
		switch value {
		case nil, false, 0, 0.0, "":
			shown, _ := dag.EncodeValue(value)
			return notYetError{fmt.Errorf("the check is false: column %d (%s) of the first row is %s", i+1, r.columns[i], shown)}
		}
	}
	return nil
}

// decimalValue gives a number if that loses no digit, and else the text.
func decimalValue(text string) dag.Value {
	short := text
	if strings.Contains(text, ".") {
		short = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if whole, err := strconv.Atoi(short); err == nil {
		return whole
	}
	if number, err := strconv.ParseFloat(short, 64); err == nil && strings.Contains(short, ".") && strconv.FormatFloat(number, 'f', -1, 64) == short {
		return number
	}
	return text
}

// floatValue gives text for what JSON has no number for.
func floatValue(number float64) dag.Value {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return fmt.Sprint(number)
	}
	return number
}

// textValue writes binary data as Postgres does.
func textValue(data string) string {
	if utf8.ValidString(data) && !strings.Contains(data, "\x00") {
		return data
	}
	return `\x` + hex.EncodeToString([]byte(data))
}

func jsonValue(text string) dag.Value {
	if value, ok := parseJSON(text); ok {
		return value
	}
	return text
}
