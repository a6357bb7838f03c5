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

// The most that is drawn whole, and the most boxes in the neighbourhood that is drawn otherwise.
const (
	maxBoxes, maxArrows = 150, 600
	maxNeighbourhood    = 40
)

// diagram is a graph to draw. draw fills in its measures.
type diagram struct {
	Boxes         []box
	Arrows        []arrow
	Width, Height float64
	// Total is set to the number of boxes in all when only the neighbourhood of Focus is drawn.
	Total int
	Focus string
}

type box struct {
	// Key names it in the query's "around".
	Key         string
	Label, Note string
	// State is "" where there is none, and Class may add folded or asset.
	State, Class string
	URL          string
	// Hidden counts its neighbours that are not drawn, and HiddenURL leads to them.
	Hidden      int
	HiddenURL   string
	X, Y, Width float64
}

type arrow struct {
	layout.Edge
	Class, Title, Path string
}

// The most characters of a box's two lines.
const longestLabel, longestNote = 28, 34

// ShortLabel and ShortNote fit into the box.
func (b box) ShortLabel() string { return truncate(b.Label, longestLabel) }
func (b box) ShortNote() string  { return truncate(b.Note, longestNote) }

// Indent is where the text begins: after the glyph, or else as far in as it ends.
func (b box) Indent() int {
	if b.State == "" {
		return 19
	}
	return 30
}

// draw lays the diagram out. If it is too large, only a neighbourhood is kept: of the box that the query names, or
// else of the one at focus.
func (d *diagram) draw(r *http.Request, focus int) {
	// The widths of a column of each line's text, and of the glyph and the padding.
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

// keepNeighbourhood keeps the boxes that are nearest before and behind one.
func (d *diagram) keepNeighbourhood(focus int) {
	const mostPerBox = 12
	type step struct{ box, side int }
	sides := make([][2][]int, len(d.Boxes))
	for _, a := range d.Arrows {
		sides[a.To][0], sides[a.From][1] = append(sides[a.To][0], a.From), append(sides[a.From][1], a.To)
	}
	kept := map[int]int{focus: 0}
	boxes := []box{d.Boxes[focus]}
	for todo := []step{{focus, 0}, {focus, 1}}; len(todo) > 0; todo = todo[1:] {
		neighbours := sides[todo[0].box][todo[0].side]
		for _, next := range neighbours[:min(len(neighbours), mostPerBox)] {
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
