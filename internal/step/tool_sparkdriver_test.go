package step

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// What spark-submit prints in cluster mode. Like the real one at a site that logs only warnings, it needs to be asked.
const (
	logged       = `case $SPARK_SUBMIT_OPTS in *log4j2-defaults*) ;; *) exit;; esac; `
	submitted    = logged + `echo INFO ClientEndpoint: Driver successfully submitted as driver-1-0; `
	podSubmitted = logged + `printf '\t phase: Pending\nWaiting for application a with submission ID ns:a-driver to finish...\n'; `
)

func driverEnds(state string) string {
	return `case $* in *standalone.submit.waitAppCompletion=true*) echo "State of driver driver-1-0 is ` + state + `, exiting spark-submit JVM.";; esac`
}

func TestResultOfASparkDriver(t *testing.T) {
	for _, c := range []struct {
		master, client, failure string
		state                   State
		exitCode                int
	}{
		{"spark://h:1", submitted + driverEnds("FINISHED"), "", Succeeded, 0},
		{"spark://h:1", submitted + driverEnds("FAILED"), "the driver driver-1-0 ended as FAILED", Failed, 1},
		{"spark://h:1", submitted + driverEnds("KILLED"), "the driver driver-1-0 ended as KILLED", Failed, 1},
		{"spark://h:1", submitted + "echo Exception from cluster was: x; exit 255", "the driver driver-1-0 ended as ERROR", Failed, 1},
		{"spark://h:1", submitted + "exit 255", "the cluster will be asked", Unsettled, 1},
		{"spark://h:1", "exit 0", "the cluster will be asked", Unsettled, 1},
		{"spark://h:1", "exit 3", "spark-submit ended with exit status 3", Failed, 3},
		{"k8s://h", podSubmitted + "echo 'status for a (phase: Succeeded)'", "", Succeeded, 0},
		{"k8s://h", podSubmitted + "echo 'status for a (phase: Failed)'", "the driver ns:a-driver ended as Failed", Failed, 1},
		{"k8s://h", podSubmitted, "the cluster will be asked", Unsettled, 1},
	} {
		standIns(t, map[string]string{"spark-submit": c.client})
		if _, err := runJob(t, tool.Spark{App: "a.jar", Master: c.master, DeployMode: "cluster"}, Launch{}); c.failure == "" {
			assert.NoError(t, err, c.client)
		} else if assert.ErrorContains(t, err, c.failure, c.client) {
			assert.Equal(t, c.state, failure(err).State, c.client)
			assert.Equal(t, c.exitCode, failure(err).ExitCode, c.client)
		}
	}
}

func TestClusterModeIsFoundWhereverItIsSet(t *testing.T) {
	const settings = "# a comment\nspark.master   spark://h:1 \nspark.submit.deployMode=cluster\n"
	client := submitted + driverEnds("FAILED")
	for name, c := range map[string]struct {
		job  tool.Spark
		file string
		env  map[string]string
	}{
		"conf":             {job: tool.Spark{Conf: tool.Properties{"spark.master": "spark://h:1", "spark.submit.deployMode": "cluster"}}},
		"the defaults":     {file: "spark-defaults.conf", env: map[string]string{"SPARK_CONF_DIR": "."}},
		"Spark's home":     {job: tool.Spark{Master: "spark://other:1"}, file: "conf/spark-defaults.conf", env: map[string]string{"SPARK_CONF_DIR": "", "SPARK_HOME": "."}},
		"a file":           {job: tool.Spark{Options: []string{"--properties-file", "own.conf"}}, file: "own.conf"},
		"the environment":  {env: map[string]string{"MASTER": "spark://h:1", "DEPLOY_MODE": "cluster"}},
		"only in its logs": {env: map[string]string{"SPARK_SUBMIT_OPTS": "log4j2-defaults"}},
	} {
		standIns(t, map[string]string{"spark-submit": client})
		dir := t.TempDir()
		if c.file != "" {
			require.NoError(t, os.Mkdir(filepath.Join(dir, "conf"), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(dir, c.file), []byte(settings), 0o600))
		}
		c.job.App = "a.jar"
		outputs, err := runJob(t, c.job, Launch{Dir: dir, Env: c.env})
		assert.EqualError(t, err, "the driver driver-1-0 ended as FAILED", name)
		assert.Equal(t, dag.Values{driverIDOutput: "driver-1-0"}, outputs, name)
	}
}

func pollDriver(t *testing.T, outputs dag.Values) string {
	t.Helper()
	answer, _, err := PollYARN(t.Context(), tool.Submitted, outputs, Launch{Log: t.Output()})
	require.NoError(t, err)
	return answer.String()
}

func TestPodIsFollowedWithoutItsClient(t *testing.T) {
	standIns(t, map[string]string{"spark-submit": `case $* in
		"--master k8s://h --conf spark.kubernetes.context=c --status ns:a-driver")
			if [ -e "$0.killed" ]; then echo Application not found.; else printf '\t phase: %s\n' "$PHASE"; fi >&2;;
		"--master k8s://h --conf spark.kubernetes.context=c --kill ns:a-driver") : >"$0.killed";;
		*) ` + podSubmitted + `;;
	esac`})
	job := tool.Spark{App: "a.jar", Master: "k8s://h", DeployMode: "cluster", Conf: tool.Properties{"spark.kubernetes.context": "c", "spark.other": "x"}}
	outputs, _ := runJob(t, job, Launch{})
	for phase, want := range map[string]string{"Pending": "running", "Succeeded": "success", "Failed": "failed: the driver ns:a-driver ended as Failed"} {
		t.Setenv("PHASE", phase)
		assert.Equal(t, want, pollDriver(t, outputs))
	}
	t.Setenv("PHASE", "Running")
	require.NoError(t, CancelYARN(t.Context(), outputs, Launch{Log: t.Output()}))
	assert.Contains(t, pollDriver(t, outputs), "unknown: the driver ns:a-driver no longer runs")

	delete(outputs, driverIDOutput)
	assert.ErrorIs(t, CancelYARN(t.Context(), outputs, Launch{Log: t.Output()}), errDriverUnnamed)
	assert.Contains(t, pollDriver(t, outputs), "unknown: spark-submit named no driver")
}

func TestDriverIsFollowedThroughTheRESTPort(t *testing.T) {
	states := make(chan string, 2)
	master := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method + " " + r.URL.Path {
		case "POST /v1/submissions/kill/driver-1-0":
			states <- "KILLED"
			fmt.Fprint(w, `{"success": true}`)
		case "GET /v1/submissions/status/driver-1-0":
			fmt.Fprintf(w, `{"success": true, "driverState": %q}`, <-states)
		}
	}))
	defer master.Close()
	standby := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"action": "SubmissionStatusResponse", "success": false, "message": "Current state is not alive: STANDBY."}`)
	}))
	defer standby.Close()
	standIns(t, map[string]string{"spark-submit": "echo Submission successfully created as driver-1-0. Polling submission state..."})
	job := tool.Spark{App: "a.jar", DeployMode: "cluster", Master: "spark://" + strings.ReplaceAll(standby.URL+","+master.URL, "http://", "")}
	outputs, err := runJob(t, job, Launch{})
	require.True(t, IsUnsettled(err))
	states <- "RUNNING"
	assert.Equal(t, "running", pollDriver(t, outputs))
	assert.NoError(t, CancelYARN(t.Context(), outputs, Launch{Log: t.Output()}))
	assert.Empty(t, states)

	// A task that an earlier version has compiled has no poll.
	t.Setenv("TIDEWAY_SUBMIT_KEY", "")
	states <- "FAILED"
	_, err = runJob(t, job, Launch{})
	assert.EqualError(t, err, "the driver driver-1-0 ended as FAILED")
}

func TestDriverIsKilledThroughTheMainPort(t *testing.T) {
	master := httptest.NewServer(http.NotFoundHandler())
	defer master.Close()
	outputs := dag.Values{driverOutput: driverDeployed, driverIDOutput: "driver-1-0", masterOutput: strings.Replace(master.URL, "http", "spark", 1)}
	for client, want := range map[string]string{
		driverEnds("KILLED"):   "lost: the driver driver-1-0 was killed",
		driverEnds("FINISHED"): "success",
		"echo Driver driver-1-0 has already finished or does not exist; exit 255": "unknown: the driver driver-1-0 no longer runs",
	} {
		standIns(t, map[string]string{"spark-submit": client})
		assert.Contains(t, pollDriver(t, outputs), want)
		assert.NoError(t, CancelYARN(t.Context(), outputs, Launch{Log: t.Output()}))
	}
	standIns(t, map[string]string{"spark-submit": "echo No master is available; exit 255"})
	assert.ErrorContains(t, CancelYARN(t.Context(), outputs, Launch{Log: t.Output()}), "No master is available")
}
