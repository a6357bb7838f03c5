package sqlstep

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

const (
	maxRows     = 1000
	maxRowBytes = stepio.Mebibyte
)

// statementResult is the result of one statement. Its rows are dropped once they exceed maxRows or maxRowBytes.
type statementResult struct {
	// hasCount is set if the statement returned or changed rows, and returnsRows if it returned rows.
	hasCount, returnsRows bool
	count                 int
	columns               []string
	first                 []dag.Value
	rows                  []dag.Value
	bytes                 int
	tooLarge              bool
	// renamed lists the columns that shared a name.
	renamed []string
	// falseRow is the number of the first row that has a false column, and falseCell describes that column.
	falseRow  int
	falseCell string
}

// numberDuplicates renames the columns that share a name, as in id_1 and id_2. No column keeps the shared name, so that
// a template which reads it fails and does not get the wrong column.
func (r *statementResult) numberDuplicates() {
	uses := map[string]int{}
	for _, name := range r.columns {
		uses[name]++
	}
	for i, name := range r.columns {
		if uses[name] == 1 {
			continue
		}
		for n := 1; uses[r.columns[i]] > 0; n++ {
			r.columns[i] = fmt.Sprintf("%s_%d", name, n)
		}
		uses[r.columns[i]] = 1
		r.renamed = append(r.renamed, r.columns[i])
	}
}

// add counts a row. It calls read only while the row may be kept, or may decide a check.
func (r *statementResult) add(read func() []dag.Value) {
	if r.count++; r.tooLarge && r.falseRow > 0 {
		return
	}
	values := read()
	if i := slices.IndexFunc(values, isFalse); i >= 0 && r.falseRow == 0 {
		shown, _ := dag.EncodeValue(values[i])
		r.falseRow, r.falseCell = r.count, fmt.Sprintf("column %d (%s) of row %d is %s", i+1, r.columns[i], r.count, shown)
	}
	if r.tooLarge {
		return
	}
	if r.count == 1 {
		r.first = values
	}
	row := r.object(values)
	r.rows, r.bytes = append(r.rows, row), r.bytes+stepio.EncodedSize(row)
	if r.count > maxRows || r.bytes > maxRowBytes {
		r.rows, r.tooLarge = nil, true
	}
}

func (r *statementResult) object(values []dag.Value) dag.Values {
	row := make(dag.Values, len(values))
	for i, value := range values {
		row[r.columns[i]] = value
	}
	return row
}

func (task Task) setResult(r *statementResult) {
	task.Outputs["row_count"] = r.count
	if len(r.renamed) > 0 {
		task.Logf("columns that share a name are numbered: %s", strings.Join(r.renamed, ", "))
	}
	if r.tooLarge {
		task.Logf(`the output "rows" is left out: it holds at most %d rows and %d MiB`, maxRows, maxRowBytes/stepio.Mebibyte)
	} else if r.returnsRows {
		task.Outputs["rows"] = append([]dag.Value{}, r.rows...)
	}
	for i, value := range r.first {
		task.Outputs[r.columns[i]] = value
	}
}

// check passes if there is a row, and every column is true in the first row or, with everyRow, in all rows.
func (r *statementResult) check(everyRow bool) error {
	if !r.returnsRows {
		return errors.New("there is no result to check: end the SQL with a SELECT")
	}
	if r.count == 0 {
		return stepio.NotYet(errors.New("the check is false: its query gave no row"))
	}
	if r.falseRow == 1 || r.falseRow > 1 && everyRow {
		return stepio.NotYet(errors.New("the check is false: " + r.falseCell))
	}
	return nil
}

// falseText matches the ways in which a column of text may hold false or zero.
var falseText = lazy.Regexp(`(?i)^\s*(|false|f|no|n|off|[-+]?0+(\.0*)?)\s*$`)

func isFalse(value dag.Value) bool {
	if text, isText := value.(string); isText {
		return falseText().MatchString(text)
	}
	return slices.Contains([]dag.Value{nil, false, 0, 0.0}, value)
}

// decimalDigits matches a decimal, without the zeros before it that MySQL's ZEROFILL adds.
var decimalDigits = lazy.Regexp(`^(-?)0*(\d+(?:\.\d+)?)$`)

// decimalValue gives a number with all of its digits. Only NaN and the infinities stay text.
func decimalValue(text string) dag.Value {
	if whole, err := strconv.Atoi(text); err == nil {
		return whole
	}
	match := decimalDigits().FindStringSubmatch(text)
	if match == nil {
		return text
	}
	digits := match[2]
	if whole, fraction, hasPoint := strings.Cut(digits, "."); hasPoint {
		// 10.00 must not become an integer, which a later query would divide differently from 10.50.
		digits = whole + "." + cmp.Or(strings.TrimRight(fraction, "0"), "0")
	}
	return dag.NumberValue(json.Number(match[1] + digits))
}

// floatValue gives text for NaN and the infinities, which JSON cannot hold.
func floatValue(number float64) dag.Value {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return fmt.Sprint(number)
	}
	return number
}

// textValue returns text as it is, and binary data in the hex form of Postgres.
func textValue(data string) string {
	if utf8.ValidString(data) && !strings.Contains(data, "\x00") {
		return data
	}
	return `\x` + hex.EncodeToString([]byte(data))
}

func jsonValue(text string) dag.Value {
	if value, ok := stepio.ParseJSON(text); ok {
		return value
	}
	return text
}
