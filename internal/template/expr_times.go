package template

import (
	"cmp"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// zone returns the DAG's time zone.
func (e *evaluation) zone() *time.Location { return e.scope.LogicalDate.Location() }

// timeOf reads a time, or a date as text in the DAG's zone.
func (e *evaluation) timeOf(value any) (time.Time, error) {
	switch v := value.(type) {
	case time.Time:
		return v, nil
	case string:
		t, _, err := timetable.ParseDate(v, e.zone())
		return t, err
	default:
		return time.Time{}, models.Quotef("%s is not a date: give a time, or text such as ds", dag.Describe(value))
	}
}

func (e *evaluation) addDays(arguments []any) (any, error) {
	t, timeErr := e.timeOf(arguments[0])
	days, countErr := stepCount("ds_add", arguments[1])
	if err := cmp.Or(timeErr, countErr); err != nil {
		return nil, err
	}
	// The days are added in UTC, where no clock change can skip a midnight.
	return time.Date(t.Year(), t.Month(), t.Day()+days, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), nil
}

// stepCount reads how many days, months or years a function is to step.
func stepCount(function string, value any) (int, error) {
	const most = 1_000_000
	count, ok := wholeNumber(value)
	if !ok || count < -most || count > most {
		return 0, models.Quotef("%s needs a whole number, at most %d, not %s", function, most, dag.Describe(value))
	}
	return count, nil
}

func (e *evaluation) startOf(arguments []any) (any, error) {
	t, err := e.timeOf(arguments[0])
	if err != nil {
		return nil, err
	}
	return timetable.StartOf(t.In(e.zone()), arguments[1].(string))
}

func (e *evaluation) strftime(arguments []any) (any, error) {
	t, err := e.timeOf(arguments[0])
	if err != nil {
		return nil, err
	}
	zone, err := zoneArgument(arguments, t.Location())
	if err != nil {
		return nil, err
	}
	// No strftime directive expands by more than this factor. The longest is %+.
	const maxGrowth = 16
	format := arguments[1].(string)
	if err := e.spend(maxGrowth * len(format)); err != nil {
		return nil, err
	}
	return strftime.Format(format, t.In(zone)), checkFormat(format)
}

func (e *evaluation) date(arguments []any) (any, error) {
	if len(arguments) == 1 {
		return e.timeOf(arguments[0])
	}
	zone, err := zoneArgument(arguments, e.zone())
	if err != nil {
		return nil, err
	}
	text, layout := arguments[0].(string), arguments[1].(string)
	t, err := time.ParseInLocation(layout, text, zone)
	if err != nil {
		return nil, cmp.Or(checkLayout(layout), err)
	}
	// Text without an offset follows the same rule for clock changes as other dates do. Go's own rule may move a
	// skipped midnight into the day before.
	if wall, _ := time.ParseInLocation(layout, text, time.UTC); wall.Location() == time.UTC && !wall.Equal(t) {
		return timetable.InZone(wall, zone), nil
	}
	return t, nil
}

func (e *evaluation) duration(arguments []any) (any, error) {
	if d, ok := arguments[0].(duration); ok {
		return d, nil
	}
	text, err := e.format(arguments[0])
	if err != nil {
		return nil, err
	}
	step, err := timetable.ParseCalendarDuration(text)
	return writtenDuration(step), err
}

func (*evaluation) timezone(arguments []any) (any, error) { return zoneOf(arguments[0]) }

// zoneArgument reads the zone that strftime and date may have as their third argument.
func zoneArgument(arguments []any, fallback *time.Location) (*time.Location, error) {
	if len(arguments) < 3 {
		return fallback, nil
	}
	return zoneOf(arguments[2])
}

func zoneOf(value any) (*time.Location, error) {
	if zone, ok := value.(*time.Location); ok {
		return zone, nil
	}
	return timetable.LoadZone(value.(string))
}
