package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const tasksPerPage = 200

// gantt is the Gantt chart of a run. Its measures are in percent of the run's duration.
type gantt struct {
	Rows []ganttRow
	// Ticks label the axis with the time since the run began.
	Ticks []tick
	// Later is the index of the first row of the next page, or 0 on the last page.
	Later int
}

type ganttRow struct {
	*ops.TimedTask
	Ref      ops.TaskRef
	Critical bool
	// Earlier is set if the task ended before a retry or a clear reopened the run, so that it lies outside the chart.
	Earlier bool
	Counts  string
	// Waited is the time between the task becoming ready and its end during which it did not run.
	Waited, Ran time.Duration
	Segments    []segment
}

// ganttOf returns one page of a run's Gantt chart, starting at the row with the index first. Rows are ordered by start
// time. If state is not "", only tasks in that state are shown.
func ganttOf(run *ops.Timeline, now time.Time, state models.TaskState, first int) (g gantt) {
	// If a finished run was reopened, as by a retry, the axis starts there. Tasks that ended earlier get no bar.
	axis := scale{from: *cmp.Or(run.StartedAt, &run.CreatedAt), to: *cmp.Or(run.EndedAt, &now)}
	for since, step := time.Duration(0), tickStep(axis.to.Sub(axis.from)); axis.at(axis.from.Add(since)) < 92; since += step {
		g.Ticks = append(g.Ticks, tick{X: axis.at(axis.from.Add(since)), Label: duration(since)})
	}
	critical := criticalPath(run, axis.to)
	for _, i := range run.Graph.Order() {
		if task := &run.Tasks[i]; state == "" || task.State == state {
			g.Rows = append(g.Rows, ganttRow{TimedTask: task, Ref: task.In(run.Ref()), Critical: critical[i] && !endedBefore(task, axis.from), Earlier: endedBefore(task, axis.from)})
		}
	}
	slices.SortStableFunc(g.Rows, func(a, b ganttRow) int { return cmp.Or(a.StartedAt, &axis.to).Compare(*cmp.Or(b.StartedAt, &axis.to)) })
	if g.Rows = g.Rows[min(first, len(g.Rows)):]; len(g.Rows) > tasksPerPage {
		g.Rows, g.Later = g.Rows[:tasksPerPage], first+tasksPerPage
	}
	for i := range g.Rows {
		g.Rows[i].measure(run, axis)
	}
	return g
}

func endedBefore(task *ops.TimedTask, t time.Time) bool {
	return task.EndedAt != nil && task.EndedAt.Before(t)
}

// becameReady reports whether a task's dependencies were met, so that it has started or is waiting to start.
func becameReady(task *ops.TimedTask) bool {
	return task.State != models.TaskPending && (task.StartedAt != nil || !task.State.Finished())
}

// lastUpstream returns the index of the upstream task that ended last before the task started, or -1. If a member of a
// block has no upstream tasks, the block's upstream tasks are used.
func lastUpstream(run *ops.Timeline, task int) int {
	if block, inside := run.Graph.Index(run.Graph.Tasks[task].Within); inside && len(run.Graph.Tasks[task].Upstream) == 0 {
		return lastUpstream(run, block)
	}
	last, started := -1, run.Tasks[task].StartedAt
	for _, edge := range run.Graph.Tasks[task].Upstream {
		at, _ := run.Graph.Index(edge.From)
		if ended := run.Tasks[at].EndedAt; ended != nil && (started == nil || !ended.After(*started)) && (last < 0 || ended.After(*run.Tasks[last].EndedAt)) {
			last = at
		}
	}
	return last
}

// criticalPath returns the task that ends last, that task's lastUpstream, and so on back to the start.
func criticalPath(run *ops.Timeline, now time.Time) dag.TaskSet {
	endOf := func(i int) time.Time { return *cmp.Or(run.Tasks[i].EndedAt, &now) }
	lastAmong := func(tasks []int) int {
		last := -1
		for _, i := range tasks {
			if becameReady(&run.Tasks[i]) && (last < 0 || !endOf(i).Before(endOf(last))) {
				last = i
			}
		}
		return last
	}
	path := dag.TaskSet{}
	for last := lastAmong(run.Graph.Order()); last >= 0; {
		// A block only contains other tasks and does no work itself, so follow the member that ended last.
		if member := lastAmong(run.Graph.Members(last)); member >= 0 {
			last = member
		} else {
			path[last], last = true, lastUpstream(run, last)
		}
	}
	return path
}

func (row *ganttRow) measure(run *ops.Timeline, axis scale) {
	row.Counts = describeCounts(row.Items)
	if !becameReady(row.TimedTask) {
		return
	}
	at, _ := run.Graph.Index(row.TaskID)
	ready := axis.from
	if before := lastUpstream(run, at); before >= 0 && !endedBefore(&run.Tasks[before], ready) {
		ready = *run.Tasks[before].EndedAt
	}
	end := *cmp.Or(row.EndedAt, &axis.to)
	row.Segments = []segment{axis.segment(ready, end, "waited")}
	// Sensors and waits never count as running: all their time is waiting.
	if !slices.Contains([]dag.Kind{dag.SensorTask, dag.TimeWait, dag.DagWait, dag.ApprovalWait}, row.Kind) {
		for _, span := range row.Spans {
			class, until := string(row.State), *cmp.Or(span.End, &axis.to)
			if until.Before(axis.from) && !row.Earlier {
				continue
			}
			if span.Failed {
				class = string(models.TaskFailed)
			}
			row.Ran, row.Segments = row.Ran+until.Sub(span.Start), append(row.Segments, axis.segment(span.Start, until, class))
		}
	}
	row.Waited = end.Sub(ready) - row.Ran
	if row.Earlier {
		row.Waited, row.Segments = 0, nil
	}
}
