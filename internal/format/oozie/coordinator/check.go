package coordinator

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

var (
	errUnchecked      = errors.New("coord:latest and coord:future have no value, as this run has not looked for its inputs: let it wait for them")
	errCombinedSearch = errors.New("<combine> cannot take coord:latest or coord:future: use coord:current, or an <or>")
)

// Readiness is the result of Check. Inputs is set if it is Ready, and Missing if it is not.
type Readiness struct {
	Ready bool
	// Inputs is the value for Action.Inputs. It lists every input and every named part of the input logic.
	Inputs URIs
	// Missing lists the paths still awaited. A coord:latest or coord:future with no path left to try is listed by name.
	Missing []string
}

// Check finds out whether the action's inputs exist. since is when the action began to wait: the later of its nominal
// time and its creation. An <or> tries its next operand only when the current one is not met and its Wait is over.
func (a *Action) Check(exists Exists, now, since time.Time) (Readiness, error) {
	c := a.newCheck(exists)
	c.waited = now.Sub(since)
	logic := a.Coordinator.Logic
	if logic == nil {
		logic = &Logic{Operator: And}
		for _, input := range a.Coordinator.Inputs {
			logic.Operands = append(logic.Operands, &Logic{Operator: Input, Inputs: []string{input.Name}})
		}
	}
	v, err := c.evaluate(logic)
	if err != nil {
		return Readiness{}, err
	}
	if v.state != met {
		return Readiness{Missing: distinct(v.missing)}, nil
	}
	inputs, err := c.inputs(logic)
	return Readiness{Ready: err == nil, Inputs: inputs}, err
}

// inputCheck is the state of one call of Check.
type inputCheck struct {
	action *Action
	paths  *pathCache
	waited time.Duration
	// known caches the instances of each input.
	known map[string]*eventInstances
	// searched holds the URIs that coord:latest and coord:future found, by input. named holds the URIs of the named
	// parts of the logic that are met.
	searched, named URIs
}

// logicState says whether a part of the input logic is met.
type logicState int

const (
	unmet logicState = iota
	// waiting means not met yet, while Logic.Wait has not run out. It keeps an <or> from trying its next operand.
	waiting
	met
)

type logicResult struct {
	state         logicState
	uris, missing []string
}

func (a *Action) newCheck(exists Exists) *inputCheck {
	return &inputCheck{
		action: a, paths: &pathCache{exists: exists, seen: map[string]bool{}},
		known: map[string]*eventInstances{}, searched: URIs{}, named: URIs{},
	}
}

func (c *inputCheck) instancesOf(input string) (*eventInstances, error) {
	if e, known := c.known[input]; known {
		return e, nil
	}
	event, err := findEvent(c.action.Coordinator.Inputs, "data-in", input)
	if err != nil {
		return nil, err
	}
	e, err := c.action.instancesOf(event)
	if err == nil {
		c.known[input] = e
	}
	return e, err
}

// instancesOfInputs returns the instances of each of l.Inputs.
func (c *inputCheck) instancesOfInputs(l *Logic) ([]*eventInstances, error) {
	var all []*eventInstances
	for _, input := range l.Inputs {
		e, err := c.instancesOf(input)
		switch {
		case err != nil:
			return nil, err
		case e.searches() && l.Operator == Combine:
			return nil, fmt.Errorf("input %q: %w", input, errCombinedSearch)
		case e.searches() && c.paths.exists == nil:
			return nil, fmt.Errorf("input %q: %w", input, errUnchecked)
		}
		all = append(all, e)
	}
	return all, nil
}

// neededInstances returns the instances that evaluating l will check whatever it finds, so that they can be fetched in
// one batch.
func (c *inputCheck) neededInstances(l *Logic) (instances []instance, err error) {
	inputs, err := c.instancesOfInputs(l)
	if err != nil {
		return nil, err
	}
	for _, e := range inputs {
		for _, i := range e.items {
			more := []instance{i.instance}
			if i.search != nil {
				if more, err = newSearch(e.series, *i.search).next(0); err != nil {
					return nil, err
				}
			}
			instances = append(instances, more...)
		}
	}
	for _, operand := range l.Operands {
		more, err := c.neededInstances(operand)
		if instances = append(instances, more...); err != nil || l.Operator == Or {
			return instances, err
		}
	}
	return instances, nil
}

func (c *inputCheck) evaluate(l *Logic) (v logicResult, err error) {
	instances, err := c.neededInstances(l)
	if err == nil {
		err = c.paths.fetch(instances)
	}
	if err != nil {
		return v, err
	}
	switch l.Operator {
	case And:
		v, err = c.evaluateAnd(l)
	case Or:
		v, err = c.evaluateOr(l)
	default:
		v, err = c.evaluateInputs(l)
	}
	if l.Name != "" && v.state == met {
		c.named[l.Name] = v.uris
	}
	return v, err
}

// evaluateAnd returns the state of the first unmet operand. It evaluates all operands, to list every missing path.
func (c *inputCheck) evaluateAnd(l *Logic) (logicResult, error) {
	all := logicResult{state: met}
	for _, operand := range l.Operands {
		v, err := c.evaluate(operand)
		if err != nil {
			return logicResult{}, err
		}
		if all.state == met {
			all.state = v.state
		}
		all.uris, all.missing = append(all.uris, v.uris...), append(all.missing, v.missing...)
	}
	return all, nil
}

func (c *inputCheck) evaluateOr(l *Logic) (logicResult, error) {
	none := logicResult{state: unmet}
	for _, operand := range l.Operands {
		v, err := c.evaluate(operand)
		if err != nil || v.state == met {
			return v, err
		}
		if none.state, none.missing = v.state, append(none.missing, v.missing...); v.state == waiting {
			break
		}
	}
	return none, nil
}

// evaluateInputs evaluates a <data-in> or a <combine>. The inputs of a <combine> are alternatives: for each position in
// the list of instances, it uses the first input whose instance exists.
func (c *inputCheck) evaluateInputs(l *Logic) (v logicResult, err error) {
	inputs, err := c.instancesOfInputs(l)
	if err != nil {
		return v, err
	}
	for position, i := range inputs[0].items {
		var uris, missing []string
		if i.search == nil {
			uris, missing = c.firstDone(inputs, position)
		} else if uris, missing, err = newSearch(inputs[0].series, *i.search).run(c.paths); err != nil {
			return logicResult{}, err
		}
		v.uris, v.missing = append(v.uris, uris...), append(v.missing, missing...)
	}
	if inputs[0].searches() {
		c.searched[l.Inputs[0]] = v.uris
	}
	switch {
	case len(v.missing) > 0 && l.Wait > 0 && c.waited < l.Wait:
		v.state = waiting
	case len(v.missing) == 0, l.Min != nil && len(v.uris) >= *l.Min:
		v.state, v.missing = met, nil
	}
	return v, nil
}

func (c *inputCheck) firstDone(inputs []*eventInstances, position int) (uris, missing []string) {
	for _, e := range inputs {
		if position >= len(e.items) {
			continue
		}
		one := e.items[position].instance
		if c.paths.has(one) {
			return []string{one.uri}, nil
		}
		missing = append(missing, one.done)
	}
	return nil, missing
}

// inputs returns the URIs that coord:dataIn gives for each name once logic is met. An input's name gives all its
// instances, needed or not. The name of a part of the logic gives the instances that satisfied the part, if any.
func (c *inputCheck) inputs(logic *Logic) (URIs, error) {
	all := URIs{}
	for _, input := range c.action.Coordinator.Inputs {
		e, err := c.instancesOf(input.Name)
		if err != nil {
			return nil, err
		}
		all[input.Name] = e.fixedURIs()
	}
	maps.Copy(all, c.searched)
	for _, part := range logic.parts() {
		if part.Name != "" {
			all[part.Name] = c.named[part.Name]
		}
	}
	return all, nil
}

// parts returns l, which may be nil, and all the parts in it, each before its operands.
func (l *Logic) parts() []*Logic {
	if l == nil {
		return nil
	}
	all := []*Logic{l}
	for _, operand := range l.Operands {
		all = append(all, operand.parts()...)
	}
	return all
}

// named returns the part of that name, or nil.
func (l *Logic) named(name string) *Logic {
	for _, part := range l.parts() {
		if name != "" && part.Name == name {
			return part
		}
	}
	return nil
}

func distinct(paths []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(paths, func(path string) bool {
		repeated := seen[path]
		seen[path] = true
		return repeated
	})
}

// maxBatch bounds the URIs in one call of an Exists.
const maxBatch = 1000

// Exists reports for each URI whether a file or a folder has that name.
type Exists func(uris []string) ([]bool, error)

// pathCache remembers which paths exist, so that one check asks for no path twice. If exists is nil, all paths count as
// existing.
type pathCache struct {
	exists Exists
	seen   map[string]bool
}

// fetch finds out whether the instances are done, in as few calls as possible.
func (c *pathCache) fetch(instances []instance) error {
	if c.exists == nil {
		return nil
	}
	var paths []string
	for _, one := range instances {
		if strings.HasPrefix(one.done, hcatScheme) {
			return fmt.Errorf("%s: %w", one.done, errHCat)
		}
		if _, asked := c.seen[one.done]; !asked {
			c.seen[one.done], paths = false, append(paths, one.done)
		}
	}
	for batch := range slices.Chunk(paths, maxBatch) {
		answers, err := c.exists(batch)
		if err != nil {
			return fmt.Errorf("look for the inputs: %w", err)
		}
		if len(answers) != len(batch) {
			return fmt.Errorf("look for the inputs: got %d answers for %d paths", len(answers), len(batch))
		}
		for i, path := range batch {
			c.seen[path] = answers[i]
		}
	}
	return nil
}

func (c *pathCache) has(one instance) bool { return c.exists == nil || c.seen[one.done] }
