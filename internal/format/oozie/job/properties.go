// Package conf holds the properties of an Oozie job and Hadoop's configurations, which share one form.
package job

import (
	"maps"
	"regexp"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// The properties that Oozie itself reads in more than one place.
const (
	WorkflowPath    = "oozie.wf.application.path"
	CoordinatorPath = "oozie.coord.application.path"
	BundlePath      = "oozie.bundle.application.path"
	UserName        = "user.name"
)

const (
	// maxSubstitutions ends a property that refers to itself.
	maxSubstitutions = 20
	maxValueSize     = 4 << 20
)

// Reference matches a ${name} in the value of a property.
var Reference = regexp.MustCompile(`\$\{[^}$ ]+\}`)

// Properties hold values as they were written.
type Properties map[string]string

// Merge returns the layers as one, a later over an earlier. An empty value is as good as none.
func Merge(layers ...map[string]string) Properties {
	merged := Properties{}
	for _, layer := range layers {
		for key, value := range layer {
			if value != "" {
				merged[key] = value
			}
		}
	}
	return merged
}

// Lookup returns a value, trimmed, and with those of the properties that it names as ${name}.
func (p Properties) Lookup(name string) (string, bool) {
	value, found := p[name]
	return strings.TrimSpace(p.Substitute(value)), found
}

// Get is Lookup with "" for none.
func (p Properties) Get(name string) string {
	value, _ := p.Lookup(name)
	return value
}

// Substitute replaces each ${name} in text, up to the first that names no property.
func (p Properties) Substitute(text string) string {
	for range maxSubstitutions {
		at := Reference.FindStringIndex(text)
		if at == nil {
			break
		}
		value, found := p[text[at[0]+2:at[1]-1]]
		if !found || len(text) > maxValueSize {
			break
		}
		text = text[:at[0]] + strings.TrimSpace(value) + text[at[1]:]
	}
	return text
}

// Resolved returns a copy with the values that Get gives.
func (p Properties) Resolved() Properties {
	resolved := make(Properties, len(p))
	for name := range maps.Keys(p) {
		resolved[name] = p.Get(name)
	}
	return resolved
}

// PropertiesOf returns the properties in a <configuration> or <parameters>, which may be nil, less those with no value.
func PropertiesOf(configuration *xmltree.Element) Properties {
	p := Properties{}
	for _, property := range configuration.All("property") {
		if name, value := property.TextOf("name"), property.TextOf("value"); name != "" && value != "" {
			p[name] = value
		}
	}
	return p
}

// XML returns a file of Hadoop's configuration, sorted by name.
func (p Properties) XML() []byte { return tool.Properties(p).XML() }
