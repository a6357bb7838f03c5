package forecast

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// storedRuns keeps what the database has said about runs that ended before the forecast began.
type storedRuns struct {
	answers map[plan.Question][]plan.FoundRun
	// ticks holds, for a DAG that is catching up, the logical dates that have a run, in Unix microseconds.
	ticks map[models.DagID]map[int64]bool
}

func newStoredRuns() storedRuns {
	return storedRuns{answers: map[plan.Question][]plan.FoundRun{}, ticks: map[models.DagID]map[int64]bool{}}
}

// answer is Store.Answer for the runs of the world and of the database together.
func (w *simulation) answer(ctx context.Context, q plan.Question) ([]plan.FoundRun, error) {
	if q.Run != "" {
		if r := w.byName[RunName{DagID: q.Dag, RunID: q.Run}]; r != nil {
			return []plan.FoundRun{r.asFound("")}, nil
		}
		return w.askDatabase(ctx, q)
	}
	findings := w.findByDate(q)
	if !q.From.After(w.from) {
		// All questions about the future then are one question to the database.
		asked := q
		if asked.To.After(w.from) {
			asked.To = w.from
		}
		stored, err := w.askDatabase(ctx, asked)
		if err != nil {
			return nil, err
		}
		findings = append(findings, stored...)
	}
	// Of several runs for a date the first counts, which is the newest.
	slices.SortStableFunc(findings, func(a, b plan.FoundRun) int { return a.LogicalDate.Compare(b.LogicalDate) })
	findings = slices.CompactFunc(findings, func(a, b plan.FoundRun) bool { return a.LogicalDate.Equal(b.LogicalDate) })
	if q.Latest {
		findings = findings[max(0, len(findings)-1):]
	}
	return findings, nil
}

// findByDate returns the world's runs that a question asks about, the latest first.
func (w *simulation) findByDate(q plan.Question) (findings []plan.FoundRun) {
	dated := w.byDate[q.Dag]
	end := sort.Search(len(dated), func(i int) bool { return dated[i].row.LogicalDate.After(q.To) })
	for _, r := range slices.Backward(dated[:end]) {
		if r.row.LogicalDate.Before(q.From) || q.Latest && len(findings) > 0 {
			break
		}
		if !q.SkipManual || r.row.Kind != models.ManualRun {
			findings = append(findings, r.asFound(q.Task))
		}
	}
	return findings
}

func (r *run) asFound(id models.TaskID) plan.FoundRun {
	found := plan.FoundRun{RunID: r.row.RunID, LogicalDate: r.row.LogicalDate, State: r.row.State, Reason: r.row.Reason}
	found.AllSkipped = r.row.State == models.RunSuccess &&
		!slices.ContainsFunc(r.tasks, func(t task) bool { return t.state != models.TaskSkipped || t.excused })
	if at, known := r.graph.Index(id); known {
		found.TaskState, found.Excused = r.tasks[at].state, r.tasks[at].excused
	}
	return found
}

func (w *simulation) askDatabase(ctx context.Context, q plan.Question) ([]plan.FoundRun, error) {
	if findings, known := w.stored.answers[q]; known {
		return findings, nil
	}
	answers, err := w.Store.Planner.Answer(ctx, []plan.Question{q})
	if err != nil {
		return nil, err
	}
	w.stored.answers[q] = answers[0].Runs
	return answers[0].Runs, nil
}

// tickTaken reports whether a tick that is caught up on has a run already, as from a backfill.
func (w *simulation) tickTaken(ctx context.Context, tick *models.DagRun) (bool, error) {
	if tick.Kind != models.ScheduledRun || tick.IntervalEnd.After(w.from) {
		return false, nil
	}
	if w.stored.ticks[tick.DagID] == nil {
		// Ticks come in order, so this is the earliest.
		runs, err := w.Store.Runs.OfTicks(ctx, tick.DagID, tick.LogicalDate, w.from)
		if err != nil {
			return false, err
		}
		taken := make(map[int64]bool, len(runs))
		for i := range runs {
			taken[runs[i].LogicalDate.UnixMicro()] = true
		}
		w.stored.ticks[tick.DagID] = taken
	}
	return w.stored.ticks[tick.DagID][tick.LogicalDate.UnixMicro()] || w.hasTick(tick.DagID, tick.LogicalDate), nil
}

// hasTick reports whether the world has a scheduled or backfill run for a date.
func (w *simulation) hasTick(id models.DagID, date time.Time) bool {
	dated := w.byDate[id]
	for at := sort.Search(len(dated), func(i int) bool { return !dated[i].row.LogicalDate.Before(date) }); at < len(dated) && dated[at].row.LogicalDate.Equal(date); at++ {
		if kind := dated[at].row.Kind; kind == models.ScheduledRun || kind == models.BackfillRun {
			return true
		}
	}
	return false
}
