// Package ops holds what people can ask of Tideway. The command line, the API and the web pages all go through it,
// and its types are their JSON. It alone checks roles, and it has every change recorded in the audit log.
package ops

import (
	"cmp"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/forecast"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/why"
)

// DefaultMaxQueuedRuns is the default of Config.MaxQueuedRuns.
const DefaultMaxQueuedRuns = 1000

// Config holds what the operations work with.
type Config struct {
	Store     *store.Store
	Languages dag.Languages
	// Formats are those that a whole upload or project folder may be in.
	Formats []dag.ProjectFormat
	Keys    secret.Keys
	// MaxQueuedRuns is how many queued runs a DAG may have before a trigger is refused. Zero means the default.
	MaxQueuedRuns int
}

// Ops carries out requests against one database, in one part for each noun. It is safe for concurrent use.
type Ops struct {
	// Now returns the time on the store's clock.
	Now func() time.Time

	Audit         Audit
	Backfills     Backfills
	Cluster       Cluster
	Dags          Dags
	Explanations  Explanations
	Forecasts     Forecasts
	Grants        Grants
	Groups        Groups
	Logs          Logs
	Notifications Notifications
	Pools         Pools
	Projects      Projects
	Runs          Runs
	Schedules     Schedules
	Secrets       Secrets
	Sessions      Sessions
	Tasks         Tasks
	Tokens        Tokens
	Users         Users
	Variables     Variables
	Workers       Workers
}

// core holds the store and the helpers that are shared by the nouns that belong to DAGs: DAGs, runs, tasks and so on.
// The other nouns hold only the parts of the store that they touch.
type core struct {
	store     *store.Store
	languages dag.Languages
	formats   []dag.ProjectFormat
	planners  *why.PlannerCache
	workers   Workers
}

func New(config Config) *Ops {
	const uploadsAtOnce, forecastsAtOnce = 4, 2
	db := config.Store
	authenticator := auth.Authenticator{Users: db.Users, Credentials: db.Credentials, Grants: db.Grants}
	c := &core{db, config.Languages, config.Formats, why.NewPlannerCache(), Workers{db.Workers, db.Attempts}}
	return &Ops{
		Now:   db.Now,
		Audit: Audit{db.Audit}, Variables: Variables{db.Variables}, Secrets: Secrets{db.Secrets, config.Keys},
		Pools: Pools{db.Pools, db.Attempts}, Workers: c.workers,
		Users: Users{db.Users, db.Grants, db.Cluster, authenticator}, Groups: Groups{db.Users, db.Grants}, Grants: Grants{db.Grants, db.Users},
		Sessions: Sessions{authenticator}, Tokens: Tokens{authenticator},
		Dags: Dags{c}, Schedules: Schedules{c}, Backfills: Backfills{c}, Tasks: Tasks{c}, Logs: Logs{c, authenticator},
		Explanations: Explanations{c}, Notifications: Notifications{c}, Cluster: Cluster{c},
		Runs:      Runs{c, cmp.Or(config.MaxQueuedRuns, DefaultMaxQueuedRuns)},
		Projects:  Projects{c, semaphore.NewWeighted(uploadsAtOnce)},
		Forecasts: Forecasts{c, semaphore.NewWeighted(forecastsAtOnce), &forecast.EndsCache{}},
	}
}

// mapRows maps rows to their views. The result is never nil, so that it is a list in JSON.
func mapRows[Row, View any](rows []Row, view func(*Row) View) []View {
	list := make([]View, len(rows))
	for i := range rows {
		list[i] = view(&rows[i])
	}
	return list
}
