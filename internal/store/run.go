package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// CreateRun stores a run with its task instances, and sets its key. It fails with ErrExists when the
// DAG has a run with that id.
func (s *Store) CreateRun(ctx context.Context, run *models.DagRun, graph *dag.Graph) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if err := tx.Create(run).Error; err != nil {
			return err
		}
		if err := insert(tx, plan.NewInstances(run.Key, graph)); err != nil {
			return err
		}
		return note(tx, change{Kind: runChanged, RunKey: run.Key})
	}), "create run %s of %s", run.RunID, run.DagID)
}

// ChangeRun carries out an operator's action. It locks the run, writes what decide makes of it, and
// raises its revision, which voids any plan that the scheduler has under way. An error of decide is
// returned as it is.
func (s *Store) ChangeRun(ctx context.Context, key models.RunKey, decide func(plan.RunFacts) (plan.RunPlan, error)) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		facts, err := s.lockRun(tx, key)
		if err != nil {
			return wrap(err, "lock run %d", key)
		}
		decided, err := decide(facts)
		if err != nil {
			return err
		}
		if err := writeRunPlans(tx, []plan.RunPlan{decided}); err != nil {
			return wrap(err, "change run %s", facts.Run.RunID)
		}
		return note(tx, change{Kind: runChanged, RunKey: key})
	})
}

func (s *Store) lockRun(tx *gorm.DB, key models.RunKey) (plan.RunFacts, error) {
	var runs []models.DagRun
	if err := tx.Raw("UPDATE dag_runs SET revision = revision + 1 WHERE run_key = ? RETURNING *", key).Scan(&runs).Error; err != nil {
		return plan.RunFacts{}, err
	}
	facts, err := s.runFacts(tx, runs)
	if err != nil {
		return plan.RunFacts{}, err
	}
	if len(facts) == 0 {
		return plan.RunFacts{}, ErrNotFound
	}
	return facts[0], nil
}

// Run returns the run with this key.
func (s *Store) Run(ctx context.Context, key models.RunKey) (*models.DagRun, error) {
	var run models.DagRun
	if err := s.read(ctx).Take(&run, "run_key = ?", key).Error; err != nil {
		return nil, wrap(err, "read run %d", key)
	}
	return &run, nil
}
