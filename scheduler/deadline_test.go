package scheduler

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const onDeadline = "notify: {when: deadline, email: ops@example.com}\n"

// expectMisses checks the missed deadlines, oldest first, against text such as "11:00>11:30 (12:00)>12:30". That is
// the logical date, in brackets if it has no run, and the deadline.
func (w *world) expectMisses(want string) {
	w.Helper()
	w.settle()
	var words []string
	for _, miss := range got(w.store.Dags.MissedDeadlines(w.ctx, store.MissedDeadlineFilter{})).must(w) {
		date := miss.LogicalDate.Format("15:04")
		if miss.RunID == "" {
			date = "(" + date + ")"
		}
		words = append([]string{date + ">" + miss.Deadline.Format("15:04")}, words...)
	}
	require.Equal(w, want, strings.Join(words, " "))
}

func TestRunningAndQueuedRunsMissTheirDeadlinesOnce(t *testing.T) {
	scenario(t, onDeadline+"schedule: '@hourly'\ndeadline: 20m\nmax_active_runs: 1\ntasks: {a: {run: until go}}", func(w *world) {
		w.reach(5, 11, 0)
		w.reach(5, 11, 19)
		w.expectMisses("")
		w.reach(5, 11, 20)
		w.expectMisses("11:00>11:20")
		w.startScheduler()
		w.reach(5, 12, 0)
		w.reach(5, 12, 20)
		rows := w.expectNotices("deadline deadline")
		assert.Equal(w, "0 of its 1 tasks have finished; a is running", rows[0].Cause)
		assert.Equal(w, "the run has not started, as max_active_runs are open", rows[1].Cause)

		w.set("go")
		w.reach(5, 13, 0)
		w.reach(5, 13, 30)
		w.expectRuns("d", "05T11:00=success 05T12:00=success 05T13:00=success")
		w.expectMisses("11:00>11:20 12:00>12:20")
	})
}

func TestAClearedRunKeepsOnlyADeadlineThatIsAhead(t *testing.T) {
	scenario(t, "timezone: Europe/Berlin\ndeadline: 12:00\ntasks: {a: {wait: {delay: 10m}}}", func(w *world) {
		early, late := w.start("d"), w.start("d")
		w.reach(5, 10, 55)
		got(w.ops.Tasks.Clear(w.ctx, at(early, "a"), ops.Clear{})).must(w)
		w.reach(5, 11, 1)
		got(w.ops.Tasks.Clear(w.ctx, at(late, "a"), ops.Clear{})).must(w)
		w.reach(5, 11, 5)
		w.expectMisses("10:30>11:00")
		assert.Equal(w, early.RunID, got(w.store.Dags.MissedDeadlines(w.ctx, store.MissedDeadlineFilter{Dag: "d"})).must(w)[0].RunID)
		w.expectNotices("")
	})
}

func TestASkippedTickAlertsAtItsDeadline(t *testing.T) {
	scenario(t, onDeadline+"schedule: '@hourly'\ndeadline: 90m\nmax_active_runs: 1\noverlap: skip\ntasks: {a: {run: until go}}", func(w *world) {
		w.reach(5, 11, 0)
		w.reach(5, 12, 0)
		w.set("go")
		notice := w.expectNotices("deadline")[0]
		assert.Equal(w, "the tick at 2026-01-05T12:00:00+00:00 got no run: max_active_runs were open, and overlap is skip", notice.Cause)
		due, next, err := w.store.Notifications.Due(w.ctx)
		require.NoError(w, err)
		assert.Empty(w, due)
		assert.Equal(w, epoch.Add(3*time.Hour), next.UTC())
		assert.Zero(w, got(w.store.Notifications.Count(w.ctx)).must(w)[models.NotificationPending])
		w.expectMisses("")

		w.reach(5, 13, 30)
		w.expectMisses("(12:00)>13:30")
	})
}

func TestTicksWithNoSchedulerAlertOnceAndThoseOfAPauseNever(t *testing.T) {
	scenario(t, onDeadline+"schedule: '@hourly'\ndeadline: 45m\ntasks: {a: }", func(w *world) {
		got(w.ops.Dags.SetPaused(w.ctx, "d", true)).must(w)
		w.reach(5, 13, 30)
		got(w.ops.Dags.SetPaused(w.ctx, "d", false)).must(w)
		w.expectNotices("")

		got(w.ops.Dags.SetPaused(w.ctx, "d", true)).must(w)
		w.jump(2 * time.Hour)
		got(w.ops.Dags.SetPaused(w.ctx, "d", false)).must(w)
		w.jump(4 * time.Hour)
		w.startScheduler()
		w.expectRuns("d", "05T19:00=success")
		w.expectMisses("(16:00)>16:45")
		assert.Contains(w, w.expectNotices("deadline")[0].Cause, "from 2026-01-05T16:00:00+00:00 to 2026-01-05T18:00:00+00:00 got no run: no scheduler")
	})
}

func TestCatchUpsBackfillsAndSubDagsHaveNoDeadline(t *testing.T) {
	const dags = `{schedule: "@daily", start_date: 2026-01-03, catchup: true, deadline: 1s, tasks: {a: {dag: e}}}
---
{id: e, deadline: 1s, tasks: {a: {wait: {delay: 5s}}}}`
	scenario(t, dags, func(w *world) {
		got(w.ops.Backfills.Create(w.ctx, "d", ops.NewBackfill{DateRange: ops.DateRange{From: "2026-01-01", To: "2026-01-01"}})).must(w)
		w.advance(10 * time.Second)
		assert.Len(w, got(w.store.Runs.List(w.ctx, store.RunFilter{State: models.RunSuccess})).must(w), 8)
		w.expectMisses("")
	})
}
