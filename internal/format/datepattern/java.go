package datepattern

import (
	"errors"
	"strings"
	"time"
)

// Java prints t in UTC as SimpleDateFormat does in the United States, where a week begins on Sunday and the first of
// a year holds 1 January.
func Java(t time.Time, pattern string) (string, error) {
	if strings.Count(pattern, "'")%2 == 1 {
		return "", errors.New("the date pattern has a quote that does not end: close it, or write '' for the sign itself")
	}
	return format(t.UTC(), pattern, javaLetters)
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
		return padded(dayFromMonday(t), count), true
	case letter == 'S':
		return padded(millis(t), count), true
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
