package plan

import (
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// dependsOnPast is false for the teardowns of a run that is being stopped, which might else never end.
func (n *node) dependsOnPast() bool {
	return n.task.DependsOnPast && !n.run.row.IgnorePast && !n.retrying() && n.run.row.Ending == ""
}

func pastQuestion(n *node) Question {
	r := n.run
	return Question{
		Dag: r.row.DagID, Task: n.task.ID, To: stored(r.row.LogicalDate.Add(-time.Microsecond)), Latest: true,
		SkipManual: r.graph.Schedule.Catchup == timetable.CatchupAll,
	}
}

// pastAllows reports whether depends_on_past lets a task start.
func (s *State) pastAllows(n *node) bool {
	if n.dependsOnPast() {
		if previous, answered := s.ask(n, pastQuestion(n)); !answered || pastObstacle(previous) != "" {
			return false
		}
	}
	s.dismiss(n)
	return true
}

// pastObstacle says why the previous run holds a task back, or is "". A run that lacks the task does not.
func pastObstacle(previous []Finding) string {
	if len(previous) == 0 || previous[0].TaskState == "" || previous[0].taskPassed() {
		return ""
	}
	return fmt.Sprintf("it depends on its past, and its state in run %s is %s", previous[0].RunID, previous[0].TaskState)
}

func (f *Finding) taskPassed() bool {
	return f.TaskState == models.TaskSuccess || f.TaskState == models.TaskSkipped || f.Excused
}
