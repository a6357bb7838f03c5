package timetable

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// scenario is a schedule and a scheduler's view of it, all within a few days of a clock change.
type scenario struct {
	Spec      Spec
	Cursor    Cursor
	From, Now time.Time
	Limit     int
}

var scenarios = rapid.Custom(func(t *rapid.T) scenario {
	from := rapid.SampledFrom(times("2025-03-06", "2025-10-30", "2025-04-03", "2025-10-02")).Draw(t, "from")
	moment := func(label string) time.Time {
		return from.Add(time.Duration(rapid.IntRange(0, 6*48).Draw(t, label)) * 30 * time.Minute)
	}
	optional := func(label string) time.Time {
		if rapid.Bool().Draw(t, "has "+label) {
			return moment(label)
		}
		return time.Time{}
	}
	spec := Spec{
		Zone:        rapid.SampledFrom([]string{"", "America/New_York", "America/Havana", "Australia/Lord_Howe"}).Draw(t, "zone"),
		Catchup:     rapid.SampledFrom([]Catchup{CatchupDowntime, CatchupLatest, CatchupAll}).Draw(t, "catchup"),
		LogicalDate: rapid.SampledFrom([]LogicalDate{FireTime, IntervalStart}).Draw(t, "logical date"),
		Start:       optional("start"),
	}
	if end := optional("end"); !end.Before(spec.Start) {
		spec.End = end
	}
	if rapid.Bool().Draw(t, "is a duration") {
		spec.Every = time.Duration(rapid.IntRange(3, 60).Draw(t, "every")) * 30 * time.Minute
	} else {
		exprs := crons("@daily", "30 2 * * *", "30 1 * * *", "15,30 1-3 * * *", "0 * * * SUN", "H H/5 * * *", "0 9 * * MON-FRI")
		spec.Crons = rapid.SliceOfN(rapid.SampledFrom(exprs), 1, 2).Draw(t, "crons")
	}
	for range rapid.IntRange(0, 2).Draw(t, "skips") {
		spec.SkipDates = append(spec.SkipDates, moment("skip").Format(time.DateOnly))
	}
	return scenario{
		Spec: spec, Cursor: Cursor{Last: optional("last"), Since: moment("since"), Awake: moment("awake")},
		From: from.Add(-8 * day), Now: moment("now"), Limit: rapid.IntRange(0, 5).Draw(t, "limit"),
	}
})

func (s scenario) ticks(table *Timetable) []Tick {
	var ticks []Tick
	for tick, ok := table.Next(s.From); ok && !tick.Fire.After(s.Now); tick, ok = table.Next(tick.Fire) {
		ticks = append(ticks, tick)
	}
	return ticks
}

// due judges the ticks one by one.
func (s scenario) due(table *Timetable) Due {
	c, catchup := s.Cursor, s.Spec.Catchup
	var due Due
	for _, tick := range s.ticks(table) {
		if !tick.Fire.After(c.Last) {
			continue
		}
		liveFrom := later(c.Since, c.Awake)
		newestMissed := table.fires.after(tick.Fire).After(earlier(liveFrom, s.Now))
		runs := tick.Fire.After(liveFrom) || newestMissed && (catchup == CatchupLatest || tick.Fire.After(c.Since))
		if catchup == CatchupAll {
			runs = !s.Spec.Start.IsZero() || !c.Last.IsZero() || tick.Fire.After(c.Since)
		}
		switch {
		case runs && len(due.Ticks) < s.Limit:
			due.Ticks = append(due.Ticks, tick)
		case runs, catchup == CatchupAll, c.Last.IsZero() && !tick.Fire.After(c.Since):
		case due.Dropped.First.IsZero():
			due.Dropped = Span{tick.Fire, tick.Fire}
		default:
			due.Dropped.Last = tick.Fire
		}
	}
	return due
}

func TestNextPreviousAndDueAgree(t *testing.T) {
	for seed := range 500 {
		s := scenarios.Example(seed)
		table := build(t, s.Spec)
		ticks := s.ticks(table)
		for i, tick := range ticks {
			require.True(t, tick.IntervalStart.Before(tick.Fire), "seed %d", seed)
			require.False(t, tick.Logical.Before(s.Spec.Start), "seed %d", seed)
			require.False(t, tick.Logical.After(cmp.Or(s.Spec.End, endOfTime)), "seed %d", seed)
			require.False(t, slices.Contains(s.Spec.SkipDates, tick.Fire.In(table.Zone()).Format(time.DateOnly)), "seed %d", seed)
			require.Equal(t, tick, table.At(tick.Logical), "seed %d", seed)
			if i > 0 {
				require.Equal(t, ticks[i-1].Fire, tick.IntervalStart, "seed %d", seed)
				require.Equal(t, ticks[i-1].Fire, table.Manual(justBefore(tick.Fire)).Fire, "seed %d", seed)
			}
		}
		require.Equal(t, s.due(table), table.Due(s.Cursor, s.Now, s.Limit), "seed %d", seed)
	}
}
