package dag

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/models"
)

// ParamType is the JSON type of a parameter.
type ParamType string

const (
	StringParam  ParamType = "string"
	IntegerParam ParamType = "integer"
	NumberParam  ParamType = "number"
	BooleanParam ParamType = "boolean"
	ArrayParam   ParamType = "array"
	ObjectParam  ParamType = "object"
)

// Param is an input that a run is given when it is triggered.
type Param struct {
	Name        string    `json:"name"`
	Type        ParamType `json:"type"`
	Description string    `json:"description,omitempty"`
	// Default is empty for a parameter that must be given.
	Default models.JSON   `json:"default,omitempty"`
	Enum    []models.JSON `json:"enum,omitempty"`
	// Pattern is a regular expression that must match somewhere in a string.
	Pattern string `json:"pattern,omitempty"`
}

// Accept checks value and returns it in the parameter's type. Text is parsed as that type, since a command line can
// only give text.
func (p Param) Accept(value Value) (Value, error) {
	typed, ok := p.Type.convert(value)
	if !ok {
		return nil, models.Quotef("must be %s, not %s", p.Type.describe(), Describe(value))
	}
	encoded, err := EncodeValue(typed)
	if err != nil {
		return nil, err
	}
	if len(p.Enum) > 0 && !slices.ContainsFunc(p.Enum, func(allowed models.JSON) bool { return sameJSON(allowed, encoded) }) {
		return nil, models.Quotef("must be one of %s, not %s", Join(p.Enum), Describe(value))
	}
	if text, isText := typed.(string); isText && p.Pattern != "" {
		matched, err := regexp.MatchString(p.Pattern, text)
		if err != nil {
			return nil, err
		}
		if !matched {
			return nil, models.Quotef("must match %s, which %s does not", p.Pattern, Describe(value))
		}
	}
	return typed, nil
}

// sameJSON compares a stored document with the result of EncodeValue, although their escapes may differ.
func sameJSON(stored, encoded models.JSON) bool {
	value, err := DecodeValue(stored)
	if err != nil {
		return false
	}
	normal, err := EncodeValue(value)
	return err == nil && normal == encoded
}

func (t ParamType) convert(value Value) (Value, bool) {
	if text, ok := value.(string); ok && t != StringParam {
		parsed, err := t.parse(strings.TrimSpace(text))
		if err != nil {
			return nil, false
		}
		value = parsed
	}
	actual := TypeOf(value)
	return value, actual == t || (actual == IntegerParam && t == NumberParam)
}

func (t ParamType) parse(text string) (Value, error) {
	switch t {
	case BooleanParam:
		return strconv.ParseBool(text)
	case IntegerParam:
		if len(text) <= MaxDigits {
			if whole, ok := new(big.Int).SetString(text, 10); ok {
				return NumberValue(json.Number(whole.String())), nil
			}
		}
		return nil, strconv.ErrSyntax
	default:
		return DecodeValue(models.JSON(text))
	}
}

func (t ParamType) describe() string {
	return map[ParamType]string{
		StringParam: "text", IntegerParam: "a whole number", NumberParam: "a number",
		BooleanParam: "true or false", ArrayParam: "a JSON list", ObjectParam: "a JSON object",
	}[t]
}

// TypeOf returns the type of value, or "" for nil.
func TypeOf(value Value) ParamType {
	switch v := value.(type) {
	case string:
		return StringParam
	case int:
		return IntegerParam
	case float64:
		return NumberParam
	case json.Number:
		if isWhole(v) {
			return IntegerParam
		}
		return NumberParam
	case bool:
		return BooleanParam
	case []Value:
		return ArrayParam
	case Values:
		return ObjectParam
	default:
		return ""
	}
}

// ResolveParams checks the given values, fills in the defaults, and returns the parameters of a run.
// The error names every parameter that is wrong.
func (d *DAG) ResolveParams(given Values) (models.JSON, error) {
	// The check is made here because every way to start a run calls this method.
	if d.Unreadable != nil {
		return "", models.Cause{Dag: d.ID}.Because(models.Causef("%s", d.Unreadable))
	}
	var faults []error
	resolved := Values{}
	names := make([]string, len(d.Params))
	for i, param := range d.Params {
		names[i] = param.Name
		value, err := param.resolve(given)
		if err != nil {
			faults = append(faults, fmt.Errorf("parameter %s %w", param.Name, err))
		}
		resolved[param.Name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case slices.Contains(names, name):
		case d.OpenParams:
			resolved[name], _ = FormatValue(given[name]) // A value from JSON or from text always formats.
		default:
			unknown := models.Quotef("DAG %s has no parameter %q: %s", d.ID, name, Suggest(name, names))
			faults = append(faults, models.Cause{Dag: d.ID}.Because(unknown))
		}
	}
	if len(faults) > 0 {
		return "", errors.Join(faults...)
	}
	return EncodeValue(resolved)
}

func (p Param) resolve(given Values) (Value, error) {
	if value, ok := given[p.Name]; ok {
		return p.Accept(value)
	}
	if p.Default == "" {
		return nil, fmt.Errorf("has no default: give it %s", p.Type.describe())
	}
	return DecodeValue(p.Default)
}
