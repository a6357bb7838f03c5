package web

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// paramPrefix begins the name of each form field that holds a parameter. static/forms.js has the same constant.
const paramPrefix = "param."

// paramField is the form field for one parameter. It sends text, which the server parses as the parameter's type.
type paramField struct {
	dag.Param
	Value     string
	Choices   []string
	Multiline bool
}

// paramText returns a parameter's value as a user would type it.
func paramText(value models.JSON) string {
	decoded, _ := dag.DecodeValue(value) // It was checked when it was stored.
	text, _ := dag.FormatValue(decoded)
	return text
}

// paramFields returns a field for each parameter, filled with the value from given or else with the default.
func paramFields(params []dag.Param, given func(name string) (string, bool)) (fields []paramField) {
	for _, param := range params {
		f := paramField{Param: param}
		if param.Default != "" {
			f.Value = paramText(param.Default)
		}
		if value, found := given(param.Name); found {
			f.Value = value
		}
		for _, choice := range param.Enum {
			f.Choices = append(f.Choices, paramText(choice))
		}
		if param.Type == dag.BooleanParam && f.Choices == nil {
			f.Choices = []string{"true", "false"}
		}
		f.Multiline = param.Type == dag.ArrayParam || param.Type == dag.ObjectParam || strings.Contains(f.Value, "\n")
		fields = append(fields, f)
	}
	return fields
}
