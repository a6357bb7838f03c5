package proc

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/internal/confine"
)

// daemon is a program that prints its id, and then lets go of the log. Started by setsid, it has left the task.
const daemon = `sh -c 'echo $$; exec sleep 600 >/dev/null 2>&1'`

// untilDetached makes a script last until its daemon has let go of the log, however busy the machine is.
func untilDetached(script string) string { return "{ " + script + "\n} 2>&1 | cat" }

const nobody = 65534

// detachedPID reads the id of a process that is to leave the log, and waits until it has.
func (r running) detachedPID(t *testing.T) int {
	t.Helper()
	pid := r.pid(t)
	// The handle is opened at once, so that the clean-up cannot signal a later process with the same id.
	process, err := os.FindProcess(pid)
	require.NoError(t, err)
	t.Cleanup(func() { _ = process.Kill() })
	pollUntil(time.Now().Add(patience), func() bool { return isDead(pid) || describe(commandLine(pid)) == "sleep" })
	return pid
}

func TestDaemonsEndWithTheTask(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	asNobody := func(cmd *Command) { cmd.User, cmd.Dir = &syscall.Credential{Uid: nobody, Gid: nobody}, "/" }
	cases := map[string]struct {
		script string
		change func(*Command)
	}{
		"setsid":               {script: "setsid " + daemon + " &"},
		"nohup":                {script: "nohup setsid " + daemon + " &"},
		"double fork":          {script: "(setsid -f setsid -f " + daemon + " &)"},
		"no environment":       {script: "env -i setsid -f " + daemon},
		"in a group of theirs": {script: `setsid -f bash -c 'set -m; "$@" &' - ` + daemon},
		"after a long task":    {script: "setsid -f " + daemon + "; sleep 1.1"},
		"ignoring TERM":        {"trap '' TERM; setsid -f " + daemon, func(cmd *Command) { cmd.Grace = 20 * time.Millisecond }},
	}
	if os.Geteuid() == 0 {
		c := cases["setsid"]
		c.change = asNobody
		cases["as another user"] = c
	}
	if confiner, err := confine.New(nil); err == nil {
		c := cases["setsid"]
		c.change = func(cmd *Command) { cmd.Dir, cmd.Confine = "/", func() error { return confiner.Restrict(nil) } }
		cases["confined"] = c
	}
	// All are started before any is checked, since each takes lingerTime.
	runs := map[string]running{}
	for name, c := range cases {
		cmd := bash(untilDetached(c.script))
		if c.change != nil {
			c.change(&cmd)
		}
		runs[name] = runInBackground(t, w, cmd)
	}
	for name, r := range runs {
		pid := r.pid(t)
		assert.Equal(t, Result{Leftovers: []string{"sleep"}}, r.wait(t), name)
		assert.True(t, isDead(pid), name)
	}
}

func TestDetachedProcessIsWorkUnlessItIsAKnownHelper(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	work := Result{Leftovers: []string{"sleep"}}
	cases := map[string]Result{
		"setsid sleep 600":                 work,
		"setsid sleep 600 >file 2>&1":      work,
		"setsid sleep 600 >/dev/null 2>&1": work,
		// This process loses its mark, as it would under su.
		"ulimit -x unlimited; setsid sleep 600":        work,
		"setsid bash -c 'exec -a gpg-agent sleep 600'": {Helpers: []string{"gpg-agent"}},
		// The child of a helper belongs to that helper, but a helper does not excuse the work that started it.
		"setsid bash -c 'sleep 600 & exec -a gpg-agent sleep 600'":      {Helpers: []string{"gpg-agent", "sleep"}},
		"setsid bash -c 'exec -a ssh-agent sleep 600 & exec sleep 600'": {Leftovers: work.Leftovers, Helpers: []string{"ssh-agent"}},
	}
	runs := map[string]running{}
	for script := range cases {
		cmd := bash(script + ` & until [ "$(</proc/$!/comm)" = sleep ]; do sleep 0.01; done; echo $!`)
		cmd.Dir = t.TempDir()
		runs[script] = runInBackground(t, w, cmd)
	}
	for script, r := range runs {
		pid, result := r.pid(t), r.wait(t)
		slices.Sort(result.Helpers)
		assert.Equal(t, cases[script], result, script)
		assert.True(t, isDead(pid), script)
	}
}

func TestDetachedWorkIsAwaitedButAHelperIsNot(t *testing.T) {
	t.Parallel()
	cmd := bash("setsid -f sh -c 'sleep 1.2; touch done' >/dev/null 2>&1; setsid -f bash -c 'exec -a gpg-agent sleep 600'")
	cmd.AwaitLeftovers, cmd.Dir = true, t.TempDir()
	result, _ := runToEnd(t, newWatcher(t), cmd)
	assert.Equal(t, Result{Helpers: []string{"gpg-agent"}}, result)
	assert.FileExists(t, cmd.Dir+"/done")
}

// endings are the ways to end a task that still runs.
var endings = map[string]func(*Watcher, running){
	"stopped":       func(_ *Watcher, r running) { r.stop() },
	"lease ran out": func(w *Watcher, _ running) { w.Extend(time.Now()) },
	"closed":        func(w *Watcher, _ running) { _ = w.Close() },
}

func TestDaemonEndsWithATaskThatIsEnded(t *testing.T) {
	t.Parallel()
	for name, end := range endings {
		for _, keep := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " keep=", keep), func(t *testing.T) {
				w := newWatcher(t)
				cmd := bash("setsid -f " + daemon + "; exec sleep 600")
				cmd.KeepDetached = keep
				r := runInBackground(t, w, cmd)
				pid := r.detachedPID(t)
				end(w, r)
				r.wait(t)
				require.NoError(t, w.Close())
				assert.Equal(t, !keep, isDead(pid))
			})
		}
	}
}

func TestDaemonIsKeptOnSuccessIfAsked(t *testing.T) {
	t.Parallel()
	for _, code := range []int{0, 1} {
		cmd := bash(fmt.Sprint(untilDetached("setsid -f "+daemon), "; exit ", code))
		cmd.KeepDetachedOnSuccess = true
		r := runInBackground(t, newWatcher(t), cmd)
		pid := r.detachedPID(t)
		assert.Equal(t, code, r.wait(t).ExitCode)
		assert.Equal(t, code != 0, isDead(pid))
	}
}

func TestDaemonThatResetsItsMarkStays(t *testing.T) {
	t.Parallel()
	r := runInBackground(t, newWatcher(t), bash(untilDetached("(ulimit -x unlimited; setsid "+daemon+" &)")))
	pid := r.detachedPID(t)
	assert.Zero(t, r.wait(t))
	assert.False(t, isDead(pid))
}

func TestOnlyTheTasksOwnDaemonsAreEnded(t *testing.T) {
	t.Parallel()
	w := newWatcher(t)
	start := func(w *Watcher) (running, int) {
		r := runInBackground(t, w, bash("setsid -f "+daemon+"; exec sleep 600"))
		return r, r.detachedPID(t)
	}
	first, own := start(w)
	_, sibling := start(w)
	_, ofAnotherWorker := start(newWatcher(t))

	first.stop()
	first.wait(t)
	assert.True(t, isDead(own))
	assert.False(t, isDead(sibling))
	require.NoError(t, w.Close())
	assert.True(t, isDead(sibling))
	assert.False(t, isDead(ofAnotherWorker))
}

// A process that forks and exits again and again has another id each time that it is looked for.
func TestDaemonThatKeepsForkingIsEnded(t *testing.T) {
	t.Parallel()
	cmd := bash(`hop() { if (($1 > 0)); then hop $(($1 - 1)) & else exec sleep 600; fi; }; export -f hop
		exec 9>lock; flock 9; setsid -f bash -c 'hop 100' >/dev/null 2>&1`)
	cmd.Dir = t.TempDir()
	result, _ := runToEnd(t, newWatcher(t), cmd)
	assert.NotEmpty(t, result.Leftovers)
	lock, err := os.Open(cmd.Dir + "/lock")
	require.NoError(t, err)
	defer lock.Close()
	assert.NoError(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB))
}

func TestWorkerIsNotSelectedWhileItHasAMark(t *testing.T) {
	t.Parallel()
	m := newMark()
	require.NoError(t, startMarked(m, func() error {
		assert.True(t, hasMark(os.Getpid(), []mark{m}))
		assert.Equal(t, m, markInLimitsFile(os.Getpid()))
		assert.Empty(t, selectorOf(ownSession(), signs{Mark: m}).findAll())
		return nil
	}))
	assert.False(t, hasMark(os.Getpid(), []mark{m}))
}

func TestChildForkedWhileTheWorkerHasAMarkIsNotSelected(t *testing.T) {
	t.Parallel()
	m, child := newMark(), exec.Command("sleep", "600")
	require.NoError(t, startMarked(m, child.Start))
	t.Cleanup(func() { _ = child.Process.Kill(); _ = child.Wait() })
	require.True(t, hasMark(child.Process.Pid, []mark{m}))
	assert.Empty(t, selectorOf(ownSession(), signs{Mark: m}).findAll())
}

// BenchmarkSearch is what the end of a task costs that ran for over a second and left nothing, beside 500 processes.
func BenchmarkSearch(b *testing.B) {
	for range 500 {
		bystander := exec.CommandContext(b.Context(), "sleep", "600")
		bystander.SysProcAttr = taskAttributes()
		require.NoError(b, bystander.Start())
		b.Cleanup(func() { _ = bystander.Wait() })
	}
	s := selectorOf(ownSession(), signs{Mark: newMark()})
	for b.Loop() {
		require.Empty(b, s.findAll())
	}
}
