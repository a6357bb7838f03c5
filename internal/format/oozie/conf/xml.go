package conf

import (
	"encoding/xml"
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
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
func (p Properties) XML() []byte {
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var file struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for _, name := range slices.Sorted(maps.Keys(p)) {
		file.Properties = append(file.Properties, property{name, p[name]})
	}
	content, _ := xml.MarshalIndent(file, "", "  ") // Strings always encode.
	return content
}
