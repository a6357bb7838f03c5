package workflow

import (
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

const skipForkJoinSetting = "oozie.wf.validate.ForkJoin=false"

// pairForks runs Oozie's checks of forks and joins, and sets the Paths of each join. It runs them even if the job turns
// them off, so that the setting cannot change how a valid workflow runs.
func (r *reader) pairForks() {
	p := forkJoinCheck{flow: r.flow, expanded: map[*Node]bool{}, arrivals: map[*Node]route{}, forkOf: map[*Node]*Node{}, joinsOf: map[*Node][]*Node{}}
	found := compareCounts(r.order)
	if found == nil {
		found = p.visit(r.flow.Nodes[0], route{onlyOK: true})
	}
	switch {
	case found == nil:
		for join, fork := range p.forkOf {
			join.Paths = len(fork.Transitions)
		}
		return
	case r.options.SkipForkJoin:
	case r.options.Child:
		r.report.Warnf(found.at, "%s; Oozie refuses this unless the caller sets %s (%s)", found.message, skipForkJoinSetting, found.code)
	default:
		r.report.Errorf(found.at, found.code, "%s, or set %s", found.message, skipForkJoinSetting)
		return
	}
	r.traceTokens()
}

// forkJoinError is the first violation that the checks find. They stop there, since later ones mostly follow from it.
type forkJoinError struct {
	at      dag.Position
	code    job.ErrorCode
	message string
}

func forkJoinErrorf(at dag.Position, code job.ErrorCode, format string, args ...any) *forkJoinError {
	return &forkJoinError{at: at, code: code, message: fmt.Sprintf(format, args...)}
}

func compareCounts(reachable []*Node) *forkJoinError {
	nodes := map[Kind][]*Node{}
	for _, n := range reachable {
		nodes[n.Kind] = append(nodes[n.Kind], n)
	}
	forks, joins := nodes[Fork], nodes[Join]
	if len(forks) == len(joins) {
		return nil
	}
	surplus := forks
	if len(joins) > len(forks) {
		surplus = joins
	}
	return forkJoinErrorf(surplus[len(surplus)-1].At, "E0730",
		"the forks that can be reached number %d and the joins %d: give each fork one join of its own", len(forks), len(joins))
}

// route describes how the walk reached a node.
type route struct {
	// fork is the innermost open fork, and decision is the first decision on the route. Either may be nil.
	fork, decision *Node
	// onlyOK is false once an error transition has been taken.
	onlyOK bool
	// at is the position of the last transition.
	at dag.Position
}

// forkJoinCheck walks the workflow as Oozie's validator does. It expands each node once, so its cost is linear.
type forkJoinCheck struct {
	flow     *Workflow
	expanded map[*Node]bool
	// arrivals holds, for each node, the first route to it that took no error transition.
	arrivals map[*Node]route
	forkOf   map[*Node]*Node
	joinsOf  map[*Node][]*Node
}

// follow takes one transition of a node.
func (p *forkJoinCheck) follow(n *Node, transition int, by route) *forkJoinError {
	by.at = n.transitionsAt[transition]
	return p.visit(p.flow.Node(n.Transitions[transition]), by)
}

func (p *forkJoinCheck) visit(n *Node, by route) *forkJoinError {
	switch {
	case n.Kind == Join:
		return p.join(n, by)
	case n.Kind == End && by.fork != nil:
		return forkJoinErrorf(by.at, "E0737", "this goes to %s from inside %s: go to the fork's join or to a kill node", n.describe(), by.fork.describe())
	case n.Kind == End || n.Kind == Kill:
		return nil
	}
	if found := p.arrive(n, by); found != nil || p.expanded[n] {
		return found
	}
	p.expanded[n] = true
	if n.Kind == Fork {
		return p.fork(n, by)
	}
	if n.Kind == Decision && by.decision == nil {
		by.decision = n
	}
	for i := range n.Transitions {
		by.onlyOK = by.onlyOK && (n.Kind != Action || i == 0)
		if found := p.follow(n, i, by); found != nil {
			return found
		}
	}
	return nil
}

// arrive records the route to n. A second route is an error, unless one decision chooses between the two routes.
func (p *forkJoinCheck) arrive(n *Node, by route) *forkJoinError {
	switch first, again := p.arrivals[n]; {
	case !by.onlyOK:
	case !again:
		p.arrivals[n] = by
	case by.decision == nil || by.decision != first.decision:
		return forkJoinErrorf(by.at, "E0743", "%s could run twice, as line %d leads to it as well: let the two routes meet at a join",
			n.describe(), first.at.Line)
	}
	return nil
}

func (p *forkJoinCheck) fork(n *Node, by route) *forkJoinError {
	seen := map[string]bool{}
	for i, name := range n.Transitions {
		if kind := p.flow.Node(name).Kind; seen[name] && kind != Join && kind != Kill {
			return forkJoinErrorf(n.transitionsAt[i], "E0744", "%s has two paths to %q: remove one", n.describe(), name)
		}
		seen[name] = true
	}
	inside := by
	inside.fork = n
	for i := range n.Transitions {
		if found := p.follow(n, i, inside); found != nil {
			return found
		}
	}
	switch joins := p.joinsOf[n]; len(joins) {
	case 0:
		return forkJoinErrorf(n.At, "E0733", "no path of %s leads to a join: end them at one", n.describe())
	case 1:
		return p.follow(joins[0], 0, by)
	default:
		return forkJoinErrorf(n.At, "E0757", "the paths of %s lead to both %s and %s: end them all at one", n.describe(), joins[0].describe(), joins[1].describe())
	}
}

func (p *forkJoinCheck) join(n *Node, by route) *forkJoinError {
	switch paired := p.forkOf[n]; {
	case by.fork == nil:
		return forkJoinErrorf(by.at, "E0742", "this goes to %s from outside any fork: go to another node", n.describe())
	case paired == nil:
		p.forkOf[n], p.joinsOf[by.fork] = by.fork, append(p.joinsOf[by.fork], n)
	case paired != by.fork:
		return forkJoinErrorf(by.at, "E0758", "this goes from inside %s to %s, which belongs to %s: give each fork a join of its own",
			by.fork.describe(), n.describe(), paired.describe())
	}
	return nil
}
