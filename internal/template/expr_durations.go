package template

import (
	"cmp"
	"errors"
	"math/big"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

const day = 24 * time.Hour

var errLongDuration = errors.New("a duration is at most 292 years: step through years with AddDate")

// duration is a written duration or the difference of two times. To the type checker it is a time.Duration.
type duration struct {
	// Duration is the elapsed time, with 24 hours for each written day. Methods such as Hours read it.
	time.Duration
	// step is the duration in calendar days and elapsed time. It is used when the duration is added to a time.
	step timetable.CalendarDuration
	// clockChange is how far the clocks were put forward within a difference of times.
	clockChange time.Duration
	// inDays is set if the duration was written with days or weeks.
	inDays bool
}

func writtenDuration(step timetable.CalendarDuration) duration {
	return duration{Duration: step.Length(), step: step, inDays: step.Days != 0}
}

// between returns the difference of two times. If they have the same time of day, it is a step of calendar days.
func between(from, to time.Time) (duration, error) {
	d := duration{Duration: to.Sub(from), clockChange: timetable.ClockChange(from, to)}
	if !from.Add(d.Duration).Equal(to) {
		return duration{}, errLongDuration
	}
	d.step.Elapsed = d.Duration
	if days := (timetable.CalendarDuration{Days: int(d.onClock() / day)}); days.AddTo(from, to.Location()).Equal(to) {
		d.step = days
	}
	return d, nil
}

// onClock returns the duration as wall clocks measure it, so that even a day with a clock change has 24 hours.
func (d duration) onClock() time.Duration { return d.Duration + d.clockChange }

// lengths returns the lengths by which two durations are compared and divided. If either was written in days, both are
// measured on the clock, so that the day of a clock change equals 1d but not 24h.
func (d duration) lengths(other duration) (time.Duration, time.Duration) {
	if d.inDays || other.inDays {
		return d.onClock(), other.onClock()
	}
	return d.Duration, other.Duration
}

func (d duration) compare(other duration) int { return cmp.Compare(d.lengths(other)) }

// String keeps written days as days, so that duration() reads the text back with the same meaning.
func (d duration) String() string {
	if d.inDays && cmp.Compare(d.step.Days, 0) != -cmp.Compare(d.step.Elapsed, 0) {
		return d.step.String()
	}
	return d.Duration.String()
}

// plus returns d + times * other. A part of a day becomes elapsed time.
func (d duration) plus(times *big.Rat, other duration) (_ duration, err error) {
	add := func(a, b time.Duration) time.Duration {
		sum := new(big.Rat).Mul(times, big.NewRat(int64(b), 1))
		nanoseconds := round(sum.Add(sum, big.NewRat(int64(a), 1))).Num()
		if !nanoseconds.IsInt64() {
			err = errLongDuration
		}
		return time.Duration(nanoseconds.Int64())
	}
	wholeDays := add(time.Duration(d.step.Days)*day, time.Duration(other.step.Days)*day).Truncate(day)
	sum := duration{
		Duration:    add(d.Duration, other.Duration),
		step:        timetable.CalendarDuration{Days: int(wholeDays / day), Elapsed: add(d.step.Length(), other.step.Length()) - wholeDays},
		clockChange: add(d.clockChange, other.clockChange),
		inDays:      d.inDays || other.inDays,
	}
	return sum, err
}

// timeArithmetic applies an operator to two values, of which at least one is a time or a duration.
func (e *evaluation) timeArithmetic(left, right any, operator string) (any, error) {
	if _, timeIsSecond := right.(time.Time); timeIsSecond && operator == "+" || isNumber(left) && operator == "*" {
		left, right = right, left
	}
	t, leftIsTime := left.(time.Time)
	d, leftIsDuration := left.(duration)
	from, rightIsTime := right.(time.Time)
	other, rightIsDuration := right.(duration)
	switch {
	case leftIsTime && rightIsDuration && operator == "+":
		return other.step.AddTo(t, t.Location()), nil
	case leftIsTime && rightIsDuration && operator == "-":
		return other.step.Neg().AddTo(t, t.Location()), nil
	case leftIsTime && rightIsTime && operator == "-":
		return between(from, t)
	case leftIsDuration && rightIsDuration && operator == "+":
		return d.plus(big.NewRat(1, 1), other)
	case leftIsDuration && rightIsDuration && operator == "-":
		return d.plus(big.NewRat(-1, 1), other)
	case leftIsDuration && rightIsDuration && operator == "/":
		x, y := d.lengths(other)
		return e.arithmetic(int(x), int(y), "/")
	case leftIsDuration && isNumber(right) && operator == "*":
		times, err := exact(right)
		if err != nil {
			return nil, err
		}
		return duration{}.plus(times, d)
	default:
		return nil, models.Quotef("cannot apply %s to %s and %s: convert text with date() or duration()", operator, dag.Describe(left), dag.Describe(right))
	}
}
