package dag

import (
	"iter"
	"maps"
	"slices"
)

// TaskSet holds tasks by their place in a DAG's list.
type TaskSet map[int]bool

// Sorted lists the tasks in the order they were written.
func (s TaskSet) Sorted() []int { return slices.Sorted(maps.Keys(s)) }

// Descendants returns the tasks that depend on any of these, directly or not. What depends on a block depends on its
// members, and the members depend on what the block does.
func (g *Graph) Descendants(tasks ...int) TaskSet {
	found, left := TaskSet{}, TaskSet{}
	todo := slices.Clone(tasks)
	for _, task := range tasks {
		for block := range g.BlocksAround(task) {
			if !left[block] {
				left[block], todo = true, append(todo, block)
			}
		}
	}
	for ; len(todo) > 0; todo = todo[1:] {
		for _, link := range g.children[todo[0]] {
			if !found[link.To] {
				found[link.To] = true
				todo = append(todo, link.To)
				for _, member := range g.AllMembers(link.To) {
					found[member] = true
				}
			}
		}
	}
	return found
}

// Members returns the tasks that block i is made of.
func (g *Graph) Members(i int) []int { return g.members[i] }

// AllMembers is Members with the members of inner blocks too.
func (g *Graph) AllMembers(i int) (all []int) {
	for _, member := range g.members[i] {
		all = append(append(all, member), g.AllMembers(member)...)
	}
	return all
}

// BlocksAround yields the blocks that task i lies in, the innermost first.
func (g *Graph) BlocksAround(i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		block, inside := g.index[g.Tasks[i].Within]
		for inside && yield(block) {
			block, inside = g.index[g.Tasks[block].Within]
		}
	}
}

// SetupTeardown is a teardown with its setup, and the tasks on the paths from one to the other.
type SetupTeardown struct {
	Setup, Teardown int
	Between         []int
}

// SetupTeardowns returns one Bracket for each teardown that names its setup.
func (g *Graph) SetupTeardowns() []SetupTeardown { return g.setupTeardowns() }

func (g *Graph) findSetupTeardowns() []SetupTeardown {
	var brackets []SetupTeardown
	for i := range g.Tasks {
		if g.Tasks[i].Teardown == nil {
			continue
		}
		if setup, ok := g.index[g.Tasks[i].Teardown.Setup]; ok {
			brackets = append(brackets, SetupTeardown{Setup: setup, Teardown: i, Between: g.ancestorsAmong(i, g.Descendants(setup))})
		}
	}
	return brackets
}

func (g *Graph) ancestorsAmong(task int, among TaskSet) []int {
	found := TaskSet{}
	for todo := []int{task}; len(todo) > 0; todo = todo[1:] {
		for _, edge := range g.Tasks[todo[0]].Upstream {
			if from, ok := g.index[edge.From]; ok && among[from] && !found[from] {
				found[from] = true
				todo = append(todo, from)
			}
		}
	}
	return found.Sorted()
}
