package step

import (
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// input reads the keys of a step. A template may give any type, so each key takes all that can stand for its own.
type input dag.Values

func (in input) has(key string) bool {
	_, ok := in[key]
	return ok
}

func (in input) text(key string) string { return textOf(in[key]) }

func (in input) texts(key string) []string { return textsOf(in[key]) }

func (in input) flag(key string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(in.text(key))) {
	case "true", "yes", "on":
		return true, nil
	case "", "false", "no", "off":
		return false, nil
	default:
		return false, fmt.Errorf("%s is %s: give true or false", key, dag.Describe(in[key]))
	}
}

// object does not quote a wrong value, which may be a credential.
func (in input) object(key string) (input, error) {
	values, ok := in[key].(dag.Values)
	if !ok && in[key] != nil {
		return nil, fmt.Errorf("%s is not a mapping: give it names and values", key)
	}
	return values, nil
}

func textOf(value dag.Value) string {
	text, _ := dag.FormatValue(value) // What was decoded from JSON encodes.
	return text
}

// listOf takes one value as a list of it.
func listOf(value dag.Value) []dag.Value {
	if list, ok := value.([]dag.Value); ok || value == nil {
		return list
	}
	return []dag.Value{value}
}

// textsOf flattens lists, since one element of a written list may be a template that gives several.
func textsOf(value dag.Value) (texts []string) {
	for _, element := range listOf(value) {
		if _, nested := element.([]dag.Value); nested {
			texts = append(texts, textsOf(element)...)
		} else if element != nil {
			texts = append(texts, textOf(element))
		}
	}
	return texts
}
