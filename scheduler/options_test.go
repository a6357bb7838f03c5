package scheduler

import (
	"testing"

	"github.com/stretchr/testify/assert"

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
