package server

import (
	"net/http"
	"slices"
	"time"
)

// A client must read each piece of writePiece bytes within writeTimeout. The whole response has no time limit, since a
// live log may stream for hours.
const (
	writeTimeout = 30 * time.Second
	writePiece   = 256 << 10
)

// timeoutWriter drops a client that stops reading, and records the status for the metrics. It ignores errors from
// setting a deadline, which occur only when there is no connection.
type timeoutWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	status  int
}

func newTimeoutWriter(w http.ResponseWriter) *timeoutWriter {
	t := &timeoutWriter{ResponseWriter: w, control: http.NewResponseController(w), status: http.StatusOK}
	t.clearDeadline()
	return t
}

func (t *timeoutWriter) setDeadline()   { _ = t.control.SetWriteDeadline(time.Now().Add(writeTimeout)) }
func (t *timeoutWriter) clearDeadline() { _ = t.control.SetWriteDeadline(time.Time{}) }

// finish sets a deadline for the buffered data that net/http writes after the handler has returned.
func (t *timeoutWriter) finish() { t.setDeadline() }

func (t *timeoutWriter) Unwrap() http.ResponseWriter { return t.ResponseWriter }

func (t *timeoutWriter) WriteHeader(status int) {
	t.status = status
	t.ResponseWriter.WriteHeader(status)
}

func (t *timeoutWriter) Write(content []byte) (written int, err error) {
	defer t.clearDeadline()
	for piece := range slices.Chunk(content, writePiece) {
		t.setDeadline()
		n, err := t.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// FlushError is called by http.ResponseController.Flush.
func (t *timeoutWriter) FlushError() error {
	t.setDeadline()
	defer t.clearDeadline()
	return t.control.Flush()
}
