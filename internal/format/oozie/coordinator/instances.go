package coordinator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

const (
	// maxInstances bounds the instances of one event.
	maxInstances = 50_000
	// stepsPerInstance is the work of finding an instance's time and filling in its URI.
	stepsPerInstance = 40
)

var (
	errTooMany        = fmt.Errorf("it has more than %d instances: shorten the range, or use a coarser dataset", maxInstances)
	errBackwards      = job.Errorf(codeRange, "the start-instance is later than the end-instance: swap them")
	errSearchedOutput = errors.New("coord:latest and coord:future look for instances that exist, which an output does not: use coord:current")
)

// eventInstances are the instances that an event asks for, in the order in which coord:dataIn lists them.
type eventInstances struct {
	series *datasetSeries
	items  []instanceOrSearch
}

// instanceOrSearch is either a known instance, or a coord:latest or coord:future that still has to search.
type instanceOrSearch struct {
	instance
	search *instanceSpec
}

func (e *eventInstances) searches() bool {
	return slices.ContainsFunc(e.items, func(i instanceOrSearch) bool { return i.search != nil })
}

func (e *eventInstances) fixedURIs() []string {
	uris := []string{}
	for _, i := range e.items {
		if i.search == nil {
			uris = append(uris, i.uri)
		}
	}
	return uris
}

func (a *Action) instancesOf(event Event) (*eventInstances, error) {
	s, err := a.series(event)
	e := &eventInstances{series: s}
	if err == nil && len(event.Instances) == 0 {
		err = e.addRange(event.Start, event.End)
	}
	for i := 0; err == nil && i < len(event.Instances); i++ {
		var spec instanceSpec
		if spec, err = s.parseInstance(event.Instances[i]); err == nil {
			err = e.add(spec)
		}
	}
	if err == nil {
		err = a.Budget.Spend(stepsPerInstance * dag.Steps(len(e.items)))
	}
	if err != nil {
		return nil, &eventError{event.Name, err}
	}
	return e, nil
}

func (e *eventInstances) add(spec instanceSpec) error {
	switch s := e.series; {
	case spec.from > spec.to:
		return errBackwards
	case spec.searches():
		e.items = append(e.items, instanceOrSearch{search: &spec})
		return nil
	case spec.function == byCurrent:
		return e.addBetween(s.current+spec.from, s.current+spec.to)
	case spec.function == byOffset:
		return e.addBetween(s.index(spec.at), s.index(spec.at))
	case spec.text == "":
		return nil
	default:
		one, err := s.instanceAt(spec.at)
		e.items = append(e.items, instanceOrSearch{instance: one})
		return err
	}
}

// addBetween adds the instances from last back to first, without those before the dataset's initial instance.
func (e *eventInstances) addBetween(first, last int) error {
	if e.series.current < 0 {
		return nil
	}
	count := last - max(first, 0) + 1
	if len(e.items)+count > maxInstances {
		return errTooMany
	}
	instances, err := e.series.instances(last, -1, count)
	for _, one := range instances {
		e.items = append(e.items, instanceOrSearch{instance: one})
	}
	return err
}

func (e *eventInstances) addRange(startText, endText string) error {
	s := e.series
	start, err := s.parseInstance(startText)
	if err != nil {
		return err
	}
	end, err := s.parseInstance(endText)
	switch {
	case err != nil:
		return err
	case start.function == end.function && (start.function == byCurrent || start.searches()):
		end.from = start.from
		if end, err = s.checkNumbers(end); err != nil {
			return err
		}
		return e.add(end)
	case start.function == byOffset && end.function == byOffset:
		if start.at.After(end.at) {
			return errBackwards
		}
		return e.addBetween(s.indexFrom(start.at), s.index(end.at))
	case (start.function == byAbsolute || start.function == byEndOf) && end.function == byCurrent:
		return e.addSince(start, s.current+end.to)
	default:
		return job.Errorf(codeRange, "a range cannot go from %s to %s: use the same one of coord:current, offset, latest and future "+
			"at both ends, or go from coord:absolute or coord:endOf... to coord:current", start.function, end.function)
	}
}

// addSince adds the instances from the time start.at up to the instance with the number last.
func (e *eventInstances) addSince(start instanceSpec, last int) error {
	s := e.series
	first := s.indexFrom(start.at)
	switch {
	case start.function == byAbsolute && !s.time(first).Equal(start.at):
		return job.Errorf(codeRange, "%s is no instance of dataset %q: use one, such as %s", start.text, s.name, formatTime(s.time(first)))
	case s.current >= 0 && last >= 0 && first > last:
		return errBackwards
	default:
		return e.addBetween(first, last)
	}
}
