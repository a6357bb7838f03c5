package jobplan

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/java"
)

// Properties are the settings of a job, by key.
type Properties map[string]string

// withPrefix yields the properties whose keys start with prefix, sorted by key and with the prefix removed.
func (p Properties) withPrefix(prefix string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, key := range slices.Sorted(maps.Keys(p)) {
			if name, ok := strings.CutPrefix(key, prefix); ok && !yield(name, p[key]) {
				return
			}
		}
	}
}

// required returns a property that the job type needs. what describes the expected value in the error.
func (p Properties) required(key, what string) (string, error) {
	if strings.TrimSpace(p[key]) == "" {
		return "", errorf(key, "it is missing or empty; set it to %s", what)
	}
	return p[key], nil
}

// mask is shown in place of a secret value.
const mask = "****"

// IsSecret reports whether a key ends in _X, which is Azkaban's convention for values that stay out of logs.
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

// Retries reads the number of extra attempts and the delay before each. As in
// Azkaban, both are read without expanding variables.
func Retries(p Properties) (retries int, backoff time.Duration, err error) {
	count, errCount := p.count("retries", "attempts", math.MaxInt32)
	millis, errMillis := p.count("retry.backoff", "milliseconds", math.MaxInt64/int64(time.Millisecond))
	if err := cmp.Or(errCount, errMillis); err != nil {
		return 0, 0, err
	}
	return int(count), time.Duration(millis) * time.Millisecond, nil
}

// count reads a whole number. A missing, empty or negative value gives 0.
func (p Properties) count(key, unit string, most int64) (int64, error) {
	text := strings.TrimSpace(p[key])
	if text == "" {
		return 0, nil
	}
	if strings.Contains(text, "$") {
		return 0, errorf(key, "variables and expressions are not expanded here; write the number of %s itself", unit)
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n > most {
		return 0, errorf(key, "cannot read %.40q; write a whole number of %s, at most %d", text, unit, most)
	}
	return max(n, 0), nil
}

// Recipients returns the addresses to mail when a flow succeeds and when it fails, in lower case and sorted. The
// addresses of notify.emails are in both lists.
func Recipients(p Properties) (success, failure []string) {
	read := func(key string) []string {
		addresses := java.SplitList(strings.ToLower(p[key] + "," + p["notify.emails"]))
		slices.Sort(addresses)
		return slices.Compact(addresses)
	}
	return read("success.emails"), read("failure.emails")
}
