package store

import (
	"context"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Commit writes a plan and deletes the changes that it was made from, in one transaction. The planner
// must be given the result: the runs that were created, and the rows whose part of the plan was void.
// After an error, only a new term can know what was written.
func (t *Term) Commit(ctx context.Context, p *plan.Plan, news *News) (facts plan.Facts, err error) {
	if p.Empty() && len(news.ids) == 0 {
		return facts, nil
	}
	var void subjects
	err = t.transact(ctx, func(tx *gorm.DB) (err error) {
		dags, runs := p.Dags, p.Runs
		if dags, void.dags, err = lockDags(tx, dags); err != nil {
			return err
		}
		if runs, void.runs, err = lockRuns(tx, runs); err != nil {
			return err
		}
		if facts.Runs, err = writeDagPlans(tx, dags); err != nil {
			return err
		}
		if err := writeRunPlans(tx, runs); err != nil {
			return err
		}
		if err := t.store.loseExpired(tx, p.Lose); err != nil {
			return err
		}
		return news.delete(tx)
	})
	if err != nil {
		return facts, wrap(err, "write the plan")
	}
	if len(p.Lose) > 0 || slices.ContainsFunc(p.Runs, func(run plan.RunPlan) bool { return len(run.Stops)+len(run.Moves) > 0 }) {
		t.store.nudger.nudge()
	}
	err = t.store.loadFacts(ctx, void, &facts)
	return facts, err
}

func lockDags(tx *gorm.DB, plans []plan.DagPlan) ([]plan.DagPlan, []models.DagID, error) {
	return lockRevisions(tx, "dags", "id", plans, func(p *plan.DagPlan) (models.DagID, int64) { return p.Dag.ID, p.Dag.Revision })
}

func lockRuns(tx *gorm.DB, plans []plan.RunPlan) ([]plan.RunPlan, []models.RunKey, error) {
	return lockRevisions(tx, "dag_runs", "run_key", plans, func(p *plan.RunPlan) (models.RunKey, int64) { return p.Run.Key, p.Run.Revision })
}

// lockRevisions locks the rows that plans were made from, and parts the plans that still hold from
// the keys of those that are void.
func lockRevisions[Plan any, Key comparable](tx *gorm.DB, table, column string, plans []Plan, basis func(*Plan) (Key, int64)) (valid []Plan, void []Key, err error) {
	if len(plans) == 0 {
		return nil, nil, nil
	}
	type revision struct {
		Subject  Key
		Revision int64
	}
	keys := make([]Key, len(plans))
	for i := range plans {
		keys[i], _ = basis(&plans[i])
	}
	rows, err := findIn[revision](tx.Table(table).Select(column+" AS subject, revision").Order(column).Clauses(forUpdate), column, keys)
	if err != nil {
		return nil, nil, err
	}
	current := setOf(rows)
	for i := range plans {
		key, planned := basis(&plans[i])
		if _, holds := current[revision{key, planned}]; holds {
			valid = append(valid, plans[i])
		} else {
			void = append(void, key)
		}
	}
	return valid, void, nil
}

func writeDagPlans(tx *gorm.DB, plans []plan.DagPlan) ([]plan.RunFacts, error) {
	var created []plan.RunFacts
	var instances []models.TaskInstance
	for _, p := range plans {
		if err := tx.Exec("UPDATE dags SET last_tick = ? WHERE id = ?", p.Dag.LastTick, p.Dag.ID).Error; err != nil {
			return nil, err
		}
		if p.Dropped != nil {
			if err := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(p.Dropped).Error; err != nil {
				return nil, err
			}
		}
		// One by one, since gorm mixes up the returned keys of a batch in which a row is skipped.
		for _, run := range p.Runs {
			result := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&run)
			if result.Error != nil {
				return nil, result.Error
			}
			if result.RowsAffected == 1 {
				facts := plan.RunFacts{Run: run, Graph: p.Graph, Instances: plan.NewInstances(run.Key, p.Graph)}
				created = append(created, facts)
				instances = append(instances, facts.Instances...)
			}
		}
	}
	return created, insert(tx, instances)
}

// writeRunPlans needs the runs to be locked.
func writeRunPlans(tx *gorm.DB, plans []plan.RunPlan) error {
	var instances []models.TaskInstance
	var attempts []models.Attempt
	for i := range plans {
		p := &plans[i]
		instances = append(instances, p.Instances...)
		attempts = append(attempts, p.Start...)
		if p.RunChanged {
			if err := updateRun(tx, &p.Run); err != nil {
				return err
			}
		}
		if err := moveAttempts(tx, p.Moves); err != nil {
			return err
		}
		if err := stopAttempts(tx, p.Stops); err != nil {
			return err
		}
	}
	for i := range instances {
		instances[i].Reason = cleanText(instances[i].Reason)
	}
	if err := insert(tx.Clauses(clause.OnConflict{UpdateAll: true}), instances); err != nil {
		return err
	}
	return insert(tx, attempts)
}

func updateRun(tx *gorm.DB, run *models.DagRun) error {
	return tx.Exec("UPDATE dag_runs SET state = ?, ending = ?, reason = ?, started_at = ?, ended_at = ? WHERE run_key = ?",
		run.State, run.Ending, cleanText(run.Reason), run.StartedAt, run.EndedAt, run.Key).Error
}

// insert writes any number of rows, or none.
func insert[Row any](tx *gorm.DB, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	return tx.Create(rows).Error
}
