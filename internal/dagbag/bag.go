// Package dagbag ties together the four stages that take files to published DAGs. Each stage uses only those before it:
//
//  1. scan lists the files of a folder, and finds out which have settled, that is, stayed unchanged for a second.
//  2. compile turns the files into DAGs and diagnostics, with the formats that the caller passes in.
//  3. bundle chooses and hashes the files that each DAG ships, that is, the files that are copied to its tasks.
//  4. publish writes DAGs, bundles, pools and errors to the store.
//
// A Bag runs the stages again and again for the scheduler (bag.go). Load runs the first three once for a command, and gives
// a Report (load.go, report.go, inspect.go). An upload is packed, read and staged in upload.go.
package dagbag

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/bundle"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/publish"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// The folder is rescanned even without events. The pause is idleFactor times a rescan's duration, within bounds.
	minRescan, maxRescan = 2 * time.Second, 30 * time.Second
	idleFactor           = 800
	// While events keep coming, the pause between scans is busyFactor times what one scan takes, within bounds.
	minGap, maxGap = 150 * time.Millisecond, time.Second
	busyFactor     = 4
	// requestPoll is the longest pause between two scans while a scan request waits.
	requestPoll = 250 * time.Millisecond
)

// errSwapped says that the folder was replaced during a scan, which may therefore have seen half of it deleted.
var errSwapped = errors.New("the DAG folder was swapped")

// Bag keeps the database in step with one DAG folder. It is safe for concurrent use.
type Bag struct {
	// Private lists Tideway's own files and folders, which are never shipped. Set it before the first scan.
	Private []string

	dir     string
	formats []dag.Format
	store   *store.Store
	log     *zap.Logger
	now     func() time.Time
	// woken receives when there is a new scan request.
	woken chan struct{}

	// reading guards the fields below.
	reading   folderLock
	publisher *publish.Publisher
	// history, compiled and bundles carry the results of the last complete scan over to the next scan.
	history  scan.History
	compiled compile.Cache
	bundles  bundle.Cache
	// files is what the last scan saw, or nil if that scan failed.
	files *scan.Folder
	// wake is when to scan even if nothing has changed.
	wake time.Time
	// unreadable is the last logged reason why the folder cannot be read, so that each reason is logged only once.
	unreadable string
}

// New returns a Bag for the folder dir, which need not exist yet.
func New(dir string, s *store.Store, log *zap.Logger, formats ...dag.Format) *Bag {
	b := &Bag{dir: dir, formats: formats, store: s, log: log, now: time.Now, woken: make(chan struct{}, 1)}
	b.reading.held = make(chan struct{}, 1)
	b.publisher = publish.New(s, log, func() time.Time { return b.now() })
	return b
}

// Sync scans and publishes the folder when this scheduler becomes the active one. Files modified in the last second are
// left to Watch. Sync returns only errors of the database, and logs a folder that cannot be read.
func (b *Bag) Sync(ctx context.Context, term *store.Term) error {
	if err := b.reading.lock(ctx); err != nil {
		return err
	}
	defer b.reading.unlock()
	// Another scheduler may have been active since the last scan, and may have seen files that were absent here.
	b.history = nil
	b.publisher.Forget()
	if err := term.OfferScans(ctx); err != nil {
		return err
	}
	if _, err := b.publisher.Refresh(ctx); err != nil {
		return err
	}
	if err := b.publish(ctx, term, true); err != nil {
		return err
	}
	return b.recompileUploads(ctx, term)
}

// Compare returns a sorted line for each change that publishing the folder would make. It writes nothing. A standby
// scheduler should report only differences that persist, since a deploy reaches hosts one after another.
func (b *Bag) Compare(ctx context.Context) ([]string, error) {
	if err := b.reading.lock(ctx); err != nil {
		return nil, err
	}
	defer b.reading.unlock()
	b.publisher.Forget()
	defer b.publisher.Forget()
	if _, err := b.publisher.Refresh(ctx); err != nil {
		return nil, err
	}
	switch plan, _, err := b.plan(true); {
	case errors.Is(err, errSwapped):
		return nil, nil
	case err != nil:
		return []string{scan.FileError(b.dir, err).Error()}, nil
	default:
		return plan.Describe(), nil
	}
}

// plan scans, compiles and bundles the folder, and returns the changes to make without writing to the database.
func (b *Bag) plan(trustMtimes bool) (*publish.Plan, *scan.Settler, error) {
	settler := scan.NewSettler(b.now(), trustMtimes, b.history)
	b.files = nil
	folder, err := compile.Open(b.dir, b.formats, b.compiled)
	if err == nil {
		folder.Files.Root.OnAccess = b.reading.noteProgress
		_, err = folder.Files.List(folder.Files.Root)
	}
	if err != nil {
		b.history = nil
		return nil, settler, err
	}
	folder.Files.Withhold(b.Private)
	bundles := bundle.NewTracker(folder, settler, b.bundles)
	plan := b.publisher.Plan(folder.Snapshot(settler, b.publisher.Dags()), bundles, settler)
	if settler.Finish(b.now()); folder.Files.Swapped() {
		settler.WakeAfter(0)
		return nil, settler, errSwapped
	}
	b.files, b.history, b.compiled, b.bundles = folder.Files, settler.History(), folder.Cache(), bundles.Cache()
	return plan, settler, nil
}

func (b *Bag) publish(ctx context.Context, term *store.Term, trustMtimes bool) error {
	plan, settler, err := b.plan(trustMtimes)
	unreadable := ""
	if err != nil && !errors.Is(err, errSwapped) {
		unreadable = scan.Describe(err)
	}
	switch unreadable {
	case b.unreadable:
	case "":
		b.log.Info("the DAG folder can be read again", zap.String("folder", b.dir))
	default:
		b.log.Warn("the DAG folder cannot be read; its DAGs stay as they are", zap.String("folder", b.dir), zap.String("error", unreadable))
	}
	err = b.publisher.Apply(ctx, term, plan)
	b.unreadable, b.wake = unreadable, settler.Wake
	return err
}

// refresh publishes the folder if it or the database has changed, or if b.wake has passed. It then answers the scan requests
// that were made before the scan, and returns those that must wait.
func (b *Bag) refresh(ctx context.Context, term *store.Term) (scanned bool, waiting []models.ScanRequest, err error) {
	requests, err := b.store.Scans.Open(ctx)
	if err != nil {
		return false, nil, err
	}
	if err := b.reading.lock(ctx); err != nil {
		return false, nil, err
	}
	defer b.reading.unlock()
	edited, err := b.publisher.Refresh(ctx)
	if scanned = err == nil && (edited || b.files == nil || !b.now().Before(b.wake) || b.files.Changed()); scanned {
		err = b.publish(ctx, term, false)
	}
	if err == nil {
		swapped := b.files == nil && b.unreadable == ""
		waiting, err = b.publisher.Answer(ctx, term, requests, swapped)
	}
	return scanned, waiting, err
}

// AnswerBacklog answers the scan requests that were made before this scheduler became active. Call it after Sync and
// before any run starts, since it may move runs to another version.
func (b *Bag) AnswerBacklog(ctx context.Context, term *store.Term) error {
	backlog, err := b.store.Scans.Open(ctx)
	if len(backlog) == 0 {
		return err
	}
	last := backlog[len(backlog)-1].ID
	for {
		_, waiting, err := b.refresh(ctx, term)
		if err != nil || len(waiting) == 0 || waiting[0].ID > last {
			return err
		}
		if !sleep.For(ctx, requestPoll) {
			return ctx.Err()
		}
	}
}

// Wake tells Watch that there is a new scan request.
func (b *Bag) Wake() {
	select {
	case b.woken <- struct{}{}:
	default:
	}
}

// Watch publishes the changes of the folder and answers scan requests. Call it after Sync. It returns nil when ctx ends,
// or else an error of the database. It rescans even without events from the kernel, as network mounts send none.
func (b *Bag) Watch(ctx context.Context, term *store.Term) error {
	w := scan.NewWatcher(b.dir, b.log)
	defer w.Close()
	rescan := minRescan
	for {
		began := time.Now()
		scanned, waiting, err := b.refresh(ctx, term)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		cost := time.Since(began)
		if !scanned {
			// The pause at most doubles, so that one slow answer from the database does not put off the next rescan for long.
			rescan = min(max(idleFactor*cost, minRescan), 2*rescan, maxRescan)
		}
		if b.reading.lock(ctx) != nil {
			return nil // The lock fails only when ctx has ended.
		}
		pause := min(rescan, max(b.wake.Sub(b.now()), scan.Debounce))
		if len(waiting) > 0 {
			pause = min(pause, requestPoll)
		}
		if w.Follow(b.files) {
			// A change made before the new watches were set has sent no event.
			pause = scan.Debounce
		}
		b.reading.unlock()
		if !w.Wait(ctx, pause, min(max(busyFactor*cost, minGap), maxGap), b.woken) {
			return nil
		}
	}
}
