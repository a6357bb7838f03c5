package coordinator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

// maxInstances bounds those of one event.
const maxInstances = 50_000

var (
	errTooMany        = fmt.Errorf("it has more than %d instances: shorten the range, or use a coarser dataset", maxInstances)
	errBackwards      = job.Errorf(codeRange, "the start-instance is later than the end-instance: swap them")
	errSearchedOutput = errors.New("coord:latest and coord:future look for instances that exist, which an output does not: use coord:current")
)

// demand is what an event asks for, in the order in which coord:dataIn lists it.
type demand struct {
	series *series
	items  []item
}

// item is an instance, or else a search for some.
type item struct {
	instance
	search *pick
}

func (d *demand) searches() bool {
	return slices.ContainsFunc(d.items, func(i item) bool { return i.search != nil })
}

func (d *demand) fixedURIs() []string {
	uris := []string{}
	for _, i := range d.items {
		if i.search == nil {
			uris = append(uris, i.uri)
		}
	}
	return uris
}

func (a *Action) demand(event Event) (*demand, error) {
	s, err := a.series(event)
	d := &demand{series: s}
	if err == nil && len(event.Instances) == 0 {
		err = d.addRange(event.Start, event.End)
	}
	for i := 0; err == nil && i < len(event.Instances); i++ {
		var p pick
		if p, err = s.pick(event.Instances[i]); err == nil {
			err = d.add(p)
		}
	}
	if err != nil {
		return nil, &eventError{event.Name, err}
	}
	return d, nil
}

func (d *demand) add(p pick) error {
	switch s := d.series; {
	case p.from > p.to:
		return errBackwards
	case p.searches():
		d.items = append(d.items, item{search: &p})
		return nil
	case p.way == byCurrent:
		return d.addBetween(s.current+p.from, s.current+p.to)
	case p.way == byOffset:
		return d.addBetween(s.index(p.at), s.index(p.at))
	case p.text == "":
		return nil
	default:
		one, err := s.instanceAt(p.at)
		d.items = append(d.items, item{instance: one})
		return err
	}
}

// addBetween adds the instances from last back to first, less those before the dataset's first.
func (d *demand) addBetween(first, last int) error {
	if d.series.current < 0 {
		return nil
	}
	count := last - max(first, 0) + 1
	if len(d.items)+count > maxInstances {
		return errTooMany
	}
	instances, err := d.series.instances(last, -1, count)
	for _, one := range instances {
		d.items = append(d.items, item{instance: one})
	}
	return err
}

func (d *demand) addRange(startText, endText string) error {
	s := d.series
	start, err := s.pick(startText)
	if err != nil {
		return err
	}
	end, err := s.pick(endText)
	switch {
	case err != nil:
		return err
	case start.way == end.way && (start.way == byCurrent || start.searches()):
		end.from = start.from
		if end, err = s.counted(end); err != nil {
			return err
		}
		return d.add(end)
	case start.way == byOffset && end.way == byOffset:
		if start.at.After(end.at) {
			return errBackwards
		}
		return d.addBetween(s.indexFrom(start.at), s.index(end.at))
	case (start.way == byAbsolute || start.way == byEndOf) && end.way == byCurrent:
		return d.addSince(start, s.current+end.to)
	default:
		return job.Errorf(codeRange, "a range cannot go from %s to %s: use the same one of coord:current, offset, latest and future "+
			"at both ends, or go from coord:absolute or coord:endOf... to coord:current", start.way, end.way)
	}
}

// addSince adds the instances from the time of start to last.
func (d *demand) addSince(start pick, last int) error {
	s := d.series
	first := s.indexFrom(start.at)
	switch {
	case start.way == byAbsolute && !s.time(first).Equal(start.at):
		return job.Errorf(codeRange, "%s is no instance of dataset %q: use one, such as %s", start.text, s.name, formatTime(s.time(first)))
	case s.current >= 0 && last >= 0 && first > last:
		return errBackwards
	default:
		return d.addBetween(first, last)
	}
}
