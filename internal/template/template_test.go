package template

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

func testNames() Names {
	return Names{
		Params: []string{"region", "n", "xs", "none", "v", "dry-run"},
		Tasks:  TaskSet{"extract": true, "each": true, "idle": true, "list-files": true, "load.eu": true, "2nd": true},
	}
}

func testScope() *dag.Scope {
	zone, _ := timetable.LoadZone("Europe/Berlin")
	date := time.Date(2026, 3, 29, 0, 30, 0, 0, zone)
	results := map[models.TaskID]dag.TaskResult{
		"extract":    {State: models.TaskSuccess, Outputs: dag.Values{"rows": "12", "json": `{"id": 9007199254740993}`}},
		"each":       {State: models.TaskSuccess, Outputs: []dag.Value{dag.Values{"n": 1}, dag.Values{"n": 2}, dag.Values{}}},
		"idle":       {State: models.TaskSkipped},
		"list-files": {State: models.TaskSuccess, Outputs: dag.Values{"count": 3}},
	}
	return &dag.Scope{
		DagID: "sales", RunID: "manual-1", TaskID: "load", Try: 2, Index: models.NoIndex,
		LogicalDate: date, IntervalStart: date.AddDate(0, 0, -1), IntervalEnd: date,
		Params: dag.Values{"region": "eu", "n": 3, "xs": []dag.Value{1, "a'b"}, "none": []dag.Value{}, "v": "a b&c=d/é+"},
		Task: func(id models.TaskID) (dag.TaskResult, bool, error) {
			result, found := results[id]
			return result, found, nil
		},
		Var: func(name string) (string, bool, error) { return "s3://lake", name == "bucket", nil },
	}
}

func evaluateValue(t *testing.T, source string, scope *dag.Scope) (dag.Value, error) {
	t.Helper()
	compiled, faults := CompileValue(source, testNames())
	require.Empty(t, faults)
	return Languages().Value(compiled, scope)
}

func TestAnErrorMarksTheValuesThatItNames(t *testing.T) {
	_, err := evaluateValue(t, "{{ tasks.extract.outputs.json < 4100 + params.n }}", testScope())
	assert.ErrorContains(t, err, "4103")
	redacted := models.CauseOf(err).Redacted()
	assert.Contains(t, redacted, "the number ...")
	assert.NotContains(t, redacted, "4103")
	assert.NotContains(t, redacted, "9007199254740993")
}

func TestValues(t *testing.T) {
	for source, want := range map[string]dag.Value{
		"{{ ds }} {{ds_nodash}} {{ ts }}":                      "2026-03-29 20260329 2026-03-29T00:30:00+01:00",
		"{{ dag_id }}/{{ run_id }}/{{ task_id }}":              "sales/manual-1/load",
		" {{ try_number }}\n":                                  2,
		"{{ data_interval_start }}":                            "2026-03-28T00:30:00+01:00",
		"{{ [data_interval_end] }}":                            []dag.Value{"2026-03-29T00:30:00+01:00"},
		"{{ logical_date + duration('1d') }}":                  "2026-03-30T00:30:00+02:00",
		"{{ logical_date.AddDate(0, -1, 0).Unix() }}":          1772235000,
		"{{ logical_date.Weekday().String() }}":                "Sunday",
		"{{ int(logical_date.Weekday()) == 0 }}":               true,
		"{{ logical_date.In(timezone('UTC')).Day() }}":         28,
		"{{ logical_date > date('2026-03-29') }}":              true,
		"{{ date('29.03.2026', '02.01.2006', 'UTC') }}":        "2026-03-29T00:00:00+00:00",
		"{{ ds_add(ds, 3) }} {{ ds_add(logical_date, '-1') }}": "2026-04-01 2026-03-28",
		"{{ strftime(logical_date, '%d %H:%M', 'UTC') }}":      "28 23:30",
		"{{ ds | strftime('%Y/%m') }}":                         "2026/03",
		"{{ int(tasks.extract.outputs.rows) + 1 }}":            13,
		"{{ tasks['list-files'].outputs.count }}":              3,
		"{{ tasks['ex' + 'tract'].state }}":                    "success",
		"{{ tasks.idle }}":                                     dag.Values{"state": "skipped", "outputs": dag.Values{}},
		"{{ map(tasks.each.outputs, .n ?? 0) }}":               []dag.Value{1, 2, 0},
		"{{ tasks.each.outputs[-2].n }}":                       2,
		"{{ tasks.each.outputs[7].n ?? 'none' }}":              "none",
		"{{ tasks.idle.outputs.a.b ?? vars.no ?? 5 }}":         5,
		"{{ tasks.idle.outputs?.a.b }}":                        nil,
		"{{ fromJSON(tasks.extract.outputs.json).id }}":        9007199254740993,
		"{{ vars.bucket }}/x":                                  "s3://lake/x",
		"{{ secrets.key ?? 'unset' }}":                         "unset",
		"{{ item ?? 'whole' }}":                                "whole",
		"{{ 1..3 }}":                                           []dag.Value{1, 2, 3},
		"{{ split('a,b', ',')[1] }}":                           "b",
		"{{ groupBy(1..3, # % 2) }}":                           dag.Values{"0": []dag.Value{2}, "1": []dag.Value{1, 3}},
		"{{ keys({c: 1, a: 2, b: 3, d: 4}) }}":                 []dag.Value{"a", "b", "c", "d"},
		"{{ values({c: 1, a: 2, b: 3}) }}":                     []dag.Value{2, 3, 1},
		"{{ fromPairs(toPairs({a: 1})).a }}":                   1,
		"{{ uniq([1, '1', 1, [2], [2]]) }}":                    []dag.Value{1, "1", []dag.Value{2}},
		"{{ join(params.xs, ' ') }}":                           "1 a'b",
		"{{ string(params.xs) + toJSON('<') }}":                `[1,"a'b"]"<"`,
		"{{ 1 < params.n < 5 && params.region != 3 }}":         true,
		"{{ let ds = params.n; ds * 2 }}":                      6,
		"{{ 'region' in params ? ds[0:4] : '' }}":              "2026",
		"{{ reduce(1..4, #acc + #) + sum([1, 2]) }}":           13,
		"{{ raw(params.n) }}":                                  3,
		"x={{ params.xs }} {{ nil }}{{ 4 / 2 }} {{ 1 / 4 }}":   `x=[1,"a'b"] 2 0.25`,
		`{{ "}}" }}{{ '\'}}' }}{{ "{{" }}`:                     "}}'}}{{",
		"{{ {a: {b: 1}} }}":                                    dag.Values{"a": dag.Values{"b": 1}},
		`{"n":{{ params.n }}} {{{ params.n }}}`:                `{"n":3} {3}`,
		"{{ params.n +\n  1 }}":                                4,
		"{%s} }} {":                                            "{%s} }} {",
	} {
		t.Run(source, func(t *testing.T) {
			value, err := evaluateValue(t, source, testScope())
			require.NoError(t, err)
			assert.Equal(t, want, value)
		})
	}
}

func TestFaults(t *testing.T) {
	// ^ marks the offset of the fault.
	for marked, want := range map[string]string{
		"é {{ 'é' + ^dss }}":                          `unknown name "dss": did you mean "ds"?`,
		"{{ params.^regoin }}":                        `unknown parameter "regoin": did you mean "region"?`,
		"{{ tasks.^extrct.state }}":                   `unknown task "extrct": did you mean "extract"?`,
		"{{ tasks.extract.^output.rows }}":            `did you mean "outputs"?`,
		"{{ ^ds_ad(ds, 1) }}":                         `unknown function "ds_ad": did you mean "ds_add"?`,
		"{{ ^ds_add(ds) }}":                           "write ds_add(ds, days)",
		"{{ tasks.^list-files.outputs.count ?? 0 }}":  `write tasks["list-files"]`,
		"{{ tasks.^load.eu.state }}":                  `write tasks["load.eu"]`,
		"{{ tasks.^2nd.state }}":                      `write tasks["2nd"]`,
		"{{ params.^dry-run }}":                       `write params["dry-run"]`,
		"{{ vars.my-^bucket ?? 1 }}":                  `["my-bucket"]`,
		"{{ ^item }}":                                 "for_each",
		"{{ ^outputs.id }}":                           "external task",
		"{{ keys(^vars) }}":                           "cannot be read as a whole",
		"{{ ^$env }}":                                 "unknown name",
		"{{ ^now() }}":                                "use logical_date",
		"{{ logical_date.^Local() }}":                 "differs from machine to machine",
		"{{ ds ^+ 1 }}":                               "mismatched types string and int",
		"{{ 'a' + ^raw(ds) }}":                        "around all of a {{ }}",
		"{{ ^ident(ds) }}":                            "not SQL",
		"a ^{{ ds":                                    "never closed",
		"{{ ^}}":                                      "empty",
		"{{ ^7 // 2 }}":                               "floor(a / b)",
		"{{ ^macros.ds_add(ds, 1) }}":                 "write ds_add(ds, -1)",
		"{{ params.n | ^default(1) }}":                "??",
		"{{ ds | uppe^r }}":                           "needs parentheses",
		"{{ ti.xcom_pull(task_ids^='a') }}":           "tasks.ID.outputs.KEY",
		"{{ ^date }}":                                 "write ds",
		"{{ ^today }}":                                "write ds",
		"{{ ^execution_date }}":                       "write logical_date",
		"{{ ^dag_run.conf['a'] ?? 1 }}":               "params.NAME",
		"{{ logical_date.^strftime('%Y') }}":          "write strftime(x, ...)",
		"{{ logical_date.^year }}":                    "strftime",
		"{{ 1 ^if true else 2 }}":                     "test ? a : b",
		"a ^{% if x %}":                               "Jinja",
		"docker inspect --format '{{^.Id}}'":          `set template: false or write {{ "{{" }}`,
		"docker inspect --format '{{^json .Config}}'": "another program's template",
	} {
		t.Run(marked, func(t *testing.T) {
			_, faults := CompileText(strings.Replace(marked, "^", "", 1), testNames())
			require.Len(t, faults, 1)
			assert.Contains(t, faults[0].Message, want)
			assert.Equal(t, strings.Index(marked, "^"), faults[0].Offset)
			assert.False(t, faults[0].Warning)
		})
	}
}

func TestUnknownNameWithDefaultIsAWarning(t *testing.T) {
	for _, source := range []string{"{{ params.regoin ?? 1 }}", "{{ tasks.gone.outputs.a ?? 1 }}", "{{ nothing ?? 1 }}"} {
		compiled, faults := CompileValue(source, testNames())
		require.Len(t, faults, 1)
		assert.True(t, faults[0].Warning)
		value, err := Languages().Value(compiled, testScope())
		require.NoError(t, err)
		assert.Equal(t, 1, value)
	}
}

func TestRunTimeErrors(t *testing.T) {
	for source, want := range map[string]string{
		"tasks.extract.outputs.row":                `no such key "row" (did you mean "rows"?)`,
		"int(tasks.idle.outputs.n) ?? 0":           `no such key "n"`,
		"tasks.each.outputs.n":                     "map(list, .KEY)",
		"tasks.each.outputs[3]":                    "a list of 3 has no element 3",
		"tasks.extract.outputs.json.id":            "fromJSON()",
		"tasks[params.region].state":               `the run has no task "eu"`,
		"vars.nothing":                             `no such variable "nothing"`,
		"secrets.key":                              `no such secret "key"`,
		"tasks.extract.outputs.rows -\n 1":         "convert one side with int()",
		"tasks.extract.outputs.rows == 12":         `cannot compare the text "12" with the number 12`,
		"int(params.region)":                       "int(eu): the value is not such a number",
		"upper(params.n)":                          "found a number where text is needed",
		"ds_add(params.region, 1)":                 `"eu" is not a date`,
		"strftime(ds, '%Y', 'Europe/' + 'Berlni')": `did you mean "Europe/Berlin"?`,
		"params.n / 0":                             "not a finite number",
		"file(ds)":                                 "file() cannot be used here",
	} {
		t.Run(source, func(t *testing.T) {
			_, err := evaluateValue(t, "a {{ "+source+" }}", testScope())
			require.ErrorContains(t, err, want)
			assert.Contains(t, err.Error(), "{{ "+oneLine(source)+" }}: ")
			assert.NotContains(t, err.Error(), "\n")
		})
	}
}

func TestMemoryIsBounded(t *testing.T) {
	for _, source := range []string{
		"1..1000000000",
		"repeat(repeat('x', 1000000), 1000000)",
		"let s = repeat('x', 1000000); map(1..100000, upper(s))",
		"let s = repeat('x', 1000000); toJSON(reduce(1..60, [#acc, #acc], s))",
		"let s = repeat('x', 10000); let xs = 1..1000; all(xs, all(xs, all(xs, s + 'a' != '')))",
	} {
		_, err := evaluateValue(t, "{{ "+source+" }}", testScope())
		assert.ErrorIs(t, err, errTooLarge, source)
	}
}

func TestLimits(t *testing.T) {
	for source, want := range map[string]string{
		"{{ " + strings.Repeat("(", 40) + "true" + strings.Repeat(" ?: true)", 40) + " }}": "too complex",
		strings.Repeat("{{ ds }}", maxHoles+1):                                             "more than 10000 templates",
	} {
		_, faults := CompileText(source, testNames())
		require.Len(t, faults, 1)
		assert.Contains(t, faults[0].Message, want)
	}
	_, faults := CompileText(strings.Repeat("{{ a ?? 1 }}", 50)+strings.Repeat("{{ b }}", 50), testNames())
	assert.Len(t, faults, 2*maxFaults)
	assert.False(t, faults[len(faults)-1].Warning)
}

func TestLongestForEachFits(t *testing.T) {
	value, err := evaluateValue(t, `{{ map(1..100000, "s3://lake/sales/" + ds + "/part-" + string(#)) }}`, testScope())
	require.NoError(t, err)
	require.Len(t, value, dag.MaxItems)
	assert.Equal(t, "s3://lake/sales/2026-03-29/part-100000", value.([]dag.Value)[dag.MaxItems-1])
}

func TestConditions(t *testing.T) {
	for _, source := range []string{"params.n > 2\n", " {{ params.n > 2 }} "} {
		compiled, faults := CompileCondition(source, testNames())
		require.Empty(t, faults)
		assert.Equal(t, dag.Expr{Language: Expression, Source: "params.n > 2"}, compiled)
		result, err := Languages().Bool(compiled, testScope())
		require.NoError(t, err)
		assert.True(t, result)
	}
	for source, want := range map[string]string{
		"secrets.key == ''":   "secrets cannot be used here",
		"file(ds) == ''":      "file() cannot be used here",
		"ds":                  "never true or false",
		"{{ params.n }} == 3": "without {{ }}",
		"params.n = 3":        "compare with ==",
		"":                    "empty",
	} {
		_, faults := CompileCondition(source, testNames())
		require.Len(t, faults, 1, source)
		assert.Contains(t, faults[0].Message, want)
	}
}

func TestItemsOutputsAndFiles(t *testing.T) {
	compiled, faults := CompileText("{{ index }} {{ item.a }} {{ outputs.job }} {{ file(item) }}", Names{Mapped: true, Outputs: true})
	require.Empty(t, faults)
	scope, written := testScope(), ""
	scope.Index, scope.Item, scope.Outputs = 4, dag.Values{"a": true}, dag.Values{"job": "j1"}
	scope.WriteFile = func(content []byte) (string, error) { written = string(content); return "/tmp/value", nil }
	text, err := Languages().Text(compiled, scope)
	require.NoError(t, err)
	assert.Equal(t, "4 true j1 /tmp/value", text)
	assert.JSONEq(t, `{"a":true}`, written)
}

func TestTasksAreLookedUpOnceAndOnlyWhenRead(t *testing.T) {
	scope := testScope()
	var asked []models.TaskID
	lookUp := scope.Task
	scope.Task = func(id models.TaskID) (dag.TaskResult, bool, error) { asked = append(asked, id); return lookUp(id) }
	_, err := evaluateValue(t, "{{ tasks.idle.state }} {{ true ? tasks.idle.state : tasks.each.state }}", scope)
	require.NoError(t, err)
	assert.Equal(t, []models.TaskID{"idle"}, asked)
}

func TestDefaultDoesNotHideAFailedLookUp(t *testing.T) {
	scope, outage := testScope(), errors.New("connection lost:\n\tno route")
	scope.Task = func(models.TaskID) (dag.TaskResult, bool, error) { return dag.TaskResult{}, false, outage }
	_, err := evaluateValue(t, "{{ tasks.idle.outputs.a ?? 1 }}", scope)
	require.ErrorIs(t, err, outage)
	assert.NotContains(t, err.Error(), "\n")
}

func TestURL(t *testing.T) {
	compiled, faults := CompileURL("{{ vars.bucket }}/{{ '?' }}/{{ params.v }}?q={{ params.v }}&{{ raw('a=1&b=2') }}", testNames())
	require.Empty(t, faults)
	text, err := Languages().Text(compiled, testScope())
	require.NoError(t, err)
	assert.Equal(t, "s3://lake/%3F/a%20b&c=d%2F%C3%A9+?q=a%20b%26c%3Dd%2F%C3%A9%2B&a=1&b=2", text)
}

func TestData(t *testing.T) {
	source := dag.Values{"{{ key }}": []dag.Value{"{{ params.n }}", "n={{ params.n }}", 1.5, nil}, "at": "{{ logical_date }}"}
	compiled, faults := CompileData(source, testNames())
	require.Empty(t, faults)
	value, err := Languages().Value(compiled, testScope())
	require.NoError(t, err)
	assert.Equal(t, dag.Values{"{{ key }}": []dag.Value{3, "n=3", 1.5, nil}, "at": "2026-03-29T00:30:00+01:00"}, value)

	value, err = Languages().Value(LiteralData(source), testScope())
	require.NoError(t, err)
	assert.Equal(t, source, value)

	compiled, faults = CompileData([]dag.Value{"a", 1}, Names{})
	assert.Empty(t, faults)
	assert.Equal(t, dag.Expr{Language: JSON, Source: `["a",1]`}, compiled)

	_, faults = CompileData(dag.Values{"a": []dag.Value{1, "{{ dss }}"}}, Names{})
	assert.Equal(t, []Fault{{Message: `in a[1]: unknown name "dss": did you mean "ds"?`}}, faults)
}

func TestReferences(t *testing.T) {
	const source = "{{ tasks.idle.state }} {{ tasks['list-files'].outputs.count }} {{ tasks.each }} {{ tasks.idle.state }}"
	text, _ := CompileText(source, testNames())
	script, _ := CompileScript("echo "+source+" # {{ tasks.extract.outputs }}", nil, testNames())
	data, _ := CompileData([]dag.Value{source}, testNames())
	sql, _ := CompileSQL("SELECT "+source+" -- {{ tasks.extract.outputs }}", testNames())
	for _, e := range []dag.Expr{text, script, data, sql, SQLFile(text), LiteralSQLFile(text)} {
		assert.Equal(t, []models.TaskID{"each", "idle", "list-files"}, TaskReferences(e), e.Language)
		assert.Equal(t, []models.TaskID{"each", "list-files"}, OutputReferences(e), e.Language)
	}
	assert.Empty(t, TaskReferences(dag.Literal(source)))
	assert.Empty(t, TaskReferences(LiteralSQL(source)))
}

func TestConcurrentEvaluation(t *testing.T) {
	var group sync.WaitGroup
	for n := range 8 {
		group.Go(func() {
			scope := testScope()
			scope.Params["n"] = n
			for i := range 50 {
				text, err := Languages().Text(dag.Expr{Language: Text, Source: fmt.Sprintf("{{ sum([params.n, %d]) }}", i)}, scope)
				assert.NoError(t, err)
				assert.Equal(t, fmt.Sprint(n+i), text)
			}
		})
	}
	group.Wait()
}
