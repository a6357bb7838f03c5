package job

import (
	"fmt"
	"strings"
	"time"
)

// formatDate prints t by a Joda pattern, with English names.
func formatDate(t time.Time, pattern string) (value, error) {
	var out strings.Builder
	quoted := false
	for pattern != "" {
		c, width := pattern[0], 1
		switch {
		case strings.HasPrefix(pattern, "''"):
			out.WriteByte('\'')
			width = 2
		case c == '\'':
			quoted = !quoted
		case quoted || !isLetter(c):
			out.WriteByte(c)
		default:
			width = len(pattern) - len(strings.TrimLeft(pattern, pattern[:1]))
			text, ok := formatLetters(t, c, width)
			if !ok {
				return nil, &tokenError{"the date pattern has an unknown letter; put plain text in single quotes", pattern[:width]}
			}
			out.WriteString(text)
		}
		pattern = pattern[width:]
	}
	return bounded(out.String())
}

// formatLetters prints a run of count equal letters.
func formatLetters(t time.Time, letter byte, count int) (string, bool) {
	if layout := textLayout(letter, count); layout != "" {
		return t.Format(layout), true
	}
	switch letter {
	case 'G':
		return "AD", true
	case 'Z':
		return t.Location().String(), true
	case 'S': // A fraction, so it is cut and padded on the right.
		return (fmt.Sprintf("%03d", millisOfSecond(t)) + strings.Repeat("0", count))[:count], true
	}
	n, ok := patternNumber(t, letter)
	if count == 2 && strings.IndexByte("yYx", letter) >= 0 {
		n %= 100
	}
	return fmt.Sprintf("%0*d", count, n), ok
}

// textLayout returns Go's layout for the letters that it can print.
func textLayout(letter byte, count int) string {
	switch {
	case letter == 'M' && count >= 4:
		return "January"
	case letter == 'M' && count == 3:
		return "Jan"
	case letter == 'E' && count >= 4:
		return "Monday"
	case letter == 'E':
		return "Mon"
	case letter == 'a':
		return "PM"
	case letter == 'z' && count < 4:
		return "MST"
	case letter == 'Z' && count == 1:
		return "-0700"
	case letter == 'Z' && count == 2:
		return "-07:00"
	default:
		return ""
	}
}

func patternNumber(t time.Time, letter byte) (int, bool) {
	weekYear, week := t.ISOWeek()
	switch letter {
	case 'y', 'Y': // Y is the year of the era here, not Java's week year.
		return t.Year(), true
	case 'C':
		return t.Year() / 100, true
	case 'x':
		return weekYear, true
	case 'w':
		return week, true
	case 'e':
		return dayOfWeek(t), true
	case 'D':
		return t.YearDay(), true
	case 'M':
		return int(t.Month()), true
	case 'd':
		return t.Day(), true
	case 'H':
		return t.Hour(), true
	case 'k':
		return (t.Hour()+23)%24 + 1, true
	case 'K':
		return t.Hour() % 12, true
	case 'h':
		return (t.Hour()+11)%12 + 1, true
	case 'm':
		return t.Minute(), true
	case 's':
		return t.Second(), true
	default:
		return 0, false
	}
}
