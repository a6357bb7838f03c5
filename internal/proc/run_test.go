package proc

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

var killed = Result{ExitCode: -1, Signal: syscall.SIGKILL}

func stoppedBy(sig syscall.Signal) Result { return Result{ExitCode: -1, Signal: sig, Stopped: true} }

func TestRunReportsResultAndOutput(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	for name, c := range map[string]struct {
		script, output string
		result         Result
	}{
		"exit code":          {script: "exit 3", result: Result{ExitCode: 3}},
		"killed, not leased": {script: "kill -KILL $$", result: killed},
		"order is kept":      {script: "for i in {1..500}; do echo a; echo b >&2; done", output: strings.Repeat("a\nb\n", 500)},
		"stdin is empty":     {script: "cat"},
		"no terminal":        {script: "(: </dev/tty) 2>/dev/null || echo none", output: "none\n"},
		"a finishing helper": {script: "exec > >(cat; sleep 0.1; echo last); echo first", output: "first\nlast\n"},
	} {
		t.Run(name, func(t *testing.T) {
			result, output := runToEnd(t, w, bash(c.script))
			assert.Equal(t, c.result, result)
			assert.Equal(t, c.output, output)
		})
	}
}

func TestEnvironmentIsOnlyWhatIsGiven(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	_, output := runToEnd(t, w, Command{Args: []string{"env"}})
	assert.Empty(t, output)
	_, output = runToEnd(t, w, Command{Args: []string{"env"}, Env: []string{"A=1", "A=2"}})
	assert.Equal(t, "A=2\n", output)
}

func TestBinaryOutputArrivesIntact(t *testing.T) {
	t.Parallel()
	data := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "data"), data, 0o600))
	_, output := runToEnd(t, newWatcher(t), Command{Args: []string{"cat", "data"}, Dir: dir})
	assert.True(t, bytes.Equal(data, []byte(output)), "got %d bytes", len(output))
}

func TestFailingOutputDoesNotBlockTheTask(t *testing.T) {
	t.Parallel()
	cmd := bash("head -c 1000000 /dev/zero")
	cmd.Output = writerFunc(func([]byte) (int, error) { return 0, os.ErrClosed })
	result, err := newWatcher(t).Run(t.Context(), cmd)
	require.NoError(t, err)
	assert.Zero(t, result)
}

func TestSlowOutputLosesNothingOfAHelper(t *testing.T) {
	t.Parallel()
	cmd := bash("echo start; head -c 300000 /dev/zero &")
	total := 0
	cmd.Output = writerFunc(func(data []byte) (int, error) {
		if total == 0 {
			time.Sleep(lingerTime * 3 / 2)
		}
		total += len(data)
		return len(data), nil
	})
	_, err := newWatcher(t).Run(t.Context(), cmd)
	require.NoError(t, err)
	assert.Equal(t, 300006, total)
}

// Each script prints the id of a grandchild that holds stdout.
func TestLeftoversEndWithTheTask(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		grace  time.Duration
	}{
		"by TERM":          {"sleep 600 & echo $!", endless},
		"ignoring TERM":    {"trap '' TERM; sleep 600 & echo $!", 20 * time.Millisecond},
		"in another group": {"set -m; sleep 600 & echo $!", endless},
		"output closed":    {"sleep 600 &>/dev/null & echo $!", endless},
		"both of those":    {"set -m; sleep 600 &>/dev/null & echo $!", endless},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := bash(c.script)
			cmd.Grace = c.grace
			r := runInBackground(t, newWatcher(t), cmd)
			grandchild := r.pid(t)
			assert.Equal(t, Result{Leftovers: []string{"sleep"}}, r.wait(t))
			assert.True(t, isDead(grandchild))
		})
	}
}

func TestLeftoversAreAwaitedUntilTheyEndOrTheTaskIsStopped(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	// It prints its id once the script is gone.
	cmd := bash(`sh -c 'while kill -0 $0 2>/dev/null; do sleep 0.01; done; echo $$; exec sleep 600' $$ &`)
	cmd.AwaitLeftovers = true

	r := runInBackground(t, w, cmd)
	require.NoError(t, syscall.Kill(r.pid(t), syscall.SIGKILL))
	assert.Zero(t, r.wait(t))

	r = runInBackground(t, w, cmd)
	pid := r.pid(t)
	r.stop()
	assert.True(t, r.wait(t).Stopped)
	assert.True(t, isDead(pid))
}

func TestLeftoversAreNamedWithoutTheirArguments(t *testing.T) {
	assert.Equal(t, "bash ./load", describe([]string{"/bin/bash", "./load", "private"}))
	assert.Equal(t, "python3 jobs/load.py", describe([]string{"python3", "jobs/load.py"}))
	assert.Equal(t, "psql", describe([]string{"psql", "postgres://u:private@h/db"}))
	assert.Equal(t, "ssh", describe([]string{"ssh: /run/private [mux]"}))
}

// Each script prints, when it is ready, the id of a process that must not survive.
func TestStop(t *testing.T) {
	t.Parallel()
	const short = 50 * time.Millisecond
	const grandchild = "sh -c 'echo $$; exec sleep 600'"
	w := newWatcher(t)
	for name, c := range map[string]struct {
		script, output string
		grace          time.Duration
		result         Result
	}{
		"grandchild":              {grandchild + " & wait", "", endless, stoppedBy(syscall.SIGTERM)},
		"in another group":        {"set -m; " + grandchild + " & wait", "", endless, stoppedBy(syscall.SIGTERM)},
		"all ignore TERM":         {"trap '' TERM; " + grandchild + " & wait", "", short, stoppedBy(syscall.SIGKILL)},
		"cleans up":               {"trap 'echo bye; exit 0' TERM; " + grandchild + " & wait", "bye\n", endless, Result{Stopped: true}},
		"suspended":               {"(kill -STOP $$; exec " + grandchild + ") & wait", "", endless, stoppedBy(syscall.SIGTERM)},
		"grandchild ignores TERM": {"(trap '' TERM; exec " + grandchild + ") & wait", "", 10 * short, stoppedBy(syscall.SIGTERM)},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := bash(c.script)
			cmd.Grace = c.grace
			r := runInBackground(t, w, cmd)
			pid := r.pid(t)
			r.stop()
			result := r.wait(t)
			result.Leftovers = nil // Whether the grandchild ends before the script is chance.
			assert.Equal(t, c.result, result)
			assert.True(t, isDead(pid))
			assert.Equal(t, c.output, r.rest(t))
		})
	}
}

func TestTaskThatHasEndedIsNotStopped(t *testing.T) {
	t.Parallel()
	leader, err := start(bash("exit 4"), 0, os.Stderr)
	require.NoError(t, err)
	awaitExit(leader.Pid)
	ended := &task{leader: leader}
	ended.stop()
	assert.Equal(t, Result{ExitCode: 4}, ended.reap())
}

func TestEndedContextStartsNothing(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	result, err := newWatcher(t).Run(ctx, Command{Args: []string{"/no/such/program"}})
	require.NoError(t, err)
	assert.Equal(t, Result{ExitCode: -1, Stopped: true}, result)
}

func TestDetachedProcessIsKeptIfAsked(t *testing.T) {
	t.Parallel()
	cmd := helper(t, "daemonize")
	cmd.KeepDetached = true
	r := runInBackground(t, newWatcher(t), cmd)
	daemon := r.pid(t)
	defer func() { _ = syscall.Kill(daemon, syscall.SIGKILL) }()
	assert.Zero(t, r.wait(t))
	assert.False(t, isDead(daemon))
}

func TestReusedIDIsNotSignalled(t *testing.T) {
	t.Parallel()
	stranger, err := start(bash("exec sleep 600"), 0, os.Stderr)
	require.NoError(t, err)
	// This is what a task sees once its leader is reaped and the id has gone to the leader of a new session.
	(&task{leader: stranger, reaped: true, output: &output{}}).endLeftovers()
	assert.False(t, isDead(stranger.Pid))
	require.NoError(t, stranger.Kill())
	_, _ = stranger.Wait()
}

func BenchmarkSpawn(b *testing.B) {
	w := newWatcher(b)
	w.Extend(time.Now().Add(endless))
	discard := writerFunc(func(data []byte) (int, error) { return len(data), nil })
	args, env := []string{"/bin/sh", "-c", "echo done"}, []string{"A=1"}
	for _, c := range []struct {
		name string
		run  func() error
	}{
		{"os-exec", func() error {
			cmd := exec.CommandContext(b.Context(), args[0], args[1:]...)
			cmd.Env, cmd.Stdout, cmd.Stderr = env, discard, discard
			return cmd.Run()
		}},
		{"proc", func() error {
			result, err := w.Run(b.Context(), Command{Args: args, Env: env, Output: discard})
			if err == nil && result.ExitCode != 0 {
				return fmt.Errorf("ended with %+v", result)
			}
			return err
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, c.run())
			}
		})
		b.Run(c.name+"-parallel", func(b *testing.B) {
			b.SetParallelism(8)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					assert.NoError(b, c.run())
				}
			})
		})
	}
}
