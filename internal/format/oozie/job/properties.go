// Package job holds what workflow, coordinator and bundle jobs share: their properties, which have the form of a Hadoop
// configuration, and Oozie's error codes.
package job

import (
	"regexp"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// The names of the properties that several packages read.
const (
	WorkflowPath    = "oozie.wf.application.path"
	CoordinatorPath = "oozie.coord.application.path"
	BundlePath      = "oozie.bundle.application.path"
	UserName        = "user.name"
)

const (
	// maxSubstitutions is Hadoop's limit, which ends the substitution of a property that refers to itself.
	maxSubstitutions = 20
	maxValueSize     = 4 << 20
)

// Reference matches a ${name} in the value of a property.
var Reference = regexp.MustCompile(`\$\{[^}$ ]+\}`)

// Properties hold values as written, before substitution.
type Properties map[string]string

// Merge combines layers, a later one overriding an earlier one. As in Oozie, an empty value counts as not set.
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

// Lookup returns a property's value, trimmed and with each ${name} substituted.
func (p Properties) Lookup(name string) (string, bool) {
	value, found := p[name]
	return strings.TrimSpace(p.Substitute(value)), found
}

// Get is like Lookup, but returns "" for a property that is not set.
func (p Properties) Get(name string) string {
	value, _ := p.Lookup(name)
	return value
}

// Substitute replaces each ${name} in text. As in Hadoop, it stops at the first name that is not a property.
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

// PropertiesOf returns the properties with a value in a <configuration> or <parameters> element, which may be nil.
func PropertiesOf(configuration *xmltree.Element) Properties {
	p := Properties{}
	for _, property := range configuration.All("property") {
		if name, value := property.TextOf("name"), property.TextOf("value"); name != "" && value != "" {
			p[name] = value
		}
	}
	return p
}

// XML returns the properties as a Hadoop configuration file, sorted by name.
func (p Properties) XML() []byte { return tool.Properties(p).XML() }
