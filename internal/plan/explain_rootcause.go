package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// RootCause is a reason for waiting that is not due to other tasks of the run. With the kind NotWaiting it stands for a
// running task.
type RootCause struct {
	WaitReason
	// Instance is the first task instance with this reason, and Others counts the rest. Instance is nil if the whole
	// run waits.
	Instance *models.TaskInstance
	Others   int
	// Child is the open run that the instance waits for, if it may be shown.
	Child *models.DagRun
}

// RootCauses returns why a run waits, leaving out the tasks that only wait for other tasks of the run. The causes that
// most need a person come first, and running tasks come last.
func (s *State) RootCauses(key models.RunKey) []RootCause {
	r := s.runs[key]
	if r == nil {
		return nil
	}
	found := s.newRootCauses(r)
	if reason := s.ExplainRun(key); reason.Kind != NotWaiting {
		found.list, found.byText[reason.Text+reason.Remedy] = []RootCause{{WaitReason: reason}}, 0
	}
	for ti := range r.instances() {
		// A task that has not begun waits for the same reason as its run, which is listed already.
		if ti.attempt != nil || !r.awaitsRunSlot() && !r.paused() {
			found.add(ti)
		}
	}
	return found.sorted()
}

// RootCausesOf returns the root causes of one task instance's wait, by following its unfinished upstream tasks.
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

// rootCauses collects the wait reasons of a run's task instances. Equal reasons are merged into one entry, and so are
// the reasons of a mapped task's items that have the same WaitKind.
type rootCauses struct {
	*State
	runReason WaitReason
	list      []RootCause
	byText    map[string]int
	byItems   map[itemGroup]int
}

type itemGroup struct {
	task  *task
	cause WaitKind
}

func (s *State) newRootCauses(r *run) *rootCauses {
	return &rootCauses{State: s, runReason: s.ExplainRun(r.row.Key), byText: map[string]int{}, byItems: map[itemGroup]int{}}
}

// add records the reason of an instance. If the instance only waits for other tasks, it records nothing and returns
// true.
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
	if root.WaitReason == f.runReason {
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
