package dagbag

import (
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// maxQuietCatchup is the number of runs that catchup: true may create without a warning.
const maxQuietCatchup = 100

// catchupWarning speaks up if a DAG would start many runs when it is first seen.
func catchupWarning(definition *dag.Definition, now time.Time) (dag.Problem, bool) {
	spec := definition.DAG.Schedule
	if spec.Catchup != timetable.CatchupAll {
		return dag.Problem{}, false
	}
	table, err := timetable.New(spec)
	if err != nil || len(table.Due(timetable.Cursor{Since: now}, now, maxQuietCatchup+1).Ticks) <= maxQuietCatchup {
		return dag.Problem{}, false
	}
	return dag.Problem{Position: definition.At, Message: fmt.Sprintf(
		"catchup: true starts more than %d runs when the DAG is first seen, one for each tick since %s: if that is not meant, move start_date or remove catchup",
		maxQuietCatchup, spec.Start.In(table.Zone()).Format(time.DateOnly))}, true
}
