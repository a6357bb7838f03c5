package worker

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// shipEvery is how long output may wait before it is sent to the database.
	shipEvery = 250 * time.Millisecond
	// longestTail is how much of the end is kept of a log past its limit.
	longestTail = 1 << 20
	spoolFile   = "log"
)

// spool carries an attempt's output to the database, and never makes the task wait for that. The head of the
// log is buffered in a file. Of a log that outgrows its limit only the head and the tail are kept, here and in the database.
type spool struct {
	w   *worker
	dir string
	key models.AttemptKey
	// start is the position of this claim's first byte in the attempt's log, which the checks of a sensor share.
	start int64

	mu sync.Mutex
	// Of the written bytes, the first filed are in file. The rest have gone to tail, which keeps only their end.
	file           *os.File
	filed, written int64
	tail           ring
	midLine        bool
	// shipped counts the bytes of file that have been made into chunks. unsent holds the chunks that may not be stored yet.
	shipped int64
	unsent  []models.LogChunk

	stopShipper context.CancelFunc
	shipper     sync.WaitGroup
}

func newSpool(w *worker, dir string, key models.AttemptKey, start int64) *spool {
	return &spool{w: w, dir: dir, key: key, start: start, tail: ring{size: int(min(w.LogLimit/2, longestTail))}}
}

func (s *spool) headEnd() int64 { return s.w.LogLimit - int64(s.tail.size) }

func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopShipper == nil {
		s.begin()
	}
	rest := p
	// When the disk is full, the head ends there.
	if room := s.headEnd() - s.start - s.written; room > 0 && s.file != nil && s.filed == s.written {
		n, _ := s.file.Write(p[:min(int64(len(p)), room)])
		s.filed, rest = s.filed+int64(n), p[n:]
	}
	_, _ = s.tail.Write(rest)
	s.written += int64(len(p))
	s.midLine = len(p) > 0 && p[len(p)-1] != '\n'
	return len(p), nil
}

// note adds a line from the worker to the log.
func (s *spool) note(text string) {
	if text = "tideway: " + text + "\n"; s.midLine {
		text = "\n" + text
	}
	_, _ = s.Write([]byte(text))
}

// begin opens the file and starts shipping. It is called at the first write, since many tasks print nothing.
func (s *spool) begin() {
	err := s.saveJournal(nil)
	if err == nil {
		s.file, err = os.OpenFile(filepath.Join(s.dir, spoolFile), os.O_CREATE|os.O_RDWR, 0o600)
	}
	if err != nil {
		s.w.Log.Warn("cannot keep a task's output on disk, so some of it may be dropped", zap.Error(err))
	}
	var ctx context.Context
	ctx, s.stopShipper = context.WithCancel(s.w.reporting)
	s.shipper.Go(func() {
		// A call under way is allowed to finish, since cancelling it would close the connection.
		for sleep.For(ctx, shipEvery) {
			bounded, cancel := context.WithTimeout(s.w.reporting, callTimeout)
			_ = s.ship(bounded, 0)
			cancel()
		}
	})
}

// close ends shipping in the background, once nothing writes any more.
func (s *spool) close() {
	if s.stopShipper != nil {
		s.stopShipper()
		s.shipper.Wait()
	}
}

// ship sends the output so far, except for up to keep chunks at its end, which it leaves in unsent.
func (s *spool) ship(ctx context.Context, keep int) error {
	for more := true; more; {
		if len(s.unsent) == 0 {
			more = s.takeChunks()
		}
		if len(s.unsent) == 0 {
			return nil
		}
		last := s.unsent[len(s.unsent)-1]
		end := last.Position + int64(len(last.Content))
		if !more && len(s.unsent) <= keep && end <= s.w.LogLimit {
			return nil
		}
		if err := s.w.DB.Logs.Append(ctx, s.unsent...); err != nil {
			return err
		}
		if end > s.w.LogLimit {
			if err := s.w.DB.Logs.Cut(ctx, s.key, s.headEnd(), end-int64(s.tail.size)); err != nil {
				return err
			}
		}
		s.mu.Lock()
		s.unsent = nil
		s.mu.Unlock()
	}
	return nil
}

// takeChunks moves the next piece of output to unsent, and reports whether more is waiting.
func (s *spool) takeChunks() (more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shipped < s.filed {
		content := make([]byte, min(s.filed-s.shipped, claim.MaxLogChunk))
		if n, _ := s.file.ReadAt(content, s.shipped); n > 0 {
			s.unsent = []models.LogChunk{{AttemptKey: s.key, Position: s.start + s.shipped, Content: content[:n]}}
		}
		s.shipped += int64(len(content))
		return s.shipped < s.filed || len(s.tail.data) > 0
	}
	position := s.start + s.written - int64(len(s.tail.bytes()))
	for content := range slices.Chunk(s.tail.bytes(), claim.MaxLogChunk) {
		s.unsent = append(s.unsent, models.LogChunk{AttemptKey: s.key, Position: position, Content: content})
		position += int64(len(content))
	}
	s.tail.data = nil
	return false
}
