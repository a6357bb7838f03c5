package tool

import (
	"encoding/xml"
	"maps"
	"slices"
)

// Properties are names and values of a tool's configuration.
type Properties map[string]string

// Pairs returns name=value for each property, in the order of the names.
func (p Properties) Pairs() (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		pairs = append(pairs, name+"="+p[name])
	}
	return pairs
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
