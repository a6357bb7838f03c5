package store

import (
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

var errRollBack = errors.New("roll back")

// FindRefused returns the runs and DAGs whose part of a plan the database refuses for good. Call it after Commit has
// failed with a permanent error. It tries each part on its own, and writes nothing.
func (t *Term) FindRefused(ctx context.Context, p *plan.Plan) (refused []plan.Subject, err error) {
	try := func(subject plan.Subject, part plan.Plan) error {
		err := t.transact(ctx, func(tx *gorm.DB) error {
			if _, _, err := t.writePlan(tx, &part); err != nil {
				return err
			}
			return errRollBack
		})
		switch {
		case errors.Is(err, errRollBack):
		case Permanent(err):
			refused = append(refused, subject)
		default:
			return err
		}
		return nil
	}
	for i := 0; i < len(p.Dags) && err == nil; i++ {
		err = try(plan.Subject{Dag: p.Dags[i].Dag.ID}, plan.Plan{Dags: p.Dags[i : i+1]})
	}
	for i := 0; i < len(p.Runs) && err == nil; i++ {
		err = try(plan.Subject{Run: p.Runs[i].Run.Key}, plan.Plan{Runs: p.Runs[i : i+1]})
	}
	return refused, wrap(err, "look for the refused part of the plan")
}

// FailRun fails a run that the scheduler cannot carry on, as plan.Fail decides. If the database refuses those rows too,
// it ends the run and leaves its task instances as they are. A run that has ended or is gone is no error.
func (t *Term) FailRun(ctx context.Context, key models.RunKey, cause *models.Cause) error {
	err := t.write(ctx, func(tx *gorm.DB) error {
		return t.changeRun(tx, key, func(facts plan.RunFacts) (plan.RunPlan, error) { return plan.Fail(facts, cause, t.Now()) })
	})
	if Permanent(err) {
		err = t.write(ctx, func(tx *gorm.DB) error {
			err := tx.Exec("UPDATE dag_runs SET state = 'failed', ending = '', cause = ?, reason = ?, ended_at = ?, revision = revision + 1 WHERE run_key = ? AND "+openRun,
				cause, sentence(cause), t.Now(), key).Error
			if err != nil {
				return err
			}
			return recordChange(tx, change{Kind: runChanged, RunKey: key})
		})
	}
	return wrap(err, "fail run %d", key)
}
