package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// ErrQueueFull says that a DAG has as many queued runs as it may.
var ErrQueueFull = errors.New("too many runs are queued")

// Create stores a run with its task instances, and sets its key. It fails with ErrExists if the id is taken, with
// ErrQueueFull if the DAG has maxQueued queued runs, and with a plan.LockedError if the DAG is locked. A run that is to
// be skipped while another is open fails with ErrOpenRuns.
func (s Runs) Create(ctx context.Context, run *models.DagRun, graph *dag.Graph, maxQueued int) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		// The lock on the DAG serialises triggers, so that the checks below cannot race.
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
			if err := needNoOpenRun(tx, "dag_id = ?", run.DagID); err != nil {
				return err
			}
		}
		if err := replanSkippingTick(tx, run.DagID); err != nil {
			return err
		}
		if err := tx.Create(run).Error; err != nil {
			return err
		}
		if err := insert(tx, plan.NewInstances(run.Key, graph)); err != nil {
			return err
		}
		return recordChange(tx, change{Kind: runChanged, RunKey: run.Key})
	}), "create run %s of %s", run.RunID, run.DagID)
}

// Change carries out a person's action on a run. It locks the run, writes the plan that decide returns, and raises the
// run's revision, so that any plan which the scheduler is making for it becomes stale. An error of decide is returned
// as it is.
func (s Runs) Change(ctx context.Context, key models.RunKey, decide func(plan.RunFacts) (plan.RunPlan, error)) error {
	return s.ChangeMany(ctx, []models.RunKey{key}, decide)
}

// ChangeMany is like Change for several runs, and changes all of them or none.
func (s Runs) ChangeMany(ctx context.Context, keys []models.RunKey, decide func(plan.RunFacts) (plan.RunPlan, error)) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		// The scheduler locks runs in this order too, so that neither can deadlock the other.
		for _, key := range slices.Sorted(slices.Values(keys)) {
			if err := s.changeRun(tx, key, decide); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *database) changeRun(tx *gorm.DB, key models.RunKey, decide func(plan.RunFacts) (plan.RunPlan, error)) error {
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
	return recordChange(tx, change{Kind: runChanged, RunKey: key})
}

func (s *database) lockRun(tx *gorm.DB, key models.RunKey) (plan.RunFacts, error) {
	var runs []models.DagRun
	if err := tx.Raw("UPDATE dag_runs SET revision = revision + 1 WHERE run_key = ? RETURNING *", key).Scan(&runs).Error; err != nil {
		return plan.RunFacts{}, err
	}
	return s.onlyRunFacts(tx, runs)
}

// onlyRunFacts returns the facts of the single run in runs. It fails with ErrNotFound if runs is empty.
func (s *database) onlyRunFacts(db *gorm.DB, runs []models.DagRun) (plan.RunFacts, error) {
	facts, err := s.runFacts(db, runs)
	if len(facts) == 0 {
		return plan.RunFacts{}, cmp.Or(err, ErrNotFound)
	}
	return facts[0], nil
}

// Facts returns a run with its version, task instances and open attempts, as Change would find them.
func (s Runs) Facts(ctx context.Context, run *models.DagRun) (plan.RunFacts, error) {
	facts, err := s.onlyRunFacts(s.read(ctx), []models.DagRun{*run})
	return facts, wrap(err, "read run %s", run.RunID)
}

func (s Runs) Get(ctx context.Context, key models.RunKey) (*models.DagRun, error) {
	return takePointer[models.DagRun](s.read(ctx).Where("run_key = ?", key), "read run %d", key)
}
