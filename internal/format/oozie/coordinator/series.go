package coordinator

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

var errFarOff = errors.New("the time is outside the years 1 to 9999: use a smaller number")

// datasetSeries is a dataset evaluated for one action's properties and nominal time. Instances are numbered from 0.
type datasetSeries struct {
	action *Action
	base   *el.Env
	name   string
	stride timetable.Stride
	zone   *time.Location
	// template is the uri-template with the properties filled in, but not yet ${YEAR} and the other time variables.
	template *el.Template
	doneFlag string
	// current is the number of the last instance at or before the nominal time, or -1.
	current int
}

// instance is one instance of a dataset. Its data is at uri, and is complete once the path in the field done exists.
type instance struct{ uri, done string }

func (a *Action) series(event Event) (*datasetSeries, error) {
	d := a.Coordinator.Datasets[event.Dataset]
	s := &datasetSeries{action: a, base: a.baseEnv(), name: event.Dataset, stride: d.Instances}
	env := firstPass(s.base)
	template, err := el.EvaluateTrimmed(d.URITemplate, env)
	if err == nil {
		s.template, err = el.Parse(template)
	}
	if err == nil {
		s.doneFlag, err = el.EvaluateTrimmed(d.DoneFlag, env)
	}
	if err == nil {
		s.zone, err = timetable.LoadZone(d.Zone)
	}
	if err != nil {
		return nil, fmt.Errorf("dataset %q: %w", event.Dataset, err)
	}
	s.current = s.index(a.Nominal)
	return s, nil
}

func (s *datasetSeries) index(t time.Time) int { return s.stride.Index(t, s.zone) }

// indexFrom returns the number of the first instance at or after t.
func (s *datasetSeries) indexFrom(t time.Time) int { return s.index(t.Add(-time.Nanosecond)) + 1 }

func (s *datasetSeries) time(index int) time.Time { return s.stride.At(index, s.zone) }

// text returns the time of an instance, or "" if the instance or the action precedes the dataset.
func (s *datasetSeries) text(index int) string {
	if s.current < 0 || index < 0 {
		return ""
	}
	return formatTime(s.time(index))
}

func (s *datasetSeries) instanceAt(t time.Time) (instance, error) {
	if err := checkYear(t); err != nil {
		return instance{}, err
	}
	uri, err := s.template.Text(secondPass(t))
	if err != nil {
		return instance{}, fmt.Errorf("the uri-template of dataset %q: %w", s.name, err)
	}
	if s.doneFlag == "" || strings.HasPrefix(uri, hcatScheme) {
		return instance{uri, uri}, nil
	}
	return instance{uri, strings.TrimSuffix(uri, "/") + "/" + s.doneFlag}, nil
}

// instances returns count instances, starting at first. direction is 1 or -1.
func (s *datasetSeries) instances(first, direction, count int) ([]instance, error) {
	all := make([]instance, max(count, 0))
	for i := range all {
		var err error
		if all[i], err = s.instanceAt(s.time(first + i*direction)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// calendarFunctions returns the functions that describe the dataset's calendar around the nominal time.
func (s *datasetSeries) calendarFunctions() el.Functions {
	nominal := s.action.Nominal
	length := func(of timetable.Unit, in time.Duration) el.Function {
		return el.Function{Params: []el.Type{el.Int}, Call: func(args el.Args) (el.Value, error) {
			if s.current < 0 {
				return int64(-1), nil
			}
			t := s.stride.Unit.Add(nominal, clamp(args.Int(0))*s.stride.Count, s.zone)
			return int64(of.Start(t, 1, s.zone).Sub(of.Start(t, 0, s.zone)).Round(in) / in), checkYear(t)
		}}
	}
	return el.Functions{
		"coord:hoursInDay":  length(timetable.Day, time.Hour),
		"coord:daysInMonth": length(timetable.Month, 24*time.Hour),
		"coord:tzOffset": {Call: func(el.Args) (el.Value, error) {
			zone, err := timetable.LoadZone(s.action.Coordinator.Schedule.Zone)
			if err != nil {
				return nil, err
			}
			_, ours := nominal.In(s.zone).Zone()
			_, theirs := nominal.In(zone).Zone()
			return int64((ours - theirs) / 60), nil
		}},
	}
}
