package project

import "github.com/tideway-scheduler/tideway/internal/format/properties"

type (
	// Property is a value as written, with its ${variables} unexpanded, and the place of its key.
	Property = properties.Property
	// Properties are the keys of a properties file or of a config mapping.
	Properties = properties.Properties
)

func readProperties(file File, errs *problems) (keys Properties, read bool) {
	if !fits(file, errs) {
		return Properties{}, false
	}
	keys, faults := properties.Read(file.Path, file.Content)
	for _, fault := range faults {
		errs.addf(InvalidProperties, fault.Position, "%s", fault.Message)
	}
	return keys, true
}
