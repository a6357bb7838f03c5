package fromoozie

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/coordinator"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// maxInstances bounds the dataset instances of a <data-in> or <data-out>, since each is written into the DAG file.
const maxInstances = 200

// uris returns the URIs of an event in Oozie's order, in which a range starts with its newest instance.
func (t *coordinatorTranslator) uris(event coordinator.Event) (uris []convert.Text) {
	var steps []int
	for _, written := range event.Instances {
		steps = append(steps, t.current(written))
	}
	if event.Start != "" {
		for first, n := t.current(event.Start), t.current(event.End); n >= first && len(steps) <= maxInstances; n-- {
			steps = append(steps, n)
		}
	}
	if len(steps) == 0 || len(steps) > maxInstances {
		t.cannotConvert("the event %s must have 1 to %d instances to be written out", event.Name, maxInstances)
	}
	if t.blocker != nil {
		return nil
	}
	dataset := t.Coordinator.Datasets[event.Dataset]
	for _, n := range steps {
		uris = append(uris, t.uri(dataset.URITemplate, t.instanceTime(event.Name, dataset, n)))
	}
	return uris
}

// current returns the n of ${coord:current(n)}.
func (t *coordinatorTranslator) current(written string) int {
	if parts := t.parse(written); len(parts) == 1 {
		if call, _ := parts[0].Node.(el.Call); signature(call) == "coord:current/1" {
			if n, err := strconv.ParseInt(t.staticArgument(call.Args[0]), 10, 20); err == nil {
				return int(n)
			}
		}
	}
	t.cannotConvert("of instances only coord:current with a fixed number can be written as a path, and not %.100s", written)
	return 0
}

// timeFormula computes a time from the logical date. code is the template expression, and apply does the same in Go.
type timeFormula struct {
	code  string
	apply func(time.Time) time.Time
}

// instanceTime returns an expression for the time of instance n: the simplest formula that is right for all the samples.
func (t *coordinatorTranslator) instanceTime(event string, dataset coordinator.Dataset, n int) string {
	zone, _ := timetable.LoadZone(dataset.Zone) // The compiler has checked the zone.
	stride := dataset.Instances
	if first := stride.Index(t.samples[0], zone); first < 0 || first+n < 0 {
		t.notef(convert.Changed, "the event %s now also has instances from before the initial-instance of its dataset", event)
	}
	samples := slices.DeleteFunc(slices.Clone(t.samples), func(at time.Time) bool { return at.Before(stride.From) })
	// A path that names only the day need not be right to the minute.
	precision := time.Minute
	if template := t.Properties.Substitute(dataset.URITemplate); !strings.Contains(template, "HOUR") && !strings.Contains(template, "MINUTE") {
		precision = day
	}
	for _, r := range timeFormulas(stride, n) {
		gaps := map[time.Duration]bool{}
		for _, at := range samples {
			gaps[stride.At(stride.Index(at, zone)+n, zone).Truncate(precision).Sub(r.apply(at).Truncate(precision))] = true
		}
		if len(gaps) == 1 {
			return shifted(r.code, slices.Collect(maps.Keys(gaps))[0])
		}
	}
	return t.cannotConvert("the instances of %s keep no fixed distance from the nominal time: write their paths", event).code
}

func timeFormulas(stride timetable.Stride, n int) []timeFormula {
	days, months, length := 0, 0, time.Duration(stride.Count)*day
	switch stride.Unit {
	case timetable.Minute:
		length = time.Duration(stride.Count) * time.Minute
	case timetable.Day:
		days = n * stride.Count
	case timetable.Week:
		days = 7 * n * stride.Count
	case timetable.Month:
		months = n * stride.Count
	}
	// Truncate rounds to multiples of length since the zero time. phase is how far the instances lie past a multiple.
	phase := stride.From.Sub(stride.From.Truncate(length))
	return []timeFormula{
		{nominal.code, time.Time.UTC},
		{
			fmt.Sprintf("logical_date.AddDate(0, %d, %d).UTC()", months, days),
			func(at time.Time) time.Time { return timetable.AddDate(at, 0, months, days) },
		},
		{
			fmt.Sprintf("logical_date.AddDate(0, %d, 1 - logical_date.Day()).UTC()", months),
			func(at time.Time) time.Time { return timetable.WithDay(at, months, 1) },
		},
		{
			fmt.Sprintf("%s.Truncate(duration(%q))", shifted(nominal.code, -phase), timetable.FormatDuration(length)),
			func(at time.Time) time.Time { return at.Add(-phase).Truncate(length) },
		},
	}
}

var (
	timeVariables = map[string]string{"YEAR": "%Y", "MONTH": "%m", "DAY": "%d", "HOUR": "%H", "MINUTE": "%M"}
	timeVariable  = regexp.MustCompile(`\$\{ *(YEAR|MONTH|DAY|HOUR|MINUTE) *(\+ *0 *)?\}`)
)

// uri translates a uri-template. It fills in the properties, and then ${YEAR} and the other time variables from at,
// which is the expression for the time of the instance.
func (t *coordinatorTranslator) uri(template, at string) (uri convert.Text) {
	var first convert.Text
	for _, part := range t.parse(template) {
		if variable, _ := part.Node.(el.Variable); part.Node == nil || timeVariables[variable.Name] != "" {
			first = convert.Concat(first, convert.Literal(part.Source))
		} else {
			first = convert.Concat(first, t.part(part))
		}
	}
	for _, part := range first {
		if part.Kind == convert.LiteralPart && strings.Contains(timeVariable.ReplaceAllString(part.Source, ""), "${") {
			t.cannotConvert("the uri-template %.100s works out more than the parts of a time: write the path", template)
		}
		found := timeVariable.FindAllStringIndex(part.Source, -1)
		if part.Kind != convert.LiteralPart || found == nil {
			uri = convert.Concat(uri, convert.Text{part})
			continue
		}
		start, stop := found[0][0], found[len(found)-1][1]
		format := timeVariable.ReplaceAllStringFunc(strings.ReplaceAll(part.Source[start:stop], "%", "%%"), func(written string) string {
			match := timeVariable.FindStringSubmatch(written)
			if match[2] != "" && match[1] != "YEAR" {
				return "%-" + timeVariables[match[1]][1:]
			}
			return timeVariables[match[1]]
		})
		uri = convert.Concat(uri, convert.Literal(part.Source[:start]), codef(textKind, "strftime(%s, %q)", at, format).text, convert.Literal(part.Source[stop:]))
	}
	return uri
}
