package sqlstep

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
)

// write returns a statement's SQL, and what is bound to its placeholders.
func (m *mysqlConn) write(ctx context.Context, s statement) (string, []any, error) {
	beyondASCII := slices.ContainsFunc(s.tokens, token.hasNonASCII)
	backslash := slices.ContainsFunc(s.tokens, func(t token) bool { return strings.Contains(t.givenText(), `\`) })
	// An earlier statement may have changed sql_mode or the charset, so both are read again. Reading them resets
	// ROW_COUNT(), so if the next statement calls that function, they are read now and not before it.
	counted := s.countIsRead && s.isQuery() && s.verb != "CALL"
	if (beyondASCII || backslash || counted) && !m.keepsCount {
		if err := m.conn.QueryRowContext(ctx, "SELECT @@sql_mode, @@character_set_client").Scan(&m.sqlMode, &m.charset); err != nil {
			return "", nil, err
		}
	}
	m.keepsCount = counted
	if beyondASCII && !strings.HasPrefix(m.charset, "utf8") {
		return "", nil, fmt.Errorf("a value is not plain ASCII, and would be misread as %s: leave the connection at utf8mb4", m.charset)
	}
	ts, quote := s.tokens, sqllex.QuoteText
	if backslash && !strings.Contains(m.sqlMode, "NO_BACKSLASH_ESCAPES") {
		ts = readTypedEscapes(ts).link()
		quote = func(text string) string { return sqllex.QuoteText(strings.ReplaceAll(text, `\`, `\\`)) }
	}
	sql, bound := s.write(adaptForMySQL(ts), sqllex.MySQL, quote)
	return sql, bound, nil
}

// mysqlEscapes decodes the backslash escapes of a MySQL string literal. Like MySQL, it keeps \% and \_ for LIKE.
var mysqlEscapes = strings.NewReplacer(
	`\0`, "\x00", `\b`, "\b", `\n`, "\n", `\r`, "\r", `\t`, "\t", `\Z`, "\x1a", `\\`, `\`, `\%`, `\%`, `\_`, `\_`, `\`, "")

// readTypedEscapes gives the backslashes that an author typed around a value, as in '{{ x }}\\d', their usual meaning.
func readTypedEscapes(ts tokens) tokens {
	return ts.replaceValues(func(i int) tokens {
		if !ts[i].inQuotes() {
			return nil
		}
		pieces := slices.Clone(ts[i].part.Quoted)
		for typed := 0; typed < len(pieces); typed += 2 {
			pieces[typed] = mysqlEscapes.Replace(pieces[typed])
		}
		return tokens{ts[i].with(strings.Join(pieces, ""))}
	})
}

// adaptForMySQL rewrites the values that MySQL would misread. Numeric text in arithmetic, GREATEST or LEAST becomes a
// number, or the server would round it to a float or compare it as text. A time with an offset is converted, since
// MariaDB cannot read the offset and MySQL ignores it in some comparisons.
func adaptForMySQL(ts tokens) tokens {
	return ts.replaceValues(func(i int) tokens {
		previous, next, function := ts.at(i-1), ts.at(i+1), ts.function(i)
		arithmetic := []string{"+", "-", "*", "/", "%", "DIV", "MOD"}
		computed := previous.is(arithmetic...) || next.is(arithmetic...) || ts.isElement(i) && (function == "GREATEST" || function == "LEAST")
		if number, ok := ts[i].number(); ok && computed && !previous.is("INTERVAL") {
			return tokens{number}
		}
		instant, isTime := ts[i].instant()
		castTo := func(name string) bool { return function == "CAST" && next.is("AS") && ts.at(i+2).is(name) }
		switch {
		case !isTime:
			return nil
		case previous.is("DATE") || castTo("DATE") || function == "DATE" && ts.isElement(i):
			return tokens{ts[i].with(instant.Format(time.DateOnly))}
		case previous.is("TIMESTAMP"):
			// The keyword TIMESTAMP takes only a plain literal. With parentheses after it, it is a call of the function
			// TIMESTAMP.
			return tokens{ownSQL("(" + inSessionZone(instant) + ")")}
		case computed || castTo("DATETIME") || len(ts.comparedWith(i)) > 0 || takesTimes().MatchString(function):
			return tokens{ownSQL(" " + inSessionZone(instant))}
		default:
			return nil
		}
	})
}

var takesTimes = lazy.Regexp(`^(DATE|TIME|DAY|WEEK|MONTH|YEAR|QUARTER|HOUR|MINUTE|EXTRACT|LAST_DAY|UNIX_TIMESTAMP|(ADD|SUB)(DATE|TIME)|TO_DAYS)`)

// inSessionZone returns SQL that converts an instant to the session's zone, as MySQL does when it stores a time with an
// offset.
func inSessionZone(instant time.Time) string {
	return "CONVERT_TZ(TIMESTAMP '" + instant.UTC().Format(time.DateTime+".999999") + "', '+00:00', @@session.time_zone)"
}
