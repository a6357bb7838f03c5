package fromazkaban

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/java"
)

// now is the expression that stands in for the current time, so that a retry or a backfill computes the run's own date.
const now = "logical_date"

var (
	clockPattern = regexp.MustCompile(`DateTime["']\s*\)`)
	newPattern   = regexp.MustCompile(`^\s*new\s*\(\s*["']org\.joda\.time\.DateTime["']\s*(?:,\s*["']([^"'\\]+)["']\s*)?\)`)
	callPattern  = regexp.MustCompile(`^\s*\.\s*(\w+)\s*\(\s*([^()]*?)\s*\)`)
	shiftPattern = regexp.MustCompile(`^(plus|minus)(\w+)$`)
	quotedText   = regexp.MustCompile(`^(?:"[^"\\]*"|'[^'\\]*')$`)
	dayShift     = regexp.MustCompile(`^` + now + `\.AddDate\(0, 0, (-?\d+)\)$`)
)

// call is a call of a method of Joda's DateTime.
type call struct{ name, argument string }

// date translates an expression such as new("org.joda.time.DateTime").minusDays(1) to text with placeholder marks.
func (ps *placeholders) date(source string) (marked string, ok bool) {
	start := newPattern.FindStringSubmatch(source)
	if start == nil {
		return "", false
	}
	time := now
	if start[1] != "" {
		if time, ok = ps.expression(start[1]); !ok {
			return "", false
		}
		time = "date(" + time + ")"
	}
	calls, last, ok := parseCalls(source[len(start[0]):])
	for i := 0; ok && i < len(calls); i++ {
		time, ok = ps.applyCall(time, calls[i])
		ok = ok && len(time) <= maxExpression
	}
	if !ok {
		return "", false
	}
	return ps.finishDate(time, last, strings.Join(markPattern.FindAllString(source, -1), ""))
}

// parseCalls returns the calls that change a date, and the last call, which turns the date into text or a number.
func parseCalls(rest string) (calls []call, last call, ok bool) {
	for found := callPattern.FindStringSubmatch(rest); found != nil; found = callPattern.FindStringSubmatch(rest) {
		rest = rest[len(found[0]):]
		if n := len(calls) - 1; n >= 0 && calls[n].name == "dayOfMonth" {
			calls[n].name += "." + found[1]
		} else {
			calls = append(calls, call{found[1], found[2]})
		}
	}
	last = call{name: "toString"}
	if n := len(calls) - 1; n >= 0 && (calls[n].name == "toString" || strings.HasPrefix(calls[n].name, "get")) {
		calls, last = calls[:n], calls[n]
	}
	return calls, last, strings.TrimSpace(rest) == ""
}

// applyCall returns the expression for time after the call c.
func (ps *placeholders) applyCall(time string, c call) (string, bool) {
	switch c.name {
	case "withTimeAtStartOfDay":
		return "date(" + formatTime(time, "%Y-%m-%d") + ")", true
	case "dayOfMonth.withMinimumValue":
		return fmt.Sprintf("%s.AddDate(0, 0, 1 - %[1]s.Day())", time), true
	case "dayOfMonth.withMaximumValue":
		return fmt.Sprintf("%s.AddDate(0, 1, -%[1]s.Day())", time), true
	}
	n, ok := ps.integer(c.argument)
	switch day, _ := strconv.Atoi(n); {
	// Only days 1 to 28 are translated, since Joda refuses a day that the month lacks where AddDate would roll over.
	case c.name == "withDayOfMonth" && 1 <= day && day <= 28:
		return fmt.Sprintf("%s.AddDate(0, 0, %d - %[1]s.Day())", time, day), true
	case c.name == "withDayOfWeek" && 1 <= day && day <= 7:
		return fmt.Sprintf(`%s.AddDate(0, 0, %d - int(strftime(%[1]s, "%%u")))`, time, day), true
	}
	method := shiftPattern.FindStringSubmatch(c.name)
	if !ok || method == nil {
		return "", false
	}
	if method[1] == "minus" {
		n = times(n, -1)
	}
	return shift(time, method[2], n)
}

func shift(time, unit, n string) (string, bool) {
	switch unit {
	case "Years":
		return fmt.Sprintf("%s.AddDate(%s, 0, 0)", time, n), true
	case "Months":
		return fmt.Sprintf("%s.AddDate(0, %s, 0)", time, n), true
	case "Weeks":
		return fmt.Sprintf("%s.AddDate(0, 0, %s)", time, times(n, 7)), true
	case "Days":
		return fmt.Sprintf("%s.AddDate(0, 0, %s)", time, n), true
	case "Hours", "Minutes", "Seconds":
		return fmt.Sprintf(`%s.Add(%s * duration("1%s"))`, time, enclose(n, strings.Contains(n, " ")), strings.ToLower(unit[:1])), true
	default:
		return "", false
	}
}

func times(n string, factor int) string {
	if number, err := strconv.Atoi(n); err == nil {
		return strconv.Itoa(number * factor)
	}
	return fmt.Sprintf("%d * (%s)", factor, n)
}

// finishDate translates the last call of a chain, toString or a getter, to marked text.
func (ps *placeholders) finishDate(time string, c call, inner string) (marked string, ok bool) {
	getters := map[string]string{
		"getMillis": "%s.UnixMilli()", "getYear": "%s.Year()", "getMonthOfYear": `strftime(%s, "%%m")`, "getDayOfMonth": "%s.Day()",
		"getDayOfWeek": `strftime(%s, "%%u")`, "getDayOfYear": "%s.YearDay()", "getHourOfDay": "%s.Hour()", "getMinuteOfHour": "%s.Minute()",
	}
	switch getter, gets := getters[c.name]; {
	case gets && c.argument == "":
		return ps.mark(placeholder{source: "int(" + fmt.Sprintf(getter, time) + ")", inner: inner}), true
	case c.name == "toString" && c.argument == "":
		return ps.mark(isoPlaceholder(time, inner)), true
	case c.name == "toString" && quotedText.MatchString(c.argument) && !hasMark(c.argument):
		return ps.format(time, c.argument[1:len(c.argument)-1], inner)
	default:
		return "", false
	}
}

func isoPlaceholder(time, inner string) placeholder {
	return placeholder{source: fmt.Sprintf("%s.Format(%q)", time, java.JodaLayout), inner: inner}
}

// directives maps the fields of a Joda pattern to strftime directives.
var directives = map[string]string{
	"yyyy": "%Y", "YYYY": "%Y", "yy": "%y", "YY": "%y", "xxxx": "%G", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%-m",
	"dd": "%d", "d": "%-d", "DDD": "%j", "ww": "%V", "e": "%u", "EEEE": "%A", "EEE": "%a", "E": "%a", "a": "%p",
	"HH": "%H", "H": "%-H", "hh": "%I", "h": "%-I", "mm": "%M", "m": "%-M", "ss": "%S", "s": "%-S", "SSS": "%L",
	"Z": "%z", "ZZ": "%:z", "z": "%Z",
}

// format translates a Joda date pattern. Each field gets its own placeholder, because a space between two fields may
// separate two arguments of a command.
func (ps *placeholders) format(time, pattern, inner string) (string, bool) {
	marked, err := java.ReplaceFields(pattern, func(field string) (string, bool) {
		directive, known := directives[field]
		return ps.mark(placeholder{kind: timePlaceholder, source: time, format: directive, inner: inner}), known
	})
	return marked, err == nil
}

// formatTime returns the shortest expression that prints a time.
func formatTime(time, format string) string {
	switch shifted := dayShift.FindStringSubmatch(time); {
	case shifted != nil && format == "%Y-%m-%d":
		return "ds_add(ds, " + shifted[1] + ")"
	case time == now && format == "%Y-%m-%d":
		return "ds"
	case time == now && format == "%Y%m%d":
		return "ds_nodash"
	default:
		return fmt.Sprintf("strftime(%s, %q)", time, format)
	}
}
