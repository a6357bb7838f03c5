package coordinator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

const la = "America/Los_Angeles"

// app is the parts of a coordinator. Each is written on a line of its own, so that its number is known.
type app struct {
	frequency, start, end, zone string // 1
	parameters                  string // 2
	controls                    string // 3
	datasets                    string // 4
	inputs                      string // 5
	logic                       string // 6
	outputs                     string // 7
	configuration               string // 8
	sla                         string // 9

	properties job.Properties
	files      map[string]string
}

func wrap(name, content string) string {
	if content == "" {
		return ""
	}
	return "<" + name + ">" + content + "</" + name + ">"
}

func parse(t *testing.T, file, text string) *xmltree.Element {
	t.Helper()
	root, problem := xmltree.Read(file, strings.NewReader(text), 1<<20)
	require.Nil(t, problem)
	return root
}

func (a app) read(t *testing.T) (*Coordinator, *job.Report) {
	t.Helper()
	text := strings.Join([]string{
		fmt.Sprintf(`<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="c" frequency=%q start=%q end=%q timezone=%q>`,
			cmp.Or(a.frequency, "60"), cmp.Or(a.start, "2020-01-10T00:00Z"), cmp.Or(a.end, "3000-01-01T00:00Z"), cmp.Or(a.zone, "UTC")),
		wrap("parameters", a.parameters), wrap("controls", a.controls), wrap("datasets", a.datasets),
		wrap("input-events", a.inputs), wrap("input-logic", a.logic), wrap("output-events", a.outputs),
		"<action><workflow><app-path>/apps/w</app-path>" + wrap("configuration", a.configuration) + "</workflow>",
		a.sla + "</action></coordinator-app>",
	}, "\n")
	include := func(uri string, _ *xmltree.Element) (*xmltree.Element, error) {
		if a.files[uri] == "" {
			return nil, fs.ErrNotExist
		}
		return parse(t, uri, a.files[uri]), nil
	}
	report := &job.Report{}
	return Read(parse(t, "c.xml", text), a.properties, include, report), report
}

func (a app) load(t *testing.T) *Coordinator {
	t.Helper()
	c, report := a.read(t)
	require.Empty(t, report.Errors)
	return stored(t, c)
}

func (a app) action(t *testing.T, nominal string) *Action {
	t.Helper()
	return &Action{Coordinator: a.load(t), Nominal: at(nominal), Actual: at(nominal), JobID: "job-C", Properties: a.properties}
}

// stored returns v as it comes back from a database.
func stored[T any](t *testing.T, v T) (back T) {
	t.Helper()
	content, err := json.Marshal(v)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &back))
	return back
}

func at(text string) time.Time {
	t, err := time.Parse(el.TimeLayout, text)
	if err != nil {
		panic(err)
	}
	return t
}

// nominalTimes also checks the action number of each time.
func nominalTimes(t *testing.T, c *Coordinator) (times []string) {
	t.Helper()
	table, err := timetable.New(c.Schedule)
	require.NoError(t, err)
	for tick, ok := table.Next(time.Time{}); ok; tick, ok = table.Next(tick.Fire) {
		times = append(times, formatTime(tick.Logical))
		require.Equal(t, len(times), c.Number(tick.Logical))
	}
	return times
}

func dataset(name, frequency, initial, zone, template, more string) string {
	return fmt.Sprintf(`<dataset name=%q frequency=%q initial-instance=%q timezone=%q><uri-template>%s</uri-template>%s</dataset>`,
		name, frequency, initial, zone, template, more)
}

// daily has the URIs /NAME/01 and so on for January 2020, and no done-flag.
func daily(name string) string {
	return dataset(name, "${coord:days(1)}", "2020-01-01T00:00Z", "UTC", "/"+name+"/${DAY}", "<done-flag/>")
}

// instances writes the instance elements of an event, given as "a", "a ; b" or the range "a .. b".
func instances(text string) string {
	if start, end, isRange := strings.Cut(text, " .. "); isRange {
		return wrap("start-instance", start) + wrap("end-instance", end)
	}
	return "<instance>" + strings.ReplaceAll(text, " ; ", "</instance><instance>") + "</instance>"
}

// in and out name an event after its dataset.
func in(name, text string) string {
	return fmt.Sprintf(`<data-in name=%q dataset=%[1]q>%s</data-in>`, name, instances(text))
}

func out(name, text string) string {
	return fmt.Sprintf(`<data-out name=%q dataset=%[1]q>%s</data-out>`, name, instances(text))
}

func property(name, value string) string {
	return "<property><name>" + name + "</name>" + wrap("value", value) + "</property>"
}

// disk is a file system in which the given paths exist, or all paths.
type disk struct {
	paths []string
	all   bool
	calls [][]string
}

func (e *disk) exists(uris []string) (answers []bool, _ error) {
	e.calls = append(e.calls, uris)
	for _, uri := range uris {
		answers = append(answers, e.all || slices.Contains(e.paths, uri))
	}
	return answers, nil
}
