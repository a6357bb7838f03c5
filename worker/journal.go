package worker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/models"
)

const journalFile = "journal.json"

// journal records an attempt on disk, so that the worker can still report it after a restart. It is kept in the
// attempt's folder, and the journals that an earlier release wrote must stay readable.
type journal struct {
	Attempt  models.AttemptKey `json:"attempt"`
	LogStart int64             `json:"log_start"`
	// The fields below are set once the attempt has ended. Tail is the output before LogEnd that the log file lacks.
	Result *claim.Result `json:"result,omitempty"`
	LogEnd int64         `json:"log_end,omitempty"`
	Tail   []byte        `json:"tail,omitempty"`
	// Unsent holds chunks from before Tail that are not in the log file, and may not have reached the database.
	Unsent []models.LogChunk `json:"unsent,omitempty"`
}

func (s *spool) saveJournal(result *claim.Result) error {
	entry := journal{Attempt: s.key, LogStart: s.start, Result: result}
	if result != nil {
		entry.LogEnd, entry.Tail = s.end, s.tail.bytes()
		if len(s.unsent) > 0 && s.unsent[0].Position >= s.fileEnd {
			entry.Unsent = s.unsent
		}
	}
	return writeJSON(filepath.Join(s.dir, journalFile), entry)
}

// keep writes a result to the journal, and from then on the result outlasts the worker's process. It also begins to
// sync the journal, after which the result outlasts the machine. The sync runs beside the report, so that no task waits
// for both. If the disk refuses the journal, the result is still reported, unless the worker stops first.
func (s *spool) keep(result *claim.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept || result == nil {
		return
	}
	if s.kept = s.saveJournal(result) == nil; !s.kept {
		return
	}
	s.syncer.Go(func() {
		// The log comes last, since it may be large and the result matters more.
		for _, name := range []string{journalFile, ".", "..", spoolFile} {
			if s.reported.Load() {
				return
			}
			// An error changes nothing, since the report goes on either way. An attempt that printed nothing has no log.
			_ = s.w.sync(filepath.Join(s.dir, name))
		}
	})
}

// report sends the rest of a log, then the result if there is one, and removes the attempt's files. If ctx ends
// first, or the database takes not even a failure in place of the result, they stay for the next start.
func (w *worker) report(ctx context.Context, log *spool, result *claim.Result) {
	log.keep(result)
	log.close()
	defer log.file.Close()
	// The task's own files may be what fills the disk of an embedded database, so they cannot wait until it has the
	// result. What cannot be removed here is tried again, and logged, with the rest of the folder.
	makeRoom := sync.OnceFunc(func() { _ = runner.RemoveWorkspace(log.dir) })
	err := w.persist(ctx, func(ctx context.Context) (err error) {
		defer func() {
			if err != nil {
				makeRoom()
			}
		}()
		// A disk that has refused the journal may take it while the database is away.
		log.keep(result)
		// The last chunk of the log is sent together with the result, which saves most tasks a commit.
		if err := log.ship(ctx, result != nil); err != nil || result == nil {
			return err
		}
		_, err = w.DB.Attempts.Finish(ctx, *result, log.unsent...)
		return err
	})
	if isRefused(err) {
		err = w.reportRefused(ctx, result, err)
	}
	if err != nil {
		log.syncer.Wait()
		return
	}
	log.reported.Store(true)
	w.remove(log.dir)
}

// reportRefused handles the refusal of an attempt's log or result. An attempt without a result is about to be called
// lost, so only the rest of its log is given up.
func (w *worker) reportRefused(ctx context.Context, result *claim.Result, refusal error) error {
	if result == nil {
		w.Log.Warn("the database refuses the log of an unfinished attempt", zap.Error(refusal))
		return nil
	}
	return w.failRefused(ctx, *result, "log or result", refusal)
}

// HasResults reports whether a worker has left results in the home folder that the database has not received.
func HasResults(home string) bool {
	paths, _ := fs.Glob(os.DirFS(home), "workers/*/*/attempts/*/"+journalFile)
	return slices.ContainsFunc(paths, func(path string) bool {
		var kept journal
		return readJSON(filepath.Join(home, path), &kept) == nil && kept.Result != nil
	})
}

// RemoveDeadWorkspaces deletes the files that the tasks of killed workers have left in a home. Call it before an
// embedded database is opened, since those files may be what fills its disk. Logs and results are kept.
func RemoveDeadWorkspaces(home string) {
	locks, _ := fs.Glob(os.DirFS(home), "workers/*/*/tasks.lock")
	for _, path := range locks {
		path = filepath.Join(home, path)
		// The lock is held for as long as the worker or any of its tasks lives.
		lock, _ := tryLock(path)
		if lock == nil {
			continue
		}
		attempts := filepath.Join(filepath.Dir(path), "attempts")
		entries, _ := os.ReadDir(attempts)
		for _, entry := range entries {
			// What cannot be removed here is tried again, and logged, when the worker starts.
			_ = runner.RemoveWorkspace(filepath.Join(attempts, entry.Name()))
		}
		lock.Close()
	}
}

// reportJournals sends the logs and results that the previous worker in this folder left on disk. It must run before
// register, which marks all unreported attempts of that worker as lost.
func (w *worker) reportJournals(ctx context.Context) error {
	entries, err := os.ReadDir(w.home.path("attempts"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	unfinished := map[string]*journal{}
	for _, entry := range entries {
		dir := w.home.path("attempts", entry.Name())
		var kept journal
		switch err := readJSON(filepath.Join(dir, journalFile), &kept); {
		case isOutOfDescriptors(err):
			return err
		case err != nil:
			unfinished[dir] = nil
		case kept.Result == nil:
			unfinished[dir] = &kept
		default:
			if err := w.reportJournal(ctx, dir, &kept); err != nil {
				return err
			}
		}
	}
	// The other attempts come second, since another worker may claim the retry of a result at any moment.
	for dir, kept := range unfinished {
		if kept == nil {
			w.remove(dir)
		} else if err := w.reportJournal(ctx, dir, kept); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *worker) reportJournal(ctx context.Context, dir string, kept *journal) error {
	stored, err := fetch(ctx, w, func(ctx context.Context) (int64, error) { return w.DB.Logs.End(ctx, kept.Attempt) })
	if isRefused(err) {
		if w.reportRefused(ctx, kept.Result, err) == nil {
			w.remove(dir)
		}
		return nil
	}
	if err != nil {
		return err
	}
	if kept.Result != nil {
		w.Log.Info("reporting a result that was kept on disk", zap.Stringer("attempt", kept.Attempt))
	}
	w.report(ctx, w.reopenSpool(dir, kept, stored), kept.Result)
	return nil
}

// reopenSpool rebuilds a spool from a journal. It skips the log before position stored, which the database has.
func (w *worker) reopenSpool(dir string, kept *journal, stored int64) *spool {
	log := newSpool(w, dir, kept.Attempt, kept.LogStart)
	log.taken, log.end, log.unsent = max(log.start, stored), kept.LogEnd, kept.Unsent
	log.kept = true
	log.tail.data = lastBytes(kept.Tail, int(max(0, log.end-stored)))
	// An attempt that printed nothing has no file.
	log.file, _ = os.Open(filepath.Join(dir, spoolFile))
	if info, err := log.file.Stat(); err == nil {
		log.fileEnd += info.Size()
	}
	return log
}
