// Package ops holds the operations that people can ask of Tideway. The command line, the API and the web pages all go
// through it, and its types are their JSON and their OpenAPI schemas. Only this package checks roles, and every change
// that it makes goes into the audit log.
//
// Each noun has a type (Dags, Runs, Users, ...) that is declared with its methods in the files named after it. The
// other files are shared: access checks roles, lookup finds a DAG, run or task for an actor, change applies a planner's
// decision to a run, scan waits for saved files to be published, viewer hides other projects, and refusal, page and
// date hold errors, paging and date parsing.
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

const DefaultMaxQueuedRuns = 1000

type Config struct {
	Store     *store.Store
	Languages dag.Languages
	// Formats read the files of uploads and of edited folders.
	Formats []dag.Format
	Keys    secret.Keys
	// MaxQueuedRuns is how many queued runs a DAG may have before a trigger is refused. Zero means the default.
	MaxQueuedRuns int
}

// Ops groups the operations by the resource that they act on, as in o.Dags.List. It is safe for concurrent use.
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

// core holds the store and the helpers that Dags, Runs, Tasks and the other DAG-related types share. Types such as
// Users and Pools do not embed it, and hold only the parts of the store that they use.
type core struct {
	store     *store.Store
	languages dag.Languages
	formats   []dag.Format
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

// mapRows converts each row with view. The result is never nil, so that it is [] and not null in JSON.
func mapRows[Row, View any](rows []Row, view func(*Row) View) []View {
	list := make([]View, len(rows))
	for i := range rows {
		list[i] = view(&rows[i])
	}
	return list
}
