// Package datepattern prints times by the patterns of Java's libraries, such as yyyy-MM-dd, with English names.
package datepattern

import (
	"fmt"
	"strings"
	"time"
)

// LetterError is that of letters which mean nothing in a pattern.
type LetterError struct{ Letters string }

func (e *LetterError) Error() string {
	return fmt.Sprintf("%.20q means nothing in a date pattern: put plain text in single quotes", e.Letters)
}

// dialect prints a run of count equal letters, if it knows the letter.
type dialect func(t time.Time, letter byte, count int) (string, bool)

// format also reports whether the pattern ends inside quotes.
func format(t time.Time, pattern string, letters dialect) (text string, quoted bool, err error) {
	var out strings.Builder
	for pattern != "" {
		c, width := pattern[0], 1
		isLetter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		switch {
		case strings.HasPrefix(pattern, "''"):
			out.WriteByte('\'')
			width = 2
		case c == '\'':
			quoted = !quoted
		case quoted || !isLetter:
			out.WriteByte(c)
		default:
			width = len(pattern) - len(strings.TrimLeft(pattern, pattern[:1]))
			text, ok := letters(t, c, width)
			if !ok {
				return "", false, &LetterError{pattern[:width]}
			}
			out.WriteString(text)
		}
		pattern = pattern[width:]
	}
	return out.String(), quoted, nil
}

// commonLetters is the dialect of the letters on which the others agree.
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
	n, ok := commonNumber(t, letter)
	return padded(n, count), ok
}

func commonNumber(t time.Time, letter byte) (int, bool) {
	switch letter {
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

func padded(n, count int) string { return fmt.Sprintf("%0*d", count, n) }

func year(n, count int) string {
	if count == 2 {
		n %= 100
	}
	return padded(n, count)
}

// dayFromMonday counts from 1.
func dayFromMonday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func millis(t time.Time) int { return t.Nanosecond() / int(time.Millisecond) }
