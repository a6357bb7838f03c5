package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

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

// List returns runs, the one created last first.
func (s Runs) List(ctx context.Context, filter RunFilter) ([]models.DagRun, error) {
	query := s.read(ctx).Where(&models.DagRun{DagID: filter.Dag, RunID: models.RunID(cleanText(string(filter.RunID))), State: filter.State, Kind: filter.Kind})
	if !filter.From.IsZero() {
		query = query.Where("logical_date >= ?", stored(filter.From))
	}
	if !filter.To.IsZero() {
		query = query.Where("logical_date <= ?", stored(filter.To))
	}
	return findAll[models.DagRun](filter.apply(query, "run_key", ofProjects), "list runs")
}

// Newest returns the run that List would return first, or nil.
func (s Runs) Newest(ctx context.Context, filter RunFilter) (*models.DagRun, error) {
	filter.Limit = 1
	runs, err := s.List(ctx, filter)
	if len(runs) == 0 {
		return nil, err
	}
	return &runs[0], err
}

// ByKey returns the runs with these keys, without those that do not exist.
func (s Runs) ByKey(ctx context.Context, keys []models.RunKey) ([]models.DagRun, error) {
	runs, err := findIn[models.DagRun](s.read(ctx), "run_key", keys)
	return runs, wrap(err, "read runs")
}

// Last returns, for each of these DAGs that has any, the run that was created last.
func (s Runs) Last(ctx context.Context, ids []models.DagID) ([]models.DagRun, error) {
	newest := s.read(ctx).Table("dags").Select("coalesce((SELECT max(run_key) FROM dag_runs WHERE dag_id = dags.id), 0)")
	keys, err := findIn[models.RunKey](newest, "id", ids)
	if err != nil {
		return nil, wrap(err, "list the latest runs")
	}
	return s.ByKey(ctx, keys)
}

// Recent returns the latest runs of each of some DAGs, the oldest first.
func (s Runs) Recent(ctx context.Context, ids []models.DagID, each int) ([]models.DagRun, error) {
	const latest = "FROM dag_runs WHERE dag_id = d.id ORDER BY run_key DESC LIMIT ?"
	join := "CROSS JOIN LATERAL (SELECT * " + latest + ") r"
	if s.Embedded() {
		join = "JOIN dag_runs r ON r.run_key IN (SELECT run_key " + latest + ")"
	}
	runs, err := findIn[models.DagRun](s.read(ctx).Table("dags d").Select("r.*").Joins(join, each).Order("r.run_key"), "d.id", ids)
	return runs, wrap(err, "list the recent runs")
}

// StandingFailures returns the failed runs that are their DAG's latest result, the newest first. An empty id means all
// DAGs. The latest run by creation and the latest by logical date both count, so that a successful run of an old date
// does not hide a failure.
func (s Runs) StandingFailures(ctx context.Context, id models.DagID, window Window) ([]models.DagRun, error) {
	// The || keeps the database from using the index on states, with which the query would read the whole history.
	const newest = `SELECT (SELECT run_key FROM dag_runs WHERE dag_id = dags.id AND state || '' IN ('success', 'failed') ORDER BY %s run_key DESC LIMIT 1)
		FROM dags WHERE %s`
	dags := "NOT missing"
	if id != "" {
		dags = "id = @id"
	}
	results := fmt.Sprintf(newest, "", dags) + " UNION ALL " + fmt.Sprintf(newest, "logical_date DESC,", dags)
	query := s.read(ctx).Clauses(clause.Where{Exprs: []clause.Expression{
		clause.NamedExpr{SQL: "run_key IN (" + results + ") AND state || '' = 'failed'", Vars: []any{sql.Named("id", id)}},
	}})
	return findAll[models.DagRun](window.apply(query, "run_key", ofProjects), "list the latest failures")
}

// At returns one page of a DAG's runs, the newest first, and the DAG's total number of runs.
func (s Runs) At(ctx context.Context, id models.DagID, offset, limit int) (runs []models.DagRun, total int64, err error) {
	if err = s.read(ctx).Model(&models.DagRun{}).Where("dag_id = ?", id).Count(&total).Error; err == nil {
		err = s.read(ctx).Where("dag_id = ?", id).Order("run_key DESC").Offset(offset).Limit(limit).Find(&runs).Error
	}
	return runs, total, wrap(err, "list the runs of %s", id)
}

// OpenKeys returns the keys of a DAG's open runs, the oldest first.
func (s Runs) OpenKeys(ctx context.Context, id models.DagID) ([]models.RunKey, error) {
	query := s.read(ctx).Raw("SELECT run_key FROM dag_runs WHERE "+openRun+" AND dag_id = ? ORDER BY run_key", id)
	return findAll[models.RunKey](query, "list the open runs of %s", id)
}
