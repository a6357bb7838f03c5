package coordinator

import (
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/conf"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/wf"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// reservedNames are those of the constants of expressions.
var reservedNames = append(slices.Sorted(maps.Keys(wf.Constants)), "YEAR", "MONTH", "DAY", "HOUR", "MINUTE")

// parameters sets the reader's properties: those given, over the defaults of root, which it returns.
func (r *reader) parameters(root *xmltree.Element, given conf.Properties) conf.Properties {
	defaults := conf.FromXML(root.Child("parameters"))
	r.properties = conf.Merge(defaults, given)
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
