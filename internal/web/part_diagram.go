package web

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tideway-scheduler/tideway/internal/web/layout"
)

// If a diagram exceeds maxBoxes or maxArrows, only the maxNeighbourhood boxes nearest to one box are drawn.
const (
	maxBoxes, maxArrows = 150, 600
	maxNeighbourhood    = 40
)

// diagram is a graph of boxes and arrows. draw fills in their positions and sizes.
type diagram struct {
	Boxes         []box
	Arrows        []arrow
	Width, Height float64
	// Total is the number of boxes in the whole graph if only the boxes near Focus are drawn, and otherwise 0.
	Total int
	Focus string
}

type box struct {
	// Key identifies the box in the query parameter "around".
	Key         string
	Label, Note string
	// State and Class are CSS classes. State is "" outside a run, and Class may be "folded" or "asset".
	State, Class string
	URL          string
	// Hidden counts the neighbours that are not drawn, and HiddenURL centres the diagram on this box to show them.
	Hidden      int
	HiddenURL   string
	X, Y, Width float64
}

type arrow struct {
	layout.Edge
	Class, Title, Path string
}

// A box's label and note are cut to this many characters.
const maxLabelLength, maxNoteLength = 28, 34

func (b box) ShortLabel() string { return truncate(b.Label, maxLabelLength) }
func (b box) ShortNote() string  { return truncate(b.Note, maxNoteLength) }

// Indent is the X of the box's text, which leaves room for the glyph of a state.
func (b box) Indent() int {
	if b.State == "" {
		return 19
	}
	return 30
}

// draw lays the diagram out. If it is too large, only the neighbourhood of one box is kept: the box that the query's
// "around" names, or else the one at the index focus.
func (d *diagram) draw(r *http.Request, focus int) {
	// These are widths in pixels: a character of the label, a character of the note, and the glyph with the padding.
	const labelColumn, noteColumn, frame = 7.9, 6.7, 40
	query := r.URL.Query()
	if asked := slices.IndexFunc(d.Boxes, func(b box) bool { return b.Key == query.Get("around") }); asked >= 0 {
		focus = asked
	}
	if len(d.Boxes) > maxBoxes || len(d.Arrows) > maxArrows {
		d.keepNeighbourhood(focus)
	}
	widths, edges := make([]float64, len(d.Boxes)), make([]layout.Edge, len(d.Arrows))
	for i := range d.Boxes {
		b := &d.Boxes[i]
		b.Width = math.Ceil(frame + max(labelColumn*float64(ansi.StringWidth(b.ShortLabel())), noteColumn*float64(ansi.StringWidth(b.ShortNote()))))
		widths[i] = b.Width
		if b.Hidden > 0 {
			query.Set("around", b.Key)
			b.HiddenURL = withQuery("", query)
		}
	}
	for i := range d.Arrows {
		edges[i] = d.Arrows[i].Edge
	}
	drawing := layout.Draw(widths, edges)
	d.Width, d.Height = math.Ceil(drawing.Width), math.Ceil(drawing.Height)
	for i, at := range drawing.Nodes {
		d.Boxes[i].X, d.Boxes[i].Y = math.Round(at.X), math.Round(at.Y-layout.NodeHeight/2)
	}
	for i, route := range drawing.Routes {
		d.Arrows[i].Path = pathOf(route)
	}
}

// pathOf returns the SVG path of a layout.Drawing's route.
func pathOf(route []layout.Point) string {
	var path strings.Builder
	for pair := range slices.Chunk(route, 2) {
		from, to, command := pair[0], pair[1], "L"
		if path.Len() == 0 {
			command = "M"
		}
		fmt.Fprintf(&path, "%s%.0f %.0f", command, from.X, from.Y)
		if from != to {
			fmt.Fprintf(&path, "C%.0[1]f %.0[2]f %.0[1]f %.0[3]f %.0[4]f %.0[3]f", (from.X+to.X)/2, from.Y, to.Y, to.X)
		}
	}
	return path.String()
}

// keepNeighbourhood drops all boxes but the nearest ancestors and descendants of the box at focus.
func (d *diagram) keepNeighbourhood(focus int) {
	const maxPerBox = 12
	type step struct{ box, side int }
	sides := make([][2][]int, len(d.Boxes))
	for _, a := range d.Arrows {
		sides[a.To][0], sides[a.From][1] = append(sides[a.To][0], a.From), append(sides[a.From][1], a.To)
	}
	kept := map[int]int{focus: 0}
	boxes := []box{d.Boxes[focus]}
	for todo := []step{{focus, 0}, {focus, 1}}; len(todo) > 0; todo = todo[1:] {
		neighbours := sides[todo[0].box][todo[0].side]
		for _, next := range neighbours[:min(len(neighbours), maxPerBox)] {
			if _, has := kept[next]; !has && len(boxes) < maxNeighbourhood {
				kept[next], boxes, todo = len(boxes), append(boxes, d.Boxes[next]), append(todo, step{next, todo[0].side})
			}
		}
	}
	var arrows []arrow
	for _, a := range d.Arrows {
		from, hasFrom := kept[a.From]
		to, hasTo := kept[a.To]
		a.From, a.To = from, to
		switch {
		case hasFrom && hasTo:
			arrows = append(arrows, a)
		case hasFrom:
			boxes[from].Hidden++
		case hasTo:
			boxes[to].Hidden++
		}
	}
	boxes[0].Class += " focus"
	d.Total, d.Focus, d.Boxes, d.Arrows = len(d.Boxes), boxes[0].Key, boxes, arrows
}
