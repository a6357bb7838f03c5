package proc

// macOS does not show the limits of other processes, so tasks have no mark there.

func newMark() mark { return 0 }

func startMarked(_ mark, start func() error) error { return start() }

func hasMark(int, []mark) bool { return false }
