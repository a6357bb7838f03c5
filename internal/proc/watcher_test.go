package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"golang.org/x/sys/unix"
)

const helperVariable = "PROC_TEST_HELPER"

var expired = Result{ExitCode: -1, Signal: syscall.SIGKILL, Expired: true}

// helper is the test binary in one of the roles of runIfHelper.
func helper(t *testing.T, role string) Command {
	t.Helper()
	path, err := os.Executable()
	require.NoError(t, err)
	return Command{Args: []string{path}, Env: []string{helperVariable + "=" + role, "PATH=" + os.Getenv("PATH")}, Grace: endless}
}

func runIfHelper() {
	switch os.Getenv(helperVariable) {
	case "":
		return
	case "daemonize":
		daemon := exec.Command("sleep", "600")
		daemon.Stdout, daemon.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
		must(daemon.Start())
		fmt.Println(daemon.Process.Pid)
	case "worker":
		actAsWorker()
	}
	syscall.Exit(0)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// actAsWorker runs one task and obeys the words on stdin. The task's processes inherit descriptor 3, so the
// end of that pipe shows that they are all dead.
func actAsWorker() {
	lock, err := os.Create("lock")
	must(err)
	must(unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	unix.CloseOnExec(3)
	w, err := StartWatcher(lock, zap.NewNop())
	must(err)
	_, err = unix.FcntlInt(3, unix.F_SETFD, 0)
	must(err)

	// On Linux one of the processes is a daemon. The pipeline ends once the daemon has let go of it.
	script := "trap '' TERM; sleep 600 & set -m; sleep 600 & echo $! >&3; echo started; wait"
	if runtime.GOOS == "linux" {
		script = "setsid -f sh -c 'exec sleep 600 >/dev/null 2>&1' | cat; " + script
	}
	cmd := bash(script)
	started := make(chan struct{})
	cmd.Output = writerFunc(func(data []byte) (int, error) {
		close(started)
		return len(data), nil
	})
	results := make(chan Result)
	go func() {
		result, err := w.Run(context.Background(), cmd)
		must(err)
		results <- result
	}()
	<-started
	must(unix.Close(3))
	fmt.Println("ready")
	for {
		var word string
		if _, err := fmt.Scanln(&word); err != nil {
			return
		}
		switch word {
		case "freeze":
			w.Extend(time.Now().Add(300 * time.Millisecond))
			must(syscall.Kill(os.Getpid(), syscall.SIGSTOP))
		case "freeze-before-a-start":
			must(w.announce(&task{output: &output{id: 1}}))
			w.Extend(time.Now())
			must(syscall.Kill(os.Getpid(), syscall.SIGSTOP))
		case "renew":
			w.Extend(time.Now().Add(endless))
			fmt.Printf("%+v\n", <-results)
		case "freeze-watcher":
			must(w.currentProcess().Signal(syscall.SIGSTOP))
			fmt.Println("frozen")
		case "replace":
			replaceWatcher(w)
			fmt.Println("replaced")
		}
	}
}

func replaceWatcher(w *Watcher) {
	old := w.currentProcess()
	must(old.Kill())
	pollUntil(time.Now().Add(patience), func() bool { return w.currentProcess() != old })
}

// worker is a process in actAsWorker whose task has started.
type worker struct {
	*exec.Cmd
	replies, task lines
	grandchild    int
	tell          func(word string)
}

func startWorker(t *testing.T) worker {
	t.Helper()
	role := helper(t, "worker")
	replies, repliesEnd := newLines(t)
	task, taskEnd := newLines(t)
	cmd := exec.Command(role.Args[0])
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = role.Env, t.TempDir(), repliesEnd, os.Stderr, []*os.File{taskEnd}
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, startMarked(0, cmd.Start))
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	taskEnd.Close()
	require.Equal(t, "ready", replies.next(t))
	return worker{cmd, replies, task, task.pid(t), func(word string) { fmt.Fprintln(stdin, word) }}
}

func TestTasksDieWithTheirWorker(t *testing.T) {
	t.Parallel()
	for _, replaced := range []bool{false, true} {
		t.Run(fmt.Sprint("watcher replaced ", replaced), func(t *testing.T) {
			w := startWorker(t)
			if replaced {
				w.tell("replace")
				require.Equal(t, "replaced", w.replies.next(t))
			}
			require.False(t, isDead(w.grandchild))
			lock, err := os.Open(filepath.Join(w.Dir, "lock"))
			require.NoError(t, err)
			defer lock.Close()

			require.NoError(t, w.Process.Kill())
			require.NoError(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
			assert.True(t, isDead(w.grandchild), "the lock was free while a task lived")
			assert.Empty(t, w.task.rest(t))
		})
	}
}

func TestTasksOfAFrozenWorkerDieAtTheDeadline(t *testing.T) {
	t.Parallel()
	w := startWorker(t)
	w.tell("freeze")
	assert.Empty(t, w.task.rest(t))

	w.tell("renew")
	require.NoError(t, w.Process.Signal(syscall.SIGCONT))
	assert.Equal(t, fmt.Sprintf("%+v", expired), w.replies.next(t))
}

func TestAWorkerFrozenJustBeforeAStartIsKilledPastTheDeadline(t *testing.T) {
	t.Parallel()
	w := startWorker(t)
	w.tell("freeze-before-a-start")
	// A worker that is not killed would keep the test waiting for ever.
	defer time.AfterFunc(patience, func() { _ = w.Process.Signal(syscall.SIGINT); _ = w.Process.Signal(syscall.SIGCONT) }).Stop()
	assert.EqualError(t, w.Wait(), "signal: killed")
}

func TestLeaseRunsOutAndIsRenewed(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	r := runInBackground(t, w, bash("sleep 600 & echo $!; wait"))
	grandchild := r.pid(t)
	w.Extend(time.Now().Add(20 * time.Millisecond))
	assert.Equal(t, expired, r.wait(t))
	assert.True(t, isDead(grandchild))

	result, output := runToEnd(t, w, bash("echo started"))
	assert.Equal(t, Result{ExitCode: -1, Expired: true}, result)
	assert.Empty(t, output)

	// Having killed, the watcher is past its start and ignores these.
	process := w.currentProcess()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		require.NoError(t, process.Signal(sig))
	}
	w.Extend(time.Now().Add(500 * time.Millisecond))
	w.Extend(time.Now().Add(endless))
	result, _ = runToEnd(t, w, bash("sleep 0.7"))
	assert.Zero(t, result)
	result, _ = runToEnd(t, w, bash("kill -KILL $$"))
	assert.Equal(t, killed, result)
	assert.Same(t, process, w.currentProcess())
}

func TestReplacementKnowsTheDeadline(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	r := runInBackground(t, w, bash("echo ready; sleep 600"))
	r.next(t)
	require.NoError(t, w.currentProcess().Signal(syscall.SIGSTOP))
	w.Extend(time.Now())
	replaceWatcher(w)
	assert.Equal(t, expired, r.wait(t))
}

// freeze stops the watcher process and waits until it has stopped. A test that needs it to stay so must not be parallel:
// the end of a confined task's thread can send a watcher its parent-death signal, which is SIGCONT.
func freeze(t *testing.T, w *Watcher) *os.Process {
	t.Helper()
	process := w.currentProcess()
	require.NoError(t, process.Signal(syscall.SIGSTOP))
	_, err := unix.Wait4(process.Pid, nil, unix.WUNTRACED, nil)
	require.NoError(t, err)
	return process
}

func TestFrozenWatcherHoldsNothingUp(t *testing.T) {
	w, err := StartWatcher(nil, zap.NewNop())
	require.NoError(t, err)
	w.timeout = 50 * time.Millisecond
	frozen := freeze(t, w)
	// A pipe holds 16 pages.
	for range 2 * 16 * os.Getpagesize() / messageSize {
		w.Extend(time.Now().Add(endless))
	}
	pollUntil(time.Now().Add(patience), func() bool { return w.currentProcess() != frozen })
	require.NotSame(t, frozen, w.currentProcess())

	freeze(t, w)
	assert.ErrorContains(t, w.Close(), "killed")
}

func TestLateExtensionSavesNoTask(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	r := runInBackground(t, w, bash("echo ready; sleep 600"))
	r.next(t)
	require.NoError(t, w.currentProcess().Signal(syscall.SIGSTOP))
	w.Extend(time.Now())
	w.Extend(time.Now().Add(endless))
	require.NoError(t, w.currentProcess().Signal(syscall.SIGCONT))
	assert.Equal(t, expired, r.wait(t))
}

func TestASuccessStandsUnlessTheLeaseHasCutOffItsWork(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		leftover string
		expired  bool
	}{
		"none":             {"true &", false},
		"a child":          {"sleep 600 &", true},
		"in its own group": {"set -m; sleep 600 &", true},
	} {
		for _, killer := range []string{"watcher", "worker"} {
			t.Run(name+" killed by the "+killer, func(t *testing.T) {
				w, cmd := newWatcher(t), bash(test.leftover+" echo $!")
				out, err := newOutput()
				require.NoError(t, err)
				defer out.close()
				// These are the steps of Run, by a worker that freezes before it reaps the leader.
				task := &task{Command: cmd, output: out, mark: newMark()}
				printed, printedEnd := newLines(t)
				task.Output = printedEnd
				require.NoError(t, w.runLeader(t.Context(), task))
				leftover := printed.pid(t)
				if !test.expired {
					pollUntil(time.Now().Add(patience), func() bool { return isDead(leftover) })
				}
				if killer == "watcher" {
					w.Extend(time.Now())
				} else {
					task.expire()
					w.expiries++
				}
				pollUntil(time.Now().Add(patience), func() bool { return isDead(leftover) })
				assert.Equal(t, Result{Expired: test.expired}, w.settleLeftovers(t.Context(), task, task.reap()))
			})
		}
	}
}

func TestTaskRegisteredAfterTheDeadlineIsKilled(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	w.Extend(time.Now())
	leader, err := start(bash("exec sleep 20"), 0, os.Stderr)
	require.NoError(t, err)
	late := &task{leader: leader, output: &output{id: 1}}
	w.register(late)
	awaitExit(leader.Pid)
	assert.Equal(t, killed, late.reap())
}

func TestSuspendCountsAgainstTheLease(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	sent := time.Now()
	// After a suspend, the lease clock is further from the anchor than Go's clock is.
	w.anchor.instant -= instant(2 * time.Minute)
	w.Extend(sent.Add(time.Minute))
	result, _ := runToEnd(t, w, bash("true"))
	assert.True(t, result.Expired)
}

func TestCloseKillsTasksAndRefusesMore(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	r := runInBackground(t, w, bash("sleep 600 & echo $!; wait"))
	grandchild := r.pid(t)
	require.NoError(t, w.Close())
	assert.True(t, isDead(grandchild))
	assert.Equal(t, killed, r.wait(t))
	_, err := w.Run(t.Context(), bash("true"))
	assert.ErrorIs(t, err, errClosed)
}
