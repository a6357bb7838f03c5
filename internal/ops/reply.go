package ops

import "github.com/tideway-scheduler/tideway/internal/store"

// readBack returns the reply to an action that has been committed: what read finds, or known if read fails. The action
// is done either way, and an error would make people repeat it.
func readBack[Reply any](known Reply, read func() (Reply, error)) Reply {
	if reply, err := read(); err == nil {
		return reply
	}
	return known
}

// ErrOutcomeUnknown is wrapped by the error of an action that may or may not have been committed.
var ErrOutcomeUnknown = store.ErrOutcomeUnknown
