package compile

import (
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// maxMeetSteps bounds the search in meet. It covers a year of daily ticks, and so every daylight saving change.
const maxMeetSteps = 400

// whyNeverMet says why no coming run of the waiting DAG (ours) could find the run that it waits for (theirs), or returns "".
func whyNeverMet(ourSpec, theirSpec timetable.Spec, wait *dag.Target, now time.Time) string {
	ours, ourErr := timetable.New(ourSpec)
	theirs, theirErr := timetable.New(theirSpec)
	// Any earlier run satisfies match: latest.
	if ourErr != nil || theirErr != nil || wait.Match == dag.MatchLatest {
		return ""
	}
	tick, scheduled := ours.Next(now)
	switch {
	case !theirSpec.Fires() && wait.Match == dag.MatchInterval:
		return fmt.Sprintf("the DAG %q has no schedule, so none of its ticks can fall in our interval: use match: latest", wait.ID)
	case !theirSpec.Fires():
		// A DAG without a schedule can be triggered for any date.
		return ""
	case !scheduled && ourSpec.Fires():
		// The waiting DAG has ended, so it will not wait again.
		return ""
	case !scheduled:
		tick = ours.Manual(now)
	}

	_, goesOn := firstFrom(theirs, wait.Offset.AddTo(tick.Logical, ours.Zone()))
	if wait.Match == dag.MatchInterval {
		_, goesOn = theirs.Next(wait.Offset.AddTo(tick.IntervalStart, ours.Zone()))
	}
	switch {
	case !goesOn:
		return fmt.Sprintf("the schedule of the DAG %q has ended, so the run to wait for will never exist: move its end_date, or remove the wait", wait.ID)
	case !scheduled || wait.Match == dag.MatchInterval || meet(ours, theirs, tick, wait.Offset):
		return ""
	}
	nearest := theirs.At(tick.Logical)
	theirDate := nearest.Fire
	if theirSpec.LogicalDate == timetable.IntervalStart {
		theirDate = nearest.IntervalStart
	}
	offset := "0"
	if gap := tick.Logical.Sub(theirDate); gap > 0 {
		offset = "-" + timetable.FormatDuration(gap)
	}
	return fmt.Sprintf("our schedule (%s) never lines up with that of the DAG %q (%s), so no run of it has the logical date to wait for: "+
		"set offset: %s, or match: latest", ourSpec, wait.ID, theirSpec, offset)
}

// meet reports whether schedule theirs has a tick at the offset from any tick of schedule ours, starting at tick. Each
// schedule in turn skips ahead to the other, so a rare tick is found however often the other schedule fires.
func meet(ours, theirs *timetable.Timetable, tick timetable.Tick, offset timetable.CalendarDuration) bool {
	for range maxMeetSteps {
		wanted := theirs.Offset(tick.Logical, offset, ours.Zone())
		next, ok := firstFrom(theirs, wanted)
		if !ok || next.Logical.Equal(wanted) {
			return ok
		}
		if tick, ok = firstFrom(ours, ours.Offset(next.Logical, offset.Neg(), ours.Zone())); !ok {
			return false
		}
	}
	return false
}

// firstFrom returns the first tick whose logical date is not before the given one.
func firstFrom(table *timetable.Timetable, logical time.Time) (timetable.Tick, bool) {
	tick, ok := table.Next(logical.Add(-time.Second))
	for ok && tick.Logical.Before(logical) {
		tick, ok = table.Next(tick.Fire)
	}
	return tick, ok
}

// maxQuietCatchup is the number of runs that catchup: true may create without a warning.
const maxQuietCatchup = 100

// CheckCatchup warns if a DAG would start many runs when it is first seen.
func CheckCatchup(definition *dag.Definition, now time.Time) []dag.Problem {
	spec := definition.DAG.Schedule
	if spec.Catchup != timetable.CatchupAll {
		return nil
	}
	table, err := timetable.New(spec)
	if err != nil || len(table.Due(timetable.Cursor{Since: now}, now, maxQuietCatchup+1).Ticks) <= maxQuietCatchup {
		return nil
	}
	return []dag.Problem{{Position: definition.At, Message: fmt.Sprintf(
		"catchup: true starts more than %d runs when the DAG is first seen, one for each tick since %s: if that is not meant, move start_date or remove catchup",
		maxQuietCatchup, spec.Start.In(table.Zone()).Format(time.DateOnly))}}
}
