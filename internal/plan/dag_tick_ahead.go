package plan

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// The current tick of a DAG may get its run ahead of a catch-up. That does not move the DAG's LastTick, so no missed
// tick is forgotten. When the catch-up reaches a tick that has its run already, the store creates no second one.

// tickAhead returns the current tick if it should get its run before the missed ticks. due holds the ticks that this
// pass would otherwise give runs.
func (s *State) tickAhead(d *dagState, due []timetable.Tick) (timetable.Tick, bool) {
	if d.Spec().Catchup != timetable.CatchupAll || d.Graph.MaxActiveRuns == 1 || len(due) == 0 {
		return timetable.Tick{}, false
	}
	if d.Dag.LastTick == nil && len(due) == 1 {
		// The oldest tick must get its run first. Retention keeps the runs that lie after the DAG's LastTick, so LastTick
		// must be set before any run goes ahead.
		return timetable.Tick{}, false
	}
	newest := d.timetable.Manual(s.now).Fire
	tick, found := d.timetable.Next(newest.Add(-time.Microsecond))
	if !found || !tick.Fire.Equal(newest) || !newest.After(later(d.lastAhead, due[len(due)-1].Fire)) {
		return timetable.Tick{}, false
	}
	// Half the places are left to the catch-up, which would never end if ticks came faster than their runs finish.
	hasPlace := d.Graph.MaxActiveRuns == 0 || d.runsAhead(due[0].Fire) < d.Graph.MaxActiveRuns/2
	return tick, hasPlace && !s.needsDateOrder(d, map[*dagState]bool{})
}

// runsAhead counts the open scheduled runs that the catch-up has not reached. next is the catch-up's next tick.
func (d *dagState) runsAhead(next time.Time) (count int) {
	for _, r := range d.runs {
		if r.row.Kind == models.ScheduledRun && !r.row.IntervalEnd.Before(next) {
			count++
		}
	}
	return count
}

// needsDateOrder reports whether anything in a DAG or its sub-DAGs may rely on earlier runs having been created first.
// That includes a wait for another DAG, which could time out while the other DAG catches up in order. It is true for a
// sub-DAG whose id is an expression, and so for every Oozie coordinator, which states its own order.
func (s *State) needsDateOrder(d *dagState, seen map[*dagState]bool) bool {
	if d == nil {
		return true
	}
	if seen[d] {
		return false
	}
	seen[d] = true
	return slices.ContainsFunc(d.Graph.Tasks, func(t dag.Task) bool {
		if t.DependsOnPast || t.MaxActive == 1 || t.Kind() == dag.DagWait {
			return true
		}
		return t.SubDag != nil && (t.SubDag.ID.Language != "" || s.needsDateOrder(s.published(models.DagID(t.SubDag.ID.Source)), seen))
	})
}
