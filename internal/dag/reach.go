package dag

import (
	"iter"
	"maps"
	"slices"
)

// TaskSet holds tasks by their index in DAG.Tasks.
type TaskSet map[int]bool

// Sorted lists the tasks in the order they were written.
func (s TaskSet) Sorted() []int { return slices.Sorted(maps.Keys(s)) }

// Descendants returns the tasks that depend on any of the given tasks, directly or not. A task that depends on a block
// also depends on the block's members, and the members depend on the block's upstream tasks.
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

// Members returns the tasks that are directly in block i.
func (g *Graph) Members(i int) []int { return g.members[i] }

// AllMembers returns the members of block i, and of the blocks within it.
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

// SetupTeardown is a teardown task with its setup task, and the tasks on the paths from the setup to the teardown.
type SetupTeardown struct {
	Setup, Teardown int
	Between         []int
}

// findSetupTeardowns leaves out the teardowns that name no setup.
func (g *Graph) findSetupTeardowns() []SetupTeardown {
	var pairs []SetupTeardown
	for i := range g.Tasks {
		if g.Tasks[i].Teardown == nil {
			continue
		}
		if setup, ok := g.index[g.Tasks[i].Teardown.Setup]; ok {
			pairs = append(pairs, SetupTeardown{Setup: setup, Teardown: i, Between: g.ancestorsAmong(i, g.Descendants(setup))})
		}
	}
	return pairs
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
