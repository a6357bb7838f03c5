package coordinator

import (
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/schema"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// Read makes the checks that Oozie makes when a coordinator is submitted. It returns nil if it adds an error to report.
func Read(root *xmltree.Element, properties job.Properties, include Includer, report *job.Report) *Coordinator {
	r := &reader{}
	defer report.Add(&r.report)
	if !r.checkSchema(root, "coordinator-app") {
		return nil
	}
	c := &Coordinator{Defaults: r.parameters(root, properties)}
	if r.report.Failed() {
		return nil
	}
	r.env = el.NewEnv(r.properties).With(nil, propertyFunctions(r.properties))

	c.Name, _ = r.text(attribute(root, "name"), r.env)
	c.Schedule = r.schedule(root)
	c.Controls = r.controls(root.Child("controls"))
	datasets := r.datasets(root.Child("datasets"), include)
	c.Inputs = r.events(root.Child("input-events").All("data-in"), datasets)
	c.Outputs = r.events(root.Child("output-events").All("data-out"), datasets)
	c.Logic = r.logic(root.Child("input-logic"), c.Inputs)
	c.Datasets = r.usedDatasets(datasets, c)

	workflow := root.Child("action").Child("workflow")
	c.AppPath, _ = r.text(content(workflow.Child("app-path")), r.env)
	c.AppPathAt, c.SLA = workflow.Child("app-path").At, root.Child("action").Child("info")
	for _, property := range workflow.Child("configuration").All("property") {
		c.Configuration = append(c.Configuration, Property{Name: property.TextOf("name"), Value: property.TextOf("value")})
	}
	if !r.report.Failed() {
		r.dryRun(c, root)
	}
	if r.report.Failed() {
		return nil
	}
	return c
}

// checkSchema reports whether root has the expected name and conforms to its schema.
func (r *reader) checkSchema(root *xmltree.Element, name string) bool {
	var report job.Report
	if root.Name != name {
		report.Errorf(root.At, "E0701", "the file holds <%s>: name one that holds <%s>", root.Name, name)
	} else {
		schema.Check(root, &report)
	}
	r.report.Add(&report)
	return !report.Failed()
}

// reservedNames are the constants of the expression language, which no property may be named after.
var reservedNames = append(slices.Sorted(maps.Keys(el.Constants)), "YEAR", "MONTH", "DAY", "HOUR", "MINUTE")

// parameters sets r.properties to the defaults in <parameters>, overridden by given. It returns the defaults.
func (r *reader) parameters(root *xmltree.Element, given job.Properties) job.Properties {
	defaults := job.PropertiesOf(root.Child("parameters"))
	r.properties = job.Merge(defaults, given)
	for _, parameter := range root.Child("parameters").All("property") {
		switch name := parameter.TextOf("name"); {
		case name == "":
			r.report.Errorf(parameter.At, "E0739", "the parameter has no name: give it one, or remove it")
		case r.properties[name] == "" && parameter.Child("value") == nil:
			r.report.Errorf(parameter.At, "E0738", "the parameter %s has no value: set it in job.properties, or give it a <value>", name)
		}
	}
	for _, name := range reservedNames {
		if _, set := r.properties[name]; set {
			r.report.Errorf(root.At, "E0808", "a property is named %s, which is a constant of expressions: rename it", name)
		}
	}
	return defaults
}

// These defaults and limits for <controls> match an Oozie server with its default configuration.
const (
	defaultTimeout  = 2 * time.Hour
	maxTimeout      = 60 * 24 * time.Hour
	defaultThrottle = 12
	maxThrottle     = 500
)

func (r *reader) controls(e *xmltree.Element) Controls {
	c := Controls{Timeout: defaultTimeout, Concurrency: 1, Execution: FIFO, Throttle: defaultThrottle}
	number := func(name string, env *el.Env) (int, bool) {
		if e.TextOf(name) == "" {
			return 0, false
		}
		return r.number(content(e.Child(name)), env)
	}
	minutes := func(factor int) el.Function { return lengthFunction(factor, func() {}) }
	if n, given := number("timeout", r.env.With(nil, el.Functions{
		"coord:minutes": minutes(1), "coord:hours": minutes(60), "coord:days": minutes(24 * 60), "coord:months": minutes(30 * 24 * 60),
	})); given {
		c.Timeout = maxTimeout
		if n >= 0 && n < int(maxTimeout/time.Minute) {
			c.Timeout = time.Duration(n) * time.Minute
		}
	}
	if n, given := number("concurrency", r.env); given {
		if c.Concurrency = max(n, Unlimited); n == 0 {
			r.report.Warnf(e.Child("concurrency").At, "with a concurrency of 0 no action ever runs: use 1 or more, or -1 for no limit")
		}
	}
	if n, given := number("throttle", r.env); given {
		if c.Throttle = n; n < 1 || n > maxThrottle {
			c.Throttle = maxThrottle
		}
	}
	if e.TextOf("execution") != "" {
		text, ok := r.text(content(e.Child("execution")), r.env)
		if c.Execution = Execution(text); ok && !slices.Contains([]Execution{FIFO, LIFO, LastOnly, None}, c.Execution) {
			r.report.Errorf(e.Child("execution").At, codeValue, "<execution> is %.40q: use FIFO, LIFO, LAST_ONLY or NONE", text)
		}
	}
	return c
}
