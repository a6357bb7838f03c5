package plan

import (
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// dependsOnPast reports whether the instance must wait for the previous run. The teardowns of a run that is being
// stopped do not, or that run might never end.
func (ti *instance) dependsOnPast() bool {
	return ti.task.DependsOnPast && !ti.run.row.IgnorePast && !ti.retrying() && ti.run.row.Ending == ""
}

func pastQuestion(ti *instance) Question {
	r := ti.run
	return Question{
		Dag: r.row.DagID, Task: ti.task.ID, To: stored(r.row.LogicalDate.Add(-time.Microsecond)), Latest: true,
		SkipManual: r.graph.Schedule.Catchup == timetable.CatchupAll,
	}
}

// pastAllows reports whether depends_on_past lets a task start.
func (s *State) pastAllows(ti *instance) bool {
	if ti.dependsOnPast() {
		if previous, answered := s.ask(ti, pastQuestion(ti)); !answered || pastObstacle(previous) != "" {
			return false
		}
	}
	s.dropQuestion(ti)
	return true
}

// pastObstacle says why the previous run keeps a task from starting, or returns "". A previous run that lacks the task
// is no obstacle, or a new task could never run.
func pastObstacle(previous []FoundRun) string {
	if len(previous) == 0 || previous[0].TaskState == "" || previous[0].taskPassed() {
		return ""
	}
	return fmt.Sprintf("it depends on its past, and its state in run %s is %s", previous[0].RunID, previous[0].TaskState)
}

func (f *FoundRun) taskPassed() bool {
	return f.TaskState == models.TaskSuccess || f.TaskState == models.TaskSkipped || f.Excused
}
