package step

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMain(m *testing.M) {
	RunIfStep()
	os.Exit(testenv.Main(m))
}

type (
	object = dag.Values
	list   = []dag.Value
)

// outcome is what the worker sees of a step.
type outcome struct {
	Result
	log     string
	outputs dag.Values
}

func (o outcome) succeeded(t *testing.T) dag.Values {
	t.Helper()
	require.Equal(t, Succeeded, o.State, o.log)
	return o.outputs
}

func (o outcome) ended(t *testing.T, state State, reason string) {
	t.Helper()
	assert.Equal(t, state, o.State, o.log)
	assert.Contains(t, o.Reason, reason)
	assert.True(t, strings.HasSuffix(o.log, o.Reason+"\n"), "the log ends with the reason: %s", o.log)
}

func writeRequest(t *testing.T, request Request) (requestFile, outputFile string) {
	t.Helper()
	dir := t.TempDir()
	text, err := dag.EncodeValue(request)
	require.NoError(t, err)
	return put(t, filepath.Join(dir, "request"), string(text)), filepath.Join(dir, "outputs")
}

func perform(ctx context.Context, t *testing.T, request Request) outcome {
	t.Helper()
	requestFile, outputFile := writeRequest(t, request)
	var log strings.Builder
	result := run(ctx, requestFile, outputFile, &log)
	text, _ := os.ReadFile(outputFile)
	outputs, err := dag.DecodeValues(models.JSON(text))
	require.NoError(t, err)
	return outcome{result, log.String(), outputs}
}

func task(t *testing.T, name dag.StepName, in object) outcome {
	t.Helper()
	return perform(t.Context(), t, Request{Name: name, Input: in})
}

func sensor(t *testing.T, name dag.StepName, in object) outcome {
	t.Helper()
	return perform(t.Context(), t, Request{Name: name, Check: true, Input: in})
}

// start runs a step in a process of its own, as the worker does.
func start(t *testing.T, request Request) (cmd *exec.Cmd, wait func() outcome) {
	t.Helper()
	requestFile, outputFile := writeRequest(t, request)
	self, err := os.Executable()
	require.NoError(t, err)
	var log strings.Builder
	cmd = exec.CommandContext(t.Context(), self, Subcommand, requestFile, requestFile+".result")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "TIDEWAY_OUTPUT="+outputFile, "GORACE=atexit_sleep_ms=0"), &log, &log
	require.NoError(t, cmd.Start())
	return cmd, func() outcome {
		_ = cmd.Wait()
		text, _ := os.ReadFile(outputFile)
		outputs, err := dag.DecodeValues(models.JSON(text))
		require.NoError(t, err)
		var result Result
		require.NoError(t, json.Unmarshal([]byte(contentOf(t, requestFile+".result")), &result))
		assert.Equal(t, result.ExitStatus(), cmd.ProcessState.ExitCode())
		return outcome{result, log.String(), outputs}
	}
}

func put(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// closedAddress returns a loopback address on which nothing listens any more.
func closedAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func TestSIGTERMStopsAStatement(t *testing.T) {
	url := testenv.Postgres(t)
	query := func(text string) object { return object{"url": url, "query": text} }
	sleeping := func() dag.Value {
		const count = "select count(*) as n from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
		return task(t, dag.SQLStep, query(count)).succeeded(t)["n"]
	}
	cmd, wait := start(t, Request{Name: dag.SQLStep, Input: query("create table t (n int); select pg_sleep(600)")})
	require.Eventually(t, func() bool { return sleeping() == 1 }, 30*time.Second, 10*time.Millisecond)
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	wait().ended(t, Failed, "the sql step was stopped")
	require.Eventually(t, func() bool { return sleeping() == 0 }, 30*time.Second, 10*time.Millisecond)
	sensor(t, dag.SQLStep, query("select 1 from t")).ended(t, NotYet, `"t" does not exist`)
}

func TestAStepAsAProcess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "_SUCCESS")
	request := Request{Name: dag.FileStep, Check: true, Input: object{"path": path, "settle": "0s"}}
	_, wait := start(t, request)
	wait().ended(t, NotYet, path+" does not exist")

	put(t, path, "")
	_, wait = start(t, request)
	assert.Equal(t, object{"path": path, "files": list{path}}, wait().succeeded(t))

	_, wait = start(t, Request{Name: "ftp"})
	wait().ended(t, Failed, `no step "ftp"`)
}

func TestTheLargestOutputsAreLeftOut(t *testing.T) {
	var log strings.Builder
	j := &job{log: &log, outputs: object{"large": strings.Repeat("x", maxOutputBytes), "small": 1}}
	path := filepath.Join(t.TempDir(), "outputs")
	require.NoError(t, j.writeOutputs(path))
	assert.JSONEq(t, `{"small": 1}`, contentOf(t, path))
	assert.Contains(t, log.String(), `"large" is left out`)
}
