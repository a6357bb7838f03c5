package coordinator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// way is how instances are picked.
type way string

const (
	byCurrent  way = "coord:current"
	byOffset   way = "coord:offset"
	byAbsolute way = "coord:absolute"
	byEndOf    way = "coord:endOf..."
	byLatest   way = "coord:latest"
	byFuture   way = "coord:future"
	// byTime is a time that is written out, or that a function of dates has given.
	byTime way = "a plain time"
)

// pick is the meaning of an <instance>. A range needs more than the time that its ends print as, and so does a search.
type pick struct {
	way way
	// text is what the function returns to the expression.
	text string
	// from and to are the arguments of current, latest and future, and limit is that of future.
	from, to, limit int
	// at is the time of the other ways, before it is rounded to an instance.
	at time.Time
}

func (p pick) searches() bool { return p.way == byLatest || p.way == byFuture }

// pick evaluates the text of an instance.
func (s *series) pick(text string) (pick, error) {
	var picks []pick
	env := s.env(func(p pick) { picks = append(picks, p) })
	value, err := evaluate(text, env)
	// As in a uri-template, a property may hold the expression.
	if err == nil && strings.Contains(value, "${") {
		value, err = evaluate(value, env)
	}
	if err != nil {
		return pick{}, err
	}
	for _, p := range slices.Backward(picks) {
		if p.text == value {
			return p, nil
		}
	}
	if value == "" {
		return pick{way: byTime}, nil
	}
	at, err := parseTime(value)
	return pick{way: byTime, text: value, at: at}, err
}

// env returns what an instance can read. It passes on each pick that a function makes.
func (s *series) env(picked func(pick)) *el.Env {
	picker := func(choose func(el.Args) (pick, error), params ...el.Type) el.Function {
		return el.Function{Params: params, Call: func(args el.Args) (el.Value, error) {
			p, err := choose(args)
			picked(p)
			return p.text, err
		}}
	}
	// counted takes from as the first argument, and to and limit as those at these places.
	counted := func(w way, to, limit int) el.Function {
		return picker(func(args el.Args) (pick, error) {
			return s.counted(pick{way: w, from: clamp(args.Int(0)), to: clamp(args.Int(to)), limit: clamp(args.Int(limit))})
		}, slices.Repeat([]el.Type{el.Int}, limit+1)...)
	}
	endOf := func(unit timetable.Unit) el.Function {
		return picker(func(args el.Args) (pick, error) {
			at := unit.Start(s.action.Nominal, clamp(args.Int(0))+1, s.zone)
			return pick{way: byEndOf, text: formatTime(at), at: at}, checkYear(at)
		}, el.Int)
	}
	return extend(s.base, nil, s.calendarFunctions(), el.Functions{
		"coord:current": counted(byCurrent, 0, 0), "coord:currentRange": counted(byCurrent, 1, 1),
		"coord:latest": counted(byLatest, 0, 0), "coord:latestRange": counted(byLatest, 1, 1),
		"coord:future": counted(byFuture, 0, 1), "coord:futureRange": counted(byFuture, 1, 2),
		"coord:offset": picker(s.offset, el.Int, el.Text), "coord:absolute": picker(absolute, el.Text),
		"coord:endOfDays": endOf(timetable.Day), "coord:endOfWeeks": endOf(timetable.Week), "coord:endOfMonths": endOf(timetable.Month),
	})
}

// counted checks the numbers of p, and gives it its text.
func (s *series) counted(p pick) (pick, error) {
	switch {
	case p.way == byLatest && max(p.from, p.to) > 0:
		return p, fmt.Errorf("%s counts back from 0: use 0 or less", p.way)
	case p.way == byFuture && (min(p.from, p.to) < 0 || p.limit < 1):
		return p, fmt.Errorf("%s counts on from 0: use 0 or more, and a limit of 1 or more", p.way)
	case p.from != p.to:
		p.text = fmt.Sprintf("%sRange(%d, %d)", p.way, p.from, p.to)
	case p.searches():
		p.text = fmt.Sprintf("%s(%d)", p.way, p.from)
	default:
		p.text = s.text(s.current + p.from)
	}
	return p, nil
}

func (s *series) offset(args el.Args) (pick, error) {
	at, err := addUnits(s.time(s.current), args.Int(0), args.Text(1), s.zone)
	return pick{way: byOffset, text: s.text(s.index(at)), at: at}, err
}

func absolute(args el.Args) (pick, error) {
	at, err := parseTime(args.Text(0))
	return pick{way: byAbsolute, text: formatTime(at), at: at}, err
}
