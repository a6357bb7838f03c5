package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// CompileData checks a JSON-like value whose strings, but not its keys, are templates as in CompileValue.
// A fault's offset is 0, and its message begins with the path to the string.
func CompileData(value dag.Value, names Names) (dag.Expr, []Fault) {
	source, err := dag.EncodeValue(value)
	if err != nil {
		return dag.Expr{}, []Fault{faultAt(0, "the value cannot be written as JSON (%v): put it in quotes", err)}
	}
	compiled := dag.Expr{Language: JSON, Source: string(source)}
	if !mayHaveHoles(compiled.Source) {
		return compiled, nil
	}
	var faults []Fault
	errorCount := 0
	visitTemplates(value, nil, func(text string, path []any) {
		if errorCount >= maxFaults {
			return
		}
		e, found := CompileValue(text, names)
		if e.Language != "" {
			compiled.Language = Data
		}
		for _, fault := range found {
			faults = append(faults, Fault{Message: describePath(path) + fault.Message, Warning: fault.Warning})
			if !fault.Warning {
				errorCount++
			}
		}
	})
	return compiled, firstFaults(faults)
}

// LiteralData returns an expression that evaluates to value, treating any {{ }} in its strings as plain text.
func LiteralData(value dag.Value) dag.Expr {
	// If value cannot be encoded, the source stays empty, and evaluating the expression reports an error.
	source, _ := dag.EncodeValue(value)
	return dag.Expr{Language: JSON, Source: string(source)}
}

// visitTemplates calls visit for the strings that may hold templates, in a fixed order.
func visitTemplates(value dag.Value, path []any, visit func(text string, path []any)) {
	switch v := value.(type) {
	case string:
		if mayHaveHoles(v) {
			visit(v, path)
		}
	case []dag.Value:
		for i, element := range v {
			visitTemplates(element, append(path, i), visit)
		}
	case dag.Values:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			visitTemplates(v[key], append(path, key), visit)
		}
	}
}

func describePath(path []any) string {
	if len(path) == 0 {
		return ""
	}
	var text strings.Builder
	for _, step := range path {
		if key, ok := step.(string); ok {
			text.WriteString("." + dag.Shorten(oneLine(key), 60))
		} else {
			fmt.Fprintf(&text, "[%d]", step)
		}
	}
	return "in " + strings.TrimPrefix(text.String(), ".") + ": "
}

func parseData(source string, parseString func(string) *program) *program {
	value, err := dag.DecodeValue(models.JSON(source))
	if err != nil {
		return faultyProgram(faultAt(0, "the stored value is not JSON: %v", err))
	}
	p := &program{}
	templates := map[string]*program{}
	visitTemplates(value, nil, func(text string, _ []any) {
		if templates[text] == nil {
			templates[text] = parseString(text)
			p.holes = append(p.holes, templates[text].holes...)
		}
	})
	p.run = func(e *evaluation) (dag.Value, error) {
		return mapStrings(value, func(text string) (dag.Value, error) {
			if template := templates[text]; template != nil {
				return template.evaluate(e)
			}
			return text, nil
		})
	}
	return p
}

func parseValue(source string) *program {
	if h, ok := soleHole(source); ok {
		return &program{holes: []hole{h}, run: h.value}
	}
	return parseText(source, Text)
}

// mapStrings returns a copy of value in which each string, but no key, is replaced.
func mapStrings(value dag.Value, replace func(string) (dag.Value, error)) (_ dag.Value, err error) {
	switch v := value.(type) {
	case string:
		return replace(v)
	case []dag.Value:
		list := make([]dag.Value, len(v))
		for i := range v {
			if list[i], err = mapStrings(v[i], replace); err != nil {
				return nil, err
			}
		}
		return list, nil
	case dag.Values:
		object := make(dag.Values, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if object[key], err = mapStrings(v[key], replace); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return value, nil
}
