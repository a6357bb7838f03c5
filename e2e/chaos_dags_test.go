//go:build linux

package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// ledgerLibrary writes the lines that ledger.read parses. The tasks of a sub-DAG write as part of the parent's run.
const ledgerLibrary = `
me="${AS_DAG:-$TIDEWAY_DAG_ID} ${AS_RUN:-$TIDEWAY_RUN_ID} $TIDEWAY_TASK_ID ${INDEX:-0}"
record() { echo "$1 $me $TIDEWAY_TRY ${EPOCHREALTIME/./}" >> "$STATE/ledger"; }
# begin holds a lock for as long as any process of the attempt lives.
begin() { exec 8> "$STATE/locks/$me"; flock -n 8 || record overlap; record "$1"; }
# Reading from a pipe that nobody writes to pauses without starting a process.
pause() { read -rt 0.1 <> "$STATE/silence" || :; }
work() { begin start; for ((n = 0; n < $1; n++)); do pause; record alive; done; }
`

// chaosDags catch up on a long past, so the scheduler itself supplies work for as long as the test needs it. PACE
// stands for a number that stretches most of the tasks.
var chaosDags = map[string]string{
	"wide": `
max_active_runs: 4
max_active_tasks: 6
tasks:
  list: {run: 'work 0; echo "{\"items\": [$(seq -s, 60)]}" > "$TIDEWAY_OUTPUT"; record done'}
  each:
    depends_on: list
    for_each: "{{ tasks.list.outputs.items }}"
    env: {INDEX: "{{ index }}"}
    run: work {{ index % 3 * PACE }}; record done
  pooled:
    depends_on: list
    for_each: "{{ 1..6 }}"
    env: {INDEX: "{{ index }}"}
    pool: narrow
    run: work 1; record done
  sum: {depends_on: [each, pooled], run: work 0; record done}
`,
	"mixed": `
max_active_runs: 4
max_active_tasks: 2
tasks:
  flaky: {retries: 1, retry_delay: 0s, run: 'work 1; [ "$TIDEWAY_TRY" != 1 ]; record done'}
  long: {run: work 35; record done}
  sensor:
    every: 1s
    wait:
      command: begin alive; [ -e "$STATE/jobs/$me" ] || { touch "$STATE/jobs/$me"; exit 1; }; record done
  job:
    depends_on: flaky
    pool: narrow
    every: 1s
    allow_failure: true
    external:
      submit: begin start; echo success > "$STATE/jobs/$TIDEWAY_SUBMIT_KEY"; echo id=1 > "$TIDEWAY_OUTPUT"; pause
      poll: begin alive; cat "$STATE/jobs/$TIDEWAY_SUBMIT_KEY"; record done
  call: {depends_on: sensor, dag: {id: child, params: {parent: "{{ run_id }}"}}}
  join: {depends_on: [long, job, call], run: work 0; record done}
`,
	"sticky": `
sticky: true
max_active_runs: 2
tasks:
  make: {run: work PACE; touch made; record done}
  use:
    depends_on: make
    for_each: [1, 2, 3]
    env: {INDEX: "{{ index }}"}
    run: work PACE; [ -e made ] || record misplaced; record done
`,
}

// backlog is how far chaosDags are behind their schedule.
const backlog = 7 * 24 * time.Hour

var chaosRules = rules{
	pools: map[string]int{"narrow": 4},
	dags: map[string]dagRules{
		"wide": {maxRuns: 4, maxTasks: 6, tasks: map[string]taskRules{
			"list":   {outputs: true},
			"each":   {after: []string{"list"}, items: 60},
			"pooled": {after: []string{"list"}, items: 6, pool: "narrow"},
			"sum":    {after: []string{"each", "pooled"}},
		}},
		"mixed": {maxRuns: 4, maxTasks: 2, tasks: map[string]taskRules{
			"flaky":       {failures: 1},
			"long":        {},
			"sensor":      {uncounted: true},
			"job":         {after: []string{"flaky"}, pool: "narrow", mayFail: true, failures: 1},
			"child_first": {after: []string{"sensor"}, uncounted: true},
			"child_last":  {after: []string{"child_first"}, pool: "narrow", uncounted: true},
			"join":        {after: []string{"long", "job", "child_last"}},
		}},
		"sticky": {maxRuns: 2, tasks: map[string]taskRules{"make": {}, "use": {after: []string{"make"}, items: 3}}},
		"ticker": {maxRuns: 2, tasks: map[string]taskRules{"tick": {}}},
	},
}

func (s *site) writeWorkload(firstTick time.Time, pace int) {
	s.write("library.sh", ledgerLibrary)
	s.write("state/locks/.keep", "")
	s.write("state/jobs/.keep", "")
	require.NoError(s.t, syscall.Mkfifo(s.path("state", "silence"), 0o600))
	s.write("state/ledger", "")
	s.write("dags/_pools.yaml", "narrow: 4")
	s.write("dags/_defaults.yaml", "defaults: {lost_retries: 1000}")
	// With an end in the past there is no current tick to go ahead, so the runs follow each other without a gap.
	past := schedule(firstTick.Add(-backlog)) + "end_date: " + firstTick.Add(-time.Hour).Format(time.RFC3339)
	for id, content := range chaosDags {
		s.writeDag(id, past+strings.ReplaceAll(content, "PACE", strconv.Itoa(pace)))
	}
	s.writeDag("child", `
params: {parent: {type: string}}
env: {AS_DAG: mixed, AS_RUN: "{{ params.parent }}"}
tasks:
  child_first: {run: work 1; record done}
  child_last: {depends_on: child_first, pool: narrow, run: work 0; record done}
`)
	s.writeDag("ticker", schedule(firstTick)+"max_active_runs: 2\ntasks: {tick: {priority: 100, run: work 1; record done}}")
}
