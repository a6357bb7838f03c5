package proc

import (
	"bufio"
	"context"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
)

const (
	// patience bounds a wait that only a fault makes long.
	patience = 30 * time.Second
	// endless is a grace or a lease that no test outlasts.
	endless = time.Hour
)

func TestMain(m *testing.M) {
	RunIfWatcher()
	runIfHelper()
	goleak.VerifyTestMain(m)
}

func newWatcher(tb testing.TB) *Watcher {
	tb.Helper()
	w, err := StartWatcher(nil, zap.NewNop())
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, w.Close()) })
	return w
}

func (w *Watcher) currentProcess() *os.Process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.process
}

func bash(script string) Command {
	return Command{Args: []string{"bash", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH")}, Grace: endless}
}

// runToEnd runs cmd and returns what it printed.
func runToEnd(t *testing.T, w *Watcher, cmd Command) (Result, string) {
	t.Helper()
	var output strings.Builder
	cmd.Output = &output
	result, err := w.Run(t.Context(), cmd)
	require.NoError(t, err)
	return result, output.String()
}

// lines reads what a process prints while it runs.
type lines struct{ *bufio.Reader }

func newLines(t *testing.T) (lines, *os.File) {
	t.Helper()
	readEnd, writeEnd, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { readEnd.Close(); writeEnd.Close() })
	require.NoError(t, readEnd.SetReadDeadline(time.Now().Add(patience)))
	return lines{bufio.NewReader(readEnd)}, writeEnd
}

func (l lines) next(t *testing.T) string {
	t.Helper()
	line, err := l.ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(line)
}

func (l lines) pid(t *testing.T) int {
	t.Helper()
	return parsePID(t, l.next(t))
}

// rest returns once every process that could write has closed the pipe or died.
func (l lines) rest(t *testing.T) string {
	t.Helper()
	rest, err := io.ReadAll(l)
	require.NoError(t, err)
	return string(rest)
}

func parsePID(t *testing.T, text string) int {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(text))
	require.NoError(t, err)
	return pid
}

// running is a call of Run in the background.
type running struct {
	lines
	stop   context.CancelFunc
	result chan Result
}

func runInBackground(t *testing.T, w *Watcher, cmd Command) running {
	t.Helper()
	output, writeEnd := newLines(t)
	cmd.Output = writeEnd
	ctx, stop := context.WithCancel(t.Context())
	r := running{lines: output, stop: stop, result: make(chan Result, 1)}
	go func() {
		defer writeEnd.Close()
		result, err := w.Run(ctx, cmd)
		if err != nil {
			_, _ = writeEnd.WriteString(err.Error() + "\n")
		}
		r.result <- result
	}()
	return r
}

func (r running) wait(t *testing.T) Result {
	t.Helper()
	select {
	case result := <-r.result:
		return result
	case <-time.After(patience):
		require.FailNow(t, "Run did not return")
		return Result{}
	}
}
