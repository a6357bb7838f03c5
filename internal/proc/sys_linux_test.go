package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Not parallel: as a subreaper that does not reap, this process stands in for a container's careless init.
func TestZombiesAreNotWaitedFor(t *testing.T) {
	require.NoError(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	defer func() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) }()
	r := runInBackground(t, newWatcher(t), bash("sleep 0.05 & echo $!"))
	orphan := r.pid(t)
	assert.Zero(t, r.wait(t))
	reaped, err := unix.Wait4(orphan, nil, unix.WNOHANG, nil)
	require.NoError(t, err)
	assert.Equal(t, orphan, reaped)
}

func TestTaskIsFoundBeforeItIsRegistered(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	out, err := newOutput()
	require.NoError(t, err)
	defer out.close()
	unregistered := &task{output: out}
	require.NoError(t, w.announce(unregistered))
	unregistered.leader, err = start(bash("exec sleep 20"), 0, out.writeEnd)
	require.NoError(t, err)

	w.Extend(time.Now())
	awaitExit(unregistered.leader.Pid)
	assert.Equal(t, killed, unregistered.reap())
}

func TestFrozenWatcherWakesWhenItsWorkerDies(t *testing.T) {
	t.Parallel()
	w := startWorker(t)
	w.tell("freeze-watcher")
	require.Equal(t, "frozen", w.replies.next(t))
	require.NoError(t, w.Process.Kill())
	assert.Empty(t, w.task.rest(t))
}

func TestBusyProgramIsRetried(t *testing.T) {
	t.Parallel()
	w, dir := newWatcher(t), t.TempDir()
	writeFile(t, dir, "job", "#!/bin/sh\necho ran\n", 0o700)
	file, err := os.OpenFile(filepath.Join(dir, "job"), os.O_WRONLY, 0)
	require.NoError(t, err)
	cmd := Command{Args: []string{"./job"}, Dir: dir}
	_, err = w.Run(t.Context(), cmd)
	assert.ErrorContains(t, err, `"./job" is still being written`)

	time.AfterFunc(busyWait/20, func() { file.Close() })
	_, output := runToEnd(t, w, cmd)
	assert.Equal(t, "ran\n", output)
}

func TestWatcherHasNoEnvironment(t *testing.T) {
	t.Parallel()
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", newWatcher(t).currentProcess().Pid))
	require.NoError(t, err)
	assert.Empty(t, environment)
}
