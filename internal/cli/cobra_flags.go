package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// flagValue is a pflag.Value for a variable of any type. Each constructor below gives it a parser whose errors say
// what is valid.
type flagValue[T any] struct {
	target *T
	// kind names the value in the help text, unless the flag's usage has a word in backquotes.
	kind  string
	parse func(text string) (T, error)
	// text is the value before parsing, which String returns.
	text string
	// choices, if there are any, are offered by shell completion.
	choices []string
}

// newFlag returns a flag that parses into target, and sets target to the default, initial, unless that is "".
func newFlag[T any](target *T, initial, kind string, parse func(text string) (T, error)) *flagValue[T] {
	flag := &flagValue[T]{target: target, kind: kind, parse: parse}
	if initial != "" {
		if err := flag.Set(initial); err != nil {
			panic(err)
		}
	}
	return flag
}

func (f *flagValue[T]) Set(text string) (err error) {
	f.text = text
	*f.target, err = f.parse(text)
	return err
}

func (f *flagValue[T]) String() string  { return f.text }
func (f *flagValue[T]) Type() string    { return f.kind }
func (f *flagValue[T]) words() []string { return f.choices }

// newDuration returns a flag for a duration that is written as in DAG files.
func newDuration(target *time.Duration, initial string, least time.Duration) pflag.Value {
	return newFlag(target, initial, "DURATION", func(text string) (time.Duration, error) {
		duration, err := timetable.ParseDuration(text)
		if err == nil && duration < least {
			err = fmt.Errorf("%s is too short: use %s or more", text, timetable.FormatDuration(least))
		}
		return duration, err
	})
}

func newRange(target *int, initial, least, most int) pflag.Value {
	flag := newFlag(target, "", "N", func(text string) (int, error) {
		number, err := strconv.Atoi(text)
		if err != nil || number < least || number > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		return number, nil
	})
	// The default may lie outside the range: 0 stands for "not given".
	*target, flag.text = initial, strconv.Itoa(initial)
	return flag
}

func newCount(target *int, initial int) pflag.Value { return newRange(target, initial, 1, 100_000) }

func newChoice[T ~string](target *T, initial T, choices ...T) pflag.Value {
	flag := newFlag(target, string(initial), "WORD", func(text string) (T, error) {
		if !slices.Contains(choices, T(text)) {
			return "", fmt.Errorf("%.60q is not one of %s", text, dag.Join(choices))
		}
		return T(text), nil
	})
	flag.choices = convertAll[string](choices)
	return flag
}

// newPath returns a flag that expands ~/ itself, because no shell does so in a settings file or after --flag=.
func newPath(target *string, initial string) pflag.Value {
	return newFlag(target, initial, "PATH", func(text string) (string, error) {
		rest, inHome := strings.CutPrefix(text, "~/")
		if !inHome {
			return text, nil
		}
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	})
}

// newSize returns a flag for a number of bytes.
func newSize(target *int64, initial string, least uint64) pflag.Value {
	return newFlag(target, initial, "SIZE", func(text string) (int64, error) {
		size, err := humanize.ParseBytes(text)
		if err != nil || size < least || size > math.MaxInt64 {
			return 0, fmt.Errorf("%q is not a size of %s or more: write it as in 64MiB", text, humanize.IBytes(least))
		}
		return int64(size), nil
	})
}

func newLoadAverage(target *float64) pflag.Value {
	return newFlag(target, "", "LOAD", func(text string) (float64, error) {
		load, err := strconv.ParseFloat(text, 64)
		if err != nil || load < 0 || math.IsNaN(load) {
			return 0, fmt.Errorf("%.60q is not a load average: write it as in 8 or 3.5", text)
		}
		return load, nil
	})
}

func newLogLevel(target *zapcore.Level) pflag.Value {
	return newFlag(target, "info", "LEVEL", func(text string) (zapcore.Level, error) {
		level, err := zapcore.ParseLevel(text)
		if err != nil || level > zapcore.ErrorLevel {
			return 0, fmt.Errorf("%.60q is not one of debug, info, warn, error", text)
		}
		return level, nil
	})
}

// newName returns a flag that rejects an empty name. An empty name usually comes from an unset shell variable, and the
// API would take it to mean "all".
func newName[Name ~string](target *Name) pflag.Value {
	return newFlag(target, "", "NAME", func(text string) (Name, error) {
		if text == "" {
			return "", errors.New("it is empty: give a name, or leave the flag out")
		}
		return Name(text), nil
	})
}

// mappingType is the pflag type name of the settings that hold NAME=VALUE entries. In a file they are YAML mappings.
const mappingType = "NAME=VALUE"

// newMapping returns a repeatable flag that collects NAME=VALUE entries. Its environment variable has one entry a line.
func newMapping(target *map[string]string) pflag.Value {
	entries := map[string]string{}
	return newFlag(target, "", mappingType, func(text string) (map[string]string, error) {
		for line := range strings.Lines(strings.TrimSpace(text)) {
			name, value, found := strings.Cut(line, "=")
			if name = strings.TrimSpace(name); !found || name == "" {
				return nil, fmt.Errorf("write NAME=VALUE, not %.60q", strings.TrimSpace(line))
			}
			entries[name] = strings.TrimSpace(value)
		}
		return entries, nil
	})
}

// newTools returns the flag --tools. It makes paths absolute, because tasks run in other directories.
func newTools(target *tool.Locations) pflag.Value {
	all := tool.Locations{}
	return newFlag(target, "", mappingType, func(text string) (tool.Locations, error) {
		locations, err := tool.ParseLocations(text)
		for program, location := range locations {
			if strings.Contains(location, "/") {
				if location, err = filepath.Abs(location); err != nil {
					break
				}
			}
			all[program] = location
		}
		return all, err
	})
}
