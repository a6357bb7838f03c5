package web

import (
	"time"
)

type tick struct {
	X     float64
	Label string
	// At is set in place of Label if the axis shows times of day, which the script puts into the viewer's zone.
	At time.Time
}

type segment struct {
	X, Width float64
	// Class is the CSS class: "waited" or a state.
	Class string
}

// scale maps a time to its position on an axis, in percent.
type scale struct{ from, to time.Time }

func (s scale) at(t time.Time) float64 {
	return round(min(100, max(0, 100*float64(t.Sub(s.from))/float64(max(1, s.to.Sub(s.from))))))
}

func (s scale) segment(from, to time.Time, class string) segment {
	const thinnest = 0.3
	x := min(s.at(from), 100-thinnest)
	return segment{X: x, Width: max(thinnest, round(s.at(to)-x)), Class: class}
}

// tickStep returns a round interval that divides the span into at most six steps.
func tickStep(span time.Duration) time.Duration {
	const most = 6
	const ms, s, m, h = time.Millisecond, time.Second, time.Minute, time.Hour
	for _, step := range []time.Duration{
		5 * ms, 20 * ms, 50 * ms, 100 * ms, 250 * ms, 500 * ms, s, 2 * s, 5 * s, 10 * s, 30 * s, m, 2 * m, 5 * m, 10 * m, 30 * m, h, 2 * h, 4 * h, 12 * h,
	} {
		if span <= most*step {
			return step
		}
	}
	return (span / most).Truncate(24*time.Hour) + 24*time.Hour
}
