// Package ops holds what people can ask of Tideway. The command line, the API and the web pages all go through it,
// and its types are their JSON. It alone checks roles, and it has every change recorded in the audit log.
package ops

import (
	"cmp"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/dag"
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
	*core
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

// core is what all parts of Ops share.
type core struct {
	planners  *why.PlannerCache
	store     *store.Store
	languages dag.Languages
	formats   []dag.ProjectFormat
	auth      auth.Authenticator
}

// New returns the operations on a store.
func New(config Config) *Ops {
	const uploadsAtOnce, forecastsAtOnce = 4, 2
	c := &core{
		store: config.Store, languages: config.Languages, formats: config.Formats, auth: auth.Authenticator{Store: config.Store},
		planners: why.NewPlannerCache(),
	}
	return &Ops{
		core:  c,
		Audit: Audit{c}, Backfills: Backfills{c}, Dags: Dags{c}, Explanations: Explanations{c},
		Grants: Grants{c}, Groups: Groups{c}, Logs: Logs{c}, Notifications: Notifications{c}, Pools: Pools{c},
		Schedules: Schedules{c}, Sessions: Sessions{c}, Tasks: Tasks{c}, Tokens: Tokens{c}, Users: Users{c},
		Variables: Variables{c}, Workers: Workers{c},
		Cluster:   Cluster{c, Dags{c}, Notifications{c}},
		Forecasts: Forecasts{c, semaphore.NewWeighted(forecastsAtOnce), &expectations{}},
		Projects:  Projects{c, semaphore.NewWeighted(uploadsAtOnce)},
		Runs:      Runs{c, cmp.Or(config.MaxQueuedRuns, DefaultMaxQueuedRuns)},
		Secrets:   Secrets{c, config.Keys},
	}
}

// Now returns the time by which the operations go.
func (o *Ops) Now() time.Time { return o.store.Now() }

// mapRows maps rows to their views. The result is never nil, so that it is a list in JSON.
func mapRows[Row, View any](rows []Row, view func(*Row) View) []View {
	list := make([]View, len(rows))
	for i := range rows {
		list[i] = view(&rows[i])
	}
	return list
}
