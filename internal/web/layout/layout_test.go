package layout

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestNodesNeverOverlapAndRoutesJoinThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		widths := rapid.SliceOfN(rapid.Float64Range(40, 200), 1, 12).Draw(t, "widths")
		node := rapid.IntRange(0, len(widths)-1)
		edges := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Edge { return Edge{node.Draw(t, "from"), node.Draw(t, "to")} })).Draw(t, "edges")
		d := Draw(widths, edges)
		for i, a := range d.Nodes {
			require.True(t, a.X > 0 && a.X+widths[i] < d.Width && a.Y > NodeHeight/2 && a.Y+NodeHeight/2 < d.Height, "node %d is outside", i)
			for j, b := range d.Nodes[:i] {
				require.True(t, a.X > b.X+widths[j] || b.X > a.X+widths[i] || math.Abs(a.Y-b.Y) > NodeHeight, "nodes %d and %d overlap", i, j)
			}
		}
		for i, e := range edges {
			if route := d.Routes[i]; e.From != e.To {
				require.Equal(t, []float64{d.Nodes[e.From].Y, d.Nodes[e.To].Y}, []float64{route[0].Y, route[len(route)-1].Y})
			}
		}
	})
}

func TestTwoChainsAreDrawnStraightFromLeftToRight(t *testing.T) {
	d := Draw([]float64{50, 50, 50, 50}, []Edge{{0, 3}, {1, 2}})
	assert.Equal(t, []float64{d.Nodes[0].Y, d.Nodes[1].Y}, []float64{d.Nodes[3].Y, d.Nodes[2].Y})
	assert.Less(t, d.Nodes[0].X, d.Nodes[3].X)
}
