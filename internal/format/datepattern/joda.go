package datepattern

import (
	"strings"
	"time"
)

// Joda prints t as Joda-Time does. Its only error is a *LetterError.
func Joda(t time.Time, pattern string) (string, error) {
	return format(t, pattern, jodaLetters)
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
	case letter == 'S': // A fraction, so it is cut and padded on the right.
		return (padded(millis(t), 3) + strings.Repeat("0", count))[:count], true
	case letter == 'Y': // The year of the era here, not Java's week year.
		return year(t.Year(), count), true
	case letter == 'x':
		return year(weekYear, count), true
	case letter == 'C':
		return padded(t.Year()/100, count), true
	case letter == 'w':
		return padded(week, count), true
	case letter == 'e':
		return padded(dayFromMonday(t), count), true
	default:
		return commonLetters(t, letter, count)
	}
}
