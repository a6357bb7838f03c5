package worker

import (
	"os"
	"strings"
	"sync"

	"github.com/tideway-scheduler/tideway/internal/host"
)

// hostFigures is what a fakeHost reports. The zero value has no limits.
type hostFigures struct {
	// home is the disk of the worker's home, and temp that of the temporary folder.
	home, temp                     host.Disk
	homeErr, tempErr, writeErr     error
	descriptors, processes, memory host.Supply
	refusals                       host.Refusals
}

type fakeHost struct {
	mu      sync.Mutex
	figures hostFigures
}

func (h *fakeHost) set(figures hostFigures) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.figures = figures
}

func (h *fakeHost) get() hostFigures {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.figures
}

func (h *fakeHost) Disk(dir string) (host.Disk, error) {
	f := h.get()
	if !strings.Contains(dir, "/workers/") {
		return f.temp, f.tempErr
	}
	if _, err := os.Stat(dir); err != nil {
		return host.Disk{}, err
	}
	return f.home, f.homeErr
}

func (h *fakeHost) TryWrite(string, uint64) error { return h.get().writeErr }
func (h *fakeHost) Descriptors() host.Supply      { return h.get().descriptors }
func (h *fakeHost) Processes() host.Supply        { return h.get().processes }
func (h *fakeHost) Memory() host.Supply           { return h.get().memory }
func (h *fakeHost) Refusals() host.Refusals       { return h.get().refusals }
