package web

import (
	"math"
	"time"
)

// chart is a bar chart. Its measures are in percent.
type chart struct {
	Bars []bar
	// Top is the label of the highest value on the scale.
	Top string
}

type bar struct {
	X, Y, Width, Height float64
	// Class is the CSS class: "waited" or a state.
	Class, Title, URL string
	// Glyph is drawn above a bar that did not succeed, so that colour is not the only sign.
	Glyph string
}

// barAt positions bar i in a chart of count bars. base is the height of its lower edge, for stacking bars.
func barAt(i, count int, base, height float64) bar {
	const filled = 0.8
	width := 100 / float64(count)
	return bar{X: round(width * (float64(i) + (1-filled)/2)), Width: round(width * filled), Y: round(100 - base - height), Height: round(height)}
}

// Middle is the X of the bar's centre, where its glyph goes.
func (b bar) Middle() float64 { return round(b.X + b.Width/2) }

func round(value float64) float64 { return math.Round(value*100) / 100 }

type tick struct {
	X     float64
	Label string
	// At is set in place of Label if the axis shows times of day. static/time.js shows it in the viewer's zone.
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
