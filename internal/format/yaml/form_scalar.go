package yaml

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// scalar makes a form from a parser that only says whether the text is valid. The error message comes from the shape.
func scalar[V any](s shape, parse func(text string) (V, bool)) form[V] {
	return form[V]{s, func(r *reader, f field) (V, bool) {
		value, ok := parse(strings.TrimSpace(f.text))
		if !ok {
			r.mismatch(f, s.expected)
		}
		return value, ok
	}}
}

// checked makes a form from a parser that returns its own error messages.
func checked[V any](expected string, parse func(text string) (V, error)) form[V] {
	return form[V]{shape{expected: expected, scalar: dag.StringParam}, func(r *reader, f field) (V, bool) {
		value, err := parse(strings.TrimSpace(f.text))
		if err != nil {
			r.errorf(f.node, "%s: %v", f.name, err)
		}
		return value, err == nil
	}}
}

// choice pairs a word that a DAG file may use for a key with the value that the word stands for.
type choice[V any] struct {
	word  string
	value V
}

// words returns a choice for each value, with the value's own text as the word.
func words[V ~string](values ...V) []choice[V] {
	choices := make([]choice[V], len(values))
	for i, value := range values {
		choices[i] = choice[V]{string(value), value}
	}
	return choices
}

func oneOf[V any](choices []choice[V]) form[V] {
	s := shape{scalar: dag.StringParam}
	for _, c := range choices {
		s.choices = append(s.choices, c.word)
	}
	s.expected = "one of " + dag.Join(s.choices)
	return form[V]{s, func(r *reader, f field) (value V, ok bool) {
		word := strings.ToLower(strings.TrimSpace(f.text))
		if truth, isBool := parseBool(word); isBool {
			word = strconv.FormatBool(truth)
		}
		if i := slices.Index(s.choices, word); i >= 0 {
			return choices[i].value, true
		}
		r.errorf(f.node, "%s cannot be %s: %s", f.name, f.describe(), dag.Suggest(clip(word), s.choices))
		return value, false
	}}
}

func integer(lowest, highest int) form[int] {
	expected := fmt.Sprintf("a whole number from %d to %d", lowest, highest)
	return scalar(shape{expected: expected, scalar: dag.IntegerParam}, func(text string) (int, bool) {
		number, ok := parseDecimal(text)
		return int(number), ok && number == math.Trunc(number) && float64(lowest) <= number && number <= float64(highest)
	})
}

func name[V ~string]() form[V] {
	return checked("a name", func(text string) (V, error) {
		if strings.Contains(text, ",") {
			return "", fmt.Errorf("%.60q holds a comma: give one name, or where several are allowed write [a, b]", text)
		}
		return V(text), dag.CheckName(text)
	})
}

// parseAsset checks an asset's name. It allows more characters than other names, as assets are often paths or URLs.
func parseAsset(text string) (models.AssetName, error) {
	switch {
	case text == "" || utf8.RuneCountInString(text) > dag.MaxNameLength || strings.ContainsFunc(text, unicode.IsControl):
		return "", fmt.Errorf("%.60q cannot name an asset: use one line of 1 to %d characters", text, dag.MaxNameLength)
	case hasTemplate(text):
		return "", errors.New("an asset's name is the same in every run: remove the {{ }}")
	}
	return models.AssetName(text), nil
}

// durationFrom reads a duration that is no shorter than lowest.
func durationFrom(lowest time.Duration) form[time.Duration] {
	return refine(duration, func(r *reader, f field, d time.Duration) time.Duration {
		if d < lowest {
			r.errorf(f.node, "%s cannot be %s: use %s or more, or remove the key", f.name, f.describe(), timetable.FormatDuration(lowest))
		}
		return d
	})
}

// distinct drops the repeats from a list, and keeps its order.
func distinct[V comparable](values []V) []V {
	seen := make(map[V]bool, len(values))
	return slices.DeleteFunc(values, func(value V) bool {
		repeated := seen[value]
		seen[value] = true
		return repeated
	})
}

var (
	textShape = shape{expected: "text", scalar: dag.StringParam}
	text      = scalar(textShape, func(text string) (string, bool) { return text, true })
	boolean   = scalar(shape{expected: "true or false", scalar: dag.BooleanParam}, parseBool)
	duration  = checked[time.Duration]("a duration such as 90s, 1h30m or 2d", timetable.ParseDuration)
	period    = durationFrom(time.Millisecond)
	limit     = integer(1, maxCount)
	dagID     = name[models.DagID]()
	taskID    = name[models.TaskID]()
	asset     = checked("the name of an asset", parseAsset)
)

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	default:
		return false, false
	}
}

// parseDecimal reads a finite number. Leading zeros do not make it octal.
func parseDecimal(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && !math.IsInf(number, 0) && !math.IsNaN(number)
}

// clip shortens a name from the file, so that a huge name cannot bloat a message or slow the search for a suggestion.
func clip(name string) string { return fmt.Sprintf("%.*s", dag.MaxNameLength, name) }
