package store

import "context"

// Count is how many rows have a name and a state.
type Count struct {
	Name, State string
	Count       int
}

// Counts counts what there is now. It costs what is open, and not the length of the history.
type Counts struct {
	// Dags and Runs are by project, and Errors by file. Runs holds only the open ones.
	Dags, Runs, Errors []Count
	// Tasks counts the unfinished instances of open runs, and has no names.
	Tasks []Count
}

// Counts counts DAGs, their errors, and the runs and tasks that are open.
func (s Cluster) Counts(ctx context.Context) (census Counts, err error) {
	for into, query := range map[*[]Count]string{
		&census.Dags: `SELECT project AS name,
			CASE WHEN missing THEN 'missing' WHEN locked IS NOT NULL THEN 'locked' WHEN paused THEN 'paused' ELSE 'active' END AS state,
			count(*) AS count FROM dags GROUP BY 1, 2`,
		&census.Runs: `SELECT (SELECT project FROM dags WHERE id = dag_id) AS name, state, count(*) AS count
			FROM dag_runs WHERE ` + openRun + ` GROUP BY 1, 2`,
		&census.Errors: "SELECT file AS name, count(*) AS count FROM dag_errors GROUP BY 1",
		&census.Tasks: `SELECT state, count(*) AS count FROM task_instances WHERE run_key IN (SELECT run_key FROM dag_runs WHERE ` + openRun + `)
			AND items = 0 AND state IN ('pending', 'scheduled', 'queued', 'running', 'waiting', 'up_for_retry') GROUP BY 1`,
	} {
		if err := s.read(ctx).Raw(query).Scan(into).Error; err != nil {
			return census, wrap(err, "count DAGs, runs and tasks")
		}
	}
	return census, nil
}
