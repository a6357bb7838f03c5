// Package stepio holds what all built-in steps share: how they read their input, make outputs, and say "not yet".
package stepio

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	Mebibyte = 1 << 20
	// CleanUpTimeout bounds each thing that a step does after it was told to stop, so that it ends before it is killed.
	CleanUpTimeout = 3 * time.Second
)

// Input holds the evaluated keys of a step. A template may give a value of any type, so the methods convert it.
type Input dag.Values

func (in Input) Has(key string) bool {
	_, ok := in[key]
	return ok
}

func (in Input) Text(key string) string { return Text(in[key]) }

// Texts flattens nested lists, since one element of a written list may be a template that gives several.
func (in Input) Texts(key string) []string { return texts(in[key]) }

// Flag is false for a missing key.
func (in Input) Flag(key string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(in.Text(key))) {
	case "true", "yes", "on":
		return true, nil
	case "", "false", "no", "off":
		return false, nil
	default:
		return false, models.Quotef("%s is %s: give true or false", key, dag.Describe(in[key]))
	}
}

// Object returns a mapping. Its error does not quote the wrong value, which may be a credential.
func (in Input) Object(key string) (Input, error) {
	values, ok := in[key].(dag.Values)
	if !ok && in[key] != nil {
		return nil, fmt.Errorf("%s is not a mapping: give it names and values", key)
	}
	return values, nil
}

// Text writes a value as a template would.
func Text(value dag.Value) string {
	text, _ := dag.FormatValue(value) // A value decoded from JSON always encodes.
	return text
}

// List returns a list as it is, null as an empty list, and any other value as a list of one.
func List(value dag.Value) []dag.Value {
	if list, ok := value.([]dag.Value); ok || value == nil {
		return list
	}
	return []dag.Value{value}
}

func texts(value dag.Value) (flat []string) {
	for _, element := range List(value) {
		if _, nested := element.([]dag.Value); nested {
			flat = append(flat, texts(element)...)
		} else if element != nil {
			flat = append(flat, Text(element))
		}
	}
	return flat
}

// EncodedSize returns how many bytes a value takes among the outputs.
func EncodedSize(value dag.Value) int {
	text, _ := dag.EncodeOutputs(value) // Steps make only values that encode.
	return len(text)
}

// ParseJSON reads JSON for an output. It refuses what could not be written back, such as the number 1e999.
func ParseJSON(text string) (dag.Value, bool) {
	value, err := dag.DecodeValue(models.JSON(text))
	if err == nil {
		_, err = dag.EncodeValue(value)
	}
	return value, err == nil
}

// NotYet marks an error as possibly temporary. A sensor keeps waiting after it, and any other task fails.
func NotYet(cause error) error { return notYetError{cause} }

func IsNotYet(err error) bool {
	_, marked := errors.AsType[notYetError](err)
	return marked
}

type notYetError struct{ error }

func (e notYetError) Unwrap() error { return e.error }
