package coordinator

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tenth = "2020-01-10T00:00Z"

func checkAfter(t *testing.T, a *Action, e *disk, waited time.Duration) Readiness {
	t.Helper()
	got, err := a.Check(e.exists, a.Nominal.Add(waited), a.Nominal)
	require.NoError(t, err)
	return got
}

// outcome is the URIs of name, or the missing paths after a "!".
func outcome(r Readiness, name string) string {
	if r.Ready {
		return strings.Join(r.Inputs[name], " ")
	}
	return "! " + strings.Join(r.Missing, " ")
}

func TestDoneFlags(t *testing.T) {
	flagged := func(name, flag string) string { return dataset(name, "60", tenth, "UTC", "/"+name+"/${DAY}/", flag) }
	a := app{
		datasets: flagged("a", "") + flagged("b", "<done-flag/>") + flagged("c", "<done-flag>_PARTITIONED</done-flag>"),
		inputs:   in("a", currents("0 1")) + in("b", currents("0")) + in("c", currents("0")),
	}.action(t, tenth)
	e := &disk{}
	e.paths = checkAfter(t, a, e, 0).Missing
	assert.Equal(t, []string{"/a/10/_SUCCESS", "/b/10/", "/c/10/_PARTITIONED"}, e.paths)
	assert.Equal(t, [][]string{e.paths}, e.calls, "one call, with no path twice")
	assert.Equal(t, Readiness{Ready: true, Inputs: URIs{"a": {"/a/10/", "/a/10/"}, "b": {"/b/10/"}, "c": {"/c/10/"}}}, checkAfter(t, a, e, 0))
}

func TestNothingToWaitFor(t *testing.T) {
	e := &disk{}
	assert.True(t, checkAfter(t, app{}.action(t, tenth), e, 0).Ready)
	early := app{datasets: daily("a"), inputs: in("a", "${coord:current(0)} ; ${coord:future(0, 3)}")}.action(t, "2019-01-01T00:00Z")
	assert.True(t, checkAfter(t, early, e, 0).Ready)
	assert.Empty(t, e.calls)
}

func TestSearches(t *testing.T) {
	for text, want := range map[string]string{
		"${coord:latest(0)}":                             "/a/13",
		"${coord:latest(-2)} ; ${coord:current(-7)}":     "/a/08 /a/03",
		"${coord:latest(-2)} .. ${coord:latest(-1)}":     "/a/11 /a/08",
		"${coord:latestRange(-1, 0)}":                    "/a/13 /a/11",
		"${coord:latest(-5)}":                            "! /a/14 /a/12",
		"${coord:future(0, 1)}":                          "/a/11",
		"${coord:future(1, 2)}":                          "! /a/10",
		"${coord:future(1, 10)} .. ${coord:future(2,6)}": "/a/13 /a/16",
		"${coord:future(5, 1)}":                          "! /a/10",
	} {
		a := app{datasets: daily("a"), inputs: in("a", text)}.action(t, tenth)
		a.Actual = at("2020-01-14T12:00Z")
		e := &disk{paths: []string{"/a/03", "/a/08", "/a/11", "/a/13", "/a/16"}}
		assert.Equal(t, want, outcome(checkAfter(t, a, e, 0), "a"), text)
		assert.Len(t, e.calls, 1, text)
	}
	a := app{datasets: daily("a"), inputs: in("a", "${coord:latest(0)}")}.action(t, "2019-01-01T00:00Z")
	assert.Equal(t, []string{"coord:latest(0) of dataset a"}, checkAfter(t, a, &disk{all: true}, 0).Missing)
}

func TestLatestLooksBackSoFar(t *testing.T) {
	a := timed("1", "UTC", "1970-01-01T00:00", "${coord:latest(0)}").action(t, tenth)
	back := func(minutes int) *disk {
		return &disk{paths: []string{a.Actual.Add(-time.Duration(minutes) * time.Minute).Format("2006-01-02T15:04/_SUCCESS")}}
	}
	assert.True(t, checkAfter(t, a, back(maxSearch-1), 0).Ready)
	e := back(maxSearch)
	assert.False(t, checkAfter(t, a, e, 0).Ready)
	assert.Len(t, slices.Concat(e.calls...), maxSearch)
	assert.Less(t, len(e.calls), 15)
	for _, call := range e.calls {
		assert.LessOrEqual(t, len(call), maxBatch)
	}
}

func TestInputLogic(t *testing.T) {
	const a, b, c = `<data-in dataset="a"/>`, `<data-in dataset="b"/>`, `<data-in dataset="c"/>`
	const allA, allB = "/a/10 /a/09", "/b/10 /b/09"
	for _, row := range []struct {
		logic, paths string
		minutes      int
		want         string
	}{
		{`<or name="x">` + a + b + `</or>`, allA + " " + allB, 0, allA},
		{`<or name="x">` + a + b + `</or>`, "/a/10 " + allB, 0, allB},
		{`<or name="x">` + a + b + `</or>`, "/a/10 /b/09", 0, "! /a/09 /b/10"},
		{`<and name="x">` + a + b + `</and>`, allA + " " + allB, 0, allA + " " + allB},
		{`<or name="x"><and>` + a + b + `</and>` + c + `</or>`, allA + " /c/04 /c/02", 0, "/c/04 /c/02"},
		{`<or>` + a + `<data-in name="x" dataset="b"/></or>`, allA + " " + allB, 0, ""},
		{a + b, allA, 0, "! " + allB},
		{`<or name="x"><data-in dataset="a" wait="10"/>` + b + `</or>`, allB, 9, "! " + allA},
		{`<or name="x"><data-in dataset="a" wait="10"/>` + b + `</or>`, allB, 10, allB},
		{`<or name="x"><and wait="10">` + a + `</and>` + b + `</or>`, allB, 9, "! " + allA},
		{`<data-in name="x" dataset="a" min="1"/>`, "/a/09", 0, "/a/09"},
		{`<data-in name="x" dataset="a" min="1"/>`, "", 0, "! " + allA},
		{`<data-in name="x" dataset="a" min="0"/>`, "", 0, ""},
		{`<data-in name="x" dataset="a" min="1" wait="5"/>`, "/a/09", 4, "! /a/10"},
		{`<data-in name="x" dataset="a" min="1" wait="5"/>`, "/a/09", 5, "/a/09"},
		{`<data-in name="x" dataset="a" min="1" wait="5"/>`, allA, 0, allA},
		{`<data-in name="x" dataset="c" min="1"/>`, "/c/04", 0, "/c/04"},
		{`<and name="x" min="1">` + a + `<data-in dataset="b" min="2"/></and>`, "/a/09 /b/09", 0, "! /b/10"},
		{`<combine name="x">` + a + b + `</combine>`, "/a/09 " + allB, 0, "/b/10 /a/09"},
		{`<combine name="x">` + a + b + `</combine>`, "/a/09 /b/09", 0, "! /a/10 /b/10"},
		{`<combine name="x" min="1">` + a + b + `</combine>`, "/b/09", 0, "/b/09"},
	} {
		const two = "${coord:current(-1)} .. ${coord:current(0)}"
		action := app{
			datasets: daily("a") + daily("b") + daily("c"), logic: row.logic,
			inputs: in("a", two) + in("b", two) + in("c", "${coord:latest(-1)} .. ${coord:latest(0)}"),
		}.action(t, tenth)
		got := checkAfter(t, action, &disk{paths: strings.Fields(row.paths)}, time.Duration(row.minutes)*time.Minute)
		assert.Equal(t, row.want, outcome(got, "x"), "%s with %s", row.logic, row.paths)
	}
}

func TestCheckFails(t *testing.T) {
	a := app{
		datasets: daily("a") + dataset("h", "60", tenth, "UTC", "hcat://h/db/t/k=${DAY}", ""),
		inputs:   in("a", currents("0")) + in("h", currents("0")), logic: `<or><data-in dataset="a"/><data-in dataset="h"/></or>`,
	}.action(t, tenth)
	assert.True(t, checkAfter(t, a, &disk{all: true}, 0).Ready, "the second choice is not looked for")

	_, err := a.Check((&disk{}).exists, a.Nominal, a.Nominal)
	assert.ErrorIs(t, err, errHCat)
	_, err = a.Check(func([]string) ([]bool, error) { return nil, fs.ErrPermission }, a.Nominal, a.Nominal)
	assert.ErrorIs(t, err, fs.ErrPermission)
	_, err = a.Check(func([]string) ([]bool, error) { return nil, nil }, a.Nominal, a.Nominal)
	assert.ErrorContains(t, err, "0 answers for 1 paths")
}
