// Package layout places the nodes of a directed graph in columns, from left to right, with few crossings. It follows
// Sugiyama's method with cheap, deterministic heuristics, because a live page is laid out again on every poll.
package layout

import (
	"cmp"
	"math"
	"slices"
)

// The measures of a drawing, in pixels.
const (
	NodeHeight = 44
	columnGap  = 48
	rowGap     = 14
	// dummyHeight is the room that an edge takes in a column that it passes through.
	dummyHeight = 2
	margin      = 10
	sweeps      = 4
)

// Edge connects two nodes, given by their indexes.
type Edge struct{ From, To int }

type Point struct{ X, Y float64 }

type Drawing struct {
	Width, Height float64
	// Nodes holds the middle of each node's left side.
	Nodes []Point
	// Routes holds the points of each edge, in pairs. A curve joins the points of a pair, and a straight line joins one
	// pair to the next. An edge that closes a cycle runs from right to left, and a self-loop has no points.
	Routes [][]Point
}

// cell is a place in a column. It holds a node, or a dummy that reserves room for edges that pass through the column.
type cell struct {
	column, order int
	y, height     float64
	left, right   []*cell
}

// Draw lays out a graph that has one node for each width.
func Draw(widths []float64, edges []Edge) Drawing {
	forward, order := breakCycles(len(widths), edges)
	nodes := assignColumns(order, forward)
	columns, chains := insertDummies(nodes, forward)
	for sweep := range sweeps {
		orderColumns(columns, sweep%2 == 0)
	}
	for sweep := range sweeps + 1 {
		align(columns, sweep%2 == 0)
	}

	lefts, rights := make([]float64, len(columns)), make([]float64, len(columns))
	for i, node := range nodes {
		rights[node.column] = max(rights[node.column], widths[i])
	}
	d := Drawing{Width: margin - columnGap, Routes: make([][]Point, len(edges))}
	top := math.Inf(1)
	for c, column := range columns {
		lefts[c] = d.Width + columnGap
		rights[c] += lefts[c]
		d.Width, top = rights[c], min(top, column[0].y-column[0].height/2)
	}
	for _, column := range columns {
		for _, c := range column {
			c.y += margin - top
			d.Height = max(d.Height, c.y+c.height/2+margin)
		}
	}
	d.Width = max(d.Width, 0) + margin
	for _, node := range nodes {
		d.Nodes = append(d.Nodes, Point{lefts[node.column], node.y})
	}
	for i, chain := range chains {
		for step := 1; step < len(chain); step++ {
			from, to := chain[step-1], chain[step]
			if step == 1 {
				// A node may be narrower than its column, so begin with a straight line from the node's right side.
				start := Point{lefts[from.column] + widths[forward[i].From], from.y}
				d.Routes[i] = append(d.Routes[i], start, start)
			}
			d.Routes[i] = append(d.Routes[i], Point{rights[from.column], from.y}, Point{lefts[to.column], to.y})
		}
		if forward[i] != edges[i] {
			slices.Reverse(d.Routes[i])
		}
	}
	return d
}

// breakCycles reverses the edges that close cycles, and returns the nodes in topological order.
func breakCycles(count int, edges []Edge) (forward []Edge, order []int) {
	out := make([][]int, count)
	for _, e := range edges {
		out[e.From] = append(out[e.From], e.To)
	}
	visited, finished := make([]bool, count), make([]int, count)
	var visit func(int)
	visit = func(node int) {
		if !visited[node] {
			visited[node] = true
			for _, next := range out[node] {
				visit(next)
			}
			finished[node], order = len(order), append(order, node)
		}
	}
	for node := range count {
		visit(node)
	}
	slices.Reverse(order)
	for _, e := range edges {
		if finished[e.From] < finished[e.To] {
			e.From, e.To = e.To, e.From
		}
		forward = append(forward, e)
	}
	return forward, order
}

// assignColumns puts each node to the right of all its parents, and a root just left of its nearest child.
func assignColumns(order []int, edges []Edge) []*cell {
	nodes, out, reached := make([]*cell, len(order)), make([][]int, len(order)), make([]bool, len(order))
	for i := range nodes {
		nodes[i] = &cell{height: NodeHeight}
	}
	for _, e := range edges {
		if e.From != e.To {
			out[e.From], reached[e.To] = append(out[e.From], e.To), true
		}
	}
	for _, node := range order {
		for _, next := range out[node] {
			nodes[next].column = max(nodes[next].column, nodes[node].column+1)
		}
	}
	for node, children := range out {
		if !reached[node] && len(children) > 0 {
			nodes[node].column = nodes[slices.MinFunc(children, func(a, b int) int { return nodes[a].column - nodes[b].column })].column - 1
		}
	}
	return nodes
}

// insertDummies adds a dummy wherever an edge skips a column. It returns the cells by column, and each edge's cells.
func insertDummies(nodes []*cell, edges []Edge) (columns, chains [][]*cell) {
	place := func(c *cell) *cell {
		for len(columns) <= c.column {
			columns = append(columns, nil)
		}
		c.order, columns[c.column] = len(columns[c.column]), append(columns[c.column], c)
		return c
	}
	for _, node := range nodes {
		place(node)
	}
	dummies := map[[2]int]*cell{}
	for _, e := range edges {
		chain := []*cell{nodes[e.From]}
		for column := nodes[e.From].column + 1; column <= nodes[e.To].column; column++ {
			next, key := nodes[e.To], [2]int{e.From, column}
			if column < next.column {
				if dummies[key] == nil {
					dummies[key] = place(&cell{column: column, height: dummyHeight})
				}
				next = dummies[key]
			}
			if last := chain[len(chain)-1]; !slices.Contains(next.left, last) {
				last.right, next.left = append(last.right, next), append(next.left, last)
			}
			chain = append(chain, next)
		}
		chains = append(chains, chain)
	}
	return columns, chains
}

// sweep calls visit for each column, from left to right or the reverse. It passes visit a function, mean, that averages
// measure over a cell's neighbours in the previously visited column.
func sweep(columns [][]*cell, rightwards bool, measure func(*cell) float64, visit func(column []*cell, mean func(*cell) float64)) {
	mean := func(c *cell) float64 {
		neighbours, sum := c.right, 0.0
		if rightwards {
			neighbours = c.left
		}
		for _, n := range neighbours {
			sum += measure(n)
		}
		if len(neighbours) == 0 {
			return measure(c)
		}
		return sum / float64(len(neighbours))
	}
	for i := range columns {
		if !rightwards {
			i = len(columns) - 1 - i
		}
		visit(columns[i], mean)
	}
}

// orderColumns reduces crossings by sorting each column by the mean position of each cell's neighbours.
func orderColumns(columns [][]*cell, rightwards bool) {
	place := func(c *cell) float64 { return (float64(c.order) + 0.5) / float64(len(columns[c.column])) }
	sweep(columns, rightwards, place, func(column []*cell, mean func(*cell) float64) {
		slices.SortStableFunc(column, func(a, b *cell) int { return cmp.Compare(mean(a), mean(b)) })
		for i, c := range column {
			c.order = i
		}
	})
}

// align sets each cell's y as near to its neighbours as the order allows. Cells that would overlap move as one block.
func align(columns [][]*cell, rightwards bool) {
	type block struct {
		first, count int
		// sum is the total of the vertical shifts that would put each cell of the block level with its neighbours.
		sum float64
	}
	shift := func(b block) float64 { return b.sum / float64(b.count) }
	sweep(columns, rightwards, func(c *cell) float64 { return c.y }, func(column []*cell, mean func(*cell) float64) {
		var blocks []block
		packed := make([]float64, len(column))
		for i, c := range column {
			if i > 0 {
				packed[i] = packed[i-1] + (column[i-1].height+c.height)/2 + rowGap
			}
			next := block{first: i, count: 1, sum: mean(c) - packed[i]}
			for len(blocks) > 0 && shift(blocks[len(blocks)-1]) > shift(next) {
				last := blocks[len(blocks)-1]
				blocks, next = blocks[:len(blocks)-1], block{first: last.first, count: last.count + next.count, sum: last.sum + next.sum}
			}
			blocks = append(blocks, next)
		}
		for _, b := range blocks {
			for i := b.first; i < b.first+b.count; i++ {
				column[i].y = shift(b) + packed[i]
			}
		}
	})
}
