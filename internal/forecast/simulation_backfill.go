package forecast

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// maxBackfillDates bounds the dates of one backfill that are played.
const maxBackfillDates = 5000

// backfill is one that is running.
type backfill struct {
	models.Backfill
	toDo []store.BackfillDate
	// open counts its open runs.
	open int
}

func (w *simulation) readBackfills(ctx context.Context) error {
	rows, err := w.Store.Backfills.List(ctx, models.Backfill{State: models.BackfillRunning}, store.Window{})
	for i := 0; i < len(rows) && err == nil; i++ {
		b := &backfill{Backfill: rows[i]}
		if b.toDo, err = w.Store.Backfills.DatesToDo(ctx, &b.Backfill, maxBackfillDates); w.dags[b.DagID] != nil {
			w.backfills = append(w.backfills, b)
		}
		if len(b.toDo) == maxBackfillDates && w.lists(b.DagID, w.projectOf(b.DagID)) {
			w.notes = append(w.notes, fmt.Sprintf("Only the next %d dates of the backfill of %s are played.", maxBackfillDates, b.DagID))
		}
	}
	for _, r := range w.runs {
		w.countForBackfill(r, +1)
	}
	return err
}

func (w *simulation) countForBackfill(r *run, sign int) {
	for _, b := range w.backfills {
		if b.ID == r.row.Backfill {
			b.open += sign
		}
	}
}

// advanceBackfills is Term.AdvanceBackfill. A run that is to go again is played as a new one.
func (w *simulation) advanceBackfills() {
	for _, b := range w.backfills {
		for ; b.open < b.MaxActiveRuns && len(b.toDo) > 0 && w.dags[b.DagID].Dag.Lock == nil; b.toDo = b.toDo[1:] {
			date := &b.toDo[0]
			if plan.BackfillAction(b.Reprocess, date.RunState) == models.BackfillKeep || w.hasTick(b.DagID, date.LogicalDate) {
				continue
			}
			if launch, err := plan.BackfillLaunch(&b.Backfill, &date.BackfillDate, w.dags[b.DagID], w.now); err == nil {
				launch.Run.RunID = cmp.Or(date.RunID, launch.Run.RunID)
				w.createRun(launch)
			}
		}
	}
}
