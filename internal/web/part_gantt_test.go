package web

import (
	"fmt"
	"html/template"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func minute(n int) *time.Time { return new(time.Date(2026, 1, 5, 0, n, 0, 0, time.UTC)) }

// diamond is a run in which quick and slow lie between first and last.
func diamond(last ops.TimedTask) *ops.Timeline {
	task := func(id models.TaskID, upstream ...models.TaskID) dag.Task {
		result := dag.Task{ID: id}
		for _, from := range upstream {
			result.Upstream = append(result.Upstream, dag.Edge{From: from})
		}
		return result
	}
	graph := dag.NewGraph(&dag.DAG{Tasks: []dag.Task{task("first"), task("quick", "first"), task("slow", "first"), task("last", "quick", "slow")}})
	run := &ops.Timeline{Run: ops.Run{StartedAt: minute(0)}, Graph: graph, Tasks: []ops.TimedTask{ran(0, 2), ran(5, 6), ran(2, 10), last}}
	for i := range run.Tasks {
		run.Tasks[i].TaskID = graph.Tasks[i].ID
	}
	return run
}

// ran returns a task with one attempt for each pair of start and end minutes. Only the last attempt succeeded.
func ran(minutes ...int) ops.TimedTask {
	task := ops.TimedTask{Task: ops.Task{State: models.TaskSuccess, StartedAt: minute(minutes[0]), EndedAt: minute(minutes[len(minutes)-1])}}
	for i := 0; i < len(minutes); i += 2 {
		task.Spans = append(task.Spans, ops.Span{Start: *minute(minutes[i]), End: minute(minutes[i+1]), Failed: i+2 < len(minutes)})
	}
	return task
}

func describeRows(g gantt) (rows []string) {
	for _, row := range g.Rows {
		rows = append(rows, fmt.Sprint(row.TaskID, " ", row.Critical, " ", row.Waited.Minutes(), " ", row.Ran.Minutes()))
	}
	return rows
}

func TestAGanttChartSeparatesWaitsAndFindsTheCriticalPath(t *testing.T) {
	g := ganttOf(diamond(ran(11, 12, 17, 20)), *minute(20), "", 0)
	assert.Equal(t, []string{"first true 0 2", "slow true 0 8", "quick false 3 1", "last true 6 4"}, describeRows(g))
	assert.Equal(t, []segment{{50, 50, "waited"}, {55, 5, "failed"}, {85, 15, "success"}}, g.Rows[3].Segments)
}

func TestATaskThatIsHeldUpEndsTheCriticalPath(t *testing.T) {
	g := ganttOf(diamond(ops.TimedTask{Task: ops.Task{State: models.TaskScheduled}}), *minute(30), models.TaskScheduled, 0)
	assert.Equal(t, []string{"last true 20 0"}, describeRows(g))
}

func TestProseMarksTimesAndCommandsAndNothingElse(t *testing.T) {
	assert.Equal(t,
		template.HTML(`&lt;b&gt; r__2026-01-05T00:00:00Z since <time datetime="2026-01-05T02:31:00Z">2026-01-05 02:31:00 UTC</time>: <code>a &amp; 2026-01-05T02:31:00Z</code>`),
		prose("<b> r__2026-01-05T00:00:00Z since 2026-01-05T02:31:00Z: `a & 2026-01-05T02:31:00Z`"))
}

func TestEveryStateHasAGlyphOfItsOwn(t *testing.T) {
	seen := map[string]bool{"": true}
	for _, state := range models.TaskStates() {
		assert.False(t, seen[glyph(state)], state)
		seen[glyph(state)] = true
	}
	assert.ElementsMatch(t, models.TaskStates(), statesByUrgency)
	for _, state := range models.RunStates() {
		assert.NotEmpty(t, glyph(state), state)
	}
}

func TestAReopenedRunIsDrawnFromThen(t *testing.T) {
	run := diamond(ran(51, 54))
	run.StartedAt = minute(50)
	g := ganttOf(run, *minute(54), "", 0)
	assert.Equal(t, []string{"first false 0 2", "slow false 0 8", "quick false 0 1", "last true 1 3"}, describeRows(g))
	assert.Empty(t, g.Rows[0].Segments)
}

func TestItemsThatRanBeforeARunWasReopenedAreNotCounted(t *testing.T) {
	run := diamond(ran(11, 20, 51, 54))
	run.StartedAt = minute(50)
	g := ganttOf(run, *minute(54), "", 0)
	assert.Equal(t, "last true 1 3", describeRows(g)[3])
	assert.Equal(t, []segment{{0, 100, "waited"}, {25, 75, "success"}}, g.Rows[3].Segments)
}
