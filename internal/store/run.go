package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// ErrQueueFull says that a DAG has as many queued runs as it may.
var ErrQueueFull = errors.New("too many runs are queued")

// CreateRun stores a run with its task instances, and sets its key. It fails with ErrExists when the DAG has a run
// with that id, with ErrQueueFull when it has maxQueued that are queued, and with ErrOpenRuns when it has any and the
// run is to be skipped then. A locked DAG gives a plan.LockedError.
func (s *Store) CreateRun(ctx context.Context, run *models.DagRun, graph *dag.Graph, maxQueued int) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		// The lock has triggers take turns.
		if err := needUnlocked(tx, run.DagID); err != nil {
			return err
		}
		var queued int64
		if err := tx.Model(&models.DagRun{}).Where("state = 'queued' AND dag_id = ?", run.DagID).Count(&queued).Error; err != nil {
			return err
		}
		if queued >= int64(maxQueued) {
			return ErrQueueFull
		}
		if run.Options.Concurrency == models.SkipIfOpen {
			if err := needNoOpenRun(tx, run.DagID); err != nil {
				return err
			}
		}
		if err := voidSkippingTick(tx, run.DagID); err != nil {
			return err
		}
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
	Window
	Dag   models.DagID
	RunID models.RunID
	State models.RunState
	Kind  models.RunKind
	// From and To bound the logical date, both included.
	From, To time.Time
}

// Runs returns runs, the one created last first.
func (s *Store) Runs(ctx context.Context, filter RunFilter) ([]models.DagRun, error) {
	query := s.read(ctx).Where(&models.DagRun{DagID: filter.Dag, RunID: models.RunID(cleanText(string(filter.RunID))), State: filter.State, Kind: filter.Kind})
	if !filter.From.IsZero() {
		query = query.Where("logical_date >= ?", stored(filter.From))
	}
	if !filter.To.IsZero() {
		query = query.Where("logical_date <= ?", stored(filter.To))
	}
	var runs []models.DagRun
	err := filter.apply(query, "run_key", ofProjects).Find(&runs).Error
	return runs, wrap(err, "list runs")
}

// NewestRun returns the run that Runs would list first, or nil.
func (s *Store) NewestRun(ctx context.Context, filter RunFilter) (*models.DagRun, error) {
	filter.Limit = 1
	runs, err := s.Runs(ctx, filter)
	if len(runs) == 0 {
		return nil, err
	}
	return &runs[0], err
}

// RunsByKey returns those of the runs that exist.
func (s *Store) RunsByKey(ctx context.Context, keys []models.RunKey) ([]models.DagRun, error) {
	runs, err := findIn[models.DagRun](s.read(ctx), "run_key", keys)
	return runs, wrap(err, "read runs")
}

// LastRuns returns, for each of these DAGs that has any, the run that was created last.
func (s *Store) LastRuns(ctx context.Context, ids []models.DagID) ([]models.DagRun, error) {
	newest := s.read(ctx).Table("dags").Select("coalesce((SELECT max(run_key) FROM dag_runs WHERE dag_id = dags.id), 0)")
	keys, err := findIn[models.RunKey](newest, "id", ids)
	if err != nil {
		return nil, wrap(err, "list the latest runs")
	}
	return s.RunsByKey(ctx, keys)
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

// RunsAt returns how many runs a DAG has, and up to limit of them from an offset on, the one created last first.
func (s *Store) RunsAt(ctx context.Context, id models.DagID, offset, limit int) (runs []models.DagRun, total int64, err error) {
	if err = s.read(ctx).Model(&models.DagRun{}).Where("dag_id = ?", id).Count(&total).Error; err == nil {
		err = s.read(ctx).Where("dag_id = ?", id).Order("run_key DESC").Offset(offset).Limit(limit).Find(&runs).Error
	}
	return runs, total, wrap(err, "list the runs of %s", id)
}

// OpenRunKeys returns those of a DAG's runs that have not ended, the oldest first.
func (s *Store) OpenRunKeys(ctx context.Context, id models.DagID) (keys []models.RunKey, err error) {
	err = s.read(ctx).Model(&models.DagRun{}).Where(openRun+" AND dag_id = ?", id).Order("run_key").Pluck("run_key", &keys).Error
	return keys, wrap(err, "list the open runs of %s", id)
}
