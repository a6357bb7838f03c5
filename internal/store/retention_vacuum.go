package store

import "context"

// Vacuum does for a busy Postgres what autovacuum would do too late, since that runs once a minute. It vacuums the
// changes table, whose dead rows would slow every pass. It also analyses the tables that have doubled, so that Postgres
// drops the query plans that it made while they were small.
func (s Retention) Vacuum(ctx context.Context) error {
	if s.Embedded() {
		return nil
	}
	db := s.db.WithContext(ctx)
	if err := db.Exec("VACUUM (SKIP_LOCKED, TRUNCATE FALSE) changes").Error; err != nil {
		return wrap(err, "vacuum the changes")
	}
	var grown []string
	err := db.Raw(`
		SELECT relname FROM pg_class
		WHERE oid = ANY ('{dag_runs, task_instances, attempts, log_chunks}'::regclass[]::oid[])
			AND pg_relation_size(oid) / current_setting('block_size')::int > 2 * relpages::bigint + 16`).Scan(&grown).Error
	for i := 0; err == nil && i < len(grown); i++ {
		err = db.Exec("ANALYZE (SKIP_LOCKED) " + grown[i]).Error
	}
	return wrap(err, "analyse the tables")
}
