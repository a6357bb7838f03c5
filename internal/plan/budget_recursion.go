package plan

import (
	"fmt"

	"github.com/tideway-scheduler/tideway/models"
)

const (
	// MaxDepth bounds how deeply runs may start runs.
	MaxDepth = 50
	// maxRecursiveRuns bounds the open runs of a DAG that calls itself, as a recursion may branch at every level.
	maxRecursiveRuns = 10_000
	// maxRecursiveCalls bounds all the recursive calls below one run, as a recursion may take its branches in turn.
	maxRecursiveCalls = 100_000
)

var (
	errTooDeep      = fmt.Errorf("sub-DAGs are nested more than %d deep: check the condition that should end the recursion", MaxDepth)
	errTooManyCalls = fmt.Errorf("sub-DAGs have called themselves %d times below one run: check the condition that should end the recursion", maxRecursiveCalls)
)

// recursion counts the recursive calls below one outermost run. A call is recursive if the caller's run, or one of its
// parent runs, belongs to the DAG that is called. The count is not stored: after a takeover or a person's action on the
// run, a recursion may go on until it passes a limit again.
type recursion struct {
	calls int
	// overLimit is set once a call has passed a limit, and fails all later calls. Otherwise each level would go on to
	// its retries and its other branches, and every one of those would descend to the limit again.
	overLimit error
}

// parentOf returns the open run that started r, or nil.
func (s *State) parentOf(r *run) *run {
	if r.row.Parent == nil {
		return nil
	}
	return s.runs[r.row.Parent.RunKey]
}

func (s *State) outermostRun(r *run) *run {
	for parent := s.parentOf(r); parent != nil; parent = s.parentOf(r) {
		r = parent
	}
	return r
}

// within reports whether a run or any of its parent runs belongs to the DAG.
func (s *State) within(r *run, d *dagState) bool {
	for r != nil && r.dag != d {
		r = s.parentOf(r)
	}
	return r != nil
}

// countCall counts the call of a sub-DAG at a depth, and returns an error if that passes a limit.
func (s *State) countCall(caller *run, callee *dagState, depth int) error {
	all := &s.outermostRun(caller).recursion
	switch {
	case depth > MaxDepth:
		all.overLimit = errTooDeep
	case !s.within(caller, callee):
		return nil
	case all.overLimit != nil:
	case len(callee.runs)+s.thisPass.children[callee.Dag.ID] >= maxRecursiveRuns:
		all.overLimit = &models.Cause{Kind: models.CauseRecursion, Dag: callee.Dag.ID, Count: maxRecursiveRuns}
	case all.calls >= maxRecursiveCalls:
		all.overLimit = errTooManyCalls
	default:
		all.calls++
	}
	return all.overLimit
}

// isRunaway reports whether the call of a sub-DAG is part of a recursion that has passed a limit.
func (s *State) isRunaway(caller *run, callee models.DagID) bool {
	return s.outermostRun(caller).recursion.overLimit != nil && s.within(caller, s.dags[callee])
}
