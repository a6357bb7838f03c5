// Package ops holds what people can ask of Tideway. The command line, the API and the web pages all go through it,
// and its types are their JSON. It alone checks roles, and it has every change recorded in the audit log.
package ops

import (
	"cmp"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/explain"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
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

// Ops carries out requests against one database. It is safe for concurrent use.
type Ops struct {
	desk      *explain.Desk
	store     *store.Store
	languages dag.Languages
	formats   []dag.ProjectFormat
	keys      secret.Keys
	gate      auth.Gate
	maxQueued int
	// deploying bounds the uploads that are in memory.
	deploying *semaphore.Weighted
	// forecasting bounds the forecasts, each of which takes a core and holds all DAGs.
	forecasting *semaphore.Weighted
	expected    expectations
}

// New returns the operations on a store.
func New(config Config) *Ops {
	const uploadsAtOnce, forecastsAtOnce = 4, 2
	return &Ops{
		store: config.Store, languages: config.Languages, formats: config.Formats, keys: config.Keys, gate: auth.Gate{Store: config.Store},
		maxQueued: cmp.Or(config.MaxQueuedRuns, DefaultMaxQueuedRuns), deploying: semaphore.NewWeighted(uploadsAtOnce),
		desk: explain.NewDesk(), forecasting: semaphore.NewWeighted(forecastsAtOnce),
	}
}

// Now returns the time by which the operations go.
func (o *Ops) Now() time.Time { return o.store.Now() }

// views maps rows to their views. The result is never nil, so that it is a list in JSON.
func views[Row, View any](rows []Row, view func(*Row) View) []View {
	list := make([]View, len(rows))
	for i := range rows {
		list[i] = view(&rows[i])
	}
	return list
}
