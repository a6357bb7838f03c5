package coordinator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// instanceFunction is the EL function that an <instance> uses.
type instanceFunction string

const (
	byCurrent  instanceFunction = "coord:current"
	byOffset   instanceFunction = "coord:offset"
	byAbsolute instanceFunction = "coord:absolute"
	byEndOf    instanceFunction = "coord:endOf..."
	byLatest   instanceFunction = "coord:latest"
	byFuture   instanceFunction = "coord:future"
	// byTime is a time that is written out, or that a date function returned.
	byTime instanceFunction = "a plain time"
)

// instanceSpec is the meaning of an <instance>. The text that the expression evaluates to is not enough, because ranges
// and searches need to know the function and its arguments.
type instanceSpec struct {
	function instanceFunction
	// text is what the function returns to the expression.
	text string
	// from and to are the arguments of current, latest and future. limit is the last argument of future.
	from, to, limit int
	// at is the time that a function other than current, latest or future gives, before it is rounded to an instance.
	at time.Time
}

func (spec instanceSpec) searches() bool {
	return spec.function == byLatest || spec.function == byFuture
}

// parseInstance evaluates the text of an <instance>.
func (s *datasetSeries) parseInstance(text string) (instanceSpec, error) {
	var specs []instanceSpec
	env := s.env(func(spec instanceSpec) { specs = append(specs, spec) })
	value, err := el.EvaluateTrimmed(text, env)
	// As in a uri-template, a property may hold the expression.
	if err == nil && strings.Contains(value, "${") {
		value, err = el.EvaluateTrimmed(value, env)
	}
	if err != nil {
		return instanceSpec{}, err
	}
	for _, spec := range slices.Backward(specs) {
		if spec.text == value {
			return spec, nil
		}
	}
	if value == "" {
		return instanceSpec{function: byTime}, nil
	}
	at, err := parseTime(value)
	return instanceSpec{function: byTime, text: value, at: at}, err
}

// env returns the variables and functions of an <instance>. Each function that selects instances also passes its
// instanceSpec to report.
func (s *datasetSeries) env(report func(instanceSpec)) *el.Env {
	selector := func(choose func(el.Args) (instanceSpec, error), params ...el.Type) el.Function {
		return el.Function{Params: params, Call: func(args el.Args) (el.Value, error) {
			spec, err := choose(args)
			report(spec)
			return spec.text, err
		}}
	}
	// counted builds a function that selects instances by number. Its first argument fills spec.from, and the arguments
	// at the indexes to and limit fill spec.to and spec.limit.
	counted := func(function instanceFunction, to, limit int) el.Function {
		return selector(func(args el.Args) (instanceSpec, error) {
			return s.checkNumbers(instanceSpec{function: function, from: clamp(args.Int(0)), to: clamp(args.Int(to)), limit: clamp(args.Int(limit))})
		}, slices.Repeat([]el.Type{el.Int}, limit+1)...)
	}
	endOf := func(unit timetable.Unit) el.Function {
		return selector(func(args el.Args) (instanceSpec, error) {
			at := unit.Start(s.action.Nominal, clamp(args.Int(0))+1, s.zone)
			return instanceSpec{function: byEndOf, text: formatTime(at), at: at}, checkYear(at)
		}, el.Int)
	}
	return s.base.With(nil, s.calendarFunctions(), el.Functions{
		"coord:current": counted(byCurrent, 0, 0), "coord:currentRange": counted(byCurrent, 1, 1),
		"coord:latest": counted(byLatest, 0, 0), "coord:latestRange": counted(byLatest, 1, 1),
		"coord:future": counted(byFuture, 0, 1), "coord:futureRange": counted(byFuture, 1, 2),
		"coord:offset": selector(s.offset, el.Int, el.Text), "coord:absolute": selector(absolute, el.Text),
		"coord:endOfDays": endOf(timetable.Day), "coord:endOfWeeks": endOf(timetable.Week), "coord:endOfMonths": endOf(timetable.Month),
	})
}

// checkNumbers checks the arguments in spec, and fills in its text.
func (s *datasetSeries) checkNumbers(spec instanceSpec) (instanceSpec, error) {
	switch {
	case spec.function == byLatest && max(spec.from, spec.to) > 0:
		return spec, fmt.Errorf("%s counts back from 0: use 0 or less", spec.function)
	case spec.function == byFuture && (min(spec.from, spec.to) < 0 || spec.limit < 1):
		return spec, fmt.Errorf("%s counts on from 0: use 0 or more, and a limit of 1 or more", spec.function)
	case spec.from != spec.to:
		spec.text = fmt.Sprintf("%sRange(%d, %d)", spec.function, spec.from, spec.to)
	case spec.searches():
		spec.text = fmt.Sprintf("%s(%d)", spec.function, spec.from)
	default:
		spec.text = s.text(s.current + spec.from)
	}
	return spec, nil
}

func (s *datasetSeries) offset(args el.Args) (instanceSpec, error) {
	at, err := addUnits(s.time(s.current), args.Int(0), args.Text(1), s.zone)
	return instanceSpec{function: byOffset, text: s.text(s.index(at)), at: at}, err
}

func absolute(args el.Args) (instanceSpec, error) {
	at, err := parseTime(args.Text(0))
	return instanceSpec{function: byAbsolute, text: formatTime(at), at: at}, err
}
