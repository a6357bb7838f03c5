package worker

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/models"
)

const journalFile = "journal.json"

// syncAfter is how long the database may take to store a result before the journal is synced to disk. To sync every
// result would add the cost of a commit to each task.
const syncAfter = 250 * time.Millisecond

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

// syncJournal lets the journal and the log outlast a power cut. It ignores errors, since the files may have been
// reported and removed meanwhile.
func (s *spool) syncJournal() {
	for _, name := range []string{spoolFile, journalFile, ".", ".."} {
		if file, err := os.Open(filepath.Join(s.dir, name)); err == nil {
			_ = file.Sync()
			_ = file.Close()
		}
	}
}

// report sends the rest of a log, then the result if there is one, and removes the attempt's files. If ctx ends
// first, they stay for the next start.
func (w *worker) report(ctx context.Context, log *spool, result *claim.Result) {
	if result != nil {
		log.mu.Lock()
		// Without a journal the result is still reported, unless the worker stops first.
		_ = log.saveJournal(result)
		log.mu.Unlock()
		slow := time.AfterFunc(syncAfter, log.syncJournal)
		defer func() {
			if slow.Stop() && ctx.Err() != nil {
				log.syncJournal()
			}
		}()
	}
	log.close()
	defer log.file.Close()
	err := w.persist(ctx, func(ctx context.Context) error {
		// The last chunk of the log is sent together with the result, which saves most tasks a commit.
		if err := log.ship(ctx, result != nil); err != nil || result == nil {
			return err
		}
		_, err := w.DB.Attempts.Finish(ctx, *result, log.unsent...)
		return err
	})
	if err == nil {
		w.remove(log.dir)
	}
}

// HasResults reports whether a worker has left results in the home folder that the database has not received.
func HasResults(home string) bool {
	paths, _ := fs.Glob(os.DirFS(home), "workers/*/*/attempts/*/"+journalFile)
	return slices.ContainsFunc(paths, func(path string) bool {
		var kept journal
		return readJSON(filepath.Join(home, path), &kept) == nil && kept.Result != nil
	})
}

// reportJournals sends the logs and results that the previous worker in this folder left on disk. It must run before
// register, which marks all unreported attempts of that worker as lost.
func (w *worker) reportJournals(ctx context.Context) error {
	entries, err := os.ReadDir(w.home.path("attempts"))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		dir := w.home.path("attempts", entry.Name())
		var kept journal
		if readJSON(filepath.Join(dir, journalFile), &kept) != nil {
			w.remove(dir)
			continue
		}
		stored, err := fetch(ctx, w, func(ctx context.Context) (int64, error) { return w.DB.Logs.End(ctx, kept.Attempt) })
		if err != nil {
			return err
		}
		if kept.Result != nil {
			w.Log.Info("reporting a result that was kept on disk", zap.Stringer("attempt", kept.Attempt))
		}
		w.report(ctx, w.reopenSpool(dir, &kept, stored), kept.Result)
	}
	return ctx.Err()
}

// reopenSpool rebuilds a spool from a journal. It skips the log before position stored, which the database has.
func (w *worker) reopenSpool(dir string, kept *journal, stored int64) *spool {
	log := newSpool(w, dir, kept.Attempt, kept.LogStart)
	log.taken, log.end, log.unsent = max(log.start, stored), kept.LogEnd, kept.Unsent
	log.tail.data = lastBytes(kept.Tail, int(max(0, log.end-stored)))
	// An attempt that printed nothing has no file.
	log.file, _ = os.Open(filepath.Join(dir, spoolFile))
	if info, err := log.file.Stat(); err == nil {
		log.fileEnd += info.Size()
	}
	return log
}
