//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

const (
	// A careless DAG is watched until its run ends, for at least shortestWatch and at most longestWatch.
	shortestWatch, longestWatch = 3 * time.Second, 30 * time.Second
	// memoryCap is the resident size at which the scheduler is killed.
	memoryCap   = 2 << 30
	slowestHop  = 2 * time.Second
	chainLength = 20
)

// carelessDag is a DAG that asks too much of the scheduler.
type carelessDag struct {
	name, yaml string
	// scheduled is set if the DAG starts its own runs. Otherwise it is triggered once.
	scheduled bool
}

func carelessDags() []carelessDag {
	const (
		names  = `names: {run: 'echo "{\"all\": [$(seq -s, -f \"n%g\" 100000)], \"done\": [$(seq -s, -f \"n%g\" LAST)]}" > "$TIDEWAY_OUTPUT"'}`
		filter = `each: {depends_on: names, for_each: "{{ filter(tasks.names.outputs.all, # not in tasks.names.outputs.done) }}"}`
		costly = `count(1..700, count(1..700, # > 0) > 0) > 0`
		again  = `dag: careless, if: "ds != ''"`
	)
	tasks := func(lines ...string) string { return "tasks:\n  " + strings.Join(lines, "\n  ") }
	return []carelessDag{
		{name: "many-sub-dags", yaml: tasks(`each: {for_each: "{{ 1..10000 }}", dag: leaf}`)},
		{name: "long-catch-up", yaml: "schedule: 1m\nstart_date: 2020-01-01\ncatchup: true\n" + tasks(`a: {run: sleep 0.2}`), scheduled: true},
		{name: "tick-every-second", yaml: "schedule: 1s\n" + tasks(`each: {for_each: "{{ 1..5000 }}", wait: {delay: 1h}}`), scheduled: true},
		{name: "large-params", yaml: tasks(`each: {for_each: "{{ 1..4000 }}", dag: {id: leaf, params: {text: "{{ repeat('x', 1000000) }}"}}}`)},
		{name: "large-items", yaml: tasks(`each: {for_each: "{{ let text = repeat('x', 10000); map(1..4000, text) }}", wait: {delay: 1h}}`)},
		{name: "large-outputs", yaml: tasks(`each: {for_each: "{{ 1..10000 }}", max_parallel: 2, run: 'printf "k=%016000000d" 0 > "$TIDEWAY_OUTPUT"'}`)},
		{name: "large-messages", yaml: tasks(`each: {for_each: "{{ 1..4000 }}", wait: {approval: "{{ repeat('x', 1000000) }}"}}`)},
		{name: "filter-keeps-few", yaml: tasks(strings.Replace(names, "LAST", "99990", 1), filter)},
		{name: "filter-keeps-most", yaml: tasks(strings.Replace(names, "LAST", "10000", 1), filter)},
		{name: "endless-expression", yaml: tasks(`a: {if: "let l = 1..100000; all(l, max(l) >= #)"}`)},
		{name: "costly-if-for-each-item", yaml: tasks(`each: {for_each: "{{ 1..10000 }}", if: "` + costly + `"}`)},
		{name: "costly-pattern", yaml: tasks(`a: {if: "repeat('x', 1000000) matches '.{1000}!'"}`)},
		{name: "growing-text", yaml: tasks(`a: {if: "reduce(1..60, #acc + #acc, 'x') != ''"}`)},
		{name: "deep-json", yaml: tasks(`each: {for_each: "{{ 1..10000 }}", if: "fromJSON(repeat('[', 900) + repeat(']', 900)) == []"}`)},
		{name: "large-lists-in-many-runs", yaml: "schedule: 1d\nstart_date: 2020-01-01\ncatchup: true\n" + tasks(`each: {for_each: "{{ 1..100000 }}", wait: {delay: 1h}}`), scheduled: true},
		{name: "nested-for-each", yaml: tasks(`each: {for_each: "{{ 1..1000 }}", dag: wide}`)},
		{name: "recursion-in-turn", yaml: tasks(`a: {`+again+`, retries: 3, retry_delay: 0s}`, `b: {`+again+`, depends_on: a, trigger_rule: all_done}`)},
		{name: "recursion-that-branches", yaml: tasks(`a: {`+again+`}`, `b: {`+again+`}`)},
		{name: "asset-loop", yaml: "schedule: {assets: [x]}\n" + tasks(`a: {produces: x}`)},
		{name: "retries-without-delay", yaml: tasks(`a: {run: "false", retries: 1000000, retry_delay: 0s}`)},
	}
}

// BenchmarkCareless runs each careless DAG beside a chain of small tasks. It reports the chain's worst hop, from the
// trigger or the start of one task to the start of the next, and the scheduler's peak memory. Run it with -benchtime 1x.
func BenchmarkCareless(b *testing.B) {
	for _, careless := range carelessDags() {
		b.Run(careless.name, func(b *testing.B) {
			var hop time.Duration
			var memory int
			for b.Loop() {
				hop, memory = careless.runBesideChain(b)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(hop.Seconds(), "worst-hop-s")
			b.ReportMetric(float64(memory>>20), "peak-MiB")
			assert.Less(b, hop, slowestHop, "with a peak of %d MiB", memory>>20)
		})
	}
}

func (c carelessDag) runBesideChain(b *testing.B) (worstHop time.Duration, memory int) {
	b.Helper()
	s := newCluster(b)
	var chain strings.Builder
	chain.WriteString("tasks:\n  t0: {run: 'true'}\n")
	for n := 1; n < chainLength; n++ {
		fmt.Fprintf(&chain, "  t%d: {depends_on: t%d, run: 'true'}\n", n, n-1)
	}
	s.writeDag("chain", chain.String())
	s.writeDag("leaf", "params: {text: ''}\ntasks: {a: {run: 'true'}}")
	s.writeDag("wide", `tasks: {each: {for_each: "{{ 1..100000 }}", wait: {delay: 1h}}}`)
	s.writeDag("careless", c.yaml)
	scheduler := s.startScheduler(activeLine)
	go scheduler.killPast(memoryCap)
	s.startWorker("first", "--slots", "8")

	ended := func() bool { return false }
	if !c.scheduled {
		r := s.trigger("careless")
		ended = func() bool { return strings.Contains(scheduler.log(), r.id) }
	}
	for began := time.Now(); time.Since(began) < shortestWatch || time.Since(began) < longestWatch && !ended(); {
		worstHop = max(worstHop, worstHopOf(query[ops.RunDetail](s, "dags", "trigger", "chain", "--wait")))
		require.False(b, scheduler.exited(), "the scheduler has died, or has passed the cap on memory")
	}
	memory = scheduler.peakMemory()
	if runs := query[[]ops.Run](s, "runs", "list", "careless", "--limit", "1"); len(runs) > 0 {
		b.Logf("its latest run is %s %.300s", runs[0].State, runs[0].Reason)
	}
	return worstHop, memory
}

func worstHopOf(chain ops.RunDetail) (worst time.Duration) {
	// The logical date of a manual run is the time of its trigger.
	previous := chain.LogicalDate
	for _, task := range chain.Tasks {
		worst, previous = max(worst, task.StartedAt.Sub(previous)), *task.StartedAt
	}
	return worst
}

// peakMemory returns the most bytes that the process has had resident, or 0 once it has exited.
func (p *process) peakMemory() int {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(p.cmd.Process.Pid) + "/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}

// killPast kills the process if its memory passes limit, and returns when the process has exited.
func (p *process) killPast(limit int) {
	for ; !p.exited(); time.Sleep(20 * time.Millisecond) {
		if p.peakMemory() > limit {
			p.kill()
		}
	}
}
