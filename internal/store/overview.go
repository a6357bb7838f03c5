package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

// RecentRuns returns the latest runs of each of some DAGs, the oldest first.
func (s *Store) RecentRuns(ctx context.Context, ids []models.DagID, each int) ([]models.DagRun, error) {
	const latest = "FROM dag_runs WHERE dag_id = d.id ORDER BY run_key DESC LIMIT ?"
	join := "CROSS JOIN LATERAL (SELECT * " + latest + ") r"
	if s.Embedded() {
		join = "JOIN dag_runs r ON r.run_key IN (SELECT run_key " + latest + ")"
	}
	runs, err := findIn[models.DagRun](s.read(ctx).Table("dags d").Select("r.*").Joins(join, each).Order("r.run_key"), "d.id", ids)
	return runs, wrap(err, "list the recent runs")
}

// StandingFailures returns the failed runs that are the newest result of a DAG, or with "" of any: by when they were
// created or by their logical date, so that to run an old date again hides nothing. The newest comes first.
func (s *Store) StandingFailures(ctx context.Context, id models.DagID, window Window) ([]models.DagRun, error) {
	// The || keeps the index on states out of the plan, by which it would cost the length of the history.
	const newest = `SELECT (SELECT run_key FROM dag_runs WHERE dag_id = dags.id AND state || '' IN ('success', 'failed') ORDER BY %s run_key DESC LIMIT 1)
		FROM dags WHERE %s`
	dags := "NOT missing"
	if id != "" {
		dags = "id = @id"
	}
	results := fmt.Sprintf(newest, "", dags) + " UNION ALL " + fmt.Sprintf(newest, "logical_date DESC,", dags)
	var runs []models.DagRun
	query := s.read(ctx).Clauses(clause.Where{Exprs: []clause.Expression{
		clause.NamedExpr{SQL: "run_key IN (" + results + ") AND state || '' = 'failed'", Vars: []any{sql.Named("id", id)}},
	}})
	err := window.apply(query, "run_key", ofProjects).Find(&runs).Error
	return runs, wrap(err, "list the latest failures")
}

// IdleAttempt is an attempt that waits for a person or for another DAG.
type IdleAttempt struct {
	models.Attempt
	DagID models.DagID
	RunID models.RunID
}

// IdleAttempts returns those in some projects, or with nil in all, the oldest first.
func (s *Store) IdleAttempts(ctx context.Context, projects []models.ProjectName) ([]IdleAttempt, error) {
	query := s.read(ctx).Table("attempts a").Select("a.*, r.dag_id, r.run_id").Joins("JOIN dag_runs r ON r.run_key = a.run_key").
		Where("a." + openAttempt + " AND a.phase = 'idle' AND a.wake_at IS NULL AND a.stop_reason = ''").Order("a.queued_at")
	if projects != nil {
		query = query.Where(ofProjects, projects)
	}
	var attempts []IdleAttempt
	err := query.Scan(&attempts).Error
	return attempts, wrap(err, "list the waiting attempts")
}

// Outcome is how a task has fared in a run. A mapped task has one for all its items.
type Outcome struct {
	Run                models.RunKey
	Task               models.TaskID
	State              models.TaskState
	Excused            bool
	StartedAt, EndedAt *time.Time
}

// Outcomes returns those of all tasks in some runs.
func (s *Store) Outcomes(ctx context.Context, runs []models.RunKey) (outcomes []Outcome, err error) {
	// There are tens of thousands, for which gorm's reflection would take most of the time.
	rows, err := s.read(ctx).Raw("SELECT run_key, task_id, state, excused, started_at, ended_at FROM task_instances WHERE run_key IN ? AND map_index = ?", runs, models.NoIndex).Rows()
	if err != nil {
		return nil, wrap(err, "read the results of tasks")
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		var o Outcome
		err = rows.Scan(&o.Run, &o.Task, &o.State, &o.Excused, &o.StartedAt, &o.EndedAt)
		outcomes = append(outcomes, o)
	}
	return outcomes, wrap(cmp.Or(err, rows.Err()), "read the results of tasks")
}

// WholeInstances returns the instances of a run that have no index, without their outputs.
func (s *Store) WholeInstances(ctx context.Context, run models.RunKey) ([]models.TaskInstance, error) {
	var instances []models.TaskInstance
	err := s.read(ctx).Omit("outputs").Where("run_key = ? AND map_index = ?", run, models.NoIndex).Find(&instances).Error
	return instances, wrap(err, "list the tasks of run %d", run)
}

// CountItems returns how many items of each mapped task of a run are in each state.
func (s *Store) CountItems(ctx context.Context, run models.RunKey) ([]Tally, error) {
	var tallies []Tally
	err := s.read(ctx).Raw("SELECT i.task_id AS name, i.state, count(*) AS count FROM task_instances i WHERE i.run_key = ? AND i.map_index >= 0 AND "+counted+
		" GROUP BY i.task_id, i.state", run).Scan(&tallies).Error
	return tallies, wrap(err, "count the items of run %d", run)
}

// Items returns up to limit items of a mapped task from an index on, in one state unless that is "".
func (s *Store) Items(ctx context.Context, whole *models.TaskInstance, state models.TaskState, from, limit int) ([]models.TaskInstance, error) {
	var items []models.TaskInstance
	err := s.read(ctx).Where(&models.TaskInstance{State: state}).
		Where("run_key = ? AND task_id = ? AND map_index >= ? AND map_index < ?", whole.RunKey, whole.TaskID, min(from, whole.Items), whole.Items).
		Order("map_index").Limit(limit).Find(&items).Error
	return items, wrap(err, "list the items of task %s", whole.TaskID)
}

// AttemptTimes returns when and how the attempts of a run's tasks began and ended, by number. It leaves out those of items.
func (s *Store) AttemptTimes(ctx context.Context, run models.RunKey) ([]models.Attempt, error) {
	var attempts []models.Attempt
	err := s.read(ctx).Select("task_id, number, state, reason, started_at, ended_at").Where("run_key = ? AND map_index = ?", run, models.NoIndex).
		Order("number").Find(&attempts).Error
	return attempts, wrap(err, "list the attempts of run %d", run)
}

// ItemTimes is AttemptTimes for up to limit attempts of items that have started, the earliest first.
func (s *Store) ItemTimes(ctx context.Context, run models.RunKey, limit int) ([]models.Attempt, error) {
	var attempts []models.Attempt
	err := s.read(ctx).Select("task_id, state, started_at, ended_at").Where("run_key = ? AND map_index >= 0 AND started_at IS NOT NULL", run).
		Limit(limit).Find(&attempts).Error
	slices.SortFunc(attempts, func(a, b models.Attempt) int { return a.StartedAt.Compare(*b.StartedAt) })
	return attempts, wrap(err, "list the attempts of run %d", run)
}

// Versions returns the versions that are kept of a DAG, the newest first, without what they compile to. It leaves out
// those of an earlier DAG with the same id.
func (s *Store) Versions(ctx context.Context, d *models.Dag) ([]models.DagVersion, error) {
	var versions []models.DagVersion
	err := s.read(ctx).Omit("compiled").Where("dag_id = ? AND (hash = ? OR created_at >= ?)", d.ID, d.Version, d.CreatedAt).
		Order("created_at DESC").Find(&versions).Error
	return versions, wrap(err, "list the versions of %s", d.ID)
}
