// Package publish stores compiled DAGs with their bundles, and keeps the database in step with the DAG folder.
//
// A Publisher remembers what the database holds (publisher.go). For each scan it makes a Plan of the changes (plan.go),
// finds out which new DAGs were moved or copied (move.go, copy.go), and writes the result (apply.go, dag.go). It then
// answers the triggers that have waited for the scan (request.go, obstacle.go).
package publish

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Publisher publishes the scans of one DAG folder. It is not safe for concurrent use.
type Publisher struct {
	store *store.Store
	log   *zap.Logger
	now   func() time.Time

	// stored is nil until the database has been read, and again after Forget.
	stored *stored
	// loggedWarnings are the warnings of the last scan.
	loggedWarnings []dag.Problem
	// obstacles records the DAGs that the last scan could not bring up to date.
	obstacles obstacles
	// verified holds the published versions that the last scan compiled.
	verified map[models.DagID]verifiedVersion
	// receivedAt holds when each scan request that still waits was first seen, by its id.
	receivedAt map[int64]time.Time
}

// stored is a copy of what the database holds.
type stored struct {
	// uploaded holds the DAGs of current uploads, and dags holds all other DAGs.
	dags, uploaded map[models.DagID]models.Dag
	uploads        []models.Upload
	errors         map[string][]models.DagError
	pools          []models.Pool
}

// isScheduled reports whether a DAG of the folder is published and not missing.
func (s *stored) isScheduled(id models.DagID) bool {
	row, exists := s.dags[id]
	return exists && !row.Missing
}

func New(s *store.Store, log *zap.Logger, now func() time.Time) *Publisher {
	return &Publisher{store: s, log: log, now: now}
}

// Dags returns the published DAGs, except those of current uploads.
func (p *Publisher) Dags() iter.Seq[models.Dag] { return maps.Values(p.stored.dags) }

// Forget makes the next Refresh read the database, and the next scan verify the stored versions.
func (p *Publisher) Forget() { p.stored, p.verified = nil, nil }

// Refresh reads the database if someone has deleted a DAG, set a pool or deployed, and reports whether it did. It must
// have succeeded before a Plan is made.
func (p *Publisher) Refresh(ctx context.Context) (edited bool, err error) {
	// Uploads are read before DAGs, so that the next call notices a deploy in between.
	uploads, err := p.store.Projects.CurrentUploads(ctx)
	if err != nil {
		return false, err
	}
	pools, err := p.store.Pools.List(ctx)
	if err != nil {
		return false, err
	}
	if s := p.stored; s != nil && slices.Equal(pools, s.pools) && slices.Equal(uploads, s.uploads) {
		// With the uploads unchanged, nobody else has added a DAG, so an equal count means that none was deleted
		// either.
		if count, err := p.store.Dags.PublishedCount(ctx); err != nil || count == len(s.dags)+len(s.uploaded) {
			return false, err
		}
	}
	p.stored = nil
	rows, errors, err := p.store.Dags.Published(ctx)
	if err != nil {
		return false, err
	}
	s := &stored{
		dags: make(map[models.DagID]models.Dag, len(rows)), uploaded: map[models.DagID]models.Dag{},
		uploads: uploads, errors: map[string][]models.DagError{}, pools: pools,
	}
	for _, row := range rows {
		if row.Uploaded && !row.Missing {
			s.uploaded[row.ID] = row
		} else {
			s.dags[row.ID] = row
		}
	}
	slices.SortFunc(errors, compareErrors)
	for _, e := range errors {
		s.errors[e.File] = append(s.errors[e.File], e)
	}
	p.stored = s
	return true, nil
}

func compareErrors(a, b models.DagError) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
}
