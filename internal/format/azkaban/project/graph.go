package project

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// vertex is a Node with the state that checking its dependencies needs.
type vertex struct {
	*Node
	// written are the dependencies as the file lists them.
	written     []Property
	parents     []*vertex
	hasChildren bool
	duplicated  bool
	// rank is the vertex's place in topological order. Unless there is a cycle, every ancestor has a lower rank.
	rank int
	// lastWalk is the number of the last call of withAncestors that visited the vertex.
	lastWalk int
}

func (v *vertex) dependOn(name Property) {
	if name.Value = strings.TrimSpace(name.Value); name.Value != "" {
		v.written = append(v.written, name)
	}
}

// graph holds the nodes that can depend on each other: all jobs in Flow 1.0, and the nodes of one flow in Flow 2.0.
type graph struct {
	// scope names the graph in messages.
	scope    string
	vertices []*vertex
	byName   map[string]*vertex
	walks    int
	// flowsSize counts the jobs and dependencies of the flows that have been built from the graph so far.
	flowsSize int
}

func newGraph(scope string) *graph { return &graph{scope: scope, byName: map[string]*vertex{}} }

func (r *reader) addVertex(g *graph, v *vertex) {
	if v.Name == "ROOT" {
		r.errors.addf(ReservedName, v.At, "the name ROOT stands for the whole flow in runtime properties: rename the job")
	}
	if first := g.byName[v.Name]; first != nil {
		first.duplicated = true
		r.errors.addf(DuplicateJob, v.At, "job %.250q is already defined at %s: rename one of them", v.Name, first.At)
		return
	}
	g.byName[v.Name] = v
	g.vertices = append(g.vertices, v)
}

// link resolves the names in dependencies and conditions, and reports cycles.
func (r *reader) link(g *graph) {
	checked := map[*Condition]bool{}
	for _, v := range g.vertices {
		r.linkParents(g, v)
		if v.Condition == nil || checked[v.Condition] {
			continue
		}
		checked[v.Condition] = true
		for _, job := range v.Condition.Jobs {
			if g.byName[job] == nil {
				r.errors.addf(InvalidCondition, v.ConditionAt, "the condition reads %.250q, which is not a job of %s: %s",
					job, g.scope, r.suggest(job, maps.Keys(g.byName)))
			}
		}
	}
	order := topologicalSort(g.vertices, func(v *vertex) []*vertex { return v.parents }, func(cycle []*vertex) {
		if r.errors.full {
			return
		}
		last := cycle[len(cycle)-1]
		closing := slices.IndexFunc(last.written, func(name Property) bool { return name.Value == cycle[0].Name })
		if r.countSteps(closing/stepsPerItem, last.At) {
			r.errors.addf(Cycle, last.written[closing].At, "jobs depend on each other in a cycle (%s): remove one of these dependencies",
				describeCycle(cycle, func(v *vertex) string { return v.Name }))
		}
	})
	for rank, v := range order {
		v.rank = rank
	}
}

func (r *reader) linkParents(g *graph, v *vertex) {
	seen := map[string]bool{}
	for _, written := range v.written {
		name := written.Value
		if seen[name] {
			continue
		}
		seen[name] = true
		parent := g.byName[name]
		switch {
		case parent == nil:
			r.errors.addf(MissingDependency, written.At, "%.250q depends on %.250q, which is not a job of %s: %s",
				v.Name, name, g.scope, r.suggest(name, maps.Keys(g.byName)))
		case parent == v:
			r.errors.addf(SelfCycle, written.At, "%.250q depends on itself: remove it from its dependencies", name)
		case parent.duplicated:
			parent.hasChildren = true
			r.errors.addf(AmbiguousDependency, written.At, "%.250q depends on %.250q, which is defined more than once: rename all but one", v.Name, name)
		default:
			parent.hasChildren = true
			v.parents = append(v.parents, parent)
			v.DependsOn = append(v.DependsOn, name)
		}
	}
}

// withAncestors returns v and its ancestors. size counts these vertices and their dependencies.
func (g *graph) withAncestors(v *vertex) (members []*vertex, size int) {
	g.walks++
	v.lastWalk = g.walks
	members = []*vertex{v}
	for i := 0; i < len(members); i++ {
		size += 1 + len(members[i].parents)
		for _, parent := range members[i].parents {
			if parent.lastWalk != g.walks {
				parent.lastWalk = g.walks
				members = append(members, parent)
			}
		}
	}
	return members, size
}

// checkConditionOrder reports conditions that read a job which cannot have run yet.
func (r *reader) checkConditionOrder(g *graph) {
	for _, v := range g.vertices {
		if v.Condition == nil {
			continue
		}
		for _, job := range v.Condition.Jobs {
			source := g.byName[job]
			if source == nil || source.rank <= v.rank {
				continue
			}
			members, size := g.withAncestors(source)
			if !r.countSteps(size, v.ConditionAt) {
				return
			}
			if slices.Contains(members, v) {
				r.errors.addf(InvalidCondition, v.ConditionAt, "the condition of %.250q reads %.250q, which runs after it: read a job that runs before", v.Name, job)
			}
		}
	}
}

// topologicalSort returns the items, each after the items that it needs. For every edge that closes a cycle it calls
// found with the cycle, in which each item needs the next and the last needs the first.
func topologicalSort[T comparable](items []T, needs func(T) []T, found func(cycle []T)) []T {
	const done = -1
	var order, trail []T
	// index maps an item to its index in trail, or to done.
	index := make(map[T]int, len(items))
	var visit func(T)
	visit = func(item T) {
		if i, seen := index[item]; seen {
			if i != done {
				found(trail[i:])
			}
			return
		}
		index[item] = len(trail)
		trail = append(trail, item)
		for _, needed := range needs(item) {
			visit(needed)
		}
		trail = trail[:len(trail)-1]
		index[item] = done
		order = append(order, item)
	}
	for _, item := range items {
		visit(item)
	}
	return order
}

// describeCycle lists the names in a cycle. It starts at the last item, because the error points at that item's edge.
func describeCycle[T any](cycle []T, name func(T) string) string {
	const shown = 12
	last := len(cycle) - 1
	names := []string{name(cycle[last])}
	for _, item := range cycle[:min(last, shown)] {
		names = append(names, name(item))
	}
	if last > shown {
		names = append(names, fmt.Sprintf("%d more", last-shown))
	}
	return strings.Join(append(names, names[0]), " -> ")
}

func sortNodes(nodes []*Node) {
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.Name, b.Name) })
}
