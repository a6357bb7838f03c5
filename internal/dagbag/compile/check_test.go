package compile

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// check compiles a new folder, and checks its DAGs against each other and against its pools.
func check(t *testing.T, contents files) Result {
	t.Helper()
	at, err := LocateRoot(write(t, t.TempDir(), contents), ".", formats())
	require.NoError(t, err)
	r, err := at.Compile()
	require.NoError(t, err)
	now, catalog := time.Date(2026, 1, 5, 10, 30, 0, 0, time.UTC), NewCatalog()
	catalog.Pools = at.Pools().Pools
	var definitions []*dag.Definition
	for _, src := range r.Sources {
		for _, definition := range src.Definitions {
			catalog.Add(definition.DAG, len(src.Errors) > 0)
		}
		for _, d := range src.Dags {
			definitions, r.Warnings = append(definitions, d.Definition), append(r.Warnings, CheckCatchup(d.Definition, now)...)
		}
	}
	for _, found := range catalog.Check(definitions, now) {
		r.Errors = append(r.Errors, found.Problem)
	}
	slices.SortFunc(r.Errors, dag.CompareProblems)
	return r
}

// assertProblems checks that each problem, as file:line: message, starts with what is wanted.
func assertProblems(t *testing.T, problems []dag.Problem, want ...string) {
	t.Helper()
	var got []string
	for i, p := range problems {
		line := fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
		if i < len(want) && strings.HasPrefix(line, want[i]) {
			line = want[i]
		}
		got = append(got, line)
	}
	assert.Equal(t, want, got)
}

func TestCheckPools(t *testing.T) {
	report := check(t, files{
		"_pools.yaml": "warehouse: 2\nopen: -1\n",
		"a.yaml":      simple + "    pool: warehose\n", "b.yaml": simple + "    pool: {warehouse: 4}\n", "c.yaml": simple + "    pool: {warehouse: 2, open: 99}\n",
	})
	assertProblems(t, report.Errors,
		`a.yaml:4: there is no pool "warehose": did you mean "warehouse"? If not, add it to _pools.yaml`,
		`b.yaml:4: the task needs 4 slots of the pool "warehouse", which has 2`)
}

func TestCheckAssetLoops(t *testing.T) {
	on := func(asset, task string) string {
		return "\nschedule: {assets: [" + asset + "]}\ntasks: {a: {" + task + "}}"
	}
	report := check(t, files{
		"self.yaml":   on("s", "produces: s"),
		"first.yaml":  on("x", "produces: y"),
		"second.yaml": on("y", "dag: helper"),
		"helper.yaml": "tasks: {a: {produces: x}}",
		"after.yaml":  on("x", "produces: z"),
		"pager.yaml":  on("z", "dag: pager, if: ds > '2026'"),
	})
	assertProblems(t, report.Errors,
		`first.yaml:2: the DAG's runs lead to the asset "x" that it is scheduled on, so it would start itself again: take the asset out of the schedule or out of produces, in the DAG "helper"`,
		`second.yaml:2: the DAG's runs lead to the asset "y"`,
		`self.yaml:2: the DAG produces the asset "s" that it is scheduled on`)
}

func TestCheckWaits(t *testing.T) {
	const daily, two = "schedule: '@daily'", "schedule: '0 2 * * *'"
	const never = "our schedule (0 2 * * *) never lines up"
	for name, c := range map[string]struct{ ours, wait, theirs, want string }{
		"same schedule":  {daily, "dag: sales, task: a", daily, ""},
		"misspelt DAG":   {daily, "dag: slaes", daily, `there is no DAG "slaes": did you mean "sales"?`},
		"misspelt task":  {daily, "dag: sales, task: aa", daily, `the DAG "sales" has no task "aa": did you mean "a"?`},
		"ended":          {daily, "dag: sales", daily + "\nend_date: 2025-06-01", `the schedule of the DAG "sales" has ended`},
		"ended, manual":  {"owner: me", "dag: sales", daily + "\nend_date: 2025-06-01", `the schedule of the DAG "sales" has ended`},
		"both ended":     {"schedule: '@daily'\nend_date: 2025-06-01", "dag: sales", daily + "\nend_date: 2025-06-01", ""},
		"starts later":   {daily, "dag: sales", daily + "\nstart_date: 2031-01-01", ""},
		"rarely":         {"schedule: '* * * * *'", "dag: sales", "schedule: '@yearly'", ""},
		"other hour":     {two, "dag: sales", daily, never + ` with that of the DAG "sales" (@daily), so no run of it has the logical date to wait for: set offset: -2h, or match: latest`},
		"right offset":   {two, "dag: sales, offset: -2h", daily, ""},
		"wrong offset":   {two, "dag: sales, offset: 2h", daily, never},
		"other zone":     {two, "dag: sales", two + "\ntimezone: Asia/Tokyo", never},
		"latest":         {two, "dag: sales, match: latest", daily, ""},
		"interval":       {two, "dag: sales, match: interval", "schedule: '30 * * * *'", ""},
		"interval start": {daily, "dag: sales", daily + "\nlogical_date: interval_start", ""},
		"manual target":  {daily, "dag: sales", "owner: me", ""},
		"no ticks":       {daily, "dag: sales, match: interval", "owner: me", `the DAG "sales" has no schedule`},
	} {
		t.Run(name, func(t *testing.T) {
			report := check(t, files{"a.yaml": "tasks:\n  w:\n    wait: {" + c.wait + "}\n" + c.ours + "\n", "sales.yaml": c.theirs + "\n" + simple})
			if c.want == "" {
				assertProblems(t, report.Errors)
			} else {
				assertProblems(t, report.Errors, "a.yaml:3: "+c.want)
			}
		})
	}
}

func TestBrokenTargetGivesNoFurtherErrors(t *testing.T) {
	report := check(t, files{"a.yaml": "tasks:\n  w:\n    wait: {dag: b, task: x}\n", "b.yaml": "tasks: [\n"})
	assertProblems(t, report.Errors, "b.yaml:")
}

func TestCheckSubDags(t *testing.T) {
	report := check(t, files{
		"child.yaml": "params:\n  region: eu\n  day: {type: string}\n" + simple,
		"parent.yaml": `params: {which: child}
tasks:
  good:
    dag: {id: child, params: {day: monday}}
  unknown:
    dag: {id: chlid}
  wrong:
    dag: {id: child, params: {regoin: us}}
  chosen:
    dag: {id: "{{ params.which }}"}
`,
	})
	assertProblems(t, report.Errors,
		`parent.yaml:6: there is no DAG "chlid": did you mean "child"?`,
		`parent.yaml:8: the DAG "child" has no parameter "regoin": did you mean "region"?`,
		`parent.yaml:8: the parameter "day" of the DAG "child" has no default`)
}

func TestAnAzkabanFlowTakesAnyParameter(t *testing.T) {
	report := check(t, files{
		"etl/load.job": "type=command\ncommand=echo hello\n",
		"parent.yaml":  "tasks:\n  call:\n    dag: {id: etl.load, params: {region: us}}\n",
	})
	assertProblems(t, report.Errors)
}

func TestCheckRecursion(t *testing.T) {
	const callsB = "tasks:\n  call:\n    dag: {id: b}\n"
	const callsA = "tasks:\n  call:\n    dag: {id: a}\n"
	assertProblems(t, check(t, files{"a.yaml": callsB, "b.yaml": callsA, "c.yaml": callsA}).Errors,
		"a.yaml:3: these DAGs would run each other without end (a -> b -> a)", "b.yaml:3: these DAGs would run each other without end (b -> a -> b)")
	assertProblems(t, check(t, files{"a.yaml": callsA}).Errors, "a.yaml:3: these DAGs would run each other without end (a -> a)")
	for _, guard := range []string{
		"    if: ds < '2027'\n",
		"    for_each: [1]\n",
		"    depends_on: gate\n  gate:\n    if: ds < '2027'\n",
		"    depends_on: choose\n  choose:\n    switch: [{if: ds < '2027', then: call}]\n",
		"    depends_on: [{task: try, when: failure}]\n  try:\n    run: date\n",
	} {
		assertProblems(t, check(t, files{"a.yaml": callsB, "b.yaml": callsA + guard}).Errors)
	}
}

func TestCheckAssets(t *testing.T) {
	report := check(t, files{"a.yaml": "schedule:\n  assets:\n    - orders\n    - custmers\n" + simple, "b.yaml": simple + "    produces: [orders, customers]\n"})
	assertProblems(t, report.Errors, `a.yaml:4: no task produces the asset "custmers", so the DAG would never be scheduled: did you mean "customers"?`)
}

func TestLongCatchupIsWarnedOf(t *testing.T) {
	const head = "schedule: '@daily'\ncatchup: true\n"
	report := check(t, files{"hundred.yaml": head + "start_date: 2025-09-28\n" + simple, "more.yaml": head + "start_date: 2025-09-27\n" + simple})
	assertProblems(t, report.Errors)
	assertProblems(t, report.Warnings, "more.yaml:1: catchup: true starts more than 100 runs when the DAG is first seen, one for each tick since 2025-09-27")
}
