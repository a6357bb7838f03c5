package web

import (
	"math"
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

// barAt returns bar i of count, whose lower edge is at the height base.
func barAt(i, count int, base, height float64) bar {
	const filled = 0.8
	width := 100 / float64(count)
	return bar{X: round(width * (float64(i) + (1-filled)/2)), Width: round(width * filled), Y: round(100 - base - height), Height: round(height)}
}

// Middle is the X of the bar's centre, where its glyph goes.
func (b bar) Middle() float64 { return round(b.X + b.Width/2) }

func round(value float64) float64 { return math.Round(value*100) / 100 }
