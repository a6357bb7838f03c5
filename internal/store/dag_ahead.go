package store

import (
	"slices"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Current ticks may run ahead of a catch-up, and so lie after the DAG's last tick. Their runs stay under the old id when
// the DAG's file is moved. The new id records these ticks as dropped, until its catch-up has skipped them.

// isAhead selects the dropped ticks t that the catch-up of their DAG has not reached.
const isAhead = "EXISTS (SELECT 1 FROM dags d WHERE d.id = t.dag_id AND (d.last_tick IS NULL OR d.last_tick < t.first_tick))"

// inheritTicksAhead records for heir the ticks that ran ahead under origin, or under an earlier id of origin.
func inheritTicksAhead(tx *gorm.DB, heir, origin models.DagID) error {
	var ticks []models.DroppedTicks
	if err := tx.Table("dropped_ticks t").Where("dag_id = ? AND "+isAhead, origin).Find(&ticks).Error; err != nil {
		return err
	}
	var runs []models.DagRun
	err := tx.Select("interval_end").Where("dag_id = ? AND kind = 'scheduled'", origin).
		Where("NOT EXISTS (SELECT 1 FROM dags WHERE id = dag_id AND last_tick >= interval_end)").Find(&runs).Error
	if err != nil {
		return err
	}
	for i := range runs {
		ticks = append(ticks, models.DroppedTicks{FirstTick: runs[i].IntervalEnd, LastTick: runs[i].IntervalEnd, Reason: "it ran before the DAG's file was moved or copied"})
	}
	for i := range ticks {
		ticks[i].DagID = heir
	}
	return insertNew(tx, ticks)
}

// skipInheritedTicks returns the runs of a plan, without those of ticks that ran under an earlier id of the DAG. It must
// be called before the plan's last tick is written.
func skipInheritedTicks(tx *gorm.DB, p *plan.DagPlan) ([]plan.Launch, error) {
	if p.Dag.Seed == "" {
		// Only a DAG that was moved or copied has a seed.
		return p.Runs, nil
	}
	var ran []models.DroppedTicks
	err := tx.Table("dropped_ticks t").Where("dag_id = ? AND "+isAhead, p.Dag.ID).Find(&ran).Error
	if err == nil && len(ran) > 0 {
		err = tx.Exec("DELETE FROM dropped_ticks AS t WHERE dag_id = ? AND first_tick <= ? AND "+isAhead, p.Dag.ID, p.Dag.LastTick).Error
	}
	return slices.DeleteFunc(slices.Clone(p.Runs), func(l plan.Launch) bool {
		return l.Run.Kind == models.ScheduledRun && slices.ContainsFunc(ran, func(t models.DroppedTicks) bool { return t.FirstTick.Equal(l.Run.IntervalEnd) })
	}), err
}
