package web

import (
	"math"
)

// chart is a row of bars. Its measures are in percent.
type chart struct {
	Bars []bar
	// Top labels the top of the scale.
	Top string
}

type bar struct {
	X, Y, Width, Height float64
	// Class is a state.
	Class, Title, URL string
	// Glyph marks a bar that is not the usual kind.
	Glyph string
}

// barAt returns the ith of so many bars, which stands on base.
func barAt(i, count int, base, height float64) bar {
	const filled = 0.8
	width := 100 / float64(count)
	return bar{X: round(width * (float64(i) + (1-filled)/2)), Width: round(width * filled), Y: round(100 - base - height), Height: round(height)}
}

// Middle is where the bar's glyph goes.
func (b bar) Middle() float64 { return round(b.X + b.Width/2) }

func round(value float64) float64 { return math.Round(value*100) / 100 }
