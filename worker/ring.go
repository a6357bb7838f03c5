package worker

// ring keeps the last bytes that were written to it.
type ring struct {
	size int
	// data grows to twice the size before it is cut, so that a write costs its own length.
	data []byte
}

func (r *ring) Write(p []byte) (int, error) {
	written := len(p)
	p = p[max(0, len(p)-r.size):]
	if len(r.data)+len(p) > 2*r.size {
		r.data = r.data[:copy(r.data, r.bytes())]
	}
	r.data = append(r.data, p...)
	return written, nil
}

func (r *ring) bytes() []byte { return r.data[max(0, len(r.data)-r.size):] }
