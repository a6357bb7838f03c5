package store

// Store is the metadata database, in one part for each noun. Code that needs only a few of the parts holds only
// those, so that its fields show what it touches. It is safe for concurrent use.
type Store struct {
	*database
	Attempts      Attempts
	Audit         Audit
	Backfills     Backfills
	Cluster       Cluster
	Credentials   Credentials
	Dags          Dags
	Files         Files
	Grants        Grants
	Logs          Logs
	Notifications Notifications
	Planner       Planner
	Pools         Pools
	Projects      Projects
	Retention     Retention
	Runs          Runs
	Scans         Scans
	Schedules     Schedules
	Secrets       Secrets
	Tasks         Tasks
	Users         Users
	Variables     Variables
	Versions      Versions
	Workers       Workers
}

type (
	Attempts  struct{ *database }
	Audit     struct{ *database }
	Backfills struct{ *database }
	// Cluster is the installation as a whole: its id, its addresses, its active scheduler and its counts.
	Cluster struct{ *database }
	// Credentials are tokens, sessions and sign-in links.
	Credentials struct{ *database }
	Dags        struct{ *database }
	// Files stores the blobs and trees that workers download. It writes without a Term, because a file has no effect
	// until a DAG refers to it, and a large write within a Term would delay a standby's takeover.
	Files         struct{ *database }
	Grants        struct{ *database }
	Logs          struct{ *database }
	Notifications struct{ *database }
	// Planner reads the rows from which package plan makes its decisions.
	Planner  struct{ *database }
	Pools    struct{ *database }
	Projects struct{ *database }
	// Retention deletes old runs, and the versions and files that are no longer used.
	Retention struct{ *database }
	Runs      struct{ *database }
	// Scans are requests that the scheduler read the DAG folder now.
	Scans struct{ *database }
	// Schedules are the schedules that users stored in place of those in the DAG files.
	Schedules struct{ *database }
	Secrets   struct{ *database }
	// Tasks are task instances.
	Tasks     struct{ *database }
	Users     struct{ *database }
	Variables struct{ *database }
	// Versions are compiled DAGs.
	Versions struct{ *database }
	Workers  struct{ *database }
)

func newStore(d *database) *Store {
	d.store = &Store{
		d, Attempts{d}, Audit{d}, Backfills{d}, Cluster{d}, Credentials{d}, Dags{d}, Files{d}, Grants{d},
		Logs{d}, Notifications{d}, Planner{d}, Pools{d}, Projects{d}, Retention{d}, Runs{d}, Scans{d},
		Schedules{d}, Secrets{d}, Tasks{d}, Users{d}, Variables{d}, Versions{d}, Workers{d},
	}
	return d.store
}
