package cli

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap/zapcore"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/internal/tool"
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

// countValue is a flag for a whole number within bounds.
type countValue struct {
	value       *int
	least, most int
}

// newCount takes a number of things, at least one.
func newCount(value *int, initial int) *countValue {
	*value = initial
	return &countValue{value: value, least: 1, most: 100_000}
}

// newNumber takes 0 too.
func newNumber(value *int) *countValue { return &countValue{value: value, most: math.MaxInt32} }

func (c *countValue) Set(text string) (err error) {
	if *c.value, err = strconv.Atoi(text); err != nil || *c.value < c.least || *c.value > c.most {
		return fmt.Errorf("%q is not a whole number from %d to %d", text, c.least, c.most)
	}
	return nil
}

func (c *countValue) String() string { return strconv.Itoa(*c.value) }

func (*countValue) Type() string { return "N" }

// choiceValue is a flag that takes one of a few words.
type choiceValue[T ~string] struct {
	value   *T
	choices []T
}

func newChoice[T ~string](value *T, initial T, choices ...T) *choiceValue[T] {
	*value = initial
	return &choiceValue[T]{value: value, choices: choices}
}

func (c *choiceValue[T]) Set(text string) error {
	if *c.value = T(text); !slices.Contains(c.choices, *c.value) {
		return fmt.Errorf("%.60q is not one of %s", text, dag.Join(c.choices))
	}
	return nil
}

func (c *choiceValue[T]) String() string { return string(*c.value) }

func (c *choiceValue[T]) words() []string { return convertAll[string](c.choices) }

func (*choiceValue[T]) Type() string { return "WORD" }

// pathValue is a flag for a path, or for a URL. It reads ~/ as the home folder, since no shell has in a file or after =.
type pathValue struct{ value *string }

func newPath(value *string, initial string) *pathValue {
	*value = initial
	return &pathValue{value}
}

func (p *pathValue) Set(text string) error {
	rest, inHome := strings.CutPrefix(text, "~/")
	if *p.value = text; !inHome {
		return nil
	}
	home, err := os.UserHomeDir()
	*p.value = filepath.Join(home, rest)
	return err
}

func (p *pathValue) String() string { return *p.value }

func (*pathValue) Type() string { return "PATH" }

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
	if *s.value == 0 {
		return ""
	}
	return strings.ReplaceAll(humanize.IBytes(uint64(*s.value)), " ", "")
}

func (*sizeValue) Type() string { return "SIZE" }

// loadValue is a flag for a load average.
type loadValue struct{ value *float64 }

func (l *loadValue) Set(text string) (err error) {
	if *l.value, err = strconv.ParseFloat(text, 64); err != nil || *l.value < 0 || math.IsNaN(*l.value) {
		return fmt.Errorf("%.60q is not a load average: write it as in 8 or 3.5", text)
	}
	return nil
}

func (l *loadValue) String() string { return strconv.FormatFloat(*l.value, 'f', -1, 64) }

func (*loadValue) Type() string { return "LOAD" }

type levelValue struct{ *zapcore.Level }

func (l *levelValue) Set(text string) error {
	if l.Level.Set(text) != nil || *l.Level > zapcore.ErrorLevel {
		return fmt.Errorf("%.60q is not one of debug, info, warn, error", text)
	}
	return nil
}

func (*levelValue) Type() string { return "LEVEL" }

// nameValue is a flag for a name. It refuses an empty one, which is most often a shell variable that was not set, and
// would mean "all".
type nameValue[Name ~string] struct{ value *Name }

func newName[Name ~string](value *Name) nameValue[Name] { return nameValue[Name]{value} }

func (n nameValue[Name]) Set(text string) error {
	if *n.value = Name(text); text == "" {
		return errors.New("it is empty: give a name, or leave the flag out")
	}
	return nil
}

func (n nameValue[Name]) String() string { return string(*n.value) }

func (nameValue[Name]) Type() string { return "NAME" }

// mappingValue gathers NAME=VALUE entries: one for each use of its flag, or for each line of its variable.
type mappingValue struct{ value *map[string]string }

func (m mappingValue) Set(text string) error {
	if *m.value == nil {
		*m.value = map[string]string{}
	}
	for line := range strings.Lines(strings.TrimSpace(text)) {
		name, value, found := strings.Cut(line, "=")
		if name = strings.TrimSpace(name); !found || name == "" {
			return fmt.Errorf("write NAME=VALUE, not %.60q", strings.TrimSpace(line))
		}
		(*m.value)[name] = strings.TrimSpace(value)
	}
	return nil
}

func (m mappingValue) String() string { return dag.Join(slices.Sorted(maps.Keys(*m.value))) }

// mappingType marks the settings that a file gives as a mapping.
const mappingType = "NAME=VALUE"

func (mappingValue) Type() string { return mappingType }

// toolsValue makes paths absolute, since tasks run in other directories.
type toolsValue struct{ value *tool.Locations }

func (t toolsValue) Set(text string) error {
	locations, err := tool.ParseLocations(text)
	if *t.value == nil {
		*t.value = tool.Locations{}
	}
	for program, location := range locations {
		if strings.Contains(location, "/") {
			if location, err = filepath.Abs(location); err != nil {
				break
			}
		}
		(*t.value)[program] = location
	}
	return err
}

func (t toolsValue) String() string { return t.value.String() }

func (toolsValue) Type() string { return mappingType }
