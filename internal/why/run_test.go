package why_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/models"
)

func TestWaitsAreGroupedAndFollowedToTheirRoots(t *testing.T) {
	opstest.Each(t, func(e *env) {
		must(e.Pools.Set(e.Ctx, "warehouse", ops.PoolSize{Slots: 1}))(e)
		e.AddWorker(4)
		e.Deploy("p", "sales.yaml", "tasks: {load: {pool: warehouse, run: x}}", "d.yaml", `max_active_runs: 1
tasks:
  each: {for_each: "{{ 1..500 }}", pool: warehouse, run: x}
  train: {queue: gpu, run: x}
  ask: {wait: {approval: {message: Ready?, approvers: [mia]}}}
  middle: {depends_on: train, run: x}
  last: {depends_on: [middle, each], run: x}`)
		e.Start("p.sales", "r")
		e.Claim("load")
		e.Advance(time.Second)
		for _, run := range []models.RunID{"first", "second", "third"} {
			e.Start("p.d", run)
		}
		const (
			gpu      = "train: no live worker serves queue gpu"
			approval = "ask: it waits for an approval: Ready?"
			pool     = "each[0]: it waits for 1 slot of pool warehouse, held by p.sales/load since 2026-01-05T10:30:00Z (and 499 more like it)"
			limit    = "max_active_runs is 1, and is taken up by first"
		)
		for question, want := range map[string][]string{
			"p.d":             {gpu, approval, pool, limit + " (the same in 1 more run)", "it has no schedule, so it runs only when it is asked to"},
			"p.d first":       {gpu, approval, pool},
			"p.d first last":  {gpu, pool},
			"p.d second last": {limit},
			"p.sales r":       {"load: it has been running on worker w1 since 2026-01-05T10:30:00Z"},
		} {
			assert.Equal(e, want, texts(ask(e, question)), question)
		}
		answer := ask(e, "p.d first")
		assert.Equal(e, "Run first of p.d is running: task "+gpu+".", answer.Summary)
		for i, remedy := range []string{"`tideway worker --queues gpu`", "(mia) approve it: `tideway tasks approve p.d first ask`", "`tideway pools set warehouse SLOTS`"} {
			assert.Contains(e, answer.Reasons[i].Remedy, remedy)
		}
		assert.Equal(e, "Task train of run first is scheduled: no live worker serves queue gpu.", ask(e, "p.d first train").Summary)

		must(e.Runs.Pause(e.Ctx, ops.RunRef{DagID: "p.d", RunID: "first"}))(e)
		e.Settle()
		assert.Equal(e, []string{"the run was paused by root at 2026-01-05T10:30:01Z", approval}, texts(ask(e, "p.d first")))
	})
}

func TestTheFirstFailureIsShownWithItsLog(t *testing.T) {
	opstest.Each(t, func(e *env) {
		e.AddWorker(4)
		e.Deploy("p", "inner.yaml", "tasks: {sense: {wait: {command: x}}, load: {depends_on: sense, run: x, retries: 1, retry_delay: 10s}}", "d.yaml", `tasks:
  child: {dag: p.inner}
  after: {depends_on: child}
  last: {depends_on: after}
  never: {if: "false"}
  behind: {depends_on: never}`)
		e.Start("p.d", "r")
		const inChild = "child: in run sub__1:child:1 of DAG p.inner, "
		check := e.Claim("sense")
		check.State = models.AttemptWaiting
		e.End(check)
		assert.Equal(e, []string{inChild + "task sense: its check has not passed; the next check is at 2026-01-05T10:31:00Z"}, texts(ask(e, "p.d r last")))

		e.Advance(time.Minute)
		e.Settle()
		e.End(e.Claim("sense"))
		fail(e, "load", "first try\n")
		answer := ask(e, "p.d r")
		assert.Equal(e, []string{inChild + "task load: try 1 failed (exit status 1), and it is tried again at 2026-01-05T10:31:10Z"}, texts(answer))
		assert.Equal(e, []string{"first try"}, answer.Reasons[0].Log)

		e.Advance(10 * time.Second)
		e.Settle()
		fail(e, "load", strings.Repeat("fine\n", 50)+"\x1b[31mdisk full\x1b[0m\nexit status 1\n")
		for _, question := range []string{"p.d", "p.d r", "p.d r last"} {
			answer := ask(e, question)
			assert.Equal(e, inChild+"task load: it failed on try 2 at 2026-01-05T10:31:10Z: exit status 1", texts(answer)[0])
			assert.Regexp(e, "^(fine,){8,9}disk full$", strings.Join(answer.Reasons[0].Log, ","))
			assert.Contains(e, answer.Reasons[0].Remedy, "`tideway runs retry p.d r`")
		}
		assert.Equal(e, []string{"never: it was skipped at 2026-01-05T10:30:00Z: its condition is false: false"}, texts(ask(e, "p.d r behind")))
	})
}

func TestResultsAndTheirRemedies(t *testing.T) {
	t.Parallel()
	e := opstest.New(t)
	e.AddWorker(4)
	e.Deploy("p", "fine.yaml", "tasks: {a: }", "ask.yaml", "tasks: {ask: {wait: {approval: true}}}",
		"items.yaml", "tasks: {each: {for_each: [eu], run: x}}",
		"allowed.yaml", "tasks: {extra: {run: x, allow_failure: true}}",
		"checked.yaml", `tasks: {load: , rows: {depends_on: load, sql: {url: "sqlite:x.db", check: SELECT 0}}}`)
	for _, id := range []models.DagID{"p.fine", "p.items", "p.allowed", "p.checked"} {
		e.Start(id, "r")
	}
	must(e.Runs.Cancel(e.Ctx, e.Start("p.ask", "r")))(e)
	for _, task := range []models.TaskID{"each", "extra", "rows"} {
		fail(e, task, "")
	}
	const failed = "it failed at 2026-01-05T10:30:00Z"
	for question, c := range map[string]struct{ summary, remedy string }{
		"p.fine r":          {"Run r of p.fine succeeded.", ""},
		"p.fine r a":        {"Task a of run r succeeded.", ""},
		"p.ask r":           {"Run r of p.ask was cancelled: cancelled by root.", "`tideway runs retry p.ask r`"},
		"p.items":           {"DAG p.items is not running, and a run has failed: task each[0]: " + failed + `, for the item "eu": exit status 1.`, "runs retry"},
		"p.allowed r extra": {"Task extra of run r failed: " + failed + ": exit status 1 (the failure is allowed).", "`tideway tasks clear p.allowed r extra --downstream`"},
		"p.checked r":       {"Run r of p.checked failed: task rows: " + failed + ": exit status 1.", "`tideway tasks clear p.checked r load --downstream`"},
	} {
		answer := ask(e, question)
		if assert.Equal(t, c.summary, answer.Summary); c.remedy == "" {
			assert.Empty(t, answer.Reasons, question)
		} else {
			assert.Contains(t, answer.Reasons[0].Remedy, c.remedy)
		}
	}
}
