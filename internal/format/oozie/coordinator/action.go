package coordinator

import (
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

// Action is a coordinator action: what a Coordinator does for one nominal time. It is passed to a step as JSON.
type Action struct {
	Coordinator *Coordinator `json:"coordinator"`
	Nominal     time.Time    `json:"nominal_time"`
	// Actual is when the action was created. coord:latest counts back from it.
	Actual time.Time `json:"actual_time"`
	// JobID is the coordinator's id. coord:actionId appends the action's number to it.
	JobID string `json:"job_id"`
	// Properties override the coordinator's Defaults.
	Properties job.Properties `json:"properties"`
	// Inputs are the URIs that Check returned. If they are not set, coord:dataIn assumes that every instance exists,
	// takes the first operand of an <or>, and fails for coord:latest and coord:future, which depend on what exists.
	Inputs URIs `json:"-"`
	// Budget limits the work of the expressions that the planner evaluates. It is nil elsewhere.
	Budget *dag.Budget `json:"-"`
}

// URIs lists the URIs of instances, without done-flags, by the name of an event or of a part of the input logic.
type URIs map[string][]string

// slaConstants are the time units that an SLA may use, each as a number of minutes.
var slaConstants = map[string]el.Value{"MINUTES": int64(1), "HOURS": int64(60), "DAYS": int64(24 * 60)}

// baseEnv returns the variables and functions that every text of an action may use.
func (a *Action) baseEnv() *el.Env {
	properties := job.Merge(a.Coordinator.Defaults, a.Properties)
	env := el.NewEnv(properties).With(nil, propertyFunctions(properties), dateFunctions, a.actionFunctions())
	env.Budget = a.Budget
	return env
}

// Env returns the variables and functions that the workflow's configuration and the SLA may use.
func (a *Action) Env() *el.Env {
	return a.baseEnv().With(slaConstants, a.dataFunctions(), a.hcatFunctions())
}

// Configuration evaluates the workflow's <configuration>. The workflow gets it on top of Defaults and Properties.
func (a *Action) Configuration() (job.Properties, error) {
	env, evaluated := a.Env(), job.Properties{}
	for _, property := range a.Coordinator.Configuration {
		name, err := el.EvaluateTrimmed(property.Name, env)
		if err == nil {
			evaluated[name], err = el.EvaluateTrimmed(property.Value, env)
		}
		if err != nil {
			return nil, fmt.Errorf("property %s of the coordinator's <configuration>: %w", property.Name, err)
		}
	}
	return evaluated, nil
}

func (a *Action) output(event Event) ([]string, error) {
	e, err := a.instancesOf(event)
	if err != nil {
		return nil, err
	}
	if e.searches() {
		return nil, &eventError{event.Name, errSearchedOutput}
	}
	return e.fixedURIs(), nil
}

func (a *Action) dataOut(name string) ([]string, error) {
	event, err := findEvent(a.Coordinator.Outputs, "data-out", name)
	if err != nil {
		return nil, err
	}
	return a.output(event)
}

func (a *Action) dataIn(name string) ([]string, error) {
	if uris, stored := a.Inputs[name]; stored {
		return uris, nil
	}
	part := a.Coordinator.Logic.named(name)
	if part == nil {
		if _, err := findEvent(a.Coordinator.Inputs, "data-in", name); err != nil {
			return nil, err
		}
		part = &Logic{Operator: Input, Inputs: []string{name}}
	}
	assumed, err := a.newCheck(nil).evaluate(part)
	return assumed.uris, err
}

func findEvent(events []Event, element, name string) (Event, error) {
	var names []string
	for _, event := range events {
		if event.Name == name {
			return event, nil
		}
		names = append(names, event.Name)
	}
	return Event{}, &unknownEventError{fmt.Errorf("there is no <%s> named %q: %s", element, name, dag.Suggest(name, names))}
}

// unknownEventError reports a name that is not that of a <data-in> or a <data-out>.
type unknownEventError struct{ error }

// eventError says why the instances of an event cannot be determined.
type eventError struct {
	name string
	err  error
}

func (e *eventError) Error() string { return fmt.Sprintf("event %q: %v", e.name, e.err) }

func (e *eventError) Unwrap() error { return e.err }
