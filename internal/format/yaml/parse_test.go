package yaml

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

const oneTask = "\ntasks: {a: {run: x}}\n"

func parse(text string, defaults ...*Defaults) dag.Parsed {
	return Parse("d.yaml", []byte(text), defaults)
}

// valid returns the only DAG of a file that has no problems.
func valid(t *testing.T, text string, defaults ...*Defaults) dag.Definition {
	t.Helper()
	parsed := parse(text, defaults...)
	require.Empty(t, parsed.Errors)
	require.Empty(t, parsed.Warnings)
	require.Len(t, parsed.Definitions, 1)
	return parsed.Definitions[0]
}

func sample(tb testing.TB) string {
	tb.Helper()
	content, err := os.ReadFile("testdata/sales.yaml")
	require.NoError(tb, err)
	return string(content)
}

func position(line, column int) dag.Position {
	return dag.Position{File: "d.yaml", Line: line, Column: column}
}

func TestDefaultValues(t *testing.T) {
	parsed := Parse("team a/daily load.yml", []byte(oneTask), nil)
	require.Empty(t, parsed.Errors)
	assert.Equal(t, &dag.DAG{
		Syntax: "yaml", ID: "team_a.daily_load", MaxActiveRuns: 16,
		Schedule: timetable.Spec{Seed: "team_a.daily_load"},
		Tasks: []dag.Task{{
			ID: "a", Rule: dag.AllSuccess, Commands: []dag.Command{{Script: dag.Literal("x")}},
			Retry: dag.Retry{Delay: 5 * time.Minute, LostLimit: 2}, Priority: 1, Queue: "default",
		}},
	}, parsed.Definitions[0].DAG)
}

func TestDAGKeys(t *testing.T) {
	d := valid(t, `id: продажи
description: 1.10
owner: no
tags: [007, 2026-01-05, 007]
paused: yes
schedule: ["H 2 * * *", "@weekly"]
timezone: Europe/Berlin
start_date: 2026-01-01
end_date: 2026-07-31
skip_dates: 2026-5-1
catchup: latest
logical_date: interval_start
max_active_runs: 1
max_active_tasks: "4"
timeout: 90
overlap: skip
on_failure: cancel
sticky: true
env: {A: 010, EMPTY: , GONE: null}
files: ["sql/**", "!*.bak"]
x-anything: [1]`+oneTask)
	assert.Equal(t, position(1, 5), d.At)
	assert.Equal(t, position(20, 8), d.FilesAt)
	d.DAG.Tasks = nil
	assert.Equal(t, &dag.DAG{
		Syntax: "yaml", ID: "продажи", Description: "1.10", Owner: "no",
		Tags: []string{"007", "2026-01-05"}, Paused: true,
		Schedule: timetable.Spec{
			Crons: []string{"H 2 * * *", "@weekly"}, Seed: "продажи", Zone: "Europe/Berlin",
			Start: time.Date(2025, 12, 31, 23, 0, 0, 0, time.UTC), End: time.Date(2026, 7, 31, 21, 59, 59, 0, time.UTC),
			SkipDates: []string{"2026-05-01"}, Catchup: timetable.CatchupLatest, LogicalDate: timetable.IntervalStart,
		},
		MaxActiveRuns: 1, MaxActiveTasks: 4, Timeout: 90 * time.Second,
		Overlap: models.SkipIfOpen, OnFailure: models.CancelOthers, Sticky: true, SharesFiles: true,
		Env:   dag.Env{{Name: "A", Value: dag.Literal("010")}, {Name: "EMPTY"}},
		Files: []string{"sql/**", "!*.bak"},
	}, d.DAG)
}

func TestSchedules(t *testing.T) {
	for written, want := range map[string]timetable.Spec{
		"30 2 * * *":               {Crons: []string{"30 2 * * *"}},
		`"@daily"`:                 {Crons: []string{"@daily"}},
		"1h30m":                    {Every: 90 * time.Minute},
		"300":                      {Every: 5 * time.Minute},
		"{quartz: 0 30 2 * * ?}":   {Quartz: "0 30 2 * * ?"},
		"None":                     {},
		"":                         {},
		"5 minutes\ncatchup: True": {Every: 5 * time.Minute, Catchup: timetable.CatchupAll},
	} {
		want.Seed = "d"
		assert.Equal(t, want, valid(t, "schedule: "+written+oneTask).DAG.Schedule, written)
	}

	d := valid(t, "schedule: {assets: [orders, s3://b/k, orders]}"+oneTask)
	assert.Equal(t, []models.AssetName{"orders", "s3://b/k"}, d.DAG.Assets)
	assert.Equal(t, map[models.AssetName]dag.Position{"orders": position(1, 21), "s3://b/k": position(1, 29)}, d.AssetsAt)
}

func TestParams(t *testing.T) {
	for written, want := range map[string]dag.Param{
		"eu":                             {Type: dag.StringParam, Default: `"eu"`},
		"no":                             {Type: dag.StringParam, Default: `"no"`},
		"007":                            {Type: dag.StringParam, Default: `"007"`},
		"12345678901234567890":           {Type: dag.IntegerParam, Default: "12345678901234567890"},
		"2026-01-05":                     {Type: dag.StringParam, Default: `"2026-01-05"`},
		`"3"`:                            {Type: dag.StringParam, Default: `"3"`},
		`""`:                             {Type: dag.StringParam, Default: `""`},
		"3":                              {Type: dag.IntegerParam, Default: "3"},
		"0.5":                            {Type: dag.NumberParam, Default: "0.5"},
		"false":                          {Type: dag.BooleanParam, Default: "false"},
		"[3.9, 3.10]":                    {Type: dag.ArrayParam, Default: `[3.9,"3.10"]`},
		"{name: x, num: 1}":              {Type: dag.ObjectParam, Default: `{"name":"x","num":1}`},
		"":                               {Type: dag.StringParam},
		"{type: integer}":                {Type: dag.IntegerParam},
		"{type: string, default: 1.10}":  {Type: dag.StringParam, Default: `"1.10"`},
		"{type: number, default: 1.10}":  {Type: dag.NumberParam, Default: "1.1"},
		"{type: boolean, default: no}":   {Type: dag.BooleanParam, Default: "false"},
		"{enum: [1, 2], description: d}": {Type: dag.IntegerParam, Enum: []models.JSON{"1", "2"}, Description: "d"},
		"{default: a1, pattern: '^a'}":   {Type: dag.StringParam, Default: `"a1"`, Pattern: "^a"},
	} {
		want.Name = "p"
		assert.Equal(t, []dag.Param{want}, valid(t, "params:\n  p: "+written+oneTask).DAG.Params, written)
	}
}

func TestSameResultHoweverSaved(t *testing.T) {
	clean := sample(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	want := valid(t, clean).DAG
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16,
		"markers":         "%YAML 1.1\n---\n" + clean + "...\n---\n",
		"YAML 1.2":        "%YAML 1.2\n---\n" + clean,
		"comments":        "# 売上 📈\n" + strings.Replace(clean, "tasks:\n", "tasks: # задачи\n", 1),
		"empty keys":      "owner:\nfiles:\nenv:\n" + strings.Replace(clean, "    pool:", "    wait:\n    retries:\n    every:\n    pool:", 1),
		"no final return": strings.TrimSuffix(clean, "\n"),
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, want, valid(t, text).DAG) })
	}
}

func TestAnchors(t *testing.T) {
	tasks := valid(t, `x-base: &base {retries: 3, run: a}
tasks:
  a: *base
  b: {run: b, <<: *base}`).DAG.Tasks
	assert.Equal(t, "a", tasks[0].Commands[0].Script.Source)
	assert.Equal(t, "b", tasks[1].Commands[0].Script.Source)
	assert.Equal(t, 3, tasks[1].Retry.Limit)
}

func TestOtherYAMLIsNoDAG(t *testing.T) {
	for _, text := range []string{"", "# nothing", "- a\n- b", "name: dbt\nmodels: {a: !custom 1}", "{{ jinja }}: [", "just text"} {
		assert.Equal(t, dag.Parsed{}, parse(text), text)
	}
}

func TestSeveralDocuments(t *testing.T) {
	parsed := parse(oneTask + "---\nother: 1\n---\nid: second" + oneTask)
	require.Empty(t, parsed.Errors)
	require.Len(t, parsed.Definitions, 2)
	assert.Equal(t, models.DagID("second"), parsed.Definitions[1].DAG.ID)
}

func TestDefaultsFiles(t *testing.T) {
	root, problems := parseDefaults(dag.DefaultsFile, []byte(`owner: root
timezone: Asia/Tokyo
timeout: 1h
tags: a
env: {A: root, B: root}
params: {p: 1, q: 2}
defaults: {retries: 1, pool: db, env: {X: root, Y: "{{ params.own }}"}}`))
	require.Empty(t, problems)
	team, problems := parseDefaults("team/"+dag.DefaultsFile, []byte("owner: team\ntags: [b]\ndefaults: {retries: 2, env: {X: team}}"))
	require.Empty(t, problems)

	d := valid(t, "tags: c\nowner:\ntimeout: null\nenv: {B: own}\nparams: {q: 3, own: x}\nstart_date: 2026-01-01"+oneTask, root, team)
	assert.Equal(t, "team", d.DAG.Owner)
	assert.Zero(t, d.DAG.Timeout)
	assert.Equal(t, []string{"a", "b", "c"}, d.DAG.Tags)
	assert.Equal(t, dag.Env{{Name: "A", Value: dag.Literal("root")}, {Name: "B", Value: dag.Literal("own")}}, d.DAG.Env)
	assert.Equal(t, time.Date(2025, 12, 31, 15, 0, 0, 0, time.UTC), d.DAG.Schedule.Start)
	params, err := d.DAG.ResolveParams(nil)
	require.NoError(t, err)
	assert.JSONEq(t, `{"own":"x","p":1,"q":3}`, string(params))
	assert.Equal(t, 2, d.DAG.Tasks[0].Retry.Limit)
	require.Len(t, d.DAG.Tasks[0].Env, 2)
	assert.Equal(t, dag.EnvEntry{Name: "X", Value: dag.Literal("team")}, d.DAG.Tasks[0].Env[1])
	assert.Equal(t, dag.Position{File: dag.DefaultsFile, Line: 7, Column: 30}, d.PoolUses[0].At)
}

func TestFaultyDefaultsFileFailsItsDAGs(t *testing.T) {
	defaults, problems := parseDefaults(dag.DefaultsFile, []byte("id: x\nonwer: me\ndefaults: {retries: many}"+oneTask))
	assertProblems(t, problems, "1:5 cannot share an id", `2:1 did you mean "owner"`, "3:21 whole number", "4:1 cannot share tasks")
	assert.Equal(t, problems, parse(oneTask, defaults).Errors)
}

func TestPools(t *testing.T) {
	pools, problems := Format{}.ReadPools(dag.File{Path: dag.PoolsFile, Content: []byte("db: 4\npaused: 0\nfree: -1\nbad: many\na b: 1\nnested: {slots: 1}")})
	assert.Equal(t, []models.Pool{
		{Name: "db", Slots: 4, FromFile: true}, {Name: "paused", FromFile: true}, {Name: "free", Slots: -1, FromFile: true},
	}, pools)
	assertProblems(t, problems, "4:6 whole number", "5:1 the pool name", "6:1 holds a mapping")
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f))
	for _, c := range faultyFiles {
		f.Add(c.text)
	}
	for _, example := range documentedExamples(f) {
		f.Add(example)
	}
	byValue := gocmp.Transformer("decode", func(text models.JSON) dag.Value {
		value, _ := dag.DecodeValue(text)
		return value
	})
	f.Fuzz(func(t *testing.T, text string) {
		defaults, _ := parseDefaults(dag.DefaultsFile, []byte(text))
		Format{}.ReadPools(dag.File{Path: dag.PoolsFile, Content: []byte(text)})
		for _, parsed := range []dag.Parsed{parse(text), parse(oneTask, defaults)} {
			if len(parsed.Errors) > 0 {
				continue
			}
			for _, d := range parsed.Definitions {
				require.NotEmpty(t, d.DAG.Tasks)
				require.Len(t, dag.NewGraph(d.DAG).Order(), len(d.DAG.Tasks))
				_, err := timetable.New(d.DAG.Schedule)
				require.NoError(t, err)
				// The active scheduler runs the DAG as it was parsed, and all others as it was stored.
				stored, err := d.DAG.Encode()
				require.NoError(t, err)
				decoded, err := dag.Decode(stored)
				require.NoError(t, err)
				require.Empty(t, gocmp.Diff(d.DAG, decoded, cmpopts.EquateEmpty(), byValue))
			}
		}
	})
}

// generate writes a DAG whose ith task is task(i), after a first one called t0.
func generate(count int, task func(i int) string) string {
	var text strings.Builder
	text.WriteString("defaults: {retries: 2, env: {DAY: '{{ ds }}'}}\ntasks:\n  t0: {run: start}\n")
	for i := 1; i < count; i++ {
		fmt.Fprintf(&text, "  t%d: {%s}\n", i, task(i))
	}
	return text.String()
}

func BenchmarkParse(b *testing.B) {
	const many = 50_000
	for _, c := range []struct{ name, text string }{
		{"small", sample(b)},
		{"50000 tasks", generate(many, func(i int) string { return fmt.Sprintf("depends_on: t%d, run: ./step.sh %d", i-1, i) })},
		{"50000 tasks that read far upstream", generate(many, func(i int) string {
			return fmt.Sprintf("depends_on: t%d, run: 'echo {{ tasks.t%d.outputs.n }}'", i-1, i/2)
		})},
		{"50000 switches", generate(many, func(i int) string {
			if i == many-1 {
				return fmt.Sprintf("depends_on: t%d", i-1)
			}
			return fmt.Sprintf("depends_on: t%d, switch: [{if: ds > '2026', then: t%d}, {else: []}]", i-1, i+1)
		})},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.Empty(b, parse(c.text).Errors)
			}
		})
	}
}
