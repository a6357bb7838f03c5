package timetable

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"
	"unicode"
)

// maxDurationLength keeps the arithmetic on a duration's digits small.
const maxDurationLength = 100

type unit struct {
	size time.Duration
	// names are the spellings that parsing accepts. Formatting uses the first.
	names []string
}

// units are in falling order of size.
var units = []unit{
	{7 * day, []string{"w", "week", "weeks"}},
	{day, []string{"d", "day", "days"}},
	{time.Hour, []string{"h", "hr", "hrs", "hour", "hours"}},
	{time.Minute, []string{"m", "min", "mins", "minute", "minutes"}},
	{time.Second, []string{"s", "sec", "secs", "second", "seconds"}},
	{time.Millisecond, []string{"ms", "millisecond", "milliseconds"}},
	{time.Microsecond, []string{"us", "µs"}},
	{time.Nanosecond, []string{"ns"}},
}

var errDurationForm = errors.New("write it as 90s, 5m, 1h30m, 2d or a number of seconds")

// ParseDuration reads 90s, 1h30m, 1d12h, 500ms, -3h, "5 minutes" or a number of seconds. A day is
// 24 hours, which suits a timeout. What is added to a date is read with ParseCalendarDuration.
func ParseDuration(text string) (time.Duration, error) {
	d, err := ParseCalendarDuration(text)
	return d.Length(), err
}

func parseCalendarDuration(text string) (CalendarDuration, error) {
	rest, negative := strings.CutPrefix(text, "-")
	if !negative {
		rest = strings.TrimPrefix(rest, "+")
	}
	if rest == "" || len(rest) > maxDurationLength {
		return CalendarDuration{}, errDurationForm
	}
	if strings.TrimFunc(rest, isNumeral) == "" {
		rest += "s"
	}
	// total and inDays count nanoseconds. inDays is the part of total that was written in days or weeks.
	total, inDays := new(big.Rat), new(big.Rat)
	for rest != "" {
		var number, name string
		number, rest = cutWhile(rest, isNumeral)
		name, rest = cutWhile(rest, unicode.IsLetter)
		count, ok := new(big.Rat).SetString(number)
		if !ok {
			return CalendarDuration{}, errDurationForm
		}
		size, err := unitSize(name)
		if err != nil {
			return CalendarDuration{}, err
		}
		if negative {
			count.Neg(count)
		}
		total.Add(total, count.Mul(count, big.NewRat(int64(size), 1)))
		if size >= day {
			inDays.Add(inDays, count)
		}
	}
	length, calendar := new(big.Int).Quo(total.Num(), total.Denom()), new(big.Int).Quo(inDays.Num(), inDays.Denom())
	if !length.IsInt64() || !calendar.IsInt64() {
		return CalendarDuration{}, fmt.Errorf("it is too long; use at most %dd", math.MaxInt64/day)
	}
	wholeDays := time.Duration(calendar.Int64()).Truncate(day)
	return CalendarDuration{Days: int(wholeDays / day), Elapsed: time.Duration(length.Int64()) - wholeDays}, nil
}

func isNumeral(r rune) bool { return '0' <= r && r <= '9' || r == '.' }

// cutWhile splits text after its leading runes that satisfy keep, and drops the spaces that follow them.
func cutWhile(text string, keep func(rune) bool) (head, rest string) {
	rest = strings.TrimLeftFunc(text, keep)
	return text[:len(text)-len(rest)], strings.TrimSpace(rest)
}

func unitSize(name string) (time.Duration, error) {
	if name == "M" {
		return 0, errors.New("the unit M could be minutes or months; write m for minutes, and a month in days, such as 30d")
	}
	name = strings.ToLower(name)
	if slices.Contains([]string{"mo", "month", "months", "y", "year", "years"}, name) {
		return 0, errors.New("months and years vary in length; write days, such as 30d, or for a schedule @monthly or @yearly")
	}
	for _, u := range units {
		if slices.Contains(u.names, name) {
			return u.size, nil
		}
	}
	return 0, errDurationForm
}

// FormatDuration writes d briefly and exactly, as in 1h30m or 2d. ParseDuration reads it back.
func FormatDuration(d time.Duration) string {
	// Weeks are left out: 30d is easier to read than 4w2d.
	return formatIn(units[1:], d)
}

func formatIn(units []unit, d time.Duration) string {
	if d == 0 {
		return "0s"
	}
	var text strings.Builder
	rest := uint64(d)
	if d < 0 {
		text.WriteByte('-')
		rest = -rest
	}
	for _, u := range units {
		if count := rest / uint64(u.size); count > 0 {
			fmt.Fprint(&text, count, u.names[0])
		}
		rest %= uint64(u.size)
	}
	return text.String()
}

// CalendarDuration is a written duration that keeps its calendar days (d, w) apart from its elapsed time. Across a
// clock change 1d keeps the time of day, and 24h does not.
type CalendarDuration struct {
	Days    int           `json:"days,omitempty"`
	Elapsed time.Duration `json:"elapsed,omitempty"`
}

// ParseCalendarDuration reads what ParseDuration reads. A part of a day is elapsed time, so 1.5d is 1d12h.
func ParseCalendarDuration(text string) (CalendarDuration, error) {
	d, err := parseCalendarDuration(strings.TrimSpace(text))
	if err != nil {
		return CalendarDuration{}, fmt.Errorf("%.40q is not a duration: %w", text, err)
	}
	return d, nil
}

// Length returns the length of d where no clock changes, with days of 24 hours.
func (d CalendarDuration) Length() time.Duration { return time.Duration(d.Days)*day + d.Elapsed }

func (d CalendarDuration) Neg() CalendarDuration {
	return CalendarDuration{Days: -d.Days, Elapsed: -d.Elapsed}
}

// AddTo returns the time d after t, in zone. It steps the days first, and keeps the time of day. Where a clock change
// skips or repeats that time, it takes the instant at which a daily cron for it fires.
func (d CalendarDuration) AddTo(t time.Time, zone *time.Location) time.Time {
	if d.Days != 0 {
		t = fromWall(toWall(t, zone).AddDate(0, 0, d.Days), zone)
	}
	return t.Add(d.Elapsed).In(zone)
}

// String writes d briefly and exactly, as in 1d12h or 36h. ParseCalendarDuration reads it back, unless its parts
// differ in sign, which only arithmetic brings about.
func (d CalendarDuration) String() string {
	elapsed := formatIn(units[2:], d.Elapsed)
	switch {
	case d.Days == 0:
		return elapsed
	case d.Elapsed == 0:
		return fmt.Sprintf("%dd", d.Days)
	case d.Days < 0 && d.Elapsed > 0:
		return fmt.Sprintf("%dd+%s", d.Days, elapsed)
	case d.Days < 0:
		return fmt.Sprintf("%dd%s", d.Days, elapsed[1:])
	default:
		return fmt.Sprintf("%dd%s", d.Days, elapsed)
	}
}
