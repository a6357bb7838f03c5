package yaml

import (
	"strconv"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// JSONSchema is a schema of draft 7, the one that editors know best. Encode it with encoding/json.
type JSONSchema struct {
	Dialect           string                 `json:"$schema,omitempty"`
	Title             string                 `json:"title,omitempty"`
	Description       string                 `json:"description,omitempty"`
	Type              []string               `json:"type,omitempty"`
	Enum              []any                  `json:"enum,omitempty"`
	Items             *JSONSchema            `json:"items,omitempty"`
	Properties        map[string]*JSONSchema `json:"properties,omitempty"`
	PatternProperties map[string]*JSONSchema `json:"patternProperties,omitempty"`
	Required          []string               `json:"required,omitempty"`
	// AdditionalProperties is false or a *JSONSchema.
	AdditionalProperties any `json:"additionalProperties,omitempty"`
}

// Schema describes DAG files and defaults files, from the tables by which they are read.
func Schema() *JSONSchema {
	schema := schemaOf(&shape{keys: dagKeys.infos})
	schema.Dialect, schema.Title = "http://json-schema.org/draft-07/schema#", "Tideway DAG"
	schema.PatternProperties = map[string]*JSONSchema{"^x-": {Description: "Ignored; a place for anchors."}}
	return schema
}

func schemaOf(s *shape) *JSONSchema {
	schema := &JSONSchema{}
	if s.keys != nil {
		schema.Properties = make(map[string]*JSONSchema, len(s.keys))
	}
	for _, k := range s.keys {
		property := schemaOf(&k.shape)
		property.Description = k.doc
		schema.Properties[k.name] = property
		if k.required {
			schema.Required = append(schema.Required, k.name)
		}
	}
	if s.open {
		return schema
	}

	if s.scalar == dag.StringParam {
		// A key that takes text also accepts a number or a boolean, which is read as it was typed.
		schema.Type = []string{"string", "number", "boolean"}
	} else if s.scalar != "" {
		schema.Type = []string{string(s.scalar)}
	}
	if s.items != nil {
		schema.Type, schema.Items = append(schema.Type, "array"), schemaOf(s.items)
	}
	if s.keys != nil {
		schema.Type, schema.AdditionalProperties = append(schema.Type, "object"), false
	} else if s.values != nil {
		schema.Type, schema.AdditionalProperties = append(schema.Type, "object"), schemaOf(s.values)
	}
	// Any key may be left empty.
	schema.Type = append(schema.Type, "null")
	for _, word := range s.choices {
		if truth, err := strconv.ParseBool(word); err == nil {
			schema.Enum = append(schema.Enum, truth)
		} else {
			schema.Enum = append(schema.Enum, word)
		}
	}
	if schema.Enum != nil {
		schema.Enum = append(schema.Enum, nil)
	}
	return schema
}
