package step

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// sshHost runs scripts through a real server, as attempts of one task.
type sshHost struct {
	t *testing.T
	tool.SSH
}

func newSSHHost(t *testing.T) sshHost {
	t.Helper()
	server := testenv.StartSSH(t)
	t.Setenv(taskKeyVariable, rand.Text())
	t.Setenv(graceVariable, "1s")
	return sshHost{t, tool.SSH{Host: server.Host, Port: server.Port, Identity: server.Identity, Options: tool.Properties{"UserKnownHostsFile": server.KnownHosts}}}
}

func (h sshHost) run(ctx context.Context, script string, stdout io.Writer) error {
	h.Command = script
	in, err := h.Invocation()
	if err == nil {
		_, err = RunTool(ctx, in, Launch{Log: h.t.Output(), Stdout: stdout})
	}
	return err
}

// start returns the first line that the script prints, and later the step's result.
func (h sshHost) start(ctx context.Context, script string) (line string, result chan error) {
	read, write := io.Pipe()
	result = make(chan error, 1)
	go func() {
		result <- h.run(ctx, script, write)
		write.Close()
	}()
	line, err := bufio.NewReader(read).ReadString('\n')
	require.NoError(h.t, err)
	go func() { _, _ = io.Copy(io.Discard, read) }()
	return strings.TrimSpace(line), result
}

// runs does not count a process that has ended and is yet to be reaped.
func runs(pid string) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
	return len(state) > 0 && state[0] != 'Z'
}

// stubborn prints the id of a process that ignores SIGTERM, and has left the script's process group.
const stubborn = `set -m; sh -c 'trap "" TERM; echo $$; exec sleep 60' & wait`

func TestRemoteScriptsEndAsLocalOnesDo(t *testing.T) {
	h := newSSHHost(t)
	t.Setenv(ownNamesVariable, "OWN UNNAMED USER")
	for _, name := range []string{"OWN", "UNNAMED", "USER", "WORKERS"} {
		t.Setenv(name, "it's set")
	}
	for _, c := range []struct{ script, leftovers, output, failure string }{
		{script: "false | cat; echo after", failure: "ssh ended with exit status 1"},
		{script: "echo before; exit 7", output: "before\n", failure: "ssh ended with exit status 7"},
		{script: "cat\nprintf '%s\\n' 'é\\c \"$x\" %s'", output: "é\\c \"$x\" %s\n"},
		{script: `: "${OWN}" $USER $WORKERS; env | grep "it's"`, output: "OWN=it's set\n"},
		{script: "echo a > >(sleep 0.1; cat)", output: "a\n"},
		{script: "sleep 60 >/dev/null 2>&1 &", failure: "(sleep) - end it with wait"},
		{script: "sleep 60 &", leftovers: "kill"},
		{script: "(sleep 1.5; echo late) &", leftovers: "wait", output: "late\n"},
		{script: "x=s3cret; ps -A -o args= | grep -c 'x=s3cre[t]' || true", output: "0\n"},
	} {
		t.Setenv(leftoversVariable, c.leftovers)
		var output strings.Builder
		if err := h.run(t.Context(), c.script, &output); c.failure == "" {
			assert.NoError(t, err, c.script)
		} else {
			assert.ErrorContains(t, err, c.failure, c.script)
		}
		assert.Equal(t, c.output, output.String(), c.script)
	}
	left, _ := filepath.Glob("/tmp/tideway-" + os.Getenv(taskKeyVariable) + "*")
	assert.Empty(t, left)
}

func TestStoppedStepWaitsUntilTheRemoteScriptIsDead(t *testing.T) {
	h := newSSHHost(t)
	ctx, cancel := context.WithCancel(t.Context())
	pid, result := h.start(ctx, stubborn)
	require.True(t, runs(pid))
	cancel()
	assert.ErrorIs(t, <-result, context.Canceled)
	assert.False(t, runs(pid))
}

// The first connection stays open, as it seems to a host when the network fails.
func TestRetryKillsTheAttemptBeforeOnTheHost(t *testing.T) {
	h := newSSHHost(t)
	pid, result := h.start(t.Context(), stubborn)
	assert.NoError(t, h.run(t.Context(), "! ps -o stat= -p "+pid+" | grep -v Z", nil))
	assert.Error(t, <-result)
}

// supervise runs the host's side alone, with only these programs. Its input stays open and silent.
func supervise(t *testing.T, input string, programs ...string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	for _, name := range append(programs, "sh", "cat", "sed", "cut", "mktemp", "rm", "sleep", "ps", "awk", "tr") {
		program, link, _ := strings.Cut(name, " as ")
		path, err := exec.LookPath(program)
		if err != nil {
			t.Skip(err)
		}
		// The first to have a name keeps it.
		_ = os.Symlink(path, filepath.Join(dir, cmp.Or(link, program)))
	}
	cmd := exec.Command("/bin/sh", "-c", tool.RemoteBootstrap)
	cmd.Env = []string{"PATH=" + dir}
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	go func() {
		if _, _ = io.WriteString(stdin, input); !strings.HasSuffix(input, "\n") {
			stdin.Close()
		}
	}()
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestSupervisorOnOtherHosts(t *testing.T) {
	input := func(script string) string {
		return tool.RemoteScript{Text: script}.Input(tool.Supervision{TaskKey: rand.Text(), Grace: time.Second})
	}
	t.Run("without bash", func(t *testing.T) {
		output, err := supervise(t, input("false || echo '|'"), "dash as sh", "setsid")
		assert.NoError(t, err)
		assert.Equal(t, "|\n", output)
		_, err = supervise(t, input("false | cat"), "dash as sh", "setsid")
		assert.Error(t, err)
	})
	t.Run("without setsid", func(t *testing.T) {
		output, err := supervise(t, input("sleep 60 &"), "bash as sh")
		assert.Error(t, err)
		assert.Contains(t, output, "sleep) - end it with wait")
	})
	t.Run("without heartbeats", func(t *testing.T) {
		output, err := supervise(t, strings.Replace(input("trap 'exit 0' TERM; sleep 60"), "silence=60", "silence=0.2", 1), "bash", "setsid")
		assert.Error(t, err)
		assert.Contains(t, output, "its worker could not be heard")
	})
	t.Run("without the whole script", func(t *testing.T) {
		output, err := supervise(t, strings.TrimSpace(input("echo ran")), "bash")
		assert.Error(t, err)
		assert.Empty(t, output)
	})
}
