package coordinator

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/conf"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/fault"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/schema"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// Read does what Oozie does when a coordinator is submitted, and returns nil if it adds an error to report.
// Expressions may call the extra functions beside the coord: ones; give the same to each Action.
func Read(root *xmltree.Element, properties conf.Properties, include Includer, report *fault.Report, extra ...el.Functions) *Coordinator {
	r := &reader{}
	defer report.Add(&r.report)
	if !r.conforms(root, "coordinator-app") {
		return nil
	}
	c := &Coordinator{Defaults: r.parameters(root, properties)}
	if r.report.Failed() {
		return nil
	}
	r.env = newEnv(r.properties, slices.Concat(extra, []el.Functions{propertyFunctions(r.properties)})...)

	c.Name, _ = r.text(attribute(root, "name"), r.env)
	c.Schedule = r.schedule(root)
	c.Controls = r.controls(root.Child("controls"))
	datasets := r.datasets(root.Child("datasets"), include)
	c.Inputs = r.events(root.Child("input-events").All("data-in"), datasets)
	c.Outputs = r.events(root.Child("output-events").All("data-out"), datasets)
	c.Logic = r.logic(root.Child("input-logic"), c.Inputs)
	c.Datasets = r.inUse(datasets, c)

	workflow := root.Child("action").Child("workflow")
	c.AppPath, _ = r.text(content(workflow.Child("app-path")), r.env)
	c.AppPathAt, c.SLA = workflow.Child("app-path").At, root.Child("action").Child("info")
	for _, property := range workflow.Child("configuration").All("property") {
		c.Configuration = append(c.Configuration, Property{Name: property.TextOf("name"), Value: property.TextOf("value")})
	}
	if !r.report.Failed() {
		r.rehearse(c, root)
	}
	if r.report.Failed() {
		return nil
	}
	return c
}

// conforms reports whether root is the element of that name, and as its schema wants it.
func (r *reader) conforms(root *xmltree.Element, name string) bool {
	var report fault.Report
	if root.Name != name {
		report.Errorf(root.At, "E0701", "the file holds <%s>: name one that holds <%s>", root.Name, name)
	} else {
		schema.Check(root, &report)
	}
	r.report.Add(&report)
	return !report.Failed()
}
