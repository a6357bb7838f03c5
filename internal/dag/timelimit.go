package dag

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// TimeLimit says when a run, or one of its tasks, is late. Exactly one of Seconds, AfterFire, TimeOfDay and Due says
// when it is due. A run's options set Seconds, the key deadline sets AfterFire or TimeOfDay, and an Oozie SLA sets Due.
type TimeLimit struct {
	models.TimeLimit
	AfterFire timetable.CalendarDuration `json:"after_fire,omitzero"`
	// TimeOfDay is in the DAG's zone, in the layout time.TimeOnly.
	TimeOfDay string `json:"time_of_day,omitempty"`
	// Due gives a time.Time, or a time.Duration that takes the place of Seconds.
	Due Expr `json:"due,omitzero"`

	// ToStart and the fields below it are used only with Due. ToStart makes the limit apply to the start, not the end.
	ToStart bool `json:"to_start,omitempty"`
	// EmailsExpr gives the addresses to mail, separated by commas. Message is added to the mail.
	EmailsExpr Expr `json:"emails_expr,omitzero"`
	Message    Expr `json:"message,omitzero"`
}

// IsDeadline reports whether the limit counts from the fire time. A DAG has at most one deadline.
func (l TimeLimit) IsDeadline() bool {
	return l.TimeOfDay != "" || l.AfterFire != timetable.CalendarDuration{}
}

// TimeLimitsOf returns the time limits of a run. DagRun.Lapsed holds indexes into this list. The DAG's own limits do
// not apply to a backfill, which is always late.
func (d *DAG) TimeLimitsOf(run *models.DagRun) (limits []TimeLimit) {
	for _, option := range run.Options.Limits {
		limits = append(limits, TimeLimit{TimeLimit: option})
	}
	if run.Backfill != 0 {
		return limits
	}
	return append(limits, d.TimeLimits...)
}

// DeadlineOf returns the deadline of a run, or false if it has none. The runs of backfills and sub-DAGs have none.
func (d *DAG) DeadlineOf(run *models.DagRun) (time.Time, bool) {
	switch {
	case run.Backfill != 0 || run.Kind == models.BackfillRun || run.Kind == models.SubRun:
		return time.Time{}, false
	case run.Kind == models.ScheduledRun:
		return d.DeadlineAfter(run.IntervalEnd)
	default:
		return d.DeadlineAfter(run.CreatedAt)
	}
}

// DeadlineAfter returns the deadline for a fire time, or false if the DAG has none. A time of day means its first
// occurrence after the fire time. Around a clock change, that is when a daily cron for that time would fire.
func (d *DAG) DeadlineAfter(fire time.Time) (time.Time, bool) {
	i := slices.IndexFunc(d.TimeLimits, TimeLimit.IsDeadline)
	zone, err := timetable.LoadZone(d.Schedule.Zone)
	if i < 0 || err != nil {
		return time.Time{}, false
	}
	limit := &d.TimeLimits[i]
	if limit.TimeOfDay == "" {
		return limit.AfterFire.AddTo(fire, zone).UTC(), true
	}
	// The search begins a day early, since a clock change at midnight can move a time of that day into the next.
	for year, month, day := fire.In(zone).Date(); ; day++ {
		date := time.Date(year, month, day-1, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		at, _, err := timetable.ParseDate(date+"T"+limit.TimeOfDay, zone)
		if err != nil || at.After(fire) {
			return at.UTC(), err == nil
		}
	}
}
