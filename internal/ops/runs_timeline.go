package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Timeline says when each task of a run was running. Its size does not grow with the items of mapped tasks.
type Timeline struct {
	Run
	Project models.ProjectName
	// Stopping is set while the run is being cancelled or failed. Missing is set if the DAG's file is gone.
	Stopping, Missing bool
	CreatedAt         time.Time
	Deadline          *time.Time
	// Graph is the version that the run is pinned to. Tasks has the same order as its tasks.
	Graph *dag.Graph
	Tasks []TimedTask
}

// TimedTask is a task of a Timeline, without its outputs.
type TimedTask struct {
	Task
	// Items counts the items of a mapped task by state.
	Items map[models.TaskState]int
	// Spans are the attempts that have started. For a mapped task they are the periods in which any item ran.
	Spans []Span
}

// Span is a period in which a task ran. End is nil while the task is still running.
type Span struct {
	Start time.Time
	End   *time.Time
	// Failed is set for an attempt that did not succeed.
	Failed bool
}

func (o Runs) Timeline(ctx context.Context, ref RunRef) (*Timeline, error) {
	found, err := o.findRun(ctx, ref, models.RoleRead)
	if err != nil {
		return nil, err
	}
	run, graph, v := found.run, found.graph, o.viewer(ctx)
	instances, instancesErr := o.store.Tasks.Whole(ctx, run.Key)
	items, itemsErr := o.store.Tasks.CountItems(ctx, run.Key)
	attempts, attemptsErr := o.store.Attempts.Times(ctx, run.Key)
	t := &Timeline{
		Run: v.run(run), Project: found.dag.Dag.Project, Stopping: run.Ending != "", Missing: found.dag.Dag.Missing, CreatedAt: run.CreatedAt,
		Graph: graph, Tasks: make([]TimedTask, len(graph.Tasks)),
	}
	if deadline, has := graph.DeadlineOf(run); has {
		t.Deadline = &deadline
	}
	for i, task := range v.wholeTasks(graph, instances) {
		t.Tasks[i].Task = task
	}
	for _, count := range items {
		if at, known := graph.Index(models.TaskID(count.Name)); known {
			if t.Tasks[at].Items == nil {
				t.Tasks[at].Items = map[models.TaskState]int{}
			}
			t.Tasks[at].Items[models.TaskState(count.State)] = count.Count
		}
	}
	// If mapped tasks have more attempts than this in all, each gets a single span from its start to its end.
	const mostItemAttempts = 2000
	ofItems, err := o.store.Attempts.ItemTimes(ctx, run.Key, mostItemAttempts+1)
	if len(ofItems) <= mostItemAttempts {
		attempts = append(attempts, ofItems...)
	}
	t.addSpans(attempts)
	return t, cmp.Or(instancesErr, itemsErr, attemptsErr, err)
}

// addSpans adds a span for each attempt, except for attempts from before their task was last cleared.
func (t *Timeline) addSpans(attempts []models.Attempt) {
	for i := range attempts {
		a := &attempts[i]
		if at, known := t.Graph.Index(a.TaskID); known && a.StartedAt != nil && t.Tasks[at].StartedAt != nil && !a.StartedAt.Before(*t.Tasks[at].StartedAt) {
			failed := a.State == models.AttemptFailed || a.State == models.AttemptLost
			t.Tasks[at].add(Span{Start: *a.StartedAt, End: a.EndedAt, Failed: failed})
		}
	}
	for i := range t.Tasks {
		if task := &t.Tasks[i]; len(task.Spans) == 0 && task.StartedAt != nil {
			task.Spans = []Span{{Start: *task.StartedAt, End: task.EndedAt, Failed: task.State == models.TaskFailed}}
		}
	}
}

// add appends a span, or merges it into the last span if they overlap.
func (t *TimedTask) add(span Span) {
	if len(t.Spans) == 0 || t.Spans[len(t.Spans)-1].End != nil && !span.Start.Before(*t.Spans[len(t.Spans)-1].End) {
		t.Spans = append(t.Spans, span)
		return
	}
	last := &t.Spans[len(t.Spans)-1]
	last.Failed = last.Failed || span.Failed
	if last.End != nil && (span.End == nil || span.End.After(*last.End)) {
		last.End = span.End
	}
}
