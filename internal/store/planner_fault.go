package store

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/dag"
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
		case Permanent(err) && !strings.HasPrefix(postgresCode(err), statementErrors):
			// A missing privilege or table would otherwise fail every run and lock every DAG.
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
// it ends the run and leaves its task instances as they are. Either way the DAG's failure alerts are sent.
func (t *Term) FailRun(ctx context.Context, key models.RunKey, cause *models.Cause) error {
	run, err := t.store.Runs.Get(ctx, key)
	if err != nil {
		return ignoreNotFound(err)
	}
	graph, err := t.graphForAlerts(ctx, run)
	if err != nil {
		return err
	}
	err = t.write(ctx, func(tx *gorm.DB) error {
		return t.changeRun(tx, key, func(facts plan.RunFacts) (plan.RunPlan, error) { return plan.Fail(facts, graph.Notify, cause, t.Now()) })
	})
	if Permanent(err) {
		err = t.writeWithAlerts(ctx, change{Kind: runChanged, RunKey: key}, plan.FailureAlerts(run, graph, cause, t.Now()),
			"UPDATE dag_runs SET state = 'failed', ending = '', cause = ?, reason = ?, ended_at = ?, revision = revision + 1 WHERE run_key = ? AND "+openRun,
			cause, sentence(cause), t.Now(), key)
	}
	return wrap(err, "fail run %d", key)
}

// graphForAlerts returns the version of a run, or the DAG's current version if the run's cannot be read.
func (t *Term) graphForAlerts(ctx context.Context, run *models.DagRun) (*dag.Graph, error) {
	graph, err := t.store.Versions.Graph(ctx, run.Version)
	if err != nil || graph.Unreadable == nil {
		return graph, err
	}
	current, err := t.store.Dags.Get(ctx, run.DagID)
	if err != nil {
		return nil, err
	}
	return current.Graph, nil
}

// LockDag locks a DAG that the scheduler cannot schedule, and sends its failure alerts. An earlier lock is kept.
func (t *Term) LockDag(ctx context.Context, id models.DagID, reason string) error {
	d, err := t.store.Dags.Get(ctx, id)
	if err != nil {
		return ignoreNotFound(err)
	}
	now := t.Now()
	lock := models.Lock{By: "the scheduler", At: now, Reason: reason}
	text, _ := json.Marshal(lock) // Encoding strings and the current time cannot fail.
	cause := models.Causef("the scheduler has locked the DAG, which gets no runs until `tideway dags unlock`").Because(models.Causef("%s", reason))
	noRun := &models.DagRun{DagID: id, LogicalDate: now, IntervalStart: now, IntervalEnd: now}
	return wrap(t.writeWithAlerts(ctx, change{Kind: dagChanged, DagID: id}, plan.FailureAlerts(noRun, d.Graph, cause, now),
		"UPDATE dags SET revision = revision + 1, locked = ? WHERE id = ? AND locked IS NULL", string(text), id), "lock DAG %s", id)
}

// writeWithAlerts runs a statement. If the statement changes a row, the change and the alerts are recorded with it.
func (t *Term) writeWithAlerts(ctx context.Context, c change, alerts plan.Alerts, statement string, args ...any) error {
	return ignoreNotFound(t.write(ctx, func(tx *gorm.DB) error {
		if err := needRows(tx.Exec(statement, args...)); err != nil {
			return err
		}
		if err := writeAlerts(tx, alerts); err != nil {
			return err
		}
		return recordChange(tx, c)
	}))
}
