package dag

import (
	"maps"
	"slices"
)

// TaskSet holds tasks by their place in a DAG's list.
type TaskSet map[int]bool

// Sorted lists the tasks in the order they were written.
func (s TaskSet) Sorted() []int { return slices.Sorted(maps.Keys(s)) }

// Descendants returns the tasks that depend on any of these, directly or not.
func (g *Graph) Descendants(tasks ...int) TaskSet {
	found := TaskSet{}
	for todo := slices.Clone(tasks); len(todo) > 0; todo = todo[1:] {
		for _, link := range g.children[todo[0]] {
			if !found[link.To] {
				found[link.To] = true
				todo = append(todo, link.To)
			}
		}
	}
	return found
}

// Bracket is a teardown with its setup, and the tasks on the paths from one to the other.
type Bracket struct {
	Setup, Teardown int
	Between         []int
}

// Brackets returns one Bracket for each teardown that names its setup.
func (g *Graph) Brackets() []Bracket { return g.brackets() }

func (g *Graph) findBrackets() []Bracket {
	var brackets []Bracket
	for i := range g.Tasks {
		if g.Tasks[i].Teardown == nil {
			continue
		}
		if setup, ok := g.index[g.Tasks[i].Teardown.Setup]; ok {
			brackets = append(brackets, Bracket{Setup: setup, Teardown: i, Between: g.ancestorsAmong(i, g.Descendants(setup))})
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
