package server

import (
	"net/http"
	"slices"
	"time"
)

// A client has writeTimeout to take each writePiece bytes. An answer as a whole may take any time, as a live log does.
const (
	writeTimeout = 30 * time.Second
	writePiece   = 256 << 10
)

// timeoutWriter gives up on a client that stops reading, and notes the status. Its deadlines fail to be set only where
// there is no connection to wait for.
type timeoutWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	status  int
}

func newTimeoutWriter(w http.ResponseWriter) *timeoutWriter {
	p := &timeoutWriter{ResponseWriter: w, control: http.NewResponseController(w), status: http.StatusOK}
	p.disarm()
	return p
}

func (p *timeoutWriter) arm()    { _ = p.control.SetWriteDeadline(time.Now().Add(writeTimeout)) }
func (p *timeoutWriter) disarm() { _ = p.control.SetWriteDeadline(time.Time{}) }

// finish bounds the writing of what is left in the buffer.
func (p *timeoutWriter) finish() { p.arm() }

func (p *timeoutWriter) Unwrap() http.ResponseWriter { return p.ResponseWriter }

func (p *timeoutWriter) WriteHeader(status int) {
	p.status = status
	p.ResponseWriter.WriteHeader(status)
}

func (p *timeoutWriter) Write(content []byte) (written int, err error) {
	defer p.disarm()
	for piece := range slices.Chunk(content, writePiece) {
		p.arm()
		n, err := p.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// FlushError is for http.ResponseController.
func (p *timeoutWriter) FlushError() error {
	p.arm()
	defer p.disarm()
	return p.control.Flush()
}
