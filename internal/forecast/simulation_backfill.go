package forecast

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// maxBackfillDates bounds the dates of one backfill that are simulated.
const maxBackfillDates = 5000

type backfill struct {
	models.Backfill
	toDo []store.BackfillDate
	// open counts the backfill's open runs.
	open int
}

func (s *simulation) readBackfills(ctx context.Context) error {
	rows, err := s.Store.Backfills.List(ctx, models.Backfill{State: models.BackfillRunning}, store.Window{})
	for i := 0; i < len(rows) && err == nil; i++ {
		b := &backfill{Backfill: rows[i]}
		if b.toDo, err = s.Store.Backfills.DatesToDo(ctx, &b.Backfill, maxBackfillDates); s.dags[b.DagID] != nil {
			s.backfills = append(s.backfills, b)
		}
		if len(b.toDo) == maxBackfillDates && s.lists(b.DagID, s.projectOf(b.DagID)) {
			s.notes = append(s.notes, fmt.Sprintf("Only the next %d dates of the backfill of %s are played.", maxBackfillDates, b.DagID))
		}
	}
	for _, r := range s.runs {
		s.countForBackfill(r, +1)
	}
	return err
}

func (s *simulation) countForBackfill(r *run, sign int) {
	for _, b := range s.backfills {
		if b.ID == r.row.Backfill {
			b.open += sign
		}
	}
}

// advanceBackfills starts the next dates of each backfill, as the scheduler does through the store. A run that would be
// run again is simulated as a new run.
func (s *simulation) advanceBackfills() {
	for _, b := range s.backfills {
		for ; b.open < b.MaxActiveRuns && len(b.toDo) > 0 && s.dags[b.DagID].Dag.Lock == nil; b.toDo = b.toDo[1:] {
			date := &b.toDo[0]
			if plan.BackfillAction(b.Reprocess, date.RunState) == models.BackfillKeep || s.hasTick(b.DagID, date.LogicalDate) {
				continue
			}
			if launch, err := plan.BackfillLaunch(&b.Backfill, &date.BackfillDate, s.dags[b.DagID], s.now); err == nil {
				launch.Run.RunID = cmp.Or(date.RunID, launch.Run.RunID)
				s.createRun(launch)
			}
		}
	}
}
