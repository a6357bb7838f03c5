package plan

import (
	"iter"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// statusWithoutRun is the status of a wait for a date on which DAG d has no run. If that run will never come, the wait
// ends at once, with the result that its timeout would give.
func (s *State) statusWithoutRun(ti *instance, d *dagState, date time.Time) waitStatus {
	v := awaiting(models.Cause{Kind: models.CauseNoRunYet, Dag: d.Dag.ID, Date: date})
	why, possible := s.whyNoRun(d, date, ti.task.Wait.Dag.Match)
	if why == "" || s.mayCall(ti.run, d) {
		return v
	}
	v = awaiting(models.Cause{Kind: models.CauseNoRunToCome, Dag: d.Dag.ID, Date: date, Text: why})
	switch {
	case possible && !s.unattended(ti.run):
		// Keep waiting: the person who started or retried this run may be about to trigger the other DAG too.
		return v
	case ti.task.Wait.SkipOnTimeout:
		return v.endedAs(models.AttemptSkipped)
	default:
		return v.endedAs(models.AttemptFailed)
	}
}

// whyNoRun says why the scheduler will never create DAG d's run for a date, or returns "" if the run may still come.
// possible reports whether a person could plausibly create that run.
func (s *State) whyNoRun(d *dagState, date time.Time, match dag.Match) (why string, possible bool) {
	// A date with a fraction of a second is the moment of a manual trigger, and nobody will trigger the other DAG for
	// exactly that date.
	typable := date.Nanosecond() == 0
	switch {
	case !d.hasTicks() && match == dag.MatchLatest && date.After(s.now):
		return "", true
	case !d.hasTicks() && match == dag.MatchLatest:
		return "none before: trigger it with such a date", typable
	case !d.hasTicks() && !typable:
		return "no schedule that would give it one: use match: latest", false
	case len(d.Assets()) > 0:
		return "runs on assets, at no fixed time: use match: latest", true
	case !d.hasTicks():
		return "", true
	case !d.timetable.Has(date):
		return "its schedule has no tick then: correct the offset, or use match: latest", false
	}
	switch fire, last := d.timetable.At(date).Fire, d.Dag.LastTick; {
	case s.justPlanned(d) || d.isBackfilled():
		return "", true
	case !d.timetable.Allows(fire):
		return "that lies outside its start_date and end_date: backfill it", true
	case last != nil && !fire.After(*last), !fire.After(d.Dag.ScheduledSince) && d.Spec().Catchup == timetable.CatchupDowntime:
		return "its schedule is past that tick: backfill it", true
	default:
		return "", true
	}
}

// justPlanned reports whether this pass has created runs of the DAG. The answers at hand do not include those runs, so
// it also asks the questions about the DAG again.
func (s *State) justPlanned(d *dagState) bool {
	if s.passes == 0 || d.plannedIn != s.passes {
		return false
	}
	s.askAgainAboutDag(d.Dag.ID)
	return true
}

func (d *dagState) isBackfilled() bool {
	for _, r := range d.runs {
		if r.row.Backfill != 0 {
			return true
		}
	}
	return false
}

// withCallers yields a task instance, then the dag task that started its run, and so on up to the outermost open run.
func (s *State) withCallers(ti *instance) iter.Seq[*instance] {
	return func(yield func(*instance) bool) {
		for ti := ti; ti != nil && yield(ti) && ti.run.row.Parent != nil; {
			ti = s.instance(ti.run.row.Parent.InstanceKey)
		}
	}
}

// unattended reports whether the scheduler started a run, or its outermost parent run, and no person has acted on
// any of them since.
func (s *State) unattended(r *run) (yes bool) {
	for caller := range s.withCallers(&r.tasks[0].whole) {
		row := &caller.run.row
		if row.Revision > 0 {
			return false
		}
		yes = row.Kind == models.ScheduledRun || row.Kind == models.AssetRun
	}
	return yes
}

// mayCall reports whether an unfinished dag task of a run, or of its parent runs, may yet run DAG d.
func (s *State) mayCall(r *run, d *dagState) bool {
	seen := map[*dagState]bool{}
	for caller := range s.withCallers(&r.tasks[0].whole) {
		for i := range caller.run.tasks {
			if t := &caller.run.tasks[i]; !t.whole.row.State.Finished() && s.leadsTo(t.Task, d, seen) {
				return true
			}
		}
	}
	return false
}

func (s *State) leadsTo(t *dag.Task, d *dagState, seen map[*dagState]bool) bool {
	if t.SubDag == nil {
		return false
	}
	callee := s.published(models.DagID(t.SubDag.ID.Source))
	if isTemplate := t.SubDag.ID.Language != ""; isTemplate || callee == d {
		return true
	}
	if callee == nil || seen[callee] {
		return false
	}
	seen[callee] = true
	for i := range callee.Graph.Tasks {
		if s.leadsTo(&callee.Graph.Tasks[i], d, seen) {
			return true
		}
	}
	return false
}

// waitsForItself detects a deadlock: the awaited run is the waiting run or one of its parents, and the awaited task
// cannot finish before the wait does.
func (s *State) waitsForItself(ti *instance, found *FoundRun) bool {
	target := ti.task.Wait.Dag
	for caller := range s.withCallers(ti) {
		if r := caller.run; r.row.DagID == target.ID && r.row.RunID == found.RunID {
			awaited := r.task(target.Task)
			return awaited == nil || awaited == caller.task || caller.live() && r.graph.Descendants(caller.task.index)[awaited.index]
		}
	}
	return false
}
