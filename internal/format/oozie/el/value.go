package el

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/java"
)

// Value is nil, a bool, an int64, a float64, a string or a Map.
type Value = any

// Map is the captured output of an action, as wf:actionData returns it.
type Map = map[string]string

// ToText returns what a value prints as.
func ToText(value Value) string {
	switch v := value.(type) {
	case nil:
		return ""
	case float64:
		return java.FormatDouble(v)
	case Map:
		var entries []string
		for _, key := range slices.Sorted(maps.Keys(v)) {
			entries = append(entries, key+"="+v[key])
		}
		return "{" + strings.Join(entries, ", ") + "}"
	default:
		return fmt.Sprint(v)
	}
}

func describe(value Value) string {
	if text, isText := value.(string); isText {
		return fmt.Sprintf("%.60q", text)
	}
	return fmt.Sprintf("%.60s", ToText(value))
}

func toBool(value Value) (bool, error) {
	switch v := value.(type) {
	case nil:
		return false, nil
	case bool:
		return v, nil
	case string:
		return strings.EqualFold(v, "true"), nil
	default:
		return false, fmt.Errorf("%s is neither true nor false: compare it with something", describe(value))
	}
}

func toInt(value Value) (int64, error) {
	switch v := value.(type) {
	case nil:
		return 0, nil
	case int64:
		return v, nil
	case float64:
		return truncate(v), nil
	case string:
		if whole, err := strconv.ParseInt(v, 10, 64); err == nil || v == "" {
			return whole, nil
		}
	}
	return 0, fmt.Errorf("%s is not a whole number", describe(value))
}

// truncate converts as Java's cast does. In Go, the result for a value that does not fit depends on the processor.
func truncate(f float64) int64 {
	switch {
	case math.IsNaN(f):
		return 0
	case f >= math.MaxInt64:
		return math.MaxInt64
	default:
		return int64(max(f, math.MinInt64))
	}
}

func toFloat(value Value) (float64, error) {
	switch v := value.(type) {
	case nil:
		return 0, nil
	case int64:
		return float64(v), nil
	case float64:
		return v, nil
	case string:
		if f, err := strconv.ParseFloat(strings.TrimSpace(v), 64); err == nil || v == "" || errors.Is(err, strconv.ErrRange) {
			return f, nil
		}
	}
	return 0, fmt.Errorf("%s is not a number", describe(value))
}

// isFloating reports whether arithmetic on a value is done in floating point.
func isFloating(value Value) bool {
	text, _ := value.(string)
	return is[float64](value) || strings.ContainsAny(text, ".eE")
}

func parseNumber(text string) (Value, error) {
	if isFloating(text) {
		return toFloat(text)
	}
	return toInt(text)
}

func is[T any](value Value) bool {
	_, ok := value.(T)
	return ok
}
