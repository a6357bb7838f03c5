package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// changeLimit is the most changes that one pass reads.
const changeLimit = 5000

type changeKind string

const (
	// A database trigger records attemptChanged whenever an attempt's state changes.
	attemptChanged   changeKind = "attempt"
	runChanged       changeKind = "run"
	dagChanged       changeKind = "dag"
	poolsChanged     changeKind = "pools"
	workersChanged   changeKind = "workers"
	variablesChanged changeKind = "variables"
	backfillChanged  changeKind = "backfill"
	scanRequested    changeKind = "scan"
)

// change is a row of the changes table, which tells the scheduler what to read again.
type change struct {
	Kind   changeKind
	DagID  models.DagID
	RunKey models.RunKey
}

func recordChange(tx *gorm.DB, changes ...change) error {
	return insert(tx, changes)
}

// writeChange runs a statement, and records it for the scheduler in the same transaction. It fails with ErrNotFound if
// the statement changes no row.
func (s *database) writeChange(ctx context.Context, c change, statement string, args ...any) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := needRows(tx.Exec(statement, args...)); err != nil {
			return err
		}
		return recordChange(tx, c)
	})
}

// Changes holds the rows that others have changed since the scheduler's last commit.
type Changes struct {
	Facts plan.Facts
	// More is set when further changes wait.
	More bool
	// Backfills is set when a backfill was created.
	Backfills bool
	// Scans is set when someone has asked for a scan of the DAG folder.
	Scans bool
	// ids names each change that was read. Remembering only the highest would skip transactions that commit out of
	// order.
	ids []int64
}

// Changes reads the recorded changes, and the rows that they name. A change stays recorded until it is passed to
// Commit.
func (s Planner) Changes(ctx context.Context) (*Changes, error) {
	var rows []struct {
		ChangeID  int64
		Kind      changeKind
		ChangeDag models.DagID
		ChangeRun models.RunKey
		models.Attempt
	}
	const isNamed = "a.run_key = c.run_key AND a.task_id = c.task_id AND a.map_index = c.map_index AND a.number = c.number"
	// LATERAL forces an index lookup. Postgres would otherwise choose to scan all attempts while they are few, and keep
	// that plan as the table grows.
	attempt := "LATERAL (SELECT * FROM attempts a WHERE " + isNamed + " LIMIT 1) a ON TRUE"
	if s.Embedded() {
		attempt = "attempts a ON " + isNamed
	}
	err := s.read(ctx).Raw(`
		SELECT c.id AS change_id, c.kind, c.dag_id AS change_dag, c.run_key AS change_run, a.*
		FROM (SELECT * FROM changes ORDER BY id LIMIT ?) c LEFT JOIN `+attempt, changeLimit).Scan(&rows).Error
	if err != nil {
		return nil, wrap(err, "read changes")
	}
	changes := &Changes{More: len(rows) == changeLimit}
	var wanted rowsToRead
	for i := range rows {
		row := &rows[i]
		changes.ids = append(changes.ids, row.ChangeID)
		switch row.Kind {
		case attemptChanged:
			if row.Number != 0 {
				changes.Facts.Attempts = append(changes.Facts.Attempts, row.Attempt)
			}
		case runChanged:
			wanted.runs = append(wanted.runs, row.ChangeRun)
		case dagChanged:
			wanted.dags = append(wanted.dags, row.ChangeDag)
		case poolsChanged:
			wanted.pools = true
		case workersChanged:
			wanted.workers = true
		case variablesChanged:
			wanted.variables = true
		case backfillChanged:
			changes.Backfills = true
		case scanRequested:
			changes.Scans = true
		}
	}
	return changes, s.loadFacts(ctx, wanted, &changes.Facts)
}

func (c *Changes) Count() int { return len(c.ids) }
