package timetable

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// field describes one position of a cron expression.
type field struct {
	// name is hashed to choose the value of H, so changing it would move existing schedules.
	name        string
	first, last int
	// names are words such as JAN that may replace numbers. names[i] stands for the value first+i.
	names []string
	// lastHashed, if set, limits H to the values that occur in every cycle, as the days up to 28 do in every month.
	lastHashed int
	// loops allows last+1 as another way to write first, as 7 is for Sunday.
	loops bool
	// linear forbids ranges that wrap around.
	linear bool
}

var (
	weekdayNames = []string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}
	monthNames   = []string{"JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"}

	seconds        = field{name: "second", last: 59}
	minutes        = field{name: "minute", last: 59}
	hours          = field{name: "hour", last: 23}
	monthDays      = field{name: "day of month", first: 1, last: 31, lastHashed: 28}
	months         = field{name: "month", first: 1, last: 12, names: monthNames}
	cronWeekdays   = field{name: "day of week", last: 6, names: weekdayNames, loops: true}
	quartzWeekdays = field{name: "day of week", first: 1, last: 7, names: weekdayNames}
	years          = field{name: "year", first: 1970, last: 2199, linear: true}
)

func (f field) size() int { return f.last - f.first + 1 }

// parseList reads each of the items that commas separate in text.
func parseList[T any](f field, text, seed string, read func(f field, item, seed string) (T, error)) ([]T, error) {
	var list []T
	for item := range strings.SplitSeq(text, ",") {
		parsed, err := read(f, item, seed)
		if err != nil {
			return nil, fmt.Errorf("in the %s field, %w", f.name, err)
		}
		list = append(list, parsed)
	}
	return list, nil
}

// values expands one item: *, a, a-b, H or H(a-b), each perhaps with a /step.
func (f field) values(item, seed string) ([]int, error) {
	base, stepText, stepped := strings.Cut(item, "/")
	step := 1
	if stepped {
		var ok bool
		if step, ok = numberIn(stepText, 1, f.size()); !ok {
			return nil, fmt.Errorf("%q is not a step: use 1-%d, or make the schedule a duration such as 90m", stepText, f.size())
		}
	}
	from, count, err := f.valueRange(base, stepped)
	if err != nil {
		return nil, err
	}
	offset := 0
	if strings.HasPrefix(base, "H") {
		if !stepped {
			step = count
		}
		offset = f.hash(seed, min(step, count))
	}
	var values []int
	for i := offset; i < count; i += step {
		values = append(values, f.first+(from-f.first+i)%f.size())
	}
	return values, nil
}

// valueRange returns the values that an item names before its step is applied.
func (f field) valueRange(base string, stepped bool) (from, count int, err error) {
	switch {
	case base == "*", base == "" && stepped:
		return f.first, f.size(), nil
	case strings.HasPrefix(base, "H"):
		return f.hashedRange(base)
	case strings.Contains(base, "-"):
		return f.between(base)
	}
	if from, err = f.value(base); err != nil || !stepped {
		return from, 1, err
	}
	return from, f.size() - (from-f.first)%f.size(), nil
}

func (f field) hashedRange(base string) (from, count int, err error) {
	if f.lastHashed != 0 {
		f.last = f.lastHashed
		f.linear = true
	}
	if base == "H" {
		return f.first, f.size(), nil
	}
	inner, opened := strings.CutPrefix(base, "H(")
	inner, closed := strings.CutSuffix(inner, ")")
	if !opened || !closed || !strings.Contains(inner, "-") {
		return 0, 0, fmt.Errorf("%q cannot be read: write H, H/step or H(from-to)", base)
	}
	return f.between(inner)
}

// between reads a-b, which wraps around if b is the smaller.
func (f field) between(text string) (from, count int, err error) {
	fromText, toText, _ := strings.Cut(text, "-")
	if from, err = f.value(fromText); err != nil {
		return 0, 0, err
	}
	to, err := f.value(toText)
	if err != nil {
		return 0, 0, err
	}
	if to < from {
		if f.linear {
			return 0, 0, fmt.Errorf("%q runs backwards: write %d-%d", text, to, from)
		}
		to += f.size()
	}
	return from, to - from + 1, nil
}

func (f field) value(text string) (int, error) {
	if text == "" {
		return 0, errors.New("a value is missing: add it, or remove the stray sign or space")
	}
	if i := slices.Index(f.names, text); i >= 0 {
		return f.first + i, nil
	}
	last := f.last
	if f.loops {
		last++
	}
	if n, ok := numberIn(text, f.first, last); ok {
		return n, nil
	}
	allowed := fmt.Sprintf("%d-%d", f.first, last)
	if f.names != nil {
		allowed += fmt.Sprintf(" or %s-%s", f.names[0], f.names[len(f.names)-1])
	}
	return 0, fmt.Errorf("%q is not allowed: use %s", text, allowed)
}

// hash picks one of n choices. Schedules in use depend on its result, which must never change.
func (f field) hash(seed string, n int) int {
	sum := sha256.Sum256([]byte(seed + "\x00" + f.name))
	return int(binary.BigEndian.Uint64(sum[:]) % uint64(n))
}

func numberIn(text string, first, last int) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 16)
	return int(n), err == nil && first <= int(n) && int(n) <= last
}

func bitSet(values []int) uint64 {
	var bits uint64
	for _, value := range values {
		bits |= 1 << value
	}
	return bits
}
