package job

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Retries reads the number of extra attempts and the delay before each. As in
// Azkaban, both are read without expanding variables.
func Retries(p Properties) (retries int, backoff time.Duration, err error) {
	count, err := p.count("retries", "attempts", math.MaxInt32)
	if err != nil {
		return 0, 0, err
	}
	millis, err := p.count("retry.backoff", "milliseconds", math.MaxInt64/int64(time.Millisecond))
	if err != nil {
		return 0, 0, err
	}
	return int(count), time.Duration(millis) * time.Millisecond, nil
}

// count reads a whole number. Missing, empty and negative ones are 0.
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

// Recipients returns who is mailed when a flow succeeds and when it fails, in
// lower case and sorted. Those of notify.emails are in both lists.
func Recipients(p Properties) (success, failure []string) {
	read := func(key string) []string {
		addresses := append(p.list(key), p.list("notify.emails")...)
		for i, address := range addresses {
			addresses[i] = strings.ToLower(address)
		}
		slices.Sort(addresses)
		return slices.Compact(addresses)
	}
	return read("success.emails"), read("failure.emails")
}
