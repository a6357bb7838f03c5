// Package dagbag reads the DAG folder. A Bag keeps the database in step with it, and Load reads it once,
// without a database.
//
// A scan has five steps:
//
//  1. List the folder (listing.go).
//  2. Parse each source that has changed (folder.go, source.go). A source is a YAML file, or a whole Azkaban or Oozie
//     project, which may be a zip file.
//  3. Choose and hash the files that are shipped with each DAG (shipment.go, cargo.go).
//  4. Work out what to publish, and which files were moved or copied (survey.go, move.go, copy.go).
//  5. Answer the triggers that wait for the scan, and say why a DAG could not be published (request.go, lag.go).
package dagbag

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Bag publishes one DAG folder. It is safe for concurrent use.
type Bag struct {
	// Private lists Tideway's own files and folders, which are never shipped. It is set before the first scan.
	Private []string

	dir     string
	formats []dag.ProjectFormat
	store   *store.Store
	log     *zap.Logger
	now     func() time.Time
	// woken receives when there is a new scan request.
	woken chan struct{}

	mutex sync.Mutex
	// published is nil until the database has been read, and again once it may differ.
	published *published
	memory
	// listing is that of the last scan, or nil if that could not be completed.
	listing *listing
	// wake is when to scan even if nothing has changed.
	wake time.Time
	// trouble is why the folder cannot be read, as last logged.
	trouble string
	// idle is that of the last survey, and has been logged.
	idle []dag.Problem
	// lags is what the last scan left unpublished. receivedAt holds when each scan request that still waits came in.
	lags       lags
	receivedAt map[int64]time.Time
}

// memory is what a scan leaves to the next.
type memory struct {
	parses    parses
	sightings map[subject]sighting
	cargoes   map[shipmentKey]*cargo
}

// published is what the database holds.
type published struct {
	// uploaded holds the DAGs whose ids an upload has, and dags all others.
	dags, uploaded map[models.DagID]models.Dag
	uploads        []models.Upload
	errors         map[string][]models.DagError
	pools          []models.Pool
}

// New returns a Bag for the folder dir, which need not exist yet.
func New(dir string, s *store.Store, log *zap.Logger, formats ...dag.ProjectFormat) *Bag {
	return &Bag{dir: dir, formats: formats, store: s, log: log, now: time.Now, woken: make(chan struct{}, 1)}
}

// Sync scans the folder and publishes it, at the start of a term. It leaves files that were modified in the
// last second to Watch. A folder that cannot be read is logged; the errors are the database's.
func (b *Bag) Sync(ctx context.Context, term *store.Term) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	// Files that were gone before may have been there for another scheduler since.
	b.sightings = nil
	if err := term.OfferScans(ctx); err != nil {
		return err
	}
	if err := b.readPublished(ctx); err != nil {
		return err
	}
	if err := b.scan(ctx, term, true); err != nil {
		return err
	}
	return b.recompileUploads(ctx, term)
}

// refresh scans and publishes if the folder or the database has changed, or a wait is over. It reports whether it did.
func (b *Bag) refresh(ctx context.Context, term *store.Term) (bool, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	edited, err := b.databaseEdited(ctx)
	if err == nil && edited {
		err = b.readPublished(ctx)
	}
	if err != nil || !edited && b.listing != nil && b.now().Before(b.wake) && !b.listing.changed() {
		return false, err
	}
	return true, b.scan(ctx, term, false)
}

// databaseEdited reports whether someone has deleted a DAG, set a pool or deployed. Only that and the Bag add DAGs, so
// a count tells of a deletion.
func (b *Bag) databaseEdited(ctx context.Context) (bool, error) {
	p := b.published
	if p == nil {
		return true, nil
	}
	count, err := b.store.Dags.PublishedCount(ctx)
	if err != nil {
		return false, err
	}
	uploads, err := b.store.Projects.CurrentUploads(ctx)
	if err != nil {
		return false, err
	}
	pools, err := b.store.Pools.List(ctx)
	return count != len(p.dags)+len(p.uploaded) || !slices.Equal(pools, p.pools) || !slices.Equal(uploads, p.uploads), err
}

func (b *Bag) readPublished(ctx context.Context) error {
	b.published = nil
	// They are read first, so that a deploy in between is seen as an edit.
	uploads, err := b.store.Projects.CurrentUploads(ctx)
	if err != nil {
		return err
	}
	dags, faults, err := b.store.Dags.Published(ctx)
	if err != nil {
		return err
	}
	p := &published{
		dags: make(map[models.DagID]models.Dag, len(dags)), uploaded: map[models.DagID]models.Dag{},
		uploads: uploads, errors: map[string][]models.DagError{},
	}
	for _, row := range dags {
		if row.Uploaded && !row.Missing {
			p.uploaded[row.ID] = row
		} else {
			p.dags[row.ID] = row
		}
	}
	for _, fault := range faults {
		p.errors[fault.File] = append(p.errors[fault.File], fault)
	}
	for _, ofFile := range p.errors {
		slices.SortFunc(ofFile, compareErrors)
	}
	if p.pools, err = b.store.Pools.List(ctx); err == nil {
		b.published = p
	}
	return err
}

func (b *Bag) scan(ctx context.Context, term *store.Term, byMtime bool) error {
	b.lags = lags{}
	s, err := b.survey(byMtime)
	if err != nil {
		if trouble := err.Error(); trouble != b.trouble {
			b.trouble = trouble
			b.log.Warn("the DAG folder cannot be read; its DAGs stay as they are", zap.String("folder", b.dir), zap.Error(err))
		}
		return nil
	}
	if b.trouble != "" {
		b.trouble = ""
		b.log.Info("the DAG folder can be read again", zap.String("folder", b.dir))
	}
	if s == nil {
		return nil
	}
	if err = b.publish(ctx, term, s); err != nil {
		b.published = nil
		return err
	}
	b.lags = s.findLags()
	b.wake = s.wake
	return nil
}

// survey scans the folder. It returns nil if the folder was swapped meanwhile, when half of it may have been deleted.
func (b *Bag) survey(byMtime bool) (*survey, error) {
	start := b.now()
	b.listing, b.wake = nil, start.Add(recheckTime)
	l, err := newListing(b.dir, maxEntries)
	if err == nil {
		err = l.list(l.root).err
	}
	if err != nil {
		b.sightings = nil
		return nil, errors.New(describe(err))
	}
	f := newFolder(l, b.formats, b.parses)
	f.withhold(b.Private)
	s := newSurvey(f, newSettler(start, byMtime, b.sightings), b.published, b.cargoes)
	s.run()
	s.finish(b.now())
	if l.rootMoved() {
		b.wake = start
		return nil, nil
	}
	b.memory = memory{parses: s.folder.parses, sightings: s.seen, cargoes: s.cargoes}
	b.listing, b.wake = l, s.wake
	return s, nil
}
