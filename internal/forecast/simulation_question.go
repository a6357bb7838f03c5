package forecast

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// storedRuns caches what the database has said about runs that ended before the forecast began.
type storedRuns struct {
	answers map[plan.Question][]plan.FoundRun
	// ticks holds, for a DAG that is catching up, the logical dates that have a run, in Unix microseconds.
	ticks map[models.DagID]map[int64]bool
}

// answer finds the runs that the planner asks about, among the simulated runs and in the database.
func (s *simulation) answer(ctx context.Context, q plan.Question) ([]plan.FoundRun, error) {
	if q.Run != "" {
		if r := s.byName[RunName{DagID: q.Dag, RunID: q.Run}]; r != nil {
			return []plan.FoundRun{r.asFound("")}, nil
		}
		return s.askDatabase(ctx, q)
	}
	found := s.findByDate(q)
	if !q.From.After(s.from) {
		// The database has no runs after s.from. Ending the range there lets questions share one cached answer.
		asked := q
		if asked.To.After(s.from) {
			asked.To = s.from
		}
		stored, err := s.askDatabase(ctx, asked)
		if err != nil {
			return nil, err
		}
		found = append(found, stored...)
	}
	// If a date has several runs, the newest counts, and it comes first.
	slices.SortStableFunc(found, func(a, b plan.FoundRun) int { return a.LogicalDate.Compare(b.LogicalDate) })
	found = slices.CompactFunc(found, func(a, b plan.FoundRun) bool { return a.LogicalDate.Equal(b.LogicalDate) })
	if q.Latest {
		found = found[max(0, len(found)-1):]
	}
	return found, nil
}

// findByDate returns the simulated runs that match a question, the latest first.
func (s *simulation) findByDate(q plan.Question) (found []plan.FoundRun) {
	dated := s.byDate[q.Dag]
	end := sort.Search(len(dated), func(i int) bool { return dated[i].row.LogicalDate.After(q.To) })
	for _, r := range slices.Backward(dated[:end]) {
		if r.row.LogicalDate.Before(q.From) || q.Latest && len(found) > 0 {
			break
		}
		if !q.SkipManual || r.row.Kind != models.ManualRun {
			found = append(found, r.asFound(q.Task))
		}
	}
	return found
}

func (r *run) asFound(id models.TaskID) plan.FoundRun {
	found := plan.FoundRun{RunID: r.row.RunID, LogicalDate: r.row.LogicalDate, State: r.row.State, Cause: r.row.Cause}
	found.AllSkipped = r.row.State == models.RunSuccess &&
		!slices.ContainsFunc(r.tasks, func(t task) bool { return t.state != models.TaskSkipped || t.excused })
	if at, known := r.graph.Index(id); known {
		found.TaskState, found.Excused = r.tasks[at].state, r.tasks[at].excused
	}
	return found
}

func (s *simulation) askDatabase(ctx context.Context, q plan.Question) ([]plan.FoundRun, error) {
	if found, known := s.stored.answers[q]; known {
		return found, nil
	}
	answers, err := s.Store.Planner.Answer(ctx, []plan.Question{q})
	if err != nil {
		return nil, err
	}
	s.stored.answers[q] = answers[0].Runs
	return answers[0].Runs, nil
}

// tickTaken reports whether a past tick, which a DAG is catching up on, already has a run, for example from a backfill.
func (s *simulation) tickTaken(ctx context.Context, tick *models.DagRun) (bool, error) {
	if tick.Kind != models.ScheduledRun || tick.IntervalEnd.After(s.from) {
		return false, nil
	}
	if s.stored.ticks[tick.DagID] == nil {
		// Ticks arrive in order, so one query from this tick on covers all that follow.
		runs, err := s.Store.Runs.OfTicks(ctx, tick.DagID, tick.LogicalDate, s.from)
		if err != nil {
			return false, err
		}
		taken := make(map[int64]bool, len(runs))
		for i := range runs {
			taken[runs[i].LogicalDate.UnixMicro()] = true
		}
		s.stored.ticks[tick.DagID] = taken
	}
	return s.stored.ticks[tick.DagID][tick.LogicalDate.UnixMicro()] || s.hasTick(tick.DagID, tick.LogicalDate), nil
}

// hasTick reports whether the simulation has a scheduled or backfill run for a date.
func (s *simulation) hasTick(id models.DagID, date time.Time) bool {
	dated := s.byDate[id]
	for at := sort.Search(len(dated), func(i int) bool { return !dated[i].row.LogicalDate.Before(date) }); at < len(dated) && dated[at].row.LogicalDate.Equal(date); at++ {
		if kind := dated[at].row.Kind; kind == models.ScheduledRun || kind == models.BackfillRun {
			return true
		}
	}
	return false
}
