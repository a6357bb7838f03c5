package outage

// Error is a fault that keeps a process from working, such as a database that is read-only.
type Error struct {
	// Cause is a sentence that says what is wrong and how to mend it. It names no host, user or path, because
	// /readyz shows it to anybody.
	Cause string
	// Err holds the details, which are only for the log. It may be nil.
	Err error
}

func (e *Error) Error() string {
	if e.Err == nil {
		return e.Cause
	}
	return e.Cause + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }
