package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// runsShown bounds the runs that a forecast lists.
const runsShown = 1000

// reportRow is a row of the forecast. run is nil for a tick that gets no run.
type reportRow struct {
	ForecastRun
	run *run
}

// rank decides which rows are kept when there are too many. The lowest ranks are kept.
func (l *reportRow) rank() int {
	switch {
	case l.Open:
		return 0
	case l.MissesDeadline:
		return 1
	default:
		return 2
	}
}

func (s *simulation) report(scheduled bool) Forecast {
	f := Forecast{From: s.from, To: s.until, Slots: s.workers.slots, Changes: s.describeChanges()}
	f.Load, f.Busiest = s.peakLoad()
	var all []*reportRow
	for _, r := range s.runs {
		if s.lists(r.row.DagID, s.projectOf(r.row.DagID)) {
			all = append(all, &reportRow{ForecastRun: r.view(), run: r})
		}
	}
	for _, lost := range s.missedTicks {
		all = append(all, &reportRow{ForecastRun: lost})
	}
	guessed := map[models.DagID]bool{}
	for _, l := range all {
		if l.MissesDeadline {
			f.Misses++
		}
		if l.Guessed {
			guessed[l.DagID] = true
		}
	}
	byDue := func(a, b *reportRow) int { return cmp.Or(a.Due.Compare(b.Due), cmp.Compare(a.DagID, b.DagID)) }
	if f.MoreRuns = max(0, len(all)-runsShown); f.MoreRuns > 0 {
		slices.SortStableFunc(all, func(a, b *reportRow) int { return cmp.Or(cmp.Compare(a.rank(), b.rank()), byDue(a, b)) })
		all = all[:runsShown]
	}
	slices.SortStableFunc(all, byDue)
	f.Runs = make([]ForecastRun, len(all))
	for i, l := range all {
		if f.Runs[i] = l.ForecastRun; l.run != nil {
			f.Runs[i].Note = s.runNote(l.run)
		}
	}
	f.Notes = append([]string{}, slices.Concat(s.assumptions(scheduled, slices.Sorted(maps.Keys(guessed))), s.omissions(), s.notes)...)
	return f
}

func (r *run) view() ForecastRun {
	row := &r.row
	view := ForecastRun{
		DagID: row.DagID, RunID: row.RunID, Kind: row.Kind, Open: r.exists, Due: row.CreatedAt, Start: row.StartedAt, End: row.EndedAt,
		MissesDeadline: row.DeadlineWatch == models.DeadlineMissed, Guessed: r.guessed,
	}
	if row.Kind == models.ScheduledRun {
		view.Due = row.IntervalEnd
	}
	if row.State.Finished() {
		view.Result = row.State
	}
	if deadline, has := r.graph.DeadlineOf(row); has && row.DeadlineWatch != models.DeadlineWaived {
		view.Deadline = &deadline
	}
	return view
}

func (s *simulation) runNote(r *run) string {
	row := &r.row
	if !row.State.Finished() {
		if roots := s.planner.RootCauses(row.Key); len(roots) > 0 && roots[0].Kind != plan.NotWaiting {
			text := roots[0].Text
			if instance := roots[0].Instance; instance != nil {
				text = "task " + instance.Name() + ": " + text
			}
			return "at the end of the forecast, " + text
		}
		return "it is still running at the end of the forecast"
	}
	var late time.Duration
	if row.StartedAt != nil && r.delay.startReason != "" {
		late = row.StartedAt.Sub(row.CreatedAt)
	}
	switch {
	case row.State == models.RunFailed:
		return "it fails: " + row.Cause.ShownTo(s.shows).String()
	case row.State == models.RunCancelled:
		return "it is cancelled: " + row.Cause.ShownTo(s.shows).String()
	case late >= max(r.delay.length, time.Second):
		return fmt.Sprintf("it starts %s late: %s", describeDuration(late), r.delay.startReason)
	case r.delay.length >= time.Second:
		return fmt.Sprintf("task %s is held up for %s: %s", r.delay.task.Name(), describeDuration(r.delay.length), r.delay.reason)
	default:
		return ""
	}
}

func describeDuration(d time.Duration) string { return timetable.FormatDuration(d.Round(time.Second)) }

// assumptions returns notes on what the forecast had to assume or guess.
func (s *simulation) assumptions(scheduled bool, guessed []models.DagID) (notes []string) {
	if reached := s.until.Sub(s.from); reached < s.request.Horizon {
		notes = append(notes, fmt.Sprintf("There is too much to play through, so the forecast ends after %s.", describeDuration(reached)))
	}
	if !scheduled {
		notes = append(notes, "No scheduler is running. The forecast assumes that one starts now.")
	}
	if s.workers.assumed {
		notes = append(notes, fmt.Sprintf("No worker is live. The forecast assumes one with %d slots that serves every queue.", assumedSlots))
	}
	if len(guessed) > 0 {
		notes = append(notes, fmt.Sprintf("Some durations in %s are guesses: a task with no history counts as %s, and one that is overdue as nearly done.",
			firstFew(guessed), describeDuration(guessedDuration)))
	}
	return notes
}

// omissions returns notes on the paused DAGs and on the ticks that get no run.
func (s *simulation) omissions() (notes []string) {
	var paused []models.DagID
	for id, d := range s.dags {
		if d.Dag.Paused && !d.Dag.Missing && (d.Spec().Fires() || len(d.Assets()) > 0) && s.lists(id, d.Dag.Project) {
			paused = append(paused, id)
		}
	}
	if slices.Sort(paused); len(paused) > 0 {
		notes = append(notes, "Paused, and taken to stay so: "+firstFew(paused)+".")
	}
	byReason := map[string][]models.DagID{}
	for _, ticks := range s.dropped {
		if s.lists(ticks.DagID, s.projectOf(ticks.DagID)) {
			byReason[ticks.Reason] = append(byReason[ticks.Reason], ticks.DagID)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		slices.Sort(byReason[reason])
		notes = append(notes, fmt.Sprintf("Some ticks of %s get no run: %s.", firstFew(slices.Compact(byReason[reason])), reason))
	}
	return notes
}

// firstFew lists the first names, and gives only the number of the rest.
func firstFew[Name ~string](names []Name) string {
	const shown = 5
	return dag.JoinFew(names, shown)
}
