package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// Root is a hold that other tasks of the run are not the cause of. With NoHold it is a task that is running.
type Root struct {
	Hold
	// Instance is the first that it applies to, and Others counts the rest. It is nil for a hold on the whole run.
	Instance *models.TaskInstance
	Others   int
	// Child is the open run that the instance waits for, if it may be shown.
	Child *models.DagRun
}

// Roots returns what a run waits for in the end, with what most needs a person first and running tasks last.
func (s *State) Roots(key models.RunKey) []Root {
	r := s.runs[key]
	if r == nil {
		return nil
	}
	found := s.newRoots(r)
	if hold := s.ExplainRun(key); hold.Cause != NoHold {
		found.list, found.byText[hold.Text+hold.Release] = []Root{{Hold: hold}}, 0
	}
	for n := range r.nodes() {
		// What has not begun shares the run's hold.
		if n.attempt != nil || !r.inTurn() && !r.held() {
			found.add(n)
		}
	}
	return found.sorted()
}

// RootsOf is Roots for one task instance, whose unfinished upstreams it follows.
func (s *State) RootsOf(key models.InstanceKey) []Root {
	start := s.node(key)
	if start == nil {
		return nil
	}
	found := s.newRoots(start.run)
	seen := map[*task]bool{}
	for queue := []*node{start}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		behind := found.add(n)
		switch {
		case n.row.Items > 0, behind && n == start && n.isItem():
			queue = append(queue, n.task.liveItems()...)
			start = nil
		case behind && !n.isItem():
			for _, other := range n.task.awaited() {
				if !seen[other] {
					seen[other], queue = true, append(queue, &other.whole)
				}
			}
		}
	}
	return found.sorted()
}

// roots gathers the holds of a run's instances. Those with the same words are one, as are the items of a task that
// have the same cause.
type roots struct {
	*State
	runHold Hold
	list    []Root
	byText  map[string]int
	byItems map[itemGroup]int
}

type itemGroup struct {
	task  *task
	cause Cause
}

func (s *State) newRoots(r *run) *roots {
	return &roots{State: s, runHold: s.ExplainRun(r.row.Key), byText: map[string]int{}, byItems: map[itemGroup]int{}}
}

// add reports whether the instance only waits for other tasks, and so was left out.
func (f *roots) add(n *node) (behind bool) {
	if !n.live() || n.row.State.Finished() || n.row.Items > 0 {
		return false
	}
	root := Root{Hold: f.explain(n), Instance: &n.row}
	switch root.Cause {
	case AwaitsTasks:
		return true
	case NoHold:
		root.Text = fmt.Sprintf("it has been running on worker %s since %s", n.attempt.Worker, DescribeTime(n.activeSince()))
	case AwaitsChild:
		if child := f.children[n.attempt.AttemptKey]; child != nil && f.Shows(child.row.DagID) {
			root.Child = &child.row
		}
	default:
	}
	if root.Hold == f.runHold {
		root.Instance = nil
	}
	group := itemGroup{n.task, root.Cause}
	at, known := f.byItems[group]
	if !known {
		at, known = f.byText[root.Text+root.Release]
	}
	if !known {
		at, f.list = len(f.list), append(f.list, root)
	} else if root.Instance != nil {
		f.list[at].Others++
	}
	f.byItems[group], f.byText[f.list[at].Text+f.list[at].Release] = at, at
	return false
}

func (f *roots) sorted() []Root {
	rank := func(root Root) Cause {
		if root.Instance == nil {
			return NoHold
		}
		return cmp.Or(root.Cause, AwaitsTasks)
	}
	slices.SortStableFunc(f.list, func(a, b Root) int { return cmp.Compare(rank(a), rank(b)) })
	return f.list
}
