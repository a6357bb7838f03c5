package scheduler

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (w *world) startWith(options models.RunOptions) ops.RunRef {
	w.Helper()
	ref := w.trigger("d", ops.Trigger{Options: options})
	w.settle()
	return ref
}

func TestARunMayHaveItsOwnFailurePolicy(t *testing.T) {
	scenario(t, `{on_failure: finish_running, tasks: {slow: {run: until go}, a: {run: fail}, next: {depends_on: slow, run: ok}}}`, func(w *world) {
		w.expect(w.startWith(models.RunOptions{OnFailure: "cancel"}), "failed: slow=cancelled a=failed next=cancelled")
		run := w.startWith(models.RunOptions{OnFailure: "finish_possible"})
		w.set("go")
		w.expect(run, "failed: slow=success a=failed next=success")
	})
}

func TestARunMayOnlyLowerMaxActiveTasks(t *testing.T) {
	scenario(t, `{max_active_tasks: 2, tasks: {a: {run: until go}, b: {run: until go}, c: {run: until go}}}`, func(w *world) {
		lower := w.startWith(models.RunOptions{MaxActiveTasks: 1})
		w.expect(lower, "running: a=running b=scheduled c=scheduled")
		assert.Contains(w, w.task(lower, "b").WaitingFor, "max_active_tasks")
		w.expect(w.startWith(models.RunOptions{MaxActiveTasks: 3}), "running: a=running b=running c=scheduled")
	})
}

func TestARunOfHigherPriorityGoesFirst(t *testing.T) {
	for limit, test := range map[string]struct{ dag, waiting string }{
		"of runs":  {`{max_active_runs: 1, tasks: {a: {run: [until, "{{ run_id }}"]}}}`, "queued: a=pending"},
		"of tasks": {`tasks: {a: {max_active: 1, run: [until, "{{ run_id }}"]}}`, "running: a=scheduled"},
	} {
		t.Run(limit, func(t *testing.T) {
			scenario(t, test.dag, func(w *world) {
				first := w.start("d")
				low, usual, high := w.startWith(models.RunOptions{Priority: -1}), w.start("d"), w.startWith(models.RunOptions{Priority: 1})
				w.set(string(first.RunID))
				w.expect(high, "running: a=running")
				w.set(string(high.RunID))
				w.expect(usual, "running: a=running")
				w.expect(low, test.waiting)
			})
		})
	}
}

func TestARunMayBeSkippedWhileAnotherIsOpen(t *testing.T) {
	scenario(t, `tasks: {a: {run: until go}}`, func(w *world) {
		skip := ops.Trigger{Options: models.RunOptions{Concurrency: models.SkipIfOpen}}
		first := w.trigger("d", skip)
		skip.RunID = "second"
		_, err := w.ops.Runs.Trigger(w.ctx, "d", skip)
		require.ErrorIs(w, err, ops.ErrOtherRunOpen)
		w.set("go")
		w.expect(w.trigger("d", skip), "success: a=success")
		assert.EqualValues(w, "ann", w.run(first).TriggeredBy)
	})
}

func TestARunMayFollowEarlierOnes(t *testing.T) {
	const dag = `params: {hold: x}
tasks:
  a: {run: [until, "{{ params.hold }}a"]}
  b: {depends_on: a, run: [until, "{{ params.hold }}b"]}
  c: {depends_on: b, run: [until, "{{ params.hold }}c"]}`
	for how, released := range map[models.Concurrency]int{models.BehindTask: 0, models.BehindChildren: 1, models.BehindRun: 2} {
		t.Run(string(how), func(t *testing.T) {
			scenario(t, dag, func(w *world) {
				first := w.start("d")
				second := w.trigger("d", ops.Trigger{Params: ops.Params{"hold": []byte(`"y"`)}, Options: models.RunOptions{Concurrency: how}})
				for _, flag := range []string{"xa", "xb", "xc"}[:released+1] {
					w.expect(second, "running: a=pending b=pending c=pending")
					assert.Contains(w, w.task(second, "a").WaitingFor, "it follows run "+string(first.RunID))
					w.set(flag)
				}
				w.expect(second, "running: a=running b=pending c=pending")
			})
		})
	}
}

func TestARunMayMailOtherPeople(t *testing.T) {
	const dag = `notify: [{when: [first_failure, failure], email: dag@example.com}, {when: first_failure, slack: "https://example.com"}]
tasks: {a: {run: fail}, b: {depends_on: a, trigger_rule: all_done, run: fail}}`
	scenario(t, dag, func(w *world) {
		w.startWith(models.RunOptions{Emails: map[models.Event][]string{models.EventFirstFailure: {}, models.EventFailure: {"run@example.com"}}})
		rows := w.expectNotices("first_failure failure")
		assert.Equal(w, models.SlackChannel, rows[0].Channel)
		assert.Equal(w, "task a failed: exit status 1", rows[0].Cause)
		assert.Contains(w, rows[1].Rule, "run@example.com")

		_, err := w.ops.Runs.Trigger(w.ctx, "d", ops.Trigger{Options: models.RunOptions{Emails: map[models.Event][]string{models.EventFailure: {"no address"}}}})
		assert.ErrorContains(w, err, "write name@example.com")
	})
}

func TestTimeLimitsAreBrokenOnce(t *testing.T) {
	scenario(t, `tasks: {a: {run: take 5s}, b: {depends_on: a, run: until go, retries: 1, retry_delay: 0s}}`, func(w *world) {
		mail := []string{"ops@example.com"}
		run := w.startWith(models.RunOptions{Limits: []models.TimeLimit{
			{Task: "a", Seconds: 6, Succeed: true, Emails: mail},
			{Task: "b", Seconds: 3, Emails: mail, Stop: true},
			{Seconds: 15, Stop: true},
			{Seconds: 3600, Succeed: true, Emails: mail},
			{Seconds: 3600, Emails: mail},
		}})
		w.advance(7 * time.Second)
		w.expectNotices("")
		w.advance(2 * time.Second)
		w.expect(run, "running: a=success b=running*2")
		w.startScheduler()
		w.advance(7 * time.Second)
		w.expect(run, "cancelled: a=success b=cancelled*2")
		assert.Equal(w, "the run did not end within its time limit of 15s", w.run(run).Reason)
		rows := w.expectNotices("b:deadline deadline")
		assert.Equal(w, "the run was to succeed within 1h, and has ended otherwise", rows[1].Cause)
	})
}

func TestParametersMayStandForOptions(t *testing.T) {
	flowScenario(t, `nodes: [{name: a, type: noop}]`, func(w *world) {
		text := func(pairs ...string) ops.Trigger {
			params := ops.Params{}
			for pair := range slices.Chunk(pairs, 2) {
				params[pair[0]] = []byte(strconv.Quote(pair[1]))
			}
			return ops.Trigger{Params: params}
		}
		run := w.run(w.trigger(flowID, text("flowPriority", "7", "useExecutor", "w1", "any", "other")))
		assert.Equal(w, 2, run.Options.Priority)
		assert.EqualValues(w, "w1", run.PinnedTo)
		assert.Contains(w, string(run.Params), `"any":"other"`)
		assert.Empty(w, w.run(w.trigger(flowID, text("useExecutor", "12"))).PinnedTo)
		_, err := w.ops.Runs.Trigger(w.ctx, flowID, text("flowPriority", "high"))
		assert.ErrorContains(w, err, "flowPriority must be a whole number")
	})
}
