package job

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Properties are the settings of a job, by key.
type Properties map[string]string

// isTrue reads a boolean as Azkaban does: only "true", in any case.
func (p Properties) isTrue(key string) bool {
	return strings.EqualFold(strings.TrimSpace(p[key]), "true")
}

// list reads a comma-separated list, without its empty items.
func (p Properties) list(key string) []string {
	var items []string
	for item := range strings.SplitSeq(p[key], ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// under yields the properties whose keys start with prefix, in order and without it.
func (p Properties) under(prefix string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, key := range slices.Sorted(maps.Keys(p)) {
			if name, ok := strings.CutPrefix(key, prefix); ok && !yield(name, p[key]) {
				return
			}
		}
	}
}

// required reads a key that a job type cannot do without; what says what it holds.
func (p Properties) required(key, what string) (string, error) {
	if strings.TrimSpace(p[key]) == "" {
		return "", errorf(key, "it is missing or empty; set it to %s", what)
	}
	return p[key], nil
}

// mask stands for the value of a secret.
const mask = "****"

// IsSecret follows Azkaban's convention for keys that stay out of logs.
func IsSecret(key string) bool { return strings.HasSuffix(key, "_X") }

// A PropertyError says what is wrong with a property and how to put it right.
// The key lets a caller that knows the files point at the line.
type PropertyError struct {
	Key     string
	Problem string
}

func (e *PropertyError) Error() string { return fmt.Sprintf("property %q: %s", e.Key, e.Problem) }

func errorf(key, format string, args ...any) error {
	return &PropertyError{Key: key, Problem: fmt.Sprintf(format, args...)}
}
