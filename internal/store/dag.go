package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// ErrOpenRuns says that something cannot be done until a DAG's runs have ended.
var ErrOpenRuns = errors.New("the DAG has open runs")

// Get returns one DAG with its current version.
func (s Dags) Get(ctx context.Context, id models.DagID) (*plan.DagFacts, error) {
	var facts plan.Facts
	err := s.loadDags(ctx, []models.DagID{models.DagID(cleanText(string(id)))}, &facts)
	if len(facts.Dags) == 0 {
		return nil, wrap(cmp.Or(err, ErrNotFound), "read DAG %s", id)
	}
	return &facts.Dags[0], nil
}

// DagFilter selects DAGs. Its zero value selects all.
type DagFilter struct {
	// Projects selects the DAGs of these projects. Nil selects all DAGs, and an empty list selects none.
	Projects []models.ProjectName
	// After selects the DAGs whose id sorts after it, for paging.
	After models.DagID
	// Limit is the most to return, or 0 for all.
	Limit int
}

// List returns the DAGs that match the filter, ordered by id.
func (s Dags) List(ctx context.Context, filter DagFilter) ([]models.Dag, error) {
	query := s.read(ctx).Where("id > ?", cleanText(string(filter.After))).Order("id").Limit(cmp.Or(filter.Limit, -1))
	if filter.Projects != nil {
		query = query.Where("project IN ?", filter.Projects)
	}
	return findAll[models.Dag](query, "list DAGs")
}

// Facts returns the projects' DAGs with their current versions, except missing DAGs. Nil stands for all projects.
func (s Dags) Facts(ctx context.Context, projects []models.ProjectName) ([]plan.DagFacts, error) {
	query := s.read(ctx).Table("dags").Select("id").Where("NOT missing")
	if projects != nil {
		query = query.Where("project IN ?", projects)
	}
	ids, err := findAll[models.DagID](query, "list DAGs")
	if err != nil {
		return nil, err
	}
	var facts plan.Facts
	err = s.loadDags(ctx, ids, &facts)
	slices.SortFunc(facts.Dags, func(a, b plan.DagFacts) int { return cmp.Compare(a.Dag.ID, b.Dag.ID) })
	return facts.Dags, wrap(err, "read DAGs")
}

// Errors returns the errors of the DAG folder, ordered by file and position.
func (s Dags) Errors(ctx context.Context) ([]models.DagError, error) {
	return findAll[models.DagError](s.read(ctx).Order("file, line, col"), "list the errors of the DAG folder")
}

// DroppedTicks returns a DAG's latest spans of ticks that got no run, the newest first.
func (s Dags) DroppedTicks(ctx context.Context, id models.DagID, limit int) ([]models.DroppedTicks, error) {
	query := s.read(ctx).Where("dag_id = ?", id).Order("first_tick DESC").Limit(limit)
	return findAll[models.DroppedTicks](query, "list the dropped ticks of %s", id)
}

// SetPaused pauses or unpauses a DAG. An unpaused DAG is scheduled from now on.
func (s Dags) SetPaused(ctx context.Context, id models.DagID, paused bool) error {
	err := s.writeChange(ctx, change{Kind: dagChanged, DagID: id}, `
		UPDATE dags SET revision = revision + 1, paused = ?,
			scheduled_since = CASE WHEN paused AND ? THEN ? ELSE scheduled_since END
		WHERE id = ?`, paused, !paused, s.Now(), id)
	return wrap(err, "pause or unpause DAG %s", id)
}

// raiseRevision locks a DAG's row and returns it. The new revision makes any plan that is being made for the DAG stale,
// and the scheduler reads the DAG again.
func raiseRevision(tx *gorm.DB, id models.DagID) (*models.Dag, error) {
	var d models.Dag
	if err := needRows(tx.Raw("UPDATE dags SET revision = revision + 1 WHERE id = ? RETURNING *", id).Scan(&d)); err != nil {
		return nil, err
	}
	return &d, recordChange(tx, change{Kind: dagChanged, DagID: id})
}

// Delete removes a DAG with its history. It fails with ErrOpenRuns if the DAG has open runs. A long history is deleted
// in short transactions, and the DAG is paused meanwhile.
func (s Dags) Delete(ctx context.Context, id models.DagID) error {
	err := s.whileIdle(ctx, id, "UPDATE dags SET revision = revision + 1, paused = TRUE WHERE id = ?")
	if err == nil {
		err = s.deleteRuns(ctx, gorm.Expr("r.dag_id = ? AND r.ended_at IS NOT NULL", id), endOfTime, func(int) {})
	}
	if err == nil {
		err = s.whileIdle(ctx, id, "DELETE FROM dags WHERE id = ?")
	}
	return wrap(err, "delete DAG %s", id)
}

// whileIdle runs a statement with the DAG's id as its parameter. It fails with ErrOpenRuns if the DAG has open runs.
func (s Dags) whileIdle(ctx context.Context, id models.DagID, statement string) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		// No run can be created while this lock is held, because a run's foreign key needs a lock on the same row.
		var locked []models.DagID
		if err := tx.Table("dags").Where("id = ?", id).Clauses(forDelete).Pluck("id", &locked).Error; err != nil {
			return err
		}
		if err := needNoOpenRun(tx, "dag_id = ?", id); err != nil {
			return err
		}
		if err := needRows(tx.Exec(statement, id)); err != nil {
			return err
		}
		return recordChange(tx, change{Kind: dagChanged, DagID: id})
	})
}

// needNoOpenRun fails with ErrOpenRuns if any open run matches the SQL condition, whose one parameter is arg.
func needNoOpenRun(tx *gorm.DB, condition string, arg any) error {
	var open int64
	if err := tx.Model(&models.DagRun{}).Where(openRun+" AND "+condition, arg).Count(&open).Error; err != nil || open == 0 {
		return err
	}
	return ErrOpenRuns
}

// MissedDeadlineFilter selects missed deadlines. Its zero value selects all.
type MissedDeadlineFilter struct {
	Dag models.DagID
	// Projects selects the deadlines of these projects' DAGs. Nil selects all.
	Projects []models.ProjectName
	// Since is the earliest deadline to return.
	Since time.Time
	// Limit is the most to return, or 0 for all.
	Limit int
}

// MissedDeadlines returns missed deadlines, the latest first. The deadline of a dropped tick is recorded ahead of time,
// and is listed only once it has passed.
func (s Dags) MissedDeadlines(ctx context.Context, filter MissedDeadlineFilter) ([]models.MissedDeadline, error) {
	query := s.read(ctx).Where(&models.MissedDeadline{DagID: filter.Dag}).Where("deadline BETWEEN ? AND ?", stored(filter.Since), s.Now())
	if filter.Projects != nil {
		query = query.Where(ofProjects, filter.Projects)
	}
	if filter.Limit > 0 {
		query = query.Limit(filter.Limit)
	}
	return findAll[models.MissedDeadline](query.Order("deadline DESC, dag_id, logical_date DESC"), "list missed deadlines")
}

// Lock locks a DAG, and replaces any earlier lock.
func (s Dags) Lock(ctx context.Context, id models.DagID, lock models.Lock) error {
	lock.Reason = cleanText(lock.Reason)
	text, _ := json.Marshal(lock) // Encoding strings and the current time cannot fail.
	err := s.writeChange(ctx, change{Kind: dagChanged, DagID: id}, "UPDATE dags SET revision = revision + 1, locked = ? WHERE id = ?", string(text), id)
	return wrap(err, "lock DAG %s", id)
}

// Unlock lifts a DAG's lock. If the DAG was locked, its schedule resumes from the current time.
func (s Dags) Unlock(ctx context.Context, id models.DagID) error {
	err := s.writeChange(ctx, change{Kind: dagChanged, DagID: id}, `
		UPDATE dags SET revision = revision + 1, locked = NULL,
			scheduled_since = CASE WHEN locked IS NULL THEN scheduled_since ELSE ? END
		WHERE id = ?`, s.Now(), id)
	return wrap(err, "unlock DAG %s", id)
}

// needUnlocked fails with a plan.LockedError if the DAG is locked. It holds the DAG's row until the transaction ends.
func needUnlocked(tx *gorm.DB, id models.DagID) error {
	var d models.Dag
	if err := tx.Clauses(forUpdate).Take(&d, "id = ?", id).Error; err != nil {
		return err
	}
	return plan.CheckUnlocked(&d)
}
