// Package datepattern prints times by the patterns of Java's libraries, such as yyyy-MM-dd, with English names.
package datepattern

import (
	"fmt"
	"iter"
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

// Pieces cuts a pattern, and says of each piece whether it is a field, such as yyyy. The others are text, without the
// pattern's quotes.
func Pieces(pattern string) iter.Seq2[string, bool] {
	return func(yield func(piece string, isField bool) bool) {
		for rest, quoted := pattern, false; rest != ""; {
			piece, more := rest[:1], true
			switch c := rest[0]; {
			case strings.HasPrefix(rest, "''"):
				piece, more = "''", yield("'", false)
			case c == '\'':
				quoted = !quoted
			case quoted || (c < 'a' || c > 'z') && (c < 'A' || c > 'Z'):
				more = yield(piece, false)
			default:
				piece = strings.TrimSuffix(rest, strings.TrimLeft(rest, piece))
				more = yield(piece, true)
			}
			if !more {
				return
			}
			rest = rest[len(piece):]
		}
	}
}

func format(t time.Time, pattern string, letters dialect) (string, error) {
	var out strings.Builder
	for piece, isField := range Pieces(pattern) {
		text, known := piece, true
		if isField {
			text, known = letters(t, piece[0], len(piece))
		}
		if !known {
			return "", &LetterError{piece}
		}
		out.WriteString(text)
	}
	return out.String(), nil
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
