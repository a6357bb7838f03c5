// Package coordinator reads Oozie's coordinators and bundles, and works out what each action of a coordinator waits for
// and passes to its workflow. It does no I/O and reads no clock.
//
// read.go and bundle.go read a definition with the help of fields.go, schedule.go, datasets.go and events.go, and
// dryrun.go tries its first action. action.go and check.go evaluate an action, whose instances come from series.go,
// instancespec.go, instances.go and search.go. functions.go, hcat.go and times.go hold the other coord: functions.
package coordinator

import (
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// Coordinator is a checked definition, as plain data. The fields described as unevaluated are evaluated for each Action.
type Coordinator struct {
	Name string `json:"name"`
	// Defaults are the default values in <parameters>.
	Defaults job.Properties `json:"defaults,omitempty"`
	// Schedule fires at the nominal times, which are the times that actions are due. The caller sets its Catchup.
	Schedule timetable.Spec `json:"schedule"`
	Controls Controls       `json:"controls"`
	// Datasets holds only the datasets that an event uses.
	Datasets map[string]Dataset `json:"datasets,omitempty"`
	Inputs   []Event            `json:"inputs,omitempty"`
	Outputs  []Event            `json:"outputs,omitempty"`
	// Logic is nil if every input is required.
	Logic     *Logic       `json:"logic,omitempty"`
	AppPath   string       `json:"app_path"`
	AppPathAt dag.Position `json:"-"`
	// Configuration and SLA are unevaluated. SLA is the <sla:info>, or nil.
	Configuration []Property       `json:"configuration,omitempty"`
	SLA           *xmltree.Element `json:"sla,omitempty"`
}

// Property is an unevaluated <property> of the workflow's configuration.
type Property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Controls are the <controls>, with Oozie's defaults and limits applied.
type Controls struct {
	// Timeout is how long an action may wait for its inputs. With 0 they must exist within the first minute.
	Timeout time.Duration `json:"timeout"`
	// Concurrency is how many actions may run at once, or Unlimited.
	Concurrency int       `json:"concurrency"`
	Execution   Execution `json:"execution"`
	// Throttle is how many actions may wait at once.
	Throttle int `json:"throttle"`
}

// Unlimited is the Concurrency that sets no limit.
const Unlimited = -1

// Execution says which of the actions that are ready run, and in what order.
type Execution string

const (
	FIFO Execution = "FIFO"
	LIFO Execution = "LIFO"
	// LastOnly skips an action that has not started by the next nominal time.
	LastOnly Execution = "LAST_ONLY"
	// None skips an action that is over a minute late.
	None Execution = "NONE"
)

// Dataset is a series of instances, each with a URI.
type Dataset struct {
	Instances timetable.Stride `json:"instances"`
	Zone      string           `json:"zone"`
	// URITemplate and DoneFlag are unevaluated. With an empty DoneFlag, an instance is done once its URI exists.
	URITemplate string `json:"uri_template"`
	DoneFlag    string `json:"done_flag,omitempty"`
}

// Event is a <data-in> or a <data-out>. It has either Instances or Start and End, all unevaluated.
type Event struct {
	Name      string   `json:"name"`
	Dataset   string   `json:"dataset"`
	Instances []string `json:"instances,omitempty"`
	Start     string   `json:"start,omitempty"`
	End       string   `json:"end,omitempty"`
}

// Operator is the kind of a Logic, and the name of its element.
type Operator string

// And and Or have Operands. Input has one entry in Inputs, and Combine has several.
const (
	And     Operator = "and"
	Or      Operator = "or"
	Combine Operator = "combine"
	Input   Operator = "data-in"
)

// Logic is a part of <input-logic>.
type Logic struct {
	Operator Operator `json:"operator"`
	// Name, if set, can be passed to coord:dataIn.
	Name     string   `json:"name,omitempty"`
	Operands []*Logic `json:"operands,omitempty"`
	Inputs   []string `json:"inputs,omitempty"`
	// Min is how many instances suffice, or nil for all. Wait is how long to wait for all of them before settling for
	// Min. A part that sets neither inherits them from the part around it.
	Min  *int          `json:"min,omitempty"`
	Wait time.Duration `json:"wait,omitempty"`
}

// Number returns the number of the action for a nominal time, counted from 1. Any other time gets the number of the
// action before it, or 0.
func (c *Coordinator) Number(nominal time.Time) int { return c.Schedule.Ordinal(nominal) }
