package step

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// standIns makes these scripts the only tools, for a task that is followed.
func standIns(t *testing.T, scripts map[string]string) {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755))
	}
	t.Setenv("PATH", dir)
	t.Setenv("SPARK_CONF_DIR", dir)
	t.Setenv(tool.LocationsVariable, "")
	t.Setenv("TIDEWAY_SUBMIT_KEY", "key")
	t.Setenv(outputVariable, filepath.Join(dir, "outputs"))
}

func runJob(t *testing.T, job tool.Tool, l Launch) (dag.Values, error) {
	t.Helper()
	in, err := job.Invocation()
	require.NoError(t, err)
	l.Log = t.Output()
	return RunTool(t.Context(), in, l)
}

func TestConfiguredJobIsTaggedInItsFile(t *testing.T) {
	standIns(t, map[string]string{"mapred": "echo Created job job_17_0001"})
	dir := t.TempDir()
	outputs, err := runJob(t, tool.ConfiguredJob{Conf: tool.Properties{"a": "<b>"}}, Launch{Dir: dir})
	require.NoError(t, err)
	assert.Equal(t, dag.Values{tool.ApplicationOutput: "application_17_0001"}, outputs)
	content, err := os.ReadFile(filepath.Join(dir, tool.JobFile))
	require.NoError(t, err)
	assert.Equal(t, "<configuration><property><name>a</name><value>&lt;b&gt;</value></property>"+
		"<property><name>mapreduce.job.tags</name><value>key</value></property></configuration>", strings.Join(strings.Fields(string(content)), ""))
}

func TestAPasswordWithinAnApplicationID(t *testing.T) {
	standIns(t, map[string]string{"spark-submit": "echo Submitted application application_1712345_0001"})
	in, err := tool.Spark{App: "a.jar", DeployMode: "cluster", Args: []string{"--password", "12345"}}.Invocation()
	require.NoError(t, err)
	var log strings.Builder
	outputs, err := RunTool(t.Context(), in, Launch{Log: &log})
	require.NoError(t, err)
	assert.Equal(t, "application_1712345_0001", outputs[tool.ApplicationOutput])
	assert.NotContains(t, log.String(), "12345")
}

func TestStandardOutputIsCopiedAlone(t *testing.T) {
	standIns(t, map[string]string{"java": `echo "$A $*"; echo warning >&2; echo application_id=own >> "$TIDEWAY_OUTPUT"`})
	var stdout strings.Builder
	outputs, err := runJob(t, tool.Java{Class: "C", Hadoop: tool.WithHadoopIfInstalled}, Launch{Stdout: &stdout, Env: map[string]string{"A": "a"}})
	require.NoError(t, err)
	assert.Equal(t, "a -cp . C\n", stdout.String())
	assert.Empty(t, outputs)

	_, err = runJob(t, tool.Java{Class: "C", Hadoop: tool.WithHadoop}, Launch{})
	assert.ErrorContains(t, err, "give the worker --tools (TIDEWAY_TOOLS) hadoop=PATH")
}

func TestClientThatNamesNoApplicationWhileYARNIsDown(t *testing.T) {
	for client, state := range map[string]State{"exit 0": Unsettled, "kill -KILL $$": Unsettled, "exit 3": Failed, "exit 76": Failed} {
		standIns(t, map[string]string{"spark-submit": client, "yarn": "echo Connection refused >&2; exit 255"})
		_, err := runJob(t, tool.Spark{App: "a.jar", DeployMode: "cluster"}, Launch{})
		assert.Equal(t, state, failure(err).State, client)
	}
}

func TestPollOfSeveralApplications(t *testing.T) {
	standIns(t, map[string]string{"yarn": `case $3 in
		good) printf '\tState : FINISHED\n\tFinal-State : SUCCEEDED\n';;
		bad) printf '\tState : FAILED\n\tFinal-State : FAILED\n\tDiagnostics : bad row 1,Ann\n';;
		busy) printf '\tState : RUNNING\n\tFinal-State : UNDEFINED\n';;
		old) echo "doesn't exist in RM"; exit 255;;
		*) printf 'ConnectException: refused\n\tat a.B\n' >&2; exit 255;;
	esac`})
	poll := func(earlier, latest string) (dag.JobAnswer, error) {
		outputs := dag.Values{tool.ApplicationOutput: latest, ApplicationsOutput: []dag.Value{earlier, latest}}
		answer, _, err := PollYARN(t.Context(), tool.Submitted, outputs, Launch{Log: t.Output()})
		return answer, err
	}
	for ids, want := range map[[2]string]string{
		{"old", "good"}: "success", {"bad", "good"}: "failed: bad ended as FAILED: bad row 1,Ann", {"busy", "bad"}: "running", {"good", "old"}: "unknown: YARN does not know old",
	} {
		answer, err := poll(ids[0], ids[1])
		require.NoError(t, err)
		assert.Equal(t, want, answer.String())
		assert.NotContains(t, answer.Cause().Redacted(), "Ann")
	}
	_, err := poll("good", "unreachable")
	assert.EqualError(t, err, "yarn application -status unreachable: ConnectException: refused (exit status 255)")
}

func TestHiveThatIsBeeline(t *testing.T) {
	const (
		connecting = "echo Connecting to jdbc:hive2://h:10000/; "
		refused    = "echo 'beeline> No current connection'; exit 2"
		ran        = `for last; do :; done; while read -r line; do echo "ran $line"; done <"$last"`
	)
	for name, c := range map[string]struct {
		hive  string
		fails bool
	}{
		"with a server":            {hive: connecting + "echo App id application_1_1; " + ran},
		"with none":                {hive: `case $* in *"-u jdbc:hive2:// "*) ` + ran + ";; *) " + refused + ";; esac"},
		"with one that has rules":  {hive: connecting + `case $* in *tags=*) echo Error: Cannot modify tez.application.tags at runtime; ` + refused + ";; *) " + ran + ";; esac"},
		"with one that is stopped": {hive: `case $* in *-u\ *) ` + ran + ";; *) " + connecting + refused + ";; esac", fails: true},
	} {
		standIns(t, map[string]string{"hive": c.hive})
		var stdout strings.Builder
		outputs, err := runJob(t, tool.Hive{Query: "-- why\nSELECT 1"}, Launch{Stdout: &stdout})
		assert.Equal(t, c.fails, err != nil, name)
		assert.Equal(t, !c.fails, strings.HasSuffix(stdout.String(), "ran -- why\nran SELECT 1\nran ;\n"), name)
		assert.NotContains(t, outputs, tool.ApplicationOutput, name)
	}
}

func TestJavaGetsALocaleThatKeepsItsArguments(t *testing.T) {
	standIns(t, map[string]string{"java": `echo "$LC_ALL,$LC_CTYPE"`})
	for _, c := range [][3]string{{"", "", ",C.UTF-8\n"}, {"POSIX", "", "C.UTF-8,\n"}, {"", "de_DE.UTF-8", ",\n"}} {
		var stdout strings.Builder
		_, err := runJob(t, tool.Java{Class: "C"}, Launch{Stdout: &stdout, Env: map[string]string{"LC_ALL": c[0], "LANG": c[1], "LC_CTYPE": ""}})
		require.NoError(t, err)
		assert.Equal(t, c[2], stdout.String())
	}
}

func TestHiveVariableThatNothingDefines(t *testing.T) {
	script := filepath.Join(t.TempDir(), "a.hql")
	require.NoError(t, os.WriteFile(script, []byte("-- ${a}\nSET hivevar:b = 1;\nSELECT ${b}, ${hivevar:c}, ${env:D}, '${day}';"), 0o600))
	in := stepio.Input{"script": script, "vars": dag.Values{"c": "1"}}
	assert.EqualError(t, checkHiveVariables(in), `the statements use ${day}, which nothing defines: add day to "vars"`)
	in["args"] = []dag.Value{"--hivevar", "day=1"}
	assert.NoError(t, checkHiveVariables(in))
	assert.Error(t, checkHiveVariables(stepio.Input{"query": dag.Values{"sql": "SELECT '${day}'"}}))
	assert.NoError(t, checkHiveVariables(stepio.Input{"query": dag.Values{"value": "${day}"}}))
}
