package dag

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/tideway-scheduler/tideway/models"
)

// Graph is a DAG with its dependencies indexed. It refers to a task by its index in Tasks. Edges from unknown tasks are
// left out.
type Graph struct {
	*DAG
	index    map[models.TaskID]int
	children [][]ChildEdge
	// members holds the members of each block.
	members map[int][]int

	// The results of these functions are computed once, and shared by all runs of the DAG version. Weights gives each
	// task its priority plus that of each distinct descendant, and Ranks gives each task its position in Order.
	Weights, Ranks func() []int
	// Priorities gives each task the priority with which it competes against other DAGs: its own, or that of a
	// descendant whose priority was raised higher. Unlike a weight, it does not grow with the size of the DAG.
	Priorities     func() []int
	SetupTeardowns func() []SetupTeardown
}

// ChildEdge is an edge as seen from its upstream task.
type ChildEdge struct {
	To   int
	When EdgeCondition
}

func NewGraph(d *DAG) *Graph {
	g := &Graph{DAG: d, index: make(map[models.TaskID]int, len(d.Tasks)), children: make([][]ChildEdge, len(d.Tasks))}
	for i := range d.Tasks {
		g.index[d.Tasks[i].ID] = i
	}
	for i := range d.Tasks {
		if block, ok := g.index[d.Tasks[i].Within]; ok {
			if g.members == nil {
				g.members = map[int][]int{}
			}
			g.members[block] = append(g.members[block], i)
		}
		for _, edge := range d.Tasks[i].Upstream {
			if from, ok := g.index[edge.From]; ok {
				g.children[from] = append(g.children[from], ChildEdge{To: i, When: edge.When})
			}
		}
	}
	g.Weights, g.Ranks, g.SetupTeardowns = sync.OnceValue(g.findWeights), sync.OnceValue(g.findRanks), sync.OnceValue(g.findSetupTeardowns)
	g.Priorities = sync.OnceValue(g.findPriorities)
	return g
}

func (g *Graph) Index(id models.TaskID) (int, bool) {
	i, ok := g.index[id]
	return i, ok
}

// Task returns the task with this id, or nil.
func (g *Graph) Task(id models.TaskID) *Task {
	if i, ok := g.index[id]; ok {
		return &g.Tasks[i]
	}
	return nil
}

// Children returns the edges that leave task i.
func (g *Graph) Children(i int) []ChildEdge { return g.children[i] }

// Order lists the tasks so that each comes after its upstream tasks. It leaves out the tasks in a cycle, or downstream
// of one.
func (g *Graph) Order() []int {
	waitsFor := make([]int, len(g.Tasks))
	for _, links := range g.children {
		for _, link := range links {
			waitsFor[link.To]++
		}
	}
	order := make([]int, 0, len(g.Tasks))
	for i, count := range waitsFor {
		if count == 0 {
			order = append(order, i)
		}
	}
	for next := 0; next < len(order); next++ {
		for _, link := range g.children[order[next]] {
			if waitsFor[link.To]--; waitsFor[link.To] == 0 {
				order = append(order, link.To)
			}
		}
	}
	return order
}

func (g *Graph) findRanks() []int {
	ranks := make([]int, len(g.Tasks))
	for rank, i := range g.Order() {
		ranks[i] = rank
	}
	return ranks
}

// Cycles returns cycles that share no task, and at least one if the graph has any. In a cycle each task depends on the
// next, and the last task on the first.
func (g *Graph) Cycles() [][]models.TaskID {
	unordered := slices.Repeat([]bool{true}, len(g.Tasks))
	for _, i := range g.Order() {
		unordered[i] = false
	}
	var cycles [][]models.TaskID
	visited := make([]bool, len(g.Tasks))
	for start := range g.Tasks {
		// Every unordered task has an unordered upstream, so the walk ends on a visited task.
		var path []models.TaskID
		at := start
		for unordered[at] && !visited[at] {
			visited[at] = true
			path = append(path, g.Tasks[at].ID)
			for _, edge := range g.Tasks[at].Upstream {
				if from, ok := g.index[edge.From]; ok && unordered[from] {
					at = from
					break
				}
			}
		}
		if begin := slices.Index(path, g.Tasks[at].ID); begin >= 0 {
			cycles = append(cycles, path[begin:])
		}
	}
	return cycles
}

// DefaultPriority is the priority of a task that sets none.
const DefaultPriority = 1

func (g *Graph) findPriorities() []int {
	priorities := make([]int, len(g.Tasks))
	for _, i := range slices.Backward(g.Order()) {
		// The tasks of Azkaban and Oozie have no priority, and must not count as lower than the tasks of YAML files.
		if priorities[i] = g.Tasks[i].Priority; g.Tasks[i].Type != "" {
			priorities[i] = DefaultPriority
		}
		for _, link := range g.children[i] {
			if priorities[link.To] > DefaultPriority {
				priorities[i] = max(priorities[i], priorities[link.To])
			}
		}
	}
	return priorities
}

func (g *Graph) findWeights() []int {
	order := g.Order()
	byPriority := slices.Clone(order)
	slices.SortStableFunc(byPriority, func(a, b int) int { return cmp.Compare(g.Tasks[a].Priority, g.Tasks[b].Priority) })

	// Reachability is computed for 64 tasks at a time, one bit for each, which keeps memory linear in the size of the
	// DAG.
	weights := make([]int, len(g.Tasks))
	reaches := make([]uint64, len(g.Tasks))
	for batch := range slices.Chunk(byPriority, 64) {
		clear(reaches)
		for bit, i := range batch {
			reaches[i] = 1 << bit
		}
		for _, i := range slices.Backward(order) {
			for _, link := range g.children[i] {
				reaches[i] |= reaches[link.To]
			}
			if reaches[i] != 0 {
				weights[i] += g.sumPriorities(batch, reaches[i])
			}
		}
	}
	return weights
}

// sumPriorities adds up the priorities of the tasks whose bit is set. The batch is sorted by priority.
func (g *Graph) sumPriorities(batch []int, set uint64) int {
	if lowest := g.Tasks[batch[0]].Priority; lowest == g.Tasks[batch[len(batch)-1]].Priority {
		return lowest * bits.OnesCount64(set)
	}
	sum := 0
	for ; set != 0; set &= set - 1 {
		sum += g.Tasks[batch[bits.TrailingZeros64(set)]].Priority
	}
	return sum
}
