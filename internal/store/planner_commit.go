package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// ErrPlanWritten is wrapped by an error that Commit meets after its transaction, while it reads the facts to return.
var ErrPlanWritten = errors.New("the plan was written")

// Commit writes a plan and deletes the changes that it was made from, in one transaction. The caller must apply the
// returned facts to the planner: the new runs, the rows whose part of the plan was stale, and the answers to the plan's
// questions. After an error it is unknown what was written, so the caller must begin a new term.
func (t *Term) Commit(ctx context.Context, p *plan.Plan, changes *Changes) (facts plan.Facts, err error) {
	var stale rowsToRead
	if p.Writes() || len(changes.ids) > 0 {
		err = t.transact(ctx, func(tx *gorm.DB) (err error) {
			if facts.Runs, stale, err = t.writePlan(tx, p); err != nil {
				return err
			}
			return execIn(tx, "DELETE FROM changes WHERE id IN ?", changes.ids)
		})
	}
	if err != nil {
		return facts, wrap(err, "write the plan")
	}
	if len(p.Lose) > 0 || slices.ContainsFunc(p.Runs, func(run plan.RunPlan) bool { return len(run.Stops)+len(run.Park)+len(run.Marks) > 0 }) {
		t.waker.wake()
	}
	if err = t.loadFacts(ctx, stale, &facts); err == nil {
		facts.Answers, err = t.store.Planner.Answer(ctx, p.Questions)
	}
	if err != nil {
		return facts, fmt.Errorf("%w, but a read failed: %w", ErrPlanWritten, err)
	}
	return facts, nil
}

func (s *database) writePlan(tx *gorm.DB, p *plan.Plan) (created []plan.RunFacts, stale rowsToRead, err error) {
	dags, staleDags, err := lockRevisions(tx, "dags", "id", p.Dags, func(p *plan.DagPlan) (models.DagID, int64) { return p.Dag.ID, p.Dag.Revision })
	if err != nil {
		return nil, stale, err
	}
	runs, staleRuns, err := lockRevisions(tx, "dag_runs", "run_key", p.Runs, func(p *plan.RunPlan) (models.RunKey, int64) { return p.Run.Key, p.Run.Revision })
	if err != nil {
		return nil, stale, err
	}
	stale = rowsToRead{dags: staleDags, runs: staleRuns}
	if slices.ContainsFunc(p.Runs, func(run plan.RunPlan) bool { return run.Frees && slices.Contains(stale.runs, run.Run.Key) }) {
		for i := range dags {
			stale.dags = append(stale.dags, dags[i].Dag.ID)
		}
		for i := range runs {
			stale.runs = append(stale.runs, runs[i].Run.Key)
		}
		dags, runs = nil, nil
	}
	// DAGs are written first, so that a run which uses up a DAG's asset marks does not delete the marks that this plan
	// adds.
	var launches []plan.Launch
	for i := range dags {
		fresh, err := skipInheritedTicks(tx, &dags[i])
		if err == nil {
			err = writeDagPlan(tx, &dags[i])
		}
		if err != nil {
			return nil, stale, err
		}
		launches = append(launches, fresh...)
	}
	if err := s.writeRunPlans(tx, runs); err != nil {
		return nil, stale, err
	}
	for i := range runs {
		children, err := s.reopenChildren(tx, runs[i].Children, &stale)
		if err != nil {
			return nil, stale, err
		}
		launches = append(launches, children...)
	}
	if created, err = createRuns(tx, launches); err != nil {
		return nil, stale, err
	}
	return created, stale, s.loseExpired(tx, p.Lose)
}

// lockRevisions locks the rows that plans were made from. It returns the plans whose row still has the same revision,
// and the keys of the stale ones.
func lockRevisions[Plan any, Key comparable](tx *gorm.DB, table, column string, plans []Plan, basis func(*Plan) (Key, int64)) (valid []Plan, stale []Key, err error) {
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
			stale = append(stale, key)
		}
	}
	return valid, stale, nil
}

func writeDagPlan(tx *gorm.DB, p *plan.DagPlan) error {
	if err := tx.Exec("UPDATE dags SET last_tick = ? WHERE id = ?", p.Dag.LastTick, p.Dag.ID).Error; err != nil {
		return err
	}
	if p.UsesMarks {
		if err := tx.Exec("DELETE FROM asset_marks WHERE dag_id = ?", p.Dag.ID).Error; err != nil {
			return err
		}
	}
	if err := writeAlerts(tx, p.Alerts); err != nil {
		return err
	}
	return insertNew(tx, p.Dropped)
}

// reopenChildren reopens the runs of retried sub-DAGs, and adds them to reread. It returns the sub-DAG runs that must
// be created, which include any that retention has deleted.
func (s *database) reopenChildren(tx *gorm.DB, children []plan.Launch, reread *rowsToRead) (fresh []plan.Launch, err error) {
	for _, child := range children {
		var keys []models.RunKey
		if child.Reopens {
			err = tx.Table("dag_runs").Where("dag_id = ? AND run_id = ?", child.Run.DagID, child.Run.RunID).Clauses(forUpdate).Pluck("run_key", &keys).Error
		}
		if len(keys) == 0 {
			fresh = append(fresh, child)
		} else {
			reread.runs = append(reread.runs, keys[0])
			err = s.changeRun(tx, keys[0], func(facts plan.RunFacts) (plan.RunPlan, error) { return plan.Reopen(facts, &child), nil })
		}
		if err != nil {
			return nil, err
		}
	}
	return fresh, nil
}

// createRuns creates each run unless its id or its tick already has one.
func createRuns(tx *gorm.DB, launches []plan.Launch) ([]plan.RunFacts, error) {
	var created []plan.RunFacts
	var instances []models.TaskInstance
	// The runs are inserted one by one, since gorm mixes up the returned keys of a batch in which a row is skipped.
	for _, l := range launches {
		result := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&l.Run)
		if result.Error != nil {
			return nil, result.Error
		}
		if result.RowsAffected == 1 {
			facts := plan.RunFacts{Run: l.Run, Graph: l.Graph, Instances: plan.NewInstances(l.Run.Key, l.Graph)}
			created = append(created, facts)
			instances = append(instances, facts.Instances...)
		}
	}
	return created, insert(tx, instances)
}

// writeRunPlans writes the plans, except for their Children. The caller must have locked the runs.
func (s *database) writeRunPlans(tx *gorm.DB, plans []plan.RunPlan) error {
	var instances []models.TaskInstance
	var started, updated []models.Attempt
	var marks []models.AssetMark
	var alerts plan.Alerts
	for i := range plans {
		p := &plans[i]
		instances, marks = append(instances, p.Instances...), append(marks, p.Marks...)
		started, updated = append(started, p.Start...), append(updated, p.Update...)
		alerts.Notifications, alerts.Misses = append(alerts.Notifications, p.Notifications...), append(alerts.Misses, p.Misses...)
		if p.RunChanged {
			if err := updateRun(tx, &p.Run); err != nil {
				return err
			}
		}
		for _, key := range p.Park {
			if err := tx.Exec("UPDATE attempts SET state = 'waiting' WHERE ? AND state = 'queued'", isAttempt(key)).Error; err != nil {
				return err
			}
		}
		if err := s.stopAttempts(tx, p.Stops); err != nil {
			return err
		}
	}
	if err := insert(tx.Clauses(clause.OnConflict{UpdateAll: true}), instances); err != nil {
		return err
	}
	// Updates are written before new attempts, because a task instance may have only one open attempt.
	if err := insert(tx.Clauses(clause.OnConflict{UpdateAll: true}), updated); err != nil {
		return err
	}
	if err := insert(tx, started); err != nil {
		return err
	}
	if err := writeAlerts(tx, alerts); err != nil {
		return err
	}
	return markAssets(tx, marks)
}

func updateRun(tx *gorm.DB, run *models.DagRun) error {
	lapsed, _ := json.Marshal(run.Lapsed) // A list of numbers always encodes.
	var parent *string
	if run.Parent != nil {
		text, _ := json.Marshal(run.Parent) // Ids and the dates of a run always encode.
		parent = new(string(text))
	}
	return tx.Exec(`
		UPDATE dag_runs SET state = ?, ending = ?, cause = ?, reason = ?, version = ?, tree = ?, params = ?, backfill = ?, ignore_past = ?,
			outputs = ?, worker = ?, pinned_to = ?, deadline_watch = ?, lapsed = ?, reruns = ?, started_at = ?, ended_at = ?, parent = ?
		WHERE run_key = ?`,
		run.State, run.Ending, run.Cause, sentence(run.Cause), run.Version, run.Tree, run.Params, run.Backfill, run.IgnorePast,
		run.Outputs, run.Worker, run.PinnedTo, run.DeadlineWatch, string(lapsed), run.Reruns, run.StartedAt, run.EndedAt, parent, run.Key).Error
}

// markAssets writes asset marks, except for DAGs that have been deleted meanwhile.
func markAssets(tx *gorm.DB, marks []models.AssetMark) error {
	for mark := range setOf(marks) {
		err := tx.Exec("INSERT INTO asset_marks (dag_id, asset) SELECT id, ? FROM dags WHERE id = ? ON CONFLICT DO NOTHING", mark.Asset, mark.DagID).Error
		if err == nil {
			err = recordChange(tx, change{Kind: dagChanged, DagID: mark.DagID})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
