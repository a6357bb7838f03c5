package coordinator

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

// propertyFunctions returns the coord: functions that depend only on the properties.
func propertyFunctions(properties job.Properties) el.Functions {
	return el.Functions{"coord:conf": confFunction(properties), "coord:user": el.Constant(properties.Get(job.UserName))}
}

// ofTime returns an EL function whose first parameter is a time.
func ofTime(call func(t time.Time, args el.Args) (string, error), further ...el.Type) el.Function {
	return el.Function{Params: append([]el.Type{el.Text}, further...), Call: func(args el.Args) (el.Value, error) {
		t, err := parseTime(args.Text(0))
		if err != nil {
			return nil, err
		}
		return call(t, args)
	}}
}

var dateFunctions = el.Functions{
	"coord:dateOffset": ofTime(func(t time.Time, args el.Args) (string, error) {
		t, err := addUnits(t, args.Int(1), args.Text(2), time.UTC)
		return formatTime(t), cmp.Or(err, checkYear(t))
	}, el.Int, el.Text),
	"coord:dateTzOffset": ofTime(func(t time.Time, args el.Args) (string, error) {
		zone, err := LoadZone(args.Text(1))
		if err != nil {
			return "", err
		}
		return t.In(zone).Format(el.TimeLayout), nil
	}, el.Text),
	"coord:formatTime": ofTime(func(t time.Time, args el.Args) (string, error) {
		return java.FormatDate(t, args.Text(1))
	}, el.Text),
	"coord:epochTime": ofTime(func(t time.Time, args el.Args) (string, error) {
		if strings.EqualFold(args.Text(1), "true") {
			return strconv.FormatInt(t.UnixMilli(), 10), nil
		}
		return strconv.FormatInt(t.Unix(), 10), nil
	}, el.Text),
}

func checkYear(t time.Time) error {
	if t.Year() < 1 || t.Year() > 9999 {
		return errFarOff
	}
	return nil
}

func (a *Action) actionFunctions() el.Functions {
	return el.Functions{
		"coord:nominalTime": el.Constant(formatTime(a.Nominal)),
		"coord:actualTime":  el.Constant(formatTime(a.Actual)),
		"coord:name":        el.Constant(a.Coordinator.Name),
		"coord:actionId": {Call: func(el.Args) (el.Value, error) {
			return fmt.Sprintf("%s@%d", a.JobID, a.Coordinator.Number(a.Nominal)), nil
		}},
	}
}

func (a *Action) dataFunctions() el.Functions {
	joined := func(data func(string) ([]string, error)) el.Function {
		return el.OfText(func(name string) (el.Value, error) {
			uris, err := data(name)
			return strings.Join(uris, ","), err
		})
	}
	return el.Functions{"coord:dataIn": joined(a.dataIn), "coord:dataOut": joined(a.dataOut)}
}
