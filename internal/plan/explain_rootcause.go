package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// RootCause is a hold that other tasks of the run are not the cause of. With NoHold it is a task that is running.
type RootCause struct {
	WaitReason
	// Instance is the first that it applies to, and Others counts the rest. It is nil for a hold on the whole run.
	Instance *models.TaskInstance
	Others   int
	// Child is the open run that the instance waits for, if it may be shown.
	Child *models.DagRun
}

// RootCauses returns what a run waits for in the end, with what most needs a person first and running tasks last.
func (s *State) RootCauses(key models.RunKey) []RootCause {
	r := s.runs[key]
	if r == nil {
		return nil
	}
	found := s.newRootCauses(r)
	if hold := s.ExplainRun(key); hold.Kind != NotWaiting {
		found.list, found.byText[hold.Text+hold.Remedy] = []RootCause{{WaitReason: hold}}, 0
	}
	for ti := range r.instances() {
		// What has not begun shares the run's hold.
		if ti.attempt != nil || !r.awaitsRunSlot() && !r.paused() {
			found.add(ti)
		}
	}
	return found.sorted()
}

// RootCausesOf is Roots for one task instance, whose unfinished upstreams it follows.
func (s *State) RootCausesOf(key models.InstanceKey) []RootCause {
	start := s.instance(key)
	if start == nil {
		return nil
	}
	found := s.newRootCauses(start.run)
	seen := map[*task]bool{}
	for queue := []*instance{start}; len(queue) > 0; queue = queue[1:] {
		ti := queue[0]
		behind := found.add(ti)
		switch {
		case ti.row.Items > 0, behind && ti == start && ti.isItem():
			queue = append(queue, ti.task.liveItems()...)
			start = nil
		case behind && !ti.isItem():
			for _, other := range ti.task.awaited() {
				if !seen[other] {
					seen[other], queue = true, append(queue, &other.whole)
				}
			}
		}
	}
	return found.sorted()
}

// rootCauses gathers the holds of a run's instances. Those with the same words are one, as are the items of a task that
// have the same cause.
type rootCauses struct {
	*State
	runHold WaitReason
	list    []RootCause
	byText  map[string]int
	byItems map[itemGroup]int
}

type itemGroup struct {
	task  *task
	cause WaitKind
}

func (s *State) newRootCauses(r *run) *rootCauses {
	return &rootCauses{State: s, runHold: s.ExplainRun(r.row.Key), byText: map[string]int{}, byItems: map[itemGroup]int{}}
}

// add reports whether the instance only waits for other tasks, and so was left out.
func (f *rootCauses) add(ti *instance) (behind bool) {
	if !ti.live() || ti.row.State.Finished() || ti.row.Items > 0 {
		return false
	}
	root := RootCause{WaitReason: f.explain(ti), Instance: &ti.row}
	switch root.Kind {
	case AwaitsTasks:
		return true
	case NotWaiting:
		root.Text = fmt.Sprintf("it has been running on worker %s since %s", ti.attempt.Worker, DescribeTime(ti.activeSince()))
	case AwaitsChild:
		if child := f.children[ti.attempt.AttemptKey]; child != nil && f.Shows(child.row.DagID) {
			root.Child = &child.row
		}
	default:
	}
	if root.WaitReason == f.runHold {
		root.Instance = nil
	}
	group := itemGroup{ti.task, root.Kind}
	at, known := f.byItems[group]
	if !known {
		at, known = f.byText[root.Text+root.Remedy]
	}
	if !known {
		at, f.list = len(f.list), append(f.list, root)
	} else if root.Instance != nil {
		f.list[at].Others++
	}
	f.byItems[group], f.byText[f.list[at].Text+f.list[at].Remedy] = at, at
	return false
}

func (f *rootCauses) sorted() []RootCause {
	rank := func(root RootCause) WaitKind {
		if root.Instance == nil {
			return NotWaiting
		}
		return cmp.Or(root.Kind, AwaitsTasks)
	}
	slices.SortStableFunc(f.list, func(a, b RootCause) int { return cmp.Compare(rank(a), rank(b)) })
	return f.list
}
