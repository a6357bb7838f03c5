package sqlstep

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"

	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

// adaptForSQLite makes comparisons with a value mean what they do on other databases. To SQLite any text is greater
// than any number, and times are compared letter by letter.
func adaptForSQLite(s statement) tokens {
	ts := keepDigits(s.tokens)
	replacements := map[int]tokens{}
	for i, t := range ts {
		number, readsAsNumber := t.number()
		_, isTime := t.instant()
		if !readsAsNumber && !isTime {
			continue
		}
		other := ts.comparedWith(i)
		// isWhole is false for text such as "007": a text column would compare its number as "7", a false match.
		whole, _ := strconv.Atoi(stepio.Text(t.value()))
		switch isWhole := strconv.Itoa(whole) == t.value(); {
		case len(other) == 0:
		case isTime:
			// A view or a trigger would store the name of the collation, and then fail in other programs, which lack
			// it.
			if s.isQuery() {
				replacements[i] = tokens{t, ownSQL("COLLATE " + timeCollation)}
			}
		case isWhole && ts.inList(i):
			replacements[i] = tokens{t, ownSQL(","), number}
		case isWhole && ts.at(i-1).is("=", "==") && !ts.at(i+1).is(comparisons...):
			// Unlike the general form below, this can use an index.
			replacements[i-1] = tokens{ownSQL(" IN")}
			replacements[i] = tokens{ownSQL("("), t, ownSQL(","), number, ownSQL(")")}
		default:
			replacements[i] = slices.Concat(tokens{ownSQL(" CASE typeof(")}, other,
				tokens{ownSQL(") WHEN 'text' THEN"), t, ownSQL("ELSE"), number, ownSQL("END ")})
		}
	}
	return ts.replace(replacements)
}

// keepDigits turns a number with more digits than SQLite keeps into text, so that a text column gets all the digits.
func keepDigits(ts tokens) tokens {
	const floatDigits = 16
	return ts.replaceValues(func(i int) tokens {
		if number, ok := ts[i].value().(json.Number); ok && len(strings.Trim(string(number), "-0.")) > floatDigits {
			return tokens{ts[i].with(string(number))}
		}
		return nil
	}).link()
}

// timeCollation orders text by the time that it stands for.
const timeCollation = "tideway_time"

var registerTimeCollation = sync.OnceValue(func() error { return sqlite.RegisterCollationUtf8(timeCollation, compareTimes) })

func compareTimes(left, right string) int {
	a, isTime := parseSQLiteTime(left, right)
	if b, bothAre := parseSQLiteTime(right, left); isTime && bothAre {
		return a.Compare(b)
	}
	return strings.Compare(left, right)
}

// parseSQLiteTime takes a time without an offset to be in UTC, as SQLite's own functions do. A date is the start of
// that day in the zone of the time that it is compared with.
func parseSQLiteTime(text, other string) (time.Time, bool) {
	if len(text) == len(time.DateOnly) {
		zoned, _ := time.Parse(time.RFC3339, other) // The zero time is in UTC.
		day, err := time.ParseInLocation(time.DateOnly, text, time.FixedZone(zoned.Zone()))
		return day, err == nil
	}
	for _, layout := range []string{"2006-01-02T15:04:05", time.RFC3339, "2006-01-02T15:04:05-07", "2006-01-02T15:04"} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
