package java

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// PatternError reports letters that mean nothing in a date pattern.
type PatternError struct{ Letters string }

func (e *PatternError) Error() string {
	return fmt.Sprintf("%.20q means nothing in a date pattern: put plain text in single quotes", e.Letters)
}

// ReplaceFields replaces each field of a date pattern, such as yyyy, with the result of calling field, and removes the
// pattern's quotes. If field reports false, the error is a *PatternError.
func ReplaceFields(pattern string, field func(letters string) (string, bool)) (string, error) {
	var out strings.Builder
	for rest, quoted := pattern, false; rest != ""; {
		piece := rest[:1]
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "''"):
			piece = "''"
			out.WriteByte(c)
		case c == '\'':
			quoted = !quoted
		case quoted || (c < 'a' || c > 'z') && (c < 'A' || c > 'Z'):
			out.WriteByte(c)
		default:
			piece = strings.TrimSuffix(rest, strings.TrimLeft(rest, piece))
			text, known := field(piece)
			if !known {
				return "", &PatternError{piece}
			}
			out.WriteString(text)
		}
		rest = rest[len(piece):]
	}
	return out.String(), nil
}

// commonLetters formats a pattern field that SimpleDateFormat and Joda-Time agree on. The field is count times letter.
func commonLetters(t time.Time, letter byte, count int) (string, bool) {
	switch {
	case letter == 'G':
		return "AD", true
	case letter == 'y':
		return year(t.Year(), count), true
	case letter == 'M' && count >= 4:
		return t.Format("January"), true
	case letter == 'M' && count == 3:
		return t.Format("Jan"), true
	case letter == 'E' && count >= 4:
		return t.Format("Monday"), true
	case letter == 'E':
		return t.Format("Mon"), true
	case letter == 'a':
		return t.Format("PM"), true
	case letter == 'z' && count < 4:
		return t.Format("MST"), true
	}
	n, ok := map[byte]int{
		'D': t.YearDay(), 'M': int(t.Month()), 'd': t.Day(), 'm': t.Minute(), 's': t.Second(),
		'H': t.Hour(), 'k': (t.Hour()+23)%24 + 1, 'K': t.Hour() % 12, 'h': (t.Hour()+11)%12 + 1,
	}[letter]
	return padded(n, count), ok
}

func padded(n, count int) string { return fmt.Sprintf("%0*d", count, n) }

func year(n, count int) string {
	if count == 2 {
		n %= 100
	}
	return padded(n, count)
}

// DayOfWeek counts from Monday, 1, to Sunday, 7.
func DayOfWeek(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func Millis(t time.Time) int { return t.Nanosecond() / int(time.Millisecond) }

// FormatDate prints t in UTC as SimpleDateFormat does in the United States, where a week begins on Sunday and the first
// week of a year holds 1 January.
func FormatDate(t time.Time, pattern string) (string, error) {
	if strings.Count(pattern, "'")%2 == 1 {
		return "", errors.New("the date pattern has a quote that does not end: close it, or write '' for the sign itself")
	}
	return ReplaceFields(pattern, func(field string) (string, bool) { return javaLetters(t.UTC(), field[0], len(field)) })
}

func javaLetters(t time.Time, letter byte, count int) (string, bool) {
	saturday := t.AddDate(0, 0, int(time.Saturday-t.Weekday()))
	switch {
	case letter == 'Y':
		return year(saturday.Year(), count), true
	case letter == 'w':
		return padded((saturday.YearDay()+6)/7, count), true
	case letter == 'W':
		return padded((t.Day()+int(time.Saturday-t.Weekday())+6)/7, count), true
	case letter == 'F':
		return padded((t.Day()+6)/7, count), true
	case letter == 'u':
		return padded(DayOfWeek(t), count), true
	case letter == 'S':
		return padded(Millis(t), count), true
	case letter == 'L':
		return commonLetters(t, 'M', count)
	case letter == 'z' && count >= 4:
		return "Coordinated Universal Time", true
	case letter == 'Z':
		return "+0000", true
	case letter == 'X':
		return "Z", count <= 3
	default:
		return commonLetters(t, letter, count)
	}
}

// FormatJodaDate prints t as Joda-Time does. Its only error is a *PatternError.
func FormatJodaDate(t time.Time, pattern string) (string, error) {
	return ReplaceFields(pattern, func(field string) (string, bool) { return jodaLetters(t, field[0], len(field)) })
}

func jodaLetters(t time.Time, letter byte, count int) (string, bool) {
	weekYear, week := t.ISOWeek()
	switch {
	case letter == 'Z' && count == 1:
		return t.Format("-0700"), true
	case letter == 'Z' && count == 2:
		return t.Format("-07:00"), true
	case letter == 'Z':
		return t.Location().String(), true
	case letter == 'S': // S is a fraction, so it is cut and padded on the right.
		return (padded(Millis(t), 3) + strings.Repeat("0", count))[:count], true
	case letter == 'Y': // In Joda, Y is the year of the era and not the week year.
		return year(t.Year(), count), true
	case letter == 'x':
		return year(weekYear, count), true
	case letter == 'C':
		return padded(t.Year()/100, count), true
	case letter == 'w':
		return padded(week, count), true
	case letter == 'e':
		return padded(DayOfWeek(t), count), true
	default:
		return commonLetters(t, letter, count)
	}
}

// JodaLayout is the Go layout in which a Joda DateTime prints itself.
const JodaLayout = "2006-01-02T15:04:05.000Z07:00"
