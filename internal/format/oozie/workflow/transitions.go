package workflow

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const (
	maxNameLength = 128
	// maxBadTransitions bounds the errors of the walk, since the suggestion in each costs a pass over all nodes.
	maxBadTransitions = 20
)

// followTransitions walks from start. It marks and orders the reachable nodes, and reports cycles and unknown targets.
func (r *reader) followTransitions() {
	w := routeWalk{reader: r, depth: map[*Node]int{}}
	w.visit(r.flow.Nodes[0])
	slices.Reverse(r.order)
}

type routeWalk struct {
	*reader
	// route holds the names from start to the current node, and depth maps each of those nodes to its index in route.
	route []string
	depth map[*Node]int
	bad   int
}

func (w *routeWalk) visit(n *Node) {
	// The schema has checked which characters a name holds.
	if len(n.Name) > maxNameLength {
		w.report.Errorf(n.At, "E0724", "the name %.20q... has %d characters: use at most %d", n.Name, len(n.Name), maxNameLength)
	}
	n.Reachable, w.depth[n] = true, len(w.route)
	w.route = append(w.route, n.Name)
	for i, name := range n.Transitions {
		next := w.flow.Node(name)
		switch depth, onRoute := w.depth[next]; {
		case w.bad == maxBadTransitions:
		case next == nil:
			w.bad++
			w.report.Errorf(n.transitionsAt[i], "E0708", "%s goes to %.128q, which is not a node: %s", n.describe(), name, w.suggest(name, n))
		case onRoute:
			w.bad++
			w.report.Errorf(n.transitionsAt[i], "E0707",
				"%s goes back to %q, which makes the cycle %s: go to a later node, and repeat work with retry-max or a sub-workflow",
				n.describe(), name, cycle(w.route[depth:]))
		case !next.Reachable:
			w.visit(next)
		}
	}
	w.route = w.route[:len(w.route)-1]
	delete(w.depth, n)
	w.order = append(w.order, n)
}

// suggest proposes a fix for an unknown target. It compares at most maxNameLength bytes, which bounds its cost.
func (w *routeWalk) suggest(name string, from *Node) string {
	var names []string
	for _, n := range w.flow.Nodes[1:] {
		if n != from && len(n.Name) <= maxNameLength {
			names = append(names, n.Name)
		}
	}
	return dag.Suggest(name[:min(len(name), maxNameLength)], names)
}

func cycle(names []string) string {
	const shown = 4
	if len(names) > 2*shown {
		names = slices.Concat(names[:shown], []string{"..."}, names[len(names)-shown:])
	}
	return strings.Join(names, " -> ") + " -> " + names[0]
}

// describe names a node in a message.
func (n *Node) describe() string {
	if n.Kind == Start {
		return "<start>"
	}
	return string(n.Kind) + ` "` + n.Name + `"`
}
