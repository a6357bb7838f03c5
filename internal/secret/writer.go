package secret

import (
	"io"
	"strings"
)

// Writer masks a stream, however its writes are split. It also masks a long secret that a message has cut short.
type Writer struct {
	masker *Masker
	out    io.Writer
	// held is output that is held back, since it may be the beginning of a secret. Its first covered bytes are
	// part of a secret whose Mask has already been written.
	held    string
	covered int
	buffer  []byte
}

// Writer returns a writer that passes on to out what it is given, masked.
func (m *Masker) Writer(out io.Writer) *Writer { return &Writer{masker: m, out: out} }

func (w *Writer) Write(p []byte) (int, error) {
	encodings := w.masker.known()
	if len(encodings) == 0 {
		return w.out.Write(p)
	}
	text := w.held + string(p)
	limit := undecidedFrom(text, encodings)
	return len(p), w.pass(text, find(text, encodings, shortestInLog), limit)
}

// Flush writes the held output at the end of the stream. It masks a secret that was cut short when the task was killed.
func (w *Writer) Flush() error {
	return w.pass(w.held, find(w.held, w.masker.known(), shortestInMessage), len(w.held))
}

func (w *Writer) pass(text string, spans []span, limit int) (err error) {
	var done int
	w.buffer, done = appendMasked(w.buffer[:0], text, spans, w.covered, limit)
	if w.held, w.covered = text[limit:], done-limit; len(w.buffer) > 0 {
		_, err = w.out.Write(w.buffer)
	}
	return err
}

// undecidedFrom returns the first position from which the rest of text could be the beginning of a secret.
func undecidedFrom(text string, encodings []string) int {
	from := len(text)
	for _, encoding := range encodings {
		for at := max(0, len(text)-len(encoding)+1); at < from; at++ {
			if strings.HasPrefix(encoding, text[at:]) {
				from = at
			}
		}
	}
	return from
}
