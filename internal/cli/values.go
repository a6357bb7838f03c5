package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap/zapcore"

	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// durationValue is a flag that is written as durations are in DAG files.
type durationValue struct {
	value *time.Duration
	least time.Duration
}

func newDuration(value *time.Duration, initial, least time.Duration) *durationValue {
	*value = initial
	return &durationValue{value: value, least: least}
}

func (d *durationValue) Set(text string) (err error) {
	if *d.value, err = timetable.ParseDuration(text); err == nil && *d.value < d.least {
		err = fmt.Errorf("%s is too short: use %s or more", text, timetable.FormatDuration(d.least))
	}
	return err
}

func (d *durationValue) String() string {
	if *d.value == 0 {
		return ""
	}
	return timetable.FormatDuration(*d.value)
}

func (*durationValue) Type() string { return "DURATION" }

// countValue is a flag for a number of things, at least one.
type countValue struct{ value *int }

func newCount(value *int, initial int) *countValue {
	*value = initial
	return &countValue{value}
}

func (c *countValue) Set(text string) (err error) {
	const most = 100_000
	if *c.value, err = strconv.Atoi(text); err != nil || *c.value < 1 || *c.value > most {
		return fmt.Errorf("%q is not a whole number from 1 to %d", text, most)
	}
	return nil
}

func (c *countValue) String() string { return strconv.Itoa(*c.value) }

func (*countValue) Type() string { return "N" }

// sizeValue is a flag for a number of bytes.
type sizeValue struct {
	value *int64
	least uint64
}

func newSize(value *int64, initial int64, least uint64) *sizeValue {
	*value = initial
	return &sizeValue{value: value, least: least}
}

func (s *sizeValue) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size < s.least || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size of %s or more: write it as in 64MiB", text, humanize.IBytes(s.least))
	}
	*s.value = int64(size)
	return nil
}

func (s *sizeValue) String() string {
	return strings.ReplaceAll(humanize.IBytes(uint64(*s.value)), " ", "")
}

func (*sizeValue) Type() string { return "SIZE" }

type levelValue struct{ *zapcore.Level }

func (*levelValue) Type() string { return "LEVEL" }
