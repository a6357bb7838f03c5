package plan

import (
	"fmt"
	"math"
	"time"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// maxWaitingRuns bounds the runs that pile up behind max_active_runs while a DAG is stuck.
const maxWaitingRuns = 1000

func (d *DagFacts) cursor(awake time.Time) timetable.Cursor {
	cursor := timetable.Cursor{Since: d.Dag.ScheduledSince, Changed: d.Dag.ScheduleChangedAt.UTC(), Awake: awake}
	if d.Dag.LastTick != nil {
		cursor.Last = *d.Dag.LastTick
	}
	return cursor
}

// DueTicks returns up to limit ticks that would get runs if a scheduler started now, ignoring max_active_runs.
func DueTicks(d *DagFacts, now time.Time, limit int) []timetable.Tick {
	table, err := timetable.New(d.Spec())
	if err != nil || d.Dag.Paused || d.Dag.Missing || d.Dag.Lock != nil {
		return nil
	}
	return table.Due(d.cursor(now), now, limit).Ticks
}

// planTicks creates runs for the ticks that are due, and records the ticks that are dropped.
func (s *State) planTicks(d *dagState, plan *DagPlan) {
	spec := d.Spec()
	if !spec.Fires() {
		return
	}
	cursor := d.cursor(s.runningSince)
	// A catch-up may span years, so it creates only as many runs as can start. The other ticks stay due.
	limit := s.ticksPerPass(d.Graph)
	if spec.Catchup == timetable.CatchupAll {
		if d.Dag.Lock != nil {
			return
		}
		limit = min(limit, d.runsAllowed())
	}
	due := d.timetable.Due(cursor, s.now, limit)
	more := limit > 0 && len(due.Ticks) == limit
	if tick, ahead := s.tickAhead(d, due.Ticks); ahead {
		plan.Runs, d.lastAhead = append(plan.Runs, s.scheduledRun(d, tick)), tick.Fire
		due.Ticks = due.Ticks[:len(due.Ticks)-1]
	}

	if span := due.Dropped; !span.First.IsZero() {
		reason := "no scheduler was running"
		s.missTicks(d, plan, span, reason)
		if !span.First.After(cursor.Since) {
			reason = "the DAG was paused, locked or missing, or had another schedule"
		}
		d.dropTicks(plan, span, reason)
	}
	for i, tick := range due.Ticks {
		if reason := d.reasonToDropTick(i); reason != "" {
			span := timetable.Span{First: tick.Fire, Last: due.Ticks[len(due.Ticks)-1].Fire}
			s.missTicks(d, plan, span, reason)
			d.dropTicks(plan, span, reason)
			break
		}
		plan.Runs = append(plan.Runs, s.scheduledRun(d, tick))
		d.Dag.LastTick = new(stored(tick.Fire))
	}

	if len(plan.Dropped) > 0 {
		// A task of another DAG may be waiting for the run of a dropped tick, and must learn that it will not come.
		s.askAgainAboutDag(d.Dag.ID)
	}

	if more {
		s.setAlarm(d, s.now)
	} else if next, ok := d.timetable.Next(s.now); ok {
		s.setAlarm(d, next.Fire)
	}
}

func (s *State) scheduledRun(d *dagState, tick timetable.Tick) Launch {
	s.thisPass.spent += stepsToCreate(d.Graph)
	launch := tickRun(&d.DagFacts, tick, s.now)
	if !tick.Fire.After(d.Dag.ScheduledSince) {
		launch.Run.DeadlineWatch = models.DeadlineWaived
	}
	return launch
}

// reasonToDropTick says why a tick gets no run, or returns "". planned is the number of runs that this pass has already
// created for the DAG.
func (d *dagState) reasonToDropTick(planned int) string {
	switch waiting := d.regularRuns + planned - d.Graph.MaxActiveRuns; {
	case d.Dag.Lock != nil:
		return "the DAG was " + d.Dag.Lock.String()
	case d.Schedule != nil && d.Schedule.Options.Concurrency == models.SkipIfOpen && len(d.runs)+planned > 0:
		return "a run was open, and the schedule's concurrency is skip"
	case planned >= d.roomForRuns():
		return fmt.Sprintf("the DAG's open runs had reached the limit of %d task instances", maxHeldInstances)
	case d.Graph.MaxActiveRuns == 0:
		return ""
	case waiting >= 0 && d.Graph.Overlap == models.SkipIfOpen:
		return "max_active_runs were open, and overlap is skip"
	case waiting >= maxWaitingRuns || waiting*len(d.Graph.Tasks) >= maxHeldInstances/2:
		// Waiting runs leave room for the items and sub-DAGs of the runs that have started.
		return fmt.Sprintf("%d runs were waiting for max_active_runs", waiting)
	default:
		return ""
	}
}

// runsAllowed returns how many more runs a catch-up or an asset update may create. If the DAG sets a length for its run
// queue, they may fill the queue. Otherwise only as many are allowed as can start at once.
func (d *dagState) runsAllowed() int { return min(d.runsWanted(), d.roomForRuns()) }

func (d *dagState) runsWanted() int {
	switch queue := d.Graph.RunQueue; {
	case queue.Length > 0 && queue.NewestFirst:
		return max(0, min(queue.Length-len(d.awaitingPreconditions), maxWaitingRuns-d.regularRuns))
	case queue.Length > 0:
		return max(0, queue.Length-len(d.awaitingPreconditions)-len(d.runQueue.elements))
	case d.Graph.MaxActiveRuns == 0:
		return math.MaxInt
	default:
		return max(0, d.Graph.MaxActiveRuns-d.regularRuns)
	}
}

func (d *dagState) dropTicks(plan *DagPlan, span timetable.Span, reason string) {
	plan.Dropped = append(plan.Dropped, models.DroppedTicks{
		DagID: d.Dag.ID, FirstTick: stored(span.First), LastTick: stored(span.Last), Reason: reason,
	})
	d.Dag.LastTick = new(stored(span.Last))
}
