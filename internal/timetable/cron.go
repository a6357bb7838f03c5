package timetable

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// maxCronLength leaves room to list every value of every field.
const maxCronLength = 2000

const fiveFields = `expected 5 fields and found %d: write minute, hour, day of month, month and day of week, as in "30 2 * * *"`

var presets = map[string]string{
	"@hourly":    "0 * * * *",
	"@daily":     "0 0 * * *",
	"@midnight":  "0 0 * * *",
	"@weekly":    "0 0 * * 0",
	"@monthly":   "0 0 1 * *",
	"@quarterly": "0 0 1 */3 *",
	"@yearly":    "0 0 1 1 *",
	"@annually":  "0 0 1 1 *",
}

// CheckCron returns why expr is not a cron expression or preset that fires, or nil.
func CheckCron(expr string) error {
	_, err := parseCron(expr, "")
	return err
}

// CheckQuartz returns why expr is not a Quartz expression that fires, or nil.
func CheckQuartz(expr string) error {
	_, err := parseQuartz(expr, "")
	return err
}

func parseCron(expr, seed string) (*pattern, error) {
	return parse("cron", expr, seed, splitCron)
}

func parseQuartz(expr, seed string) (*pattern, error) {
	return parse("Quartz cron", expr, seed, splitQuartz)
}

// fields is the text of an expression in upper case, whatever order its dialect writes it in.
type fields struct {
	second, minute, hour, monthDay, month, weekday, year string
	// weekdays says how the dialect numbers the days of the week.
	weekdays field
	// hint is added to any error in a field.
	hint string
}

func parse(dialect, expr, seed string, split func(words []string) (fields, error)) (*pattern, error) {
	if len(expr) > maxCronLength {
		return nil, fmt.Errorf("%s %.20q... is too long: use at most %d characters", dialect, expr, maxCronLength)
	}
	f, err := split(strings.Fields(strings.ToUpper(expr)))
	if err != nil {
		return nil, fmt.Errorf("%s %q: %w", dialect, expr, err)
	}
	p, err := f.compile(seed)
	if err != nil {
		return nil, fmt.Errorf("%s %q: %w%s", dialect, expr, err, f.hint)
	}
	if !p.everMatches() {
		return nil, fmt.Errorf("%s %q never fires, as none of its months has such a day: "+
			"change the day or the month (L is the last day of any month)", dialect, expr)
	}
	return p, nil
}

func splitCron(words []string) (fields, error) {
	const quartzHint = "a cron that begins with seconds is written {quartz: ...}"
	if len(words) > 0 {
		switch first := words[0]; {
		case strings.HasPrefix(first, "@"):
			return splitPreset(strings.ToLower(first), words[1:])
		case strings.HasPrefix(first, "TZ="), strings.HasPrefix(first, "CRON_TZ="):
			return fields{}, errors.New("a cron holds no zone: move it to timezone")
		}
	}
	if len(words) == 7 {
		return fields{}, errors.New("expected 5 fields and found 7: " + quartzHint)
	}
	if len(words) != 5 && len(words) != 6 {
		return fields{}, fmt.Errorf(fiveFields+", or a preset such as @daily", len(words))
	}
	f := fields{
		minute: words[0], hour: words[1], monthDay: words[2], month: words[3], weekday: words[4],
		second: "0", year: "*", weekdays: cronWeekdays,
	}
	if len(words) == 6 {
		f.second, f.hint = words[5], " (seconds are the last of six fields; "+quartzHint+")"
	}
	return f, nil
}

func splitPreset(name string, rest []string) (fields, error) {
	expr, known := presets[name]
	switch {
	case name == "@once":
		return fields{}, errors.New("it is not supported: remove the schedule and start the run with `tideway dags trigger`")
	case name == "@continuous":
		return fields{}, errors.New("it is not supported: use a short duration such as 1m, with max_active_runs: 1")
	case name == "@every":
		return fields{}, errors.New("it is not supported: write the duration alone, such as 90m")
	case !known:
		return fields{}, errors.New("unknown preset: use @hourly, @daily, @weekly, @monthly, @quarterly or @yearly")
	case len(rest) > 0:
		return fields{}, errors.New(`nothing may follow a preset: to choose the time, write five fields, as in "30 2 * * *"`)
	}
	return splitCron(strings.Fields(expr))
}

func splitQuartz(words []string) (fields, error) {
	if len(words) != 6 && len(words) != 7 {
		return fields{}, fmt.Errorf("expected 6 or 7 fields and found %d: write second, minute, hour, day of month, "+
			`month, day of week and perhaps year, as in "0 30 2 * * ?"`, len(words))
	}
	f := quartzFields(words)
	if (f.monthDay == "?") == (f.weekday == "?") {
		return fields{}, errors.New("exactly one of day of month and day of week must be ?: put it in the one that does not matter")
	}
	return f, nil
}

// quartzFields assigns the six or seven words of a Quartz expression to their fields.
func quartzFields(words []string) fields {
	f := fields{
		second: words[0], minute: words[1], hour: words[2], monthDay: words[3], month: words[4], weekday: words[5],
		year: "*", weekdays: quartzWeekdays,
	}
	if len(words) == 7 {
		f.year = words[6]
	}
	if f.weekday == "L" {
		f.weekday = "SAT"
	}
	return f
}

func (f fields) compile(seed string) (*pattern, error) {
	var err error // the first fault
	values := func(in field, text string) []int {
		lists, fault := parseList(in, text, seed, field.values)
		err = cmp.Or(err, fault)
		return slices.Concat(lists...)
	}
	dayRules := func(in field, text string, rule func(f field, item, seed string) (dayRule, error)) []dayRule {
		if text == "*" || text == "?" {
			return nil
		}
		rules, fault := parseList(in, text, seed, rule)
		err = cmp.Or(err, fault)
		return rules
	}
	const anyDay = ^uint64(0)
	p := &pattern{clock: cron.SpecSchedule{
		Minute: bitSet(values(minutes, f.minute)), Hour: bitSet(values(hours, f.hour)),
		Month: bitSet(values(months, f.month)), Second: bitSet(values(seconds, f.second)),
		Dom: anyDay, Dow: anyDay, Location: time.UTC,
	}}
	// If both day fields are restricted, cron fires when either matches, so their rules go into one list.
	p.days = append(dayRules(monthDays, f.monthDay, monthDayRule), dayRules(f.weekdays, f.weekday, weekdayRule)...)
	if f.year != "*" {
		p.years = slices.Compact(slices.Sorted(slices.Values(values(years, f.year))))
	}
	return p, err
}
