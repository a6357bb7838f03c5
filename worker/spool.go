package worker

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// shipEvery is how long output may wait before it is sent to the database.
	shipEvery = 250 * time.Millisecond
	// longestTail bounds how many bytes are kept from the end of a log that exceeds its limit.
	longestTail = 1 << 20
	spoolFile   = "log"
)

// spool carries an attempt's output to the database. The head of the log is buffered in a file, so that the task need
// not wait. Of a log that outgrows its limit only the head and the tail are kept, here and in the database.
//
// Every position counts the bytes of the attempt's whole log, which its checks or polls share. This claim's output is:
//
//	start        taken        fileEnd                      end
//	  |----------- file -----------|-- dropped --|-- tail --|
type spool struct {
	w   *worker
	dir string
	key models.AttemptKey

	mu   sync.Mutex
	file *os.File
	tail ring
	// Bytes of file before taken have been made into chunks. Bytes of tail are removed once they are made into chunks.
	start, taken, fileEnd, end int64
	// unsent holds the chunks that the database has not confirmed yet.
	unsent  []models.LogChunk
	midLine bool

	stopShipper context.CancelFunc
	shipper     sync.WaitGroup
	// shipping is held during shipOnce, and cannotShip is set if the latest call has failed.
	shipping   sync.Mutex
	cannotShip atomic.Bool

	// kept is set once the journal holds the result, and reported once the database does.
	kept     bool
	reported atomic.Bool
	syncer   sync.WaitGroup
}

func newSpool(w *worker, dir string, key models.AttemptKey, start int64) *spool {
	tail := ring{size: int(min(w.LogLimit/2, longestTail))}
	return &spool{w: w, dir: dir, key: key, tail: tail, start: start, taken: start, fileEnd: start, end: start}
}

// headEnd is the position past which the file does not grow.
func (s *spool) headEnd() int64 { return s.w.LogLimit - int64(s.tail.size) }

func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopShipper == nil {
		s.begin()
	}
	filed := 0
	// Once a write has failed, as on a full disk, the head ends there.
	if s.fileEnd == s.end && s.end < s.headEnd() {
		filed, _ = s.file.Write(p[:min(int64(len(p)), s.headEnd()-s.end)])
	}
	s.fileEnd += int64(filed)
	s.end += int64(filed)
	// Without the file, the task waits for the database rather than lose output that is within the limit.
	if rest := len(p) - filed; rest > 0 && s.end < s.headEnd() && len(s.tail.data)+rest > s.tail.size && !s.cannotShip.Load() {
		s.mu.Unlock()
		_ = s.shipOnce() // It sets cannotShip.
		s.mu.Lock()
	}
	_, _ = s.tail.Write(p[filed:])
	s.end += int64(len(p) - filed)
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
		s.w.Log.Debug("cannot keep a task's output on disk, so some of it is dropped if the database is away too", zap.Error(err))
	}
	var ctx context.Context
	ctx, s.stopShipper = context.WithCancel(s.w.reporting)
	s.shipper.Go(func() {
		// A call under way is allowed to finish, since cancelling it would close the connection.
		for sleep.For(ctx, shipEvery) {
			if err := s.shipOnce(); err != nil && s.w.DB.Permanent(err) {
				// The report tries once more, and fails the attempt if the log is still refused.
				return
			}
		}
	})
}

func (s *spool) shipOnce() error {
	s.shipping.Lock()
	defer s.shipping.Unlock()
	err := s.ship(s.w.reporting, false)
	s.cannotShip.Store(err != nil)
	return err
}

// close stops the goroutine that sends the log, and waits for it. Call it after the last write.
func (s *spool) close() {
	if s.stopShipper != nil {
		s.stopShipper()
		s.shipper.Wait()
	}
}

// ship sends the output so far. With keepLast it may leave the last chunk in unsent, for the caller to send.
func (s *spool) ship(ctx context.Context, keepLast bool) error {
	for more := true; more; {
		if len(s.unsent) == 0 {
			more = s.takeChunks()
		}
		if len(s.unsent) == 0 {
			return nil
		}
		last := s.unsent[len(s.unsent)-1]
		end := last.Position + int64(len(last.Content))
		if keepLast && !more && len(s.unsent) == 1 && end <= s.w.LogLimit {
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
	if s.taken < s.fileEnd {
		content := make([]byte, min(s.fileEnd-s.taken, claim.MaxLogChunk))
		if n, _ := s.file.ReadAt(content, s.taken-s.start); n > 0 {
			s.unsent = []models.LogChunk{{AttemptKey: s.key, Position: s.taken, Content: content[:n]}}
		}
		s.taken += int64(len(content))
		return s.taken < s.fileEnd || len(s.tail.data) > 0
	}
	position := s.end - int64(len(s.tail.bytes()))
	for content := range slices.Chunk(s.tail.bytes(), claim.MaxLogChunk) {
		s.unsent = append(s.unsent, models.LogChunk{AttemptKey: s.key, Position: position, Content: content})
		position += int64(len(content))
	}
	s.tail.data = nil
	return false
}

// ring keeps the last bytes that were written to it.
type ring struct {
	size int
	// data grows to twice size before it is cut, so that the kept bytes need not be moved at every write.
	data []byte
}

func (r *ring) Write(p []byte) (int, error) {
	kept := lastBytes(p, r.size)
	if len(r.data)+len(kept) > 2*r.size {
		r.data = r.data[:copy(r.data, r.bytes())]
	}
	r.data = append(r.data, kept...)
	return len(p), nil
}

func (r *ring) bytes() []byte { return lastBytes(r.data, r.size) }

func lastBytes(p []byte, n int) []byte { return p[max(0, len(p)-n):] }
