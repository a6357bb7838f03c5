package workflow

import "cmp"

// maxOpenForks bounds the nesting of forks that do not pair up with joins. It keeps the cost of a transition constant.
const maxOpenForks = 100

// tokens records which forks can be open when a token (one parallel path of execution) arrives at a node. A nil *tokens
// means that no token arrives. A tokens value is never changed, so nodes can share it.
type tokens struct {
	// fork is the innermost open fork of one of the tokens. conflicting is the innermost open fork of another token,
	// and is set only if the two forks differ in their number of paths. Either may be nil.
	fork, conflicting *Node
	// outside is set if a token can be outside every fork.
	outside bool
	// joined describes the same tokens after a join has closed their innermost fork.
	joined *tokens
	// open is the largest number of forks that a token is in.
	open int
}

func merge(a, b *tokens) *tokens {
	if a == nil || b == nil || a == b {
		return cmp.Or(a, b)
	}
	both := tokens{
		fork: cmp.Or(a.fork, b.fork), conflicting: a.conflicting, outside: a.outside || b.outside,
		joined: merge(a.joined, b.joined), open: max(a.open, b.open),
	}
	for _, other := range []*Node{b.fork, b.conflicting} {
		if both.conflicting == nil && other != nil && len(other.Transitions) != len(both.fork.Transitions) {
			both.conflicting = other
		}
	}
	if both == *a {
		return a
	}
	return new(both)
}

// traceTokens sets the Paths of each join when the forks and joins do not pair up. As in Oozie, a join then waits for
// as many tokens as the innermost open fork has paths.
func (r *reader) traceTokens() {
	arriving := map[*Node]*tokens{r.flow.Nodes[0]: {outside: true}}
	for _, n := range r.order {
		here := arriving[n]
		switch {
		case here == nil:
			continue
		case n.Kind == Fork && here.open == maxOpenForks:
			r.report.Errorf(n.At, "", "%s is inside %d others that no join has closed: give each fork one join of its own", n.describe(), maxOpenForks)
			return
		case n.Kind == Fork:
			here = &tokens{fork: n, joined: here, open: here.open + 1}
		case n.Kind == Join:
			r.countPaths(n, here)
			here = here.joined
		}
		for _, name := range n.Transitions {
			next := r.flow.Node(name)
			arriving[next] = merge(arriving[next], here)
		}
	}
}

func (r *reader) countPaths(join *Node, arriving *tokens) {
	switch fork, rival := arriving.fork, arriving.conflicting; {
	case fork == nil:
		r.report.Warnf(join.At, "%s is in no fork, so a run that gets there fails: remove it, or add its fork (E0720)", join.describe())
	case rival != nil:
		r.report.Errorf(join.At, "", "%s would have to wait for the %d paths of %s and for the %d of %s: give each fork a join of its own",
			join.describe(), len(fork.Transitions), fork.describe(), len(rival.Transitions), rival.describe())
	default:
		join.Paths = len(fork.Transitions)
		if arriving.outside {
			r.report.Warnf(join.At, "%s can be reached from outside any fork, which Oozie fails and which here counts as a path of %s: "+
				"send that route to another node", join.describe(), fork.describe())
		}
	}
}
