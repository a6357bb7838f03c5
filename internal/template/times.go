package template

import (
	"fmt"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// timeOf reads a time, or ISO text in the DAG's zone.
func (e *evaluation) timeOf(value any) (time.Time, error) {
	switch v := value.(type) {
	case time.Time:
		return v, nil
	case string:
		t, _, err := timetable.ParseDate(v, e.scope.LogicalDate.Location())
		return t, err
	default:
		return time.Time{}, fmt.Errorf("%s is not a date: give a time, or text such as ds", dag.Describe(value))
	}
}

func (e *evaluation) addDays(arguments []any) (any, error) {
	const maxDays = 1_000_000
	t, err := e.timeOf(arguments[0])
	if err != nil {
		return nil, err
	}
	days, ok := wholeNumber(arguments[1])
	if !ok || days < -maxDays || days > maxDays {
		return nil, fmt.Errorf("ds_add needs a whole number of days, at most %d, not %s", maxDays, dag.Describe(arguments[1]))
	}
	// In UTC every day has a midnight.
	return time.Date(t.Year(), t.Month(), t.Day()+days, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), nil
}

func (e *evaluation) strftime(arguments []any) (any, error) {
	t, err := e.timeOf(arguments[0])
	if err != nil {
		return nil, err
	}
	if len(arguments) == 3 {
		zone, err := zoneOf(arguments[2])
		if err != nil {
			return nil, err
		}
		t = t.In(zone)
	}
	// %+ is the longest directive.
	const maxGrowth = 16
	format := arguments[1].(string)
	if err := e.spend(maxGrowth * len(format)); err != nil {
		return nil, err
	}
	return strftime.Format(format, t), nil
}

func (e *evaluation) date(arguments []any) (any, error) {
	if len(arguments) == 1 {
		return e.timeOf(arguments[0])
	}
	zone := e.scope.LogicalDate.Location()
	if len(arguments) == 3 {
		var err error
		if zone, err = zoneOf(arguments[2]); err != nil {
			return nil, err
		}
	}
	return time.ParseInLocation(arguments[1].(string), arguments[0].(string), zone)
}

func (e *evaluation) duration(arguments []any) (any, error) {
	text, err := e.format(arguments[0])
	if err != nil {
		return nil, err
	}
	return timetable.ParseDuration(text)
}

func (*evaluation) timezone(arguments []any) (any, error) { return zoneOf(arguments[0]) }

func zoneOf(value any) (*time.Location, error) {
	if zone, ok := value.(*time.Location); ok {
		return zone, nil
	}
	return timetable.LoadZone(value.(string))
}
