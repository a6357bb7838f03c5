package conf

import (
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// FromXML returns the properties in a <configuration> or <parameters>, which may be nil, less those with no value.
func FromXML(configuration *xmltree.Element) Properties {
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
