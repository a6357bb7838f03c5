package dag

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// Value is a user's data: nil, bool, int, float64, json.Number, string, []Value or Values. A json.Number holds a number
// whose digits an int or a float64 would change. An expression may also give a time.Time.
type Value = any

// Values is a JSON object.
type Values = map[string]Value

// TimeLayout is how times appear in templates and run ids.
const TimeLayout = "2006-01-02T15:04:05.999999-07:00"

// DecodeValue reads one JSON value. Numbers keep every digit: see NumberValue.
func DecodeValue(text models.JSON) (Value, error) {
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	var value Value
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more text after the JSON value")
	}
	return resolveNumbers(value), nil
}

func resolveNumbers(value Value) Value {
	switch v := value.(type) {
	case json.Number:
		return NumberValue(v)
	case []Value:
		for i := range v {
			v[i] = resolveNumbers(v[i])
		}
	case Values:
		for key := range v {
			v[key] = resolveNumbers(v[key])
		}
	}
	return value
}

// DecodeValues reads a JSON object.
func DecodeValues(text models.JSON) (Values, error) {
	if text == "" {
		return Values{}, nil
	}
	value, err := DecodeValue(text)
	if err != nil {
		return nil, err
	}
	values, ok := value.(Values)
	if !ok {
		return nil, models.Quotef("expected an object, found %s", Describe(value))
	}
	return values, nil
}

// EncodeValue returns value as compact JSON with sorted keys.
func EncodeValue(value Value) (models.JSON, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	return models.JSON(strings.TrimSuffix(text.String(), "\n")), nil
}

// Recode fills a struct from a value, by way of JSON. A number in a field of type any becomes a json.Number.
func Recode(value Value, into any) error {
	encoded, err := EncodeValue(value)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(string(encoded)))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// FormatValue returns the text that a template puts in place of value. Lists and objects become JSON.
func FormatValue(value Value) (string, error) {
	switch v := value.(type) {
	case nil:
		return "", nil
	case string:
		return v, nil
	case json.Number:
		return withoutExponent(v), nil
	case float64:
		text, err := EncodeValue(v)
		return withoutExponent(json.Number(text)), err
	case time.Time:
		return v.Format(TimeLayout), nil
	case time.Duration:
		return v.String(), nil
	}
	text, err := EncodeValue(value)
	return string(text), err
}

// Description names a value in an error. Give it to models.Quotef, so that a notification can leave the value out.
type Description struct{ what, value string }

func (d Description) String() string { return d.what + d.value }

// Redacted returns the description without the value.
func (d Description) Redacted() string {
	if d.value == "" {
		return d.what
	}
	return d.what + "..."
}

// Describe returns a description of a value for an error message. It shortens a long value.
func Describe(value Value) Description {
	switch v := value.(type) {
	case nil:
		return Description{what: "nothing"}
	case string:
		// Description.value is not needed here, since quoted text is treated as private data anyway.
		return Description{what: fmt.Sprintf("the text %.60q", v)}
	case int, float64, json.Number:
		return Description{"the number ", Shorten(fmt.Sprint(v), 60)}
	case []Value:
		return Description{what: "a list"}
	case Values:
		return Description{what: "an object"}
	default:
		return Description{what: fmt.Sprintf("%.60v", fmt.Sprint(v))}
	}
}
