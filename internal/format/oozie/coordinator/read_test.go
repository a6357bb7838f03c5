package coordinator

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

func reading(text string) app { return app{datasets: daily("a"), inputs: in("a", text)} }

type problemCase struct {
	app app
	// place is the file and the line, and the message ends with ending.
	place, holds, ending string
}

func (c problemCase) assertOnly(t *testing.T, problems []dag.Problem) {
	t.Helper()
	if assert.Len(t, problems, 1, c.holds) {
		assert.Equal(t, c.place, fmt.Sprintf("%s:%d", problems[0].File, problems[0].Line), c.holds)
		assert.Contains(t, problems[0].Message, c.holds)
		assert.True(t, strings.HasSuffix(problems[0].Message, c.ending), problems[0].Message)
	}
}

func TestErrors(t *testing.T) {
	withLogic := func(text, logic string) app {
		a := reading(text)
		a.logic = logic
		return a
	}
	including := func(paths map[string]string) app { return app{datasets: "<include>/1</include>", files: paths} }
	for _, c := range []problemCase{
		{app{controls: "<speed/>"}, "c.xml:3", "speed", "(E0701)"},
		{app{parameters: property("p", "")}, "c.xml:2", "parameter p has no value", "(E0738)"},
		{app{parameters: property("", "v")}, "c.xml:2", "no name", "(E0739)"},
		{app{properties: job.Properties{"YEAR": "2020"}}, "c.xml:1", "named YEAR", "(E0808)"},
		{app{start: "${from}"}, "c.xml:1", "no property from", "(E1004)"},
		{app{start: "2020-01-01T00:00+0800"}, "c.xml:1", "write it in UTC", "(E1003)"},
		{app{end: tenth}, "c.xml:1", "not before end", "(E1003)"},
		{app{zone: "Europe/Berln"}, "c.xml:1", "Europe/Berlin", "(E1003)"},
		{app{frequency: "4"}, "c.xml:1", "under 5 minutes", "(E1003)"},
		{app{frequency: "daily"}, "c.xml:1", "not a length", "(E1003)"},
		{app{frequency: "${coord:days(0)}"}, "c.xml:1", "too short", "(E1004)"},
		{app{frequency: "0 0 * * 0"}, "c.xml:1", "1-7", "(E1003)"},
		{app{frequency: "0 0 1 6 *", end: "2020-06-01T00:00Z"}, "c.xml:1", "matches no time", "(E1003)"},
		{app{controls: "<timeout>soon</timeout>"}, "c.xml:3", "whole number", "(E1003)"},
		{app{controls: "<execution>fifo</execution>"}, "c.xml:3", "use FIFO", "(E1003)"},
		{app{datasets: dataset("a", "0 0 * * *", tenth, "UTC", "/a", "")}, "c.xml:4", "not a length", "(E1003)"},
		{app{datasets: dataset("a", "1", "1969-12-31T23:59Z", "UTC", "/a", "")}, "c.xml:4", "before 1970", "(E1021)"},
		{app{datasets: dataset("a", "1", tenth, "UTC", "${root}", "")}, "c.xml:4", "no property root", "(E1004)"},
		{including(nil), "c.xml:4", "does not exist", "(E1001)"},
		{including(map[string]string{"/1": "<configuration/>"}), "/1:1", "holds <configuration>", "(E0701)"},
		{including(map[string]string{"/1": "<datasets><include>/2</include></datasets>", "/2": "<datasets>\n<include>/1</include></datasets>"}), "/2:2", "includes itself", ""},
		{including(map[string]string{"/1": wrap("datasets", "<include>/2</include>"+daily("a")), "/2": wrap("datasets", daily("a"))}), "/2:1", "already included from /1:1", ""},
		{including(map[string]string{"/1": wrap("datasets", strings.Repeat("<include>/2</include>", maxIncludes+5)), "/2": "<datasets/>"}), "/1:1", "more than 100 files", ""},
		{app{datasets: daily("logs"), inputs: in("log", currents("0"))}, "c.xml:5", `did you mean "logs"`, ""},
		{app{datasets: daily("a"), outputs: out("a", currents("0")) + out("a", currents("1"))}, "c.xml:7", "already a <data-out>", ""},
		{reading(""), "c.xml:5", "is empty", "(E1021)"},
		{reading("${coord:current(0)},${coord:current(1)}"), "c.xml:5", "several instances", "(E1021)"},
		{reading("${coord:currents(0)}"), "c.xml:5", `did you mean "coord:current"`, "(E1004)"},
		{reading("${coord:current(n)}"), "c.xml:5", "no property n", "(E1004)"},
		{reading("${coord:current(0}"), "c.xml:5", "coord:current(0", "(E1004)"},
		{reading("${coord:current(1)} .. ${coord:current(0)}"), "c.xml:5", "swap them", "(E1010)"},
		{reading("${coord:latest(0)} .. ${coord:latest(-1)}"), "c.xml:5", "swap them", "(E1010)"},
		{reading("${coord:offset(1, 'DAY')} .. ${coord:offset(1, 'HOUR')}"), "c.xml:5", "swap them", "(E1010)"},
		{reading("${coord:current(-1)} .. ${coord:latest(0)}"), "c.xml:5", "from coord:current to coord:latest", "(E1010)"},
		{reading("${coord:absolute('2020-01-02T01:00Z')} .. ${coord:current(0)}"), "c.xml:5", "such as 2020-01-03T00:00Z", "(E1010)"},
		{withLogic(currents("0"), `<data-in dataset="b"/>`), "c.xml:6", `there is no "b"`, "(E1028)"},
		{withLogic(currents("0"), `<or/>`), "c.xml:6", "is empty", "(E1028)"},
		{withLogic("${coord:latest(0)}", `<combine><data-in dataset="a"/><data-in dataset="a"/></combine>`), "c.xml:6", "cannot take coord:latest", "(E1028)"},
		{app{configuration: property("p", "${coord:dataIn('none')}")}, "c.xml:8", `no <data-in> named "none"`, "(E1004)"},
		{app{configuration: property("p", "${wf:id()}")}, "c.xml:8", "no function wf:id", "(E1004)"},
		{app{sla: `<info xmlns="uri:oozie:sla:0.2"><nominal-time>${coord:nominalTime()}</nominal-time><should-end>${n * HOURS}</should-end></info>`}, "c.xml:9", "no property n", "(E1004)"},
	} {
		got, report := c.app.read(t)
		assert.Nil(t, got, c.holds)
		c.assertOnly(t, report.Errors)
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range []problemCase{
		{app: app{frequency: "${coord:endOfMonths(1)}", end: "2020-01-20T00:00Z"}, place: "c.xml:1", holds: "nothing ever runs"},
		{app: app{controls: "<concurrency>0</concurrency>"}, place: "c.xml:3", holds: "no action ever runs"},
		{app: app{datasets: dataset("h", "60", tenth, "UTC", "hcat://h/db/t/k=${DAY}", ""), inputs: in("h", currents("0"))}, place: "c.xml:4", holds: "HCatalog"},
		{app: reading("${coord:latest(1)}"), place: "c.xml:5", holds: "0 or less"},
		{app: reading("${coord:future(0, 0)}"), place: "c.xml:5", holds: "a limit of 1"},
		{app: reading("${coord:current(0)} .. ${coord:current(50000)}"), place: "c.xml:5", holds: "more than 50000"},
		{app: reading("${coord:current(9999999999999)}"), place: "c.xml:5", holds: "outside the years"},
		{app: app{datasets: daily("a") + daily("b"), inputs: in("a", currents("0")) + in("b", tenth+","+tenth)}, place: "c.xml:5", holds: "not a time"},
		{app: app{datasets: daily("a"), outputs: out("a", "${coord:latest(0)}"), configuration: property("p", "${coord:dataOut('a')}")}, place: "c.xml:7", holds: "use coord:current"},
		{app: app{configuration: property("p", "${coord:formatTime('today', 'y')}")}, place: "c.xml:8", holds: "not a time"},
	} {
		got, report := c.app.read(t)
		assert.NotNil(t, got, c.holds)
		c.assertOnly(t, report.Warnings)
	}
}

func TestControls(t *testing.T) {
	const sixtyDays = 60 * 24 * time.Hour
	for text, want := range map[string]Controls{
		"": {2 * time.Hour, 1, FIFO, 12},
		"<timeout>-1</timeout><concurrency>-5</concurrency><execution>LAST_ONLY</execution><throttle>0</throttle>": {sixtyDays, Unlimited, LastOnly, 500},
		"<timeout>${coord:months(3)}</timeout><throttle>501</throttle>":                                            {sixtyDays, 1, FIFO, 500},
		"<timeout>${coord:days(1) + coord:hours(2)}</timeout><execution>NONE</execution>":                          {26 * time.Hour, 1, None, 12},
		"<timeout>0</timeout><concurrency>${1 + 2}</concurrency><throttle>4</throttle>":                            {0, 3, FIFO, 4},
	} {
		assert.Equal(t, want, app{controls: text}.load(t).Controls, text)
	}
}

func TestIncludes(t *testing.T) {
	c := app{
		datasets: "<include>${dir}/1</include>" + dataset("a", "60", tenth, "UTC", "/inline", ""),
		files: map[string]string{
			"/sets/1": wrap("datasets", "<include>${dir}/2</include>"+daily("a")+daily("unused")), "/sets/2": wrap("datasets", daily("b")),
		},
		inputs:     in("a", currents("0")),
		outputs:    `<data-out name="o" dataset="b" nocleanup="true">` + instances(currents("0")) + "</data-out>",
		properties: job.Properties{"dir": "/sets"},
	}.load(t)
	assert.Len(t, c.Datasets, 2)
	assert.Equal(t, "/inline", c.Datasets["a"].URITemplate)
	assert.Equal(t, "/b/${DAY}", c.Datasets["b"].URITemplate)
}

func TestBasicFunctionsAndEarlierErrors(t *testing.T) {
	report := &job.Report{}
	report.Errorf(dag.Position{File: "other.xml"}, "", "an error elsewhere")
	c := Read(parse(t, "c.xml", `<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="${trim(' x')}" frequency="5" timezone="UTC"
		start="2020-01-01T00:00Z" end="2021-01-01T00:00Z"><action><workflow>
		<app-path>/w</app-path><configuration>`+property("p", "${trim(' x')}")+`</configuration></workflow></action></coordinator-app>`),
		nil, nil, report)
	require.NotNil(t, c, report.Errors)
	assert.Equal(t, "x", c.Name)
	assert.Equal(t, 3, c.AppPathAt.Line)
}
