package store

import (
	"context"
	"time"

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
	return s.write(ctx, func(tx *gorm.DB) error { return s.changeRun(tx, key, decide) })
}

func (s *Store) changeRun(tx *gorm.DB, key models.RunKey, decide func(plan.RunFacts) (plan.RunPlan, error)) error {
	facts, err := s.lockRun(tx, key)
	if err != nil {
		return wrap(err, "lock run %d", key)
	}
	decided, err := decide(facts)
	if err != nil {
		return err
	}
	if err := s.writeRunPlans(tx, []plan.RunPlan{decided}); err != nil {
		return wrap(err, "change run %s", facts.Run.RunID)
	}
	return note(tx, change{Kind: runChanged, RunKey: key})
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

// RunFilter selects runs. Its zero value selects all.
type RunFilter struct {
	Dag   models.DagID
	RunID models.RunID
	State models.RunState
	// From and To bound the logical date, both included.
	From, To time.Time
	// Limit is the most to return, or 0 for all.
	Limit int
}

// Runs returns runs, the one created last first.
func (s *Store) Runs(ctx context.Context, filter RunFilter) ([]models.DagRun, error) {
	query := s.read(ctx).Where(&models.DagRun{DagID: filter.Dag, RunID: models.RunID(cleanText(string(filter.RunID))), State: filter.State})
	if !filter.From.IsZero() {
		query = query.Where("logical_date >= ?", stored(filter.From))
	}
	if !filter.To.IsZero() {
		query = query.Where("logical_date <= ?", stored(filter.To))
	}
	if filter.Limit > 0 {
		query = query.Limit(filter.Limit)
	}
	var runs []models.DagRun
	err := query.Order("run_key DESC").Find(&runs).Error
	return runs, wrap(err, "list runs")
}

// RunsByKey returns those of the runs that exist.
func (s *Store) RunsByKey(ctx context.Context, keys []models.RunKey) ([]models.DagRun, error) {
	runs, err := findIn[models.DagRun](s.read(ctx), "run_key", keys)
	return runs, wrap(err, "read runs")
}

// LastRuns returns, for each DAG that has any, the run that was created last.
func (s *Store) LastRuns(ctx context.Context) ([]models.DagRun, error) {
	var runs []models.DagRun
	err := s.read(ctx).Where("run_key IN (SELECT (SELECT max(run_key) FROM dag_runs WHERE dag_id = dags.id) FROM dags)").Find(&runs).Error
	return runs, wrap(err, "list the latest runs")
}

// RunFacts returns a run with its version, instances and open attempts, as ChangeRun would find them.
func (s *Store) RunFacts(ctx context.Context, run *models.DagRun) (plan.RunFacts, error) {
	facts, err := s.runFacts(s.read(ctx), []models.DagRun{*run})
	if err == nil && len(facts) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return plan.RunFacts{}, wrap(err, "read run %s", run.RunID)
	}
	return facts[0], nil
}
