package store

import (
	"context"

	"gorm.io/gorm"
)

// ID returns the random name that the database was given when it was created.
func (s Cluster) ID(ctx context.Context) (string, error) {
	return scan[string](s.read(ctx).Raw("SELECT id FROM cluster"), "read the cluster id")
}

// SetServerURLs records the server's public URL, and the URL to which a token is appended to make a callback URL.
func (s Cluster) SetServerURLs(ctx context.Context, base, callback string) error {
	return wrap(s.db.WithContext(ctx).Exec("UPDATE cluster SET base_url = ?, callback_url = ?", base, callback).Error, "record the server's address")
}

// BaseURL returns the server's public URL without a trailing slash, or "" if no server has started yet.
func (s Cluster) BaseURL(ctx context.Context) (string, error) {
	return scan[string](s.read(ctx).Raw("SELECT base_url FROM cluster"), "read the server's address")
}

// lockCluster serialises the transactions that protect, publish or delete stored files.
func lockCluster(tx *gorm.DB) error {
	return tx.Table("cluster").Clauses(forUpdate).Pluck("id", new([]string)).Error
}

// Count is one row of a count that is grouped by name and state.
type Count struct {
	Name, State string
	Count       int
}

// Counts holds the current numbers for the metrics. Finished runs are not read, so a long history does not slow it.
type Counts struct {
	// Dags and Runs are grouped by project, and Errors by file. Runs counts only open runs.
	Dags, Runs, Errors []Count
	// Tasks counts the unfinished task instances of open runs by state. Name is empty.
	Tasks []Count
}

func (s Cluster) Counts(ctx context.Context) (counts Counts, err error) {
	for into, query := range map[*[]Count]string{
		&counts.Dags: `SELECT project AS name,
			CASE WHEN missing THEN 'missing' WHEN locked IS NOT NULL THEN 'locked' WHEN paused THEN 'paused' ELSE 'active' END AS state,
			count(*) AS count FROM dags GROUP BY 1, 2`,
		&counts.Runs: `SELECT (SELECT project FROM dags WHERE id = dag_id) AS name, state, count(*) AS count
			FROM dag_runs WHERE ` + openRun + ` GROUP BY 1, 2`,
		&counts.Errors: "SELECT file AS name, count(*) AS count FROM dag_errors GROUP BY 1",
		&counts.Tasks: `SELECT state, count(*) AS count FROM task_instances WHERE run_key IN (SELECT run_key FROM dag_runs WHERE ` + openRun + `)
			AND items = 0 AND state IN ('pending', 'scheduled', 'queued', 'running', 'waiting', 'up_for_retry') GROUP BY 1`,
	} {
		if err := s.read(ctx).Raw(query).Scan(into).Error; err != nil {
			return counts, wrap(err, "count DAGs, runs and tasks")
		}
	}
	return counts, nil
}
