// Package timetable turns a DAG's schedule into fire times and data intervals, and does all arithmetic on dates.
//
// A Spec is a schedule as it is stored, and New compiles it to a Timetable, whose Due applies the catch-up policy. Each
// kind of schedule is a series, which can only tell its next time: see the cron files, every.go, period.go (Azkaban's)
// and stride.go (Oozie's). wallclock.go and calendar.go deal with clock changes, and date.go, duration.go and zone.go
// read what people type.
package timetable

import (
	"slices"
	"strings"
	"time"
)

// Catchup says which missed ticks still get a run.
type Catchup string

const (
	// CatchupDowntime runs the newest tick that was missed while no scheduler ran.
	CatchupDowntime Catchup = ""
	// CatchupNone runs no tick that was missed. A tick that is at most a minute late does not count as missed.
	CatchupNone Catchup = "none"
	// CatchupLatest runs the newest tick that was missed for any reason.
	CatchupLatest Catchup = "latest"
	// CatchupAll runs every tick since the start date.
	CatchupAll Catchup = "all"
)

// LogicalDate says which end of its data interval names a run.
type LogicalDate string

const (
	FireTime      LogicalDate = ""
	IntervalStart LogicalDate = "interval_start"
)

// Spec is a schedule as plain data. With none of Crons, Quartz, Every, First, Stride and UTCCron it never fires.
type Spec struct {
	// Crons are cron expressions or presets. The schedule fires when any of them does.
	Crons  []string      `json:"crons,omitempty"`
	Quartz string        `json:"quartz,omitempty"`
	Every  time.Duration `json:"every,omitempty"`
	// InDays says that Every was written as whole days or weeks, as in 2d and unlike 48h.
	InDays bool `json:"in_days,omitempty"`
	// First is a fire time. Period, such as 3M, repeats it in calendar terms.
	First  time.Time `json:"first,omitzero"`
	Period string    `json:"period,omitempty"`
	// KeepsDay makes a Period of 1M from 31 January give 28 February and then 31 March, and not 28 March.
	KeepsDay bool `json:"keeps_day,omitempty"`
	// Stride and UTCCron have their own starting times, so their ticks stay in place when Start is moved.
	Stride  Stride  `json:"stride,omitzero"`
	UTCCron UTCCron `json:"utc_cron,omitzero"`
	// Seed decides the value of H in a cron field.
	Seed string `json:"seed,omitempty"`
	// Zone is an IANA name, or an offset such as GMT+08:00; empty means UTC.
	Zone string `json:"zone,omitempty"`
	// Start and End bound the logical date, both inclusive.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// SkipDates are days in Zone, as 2006-01-02, on which the schedule does not fire.
	SkipDates   []string    `json:"skip_dates,omitempty"`
	Catchup     Catchup     `json:"catchup,omitempty"`
	LogicalDate LogicalDate `json:"logical_date,omitempty"`
}

func (s Spec) Fires() bool {
	return len(s.Crons) > 0 || s.Quartz != "" || s.Every != 0 || !s.First.IsZero() || s.Stride.Count != 0 || s.UTCCron.Expr != ""
}

// String returns the schedule as a person would write it, or "" if there is none.
func (s Spec) String() string {
	parts := slices.Clone(s.Crons)
	if s.Quartz != "" {
		parts = append(parts, "quartz: "+s.Quartz)
	}
	if s.Every != 0 {
		parts = append(parts, s.describeEvery())
	}
	if first := s.First.In(s.zoneOrUTC()); !first.IsZero() && s.Period == "" {
		parts = append(parts, "once at "+first.Format(time.DateTime))
	} else if !first.IsZero() {
		parts = append(parts, "every "+s.Period+" from "+first.Format(time.DateTime))
	}
	if s.Stride.Count != 0 {
		parts = append(parts, s.Stride.describe(s.zoneOrUTC()))
	}
	if s.UTCCron.Expr != "" {
		parts = append(parts, "quartz in UTC: "+s.UTCCron.Expr)
	}
	// A comma would be mistaken for part of a cron.
	return strings.Join(parts, "; ")
}

func (s Spec) zoneOrUTC() *time.Location {
	if zone, err := LoadZone(s.Zone); err == nil {
		return zone
	}
	return time.UTC
}

// Ordinal returns how many times a Stride or a UTCCron has fired by t, from its own beginning. Other schedules have
// no beginning to count from, and give 0.
func (s Spec) Ordinal(t time.Time) int {
	if s.Stride.check() == nil {
		return s.Stride.Index(t, s.zoneOrUTC()) + 1
	}
	if cron, err := newUTCCronSeries(s.UTCCron, s.zoneOrUTC()); err == nil {
		return cron.count(t)
	}
	return 0
}

// Tick is one firing of a schedule. Its times are in UTC.
type Tick struct {
	Logical time.Time
	// The data interval runs from the previous fire time to this one.
	IntervalStart time.Time
	Fire          time.Time
}
