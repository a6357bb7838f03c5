package azkaban

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// read takes paths and contents in turn.
func read(site Site, files ...string) dag.Parsed {
	project := dag.FileSet{Name: "p"}
	for file := range slices.Chunk(files, 2) {
		project.Files = append(project.Files, dag.File{Path: file[0], Content: []byte(file[1])})
	}
	return Format{Site: site}.Read(project)
}

// compileLast returns the flow whose name is last in order.
func compileLast(t *testing.T, site Site, files ...string) *dag.Graph {
	t.Helper()
	parsed := read(site, files...)
	require.Empty(t, parsed.Errors)
	encoded, err := parsed.Definitions[len(parsed.Definitions)-1].DAG.Encode()
	require.NoError(t, err)
	decoded, err := dag.Decode(encoded)
	require.NoError(t, err)
	return dag.NewGraph(decoded)
}

const flow2 = "azkaban-flow-version: 2.0"

func TestAFlowEmbeddedTwiceIsWrittenOutTwice(t *testing.T) {
	t.Parallel()
	files := []string{
		"in/inner.job", "type=command\ncommand=true", "in/base.properties", "retries=1\nretry.backoff=1500",
		"one.job", "type=flow\nflow.name=inner", "z.job", "type=flow\nflow.name=inner\ndependencies=one\nretries=4",
	}
	graph := compileLast(t, DefaultSite(), files...)
	assert.EqualValues(t, "p.z", graph.ID)
	var ids []models.TaskID
	for _, task := range graph.Tasks {
		ids = append(ids, task.ID)
	}
	assert.Equal(t, "one, one:inner, z, z:inner", dag.Join(ids))
	assert.Equal(t, dag.Retry{Limit: 1, Delay: 1500 * time.Millisecond, LostLimit: 2}, graph.Task("one:inner").Retry)
	assert.Equal(t, 4, graph.Task("z:inner").Retry.Limit)
	assert.Equal(t, []string{"in/base.properties", "in/inner.job", "one.job", "z.job"}, read(DefaultSite(), files...).Definitions[1].Sources)
}

func TestANoopNeedsAWorkerOnlyIfItCanFailOrCall(t *testing.T) {
	t.Parallel()
	for properties, want := range map[string]dag.Kind{"a=b": dag.NoOp, "a=${b}": dag.RunTask, "job.notification.started.1.url=http://example.com": dag.RunTask} {
		graph := compileLast(t, DefaultSite(), "sub/a.job", "type=noop", "x.properties", properties)
		assert.Equal(t, want, graph.Task("a").Kind(), properties)
	}
}

func TestMailsComeFromTheLastJobOrTheConfig(t *testing.T) {
	t.Parallel()
	want := slices.Concat(dag.MailTo([]string{"all@x.org"}, models.EventSuccess),
		dag.MailTo([]string{"all@x.org", "bad@x.org"}, models.EventFirstFailure, models.EventFailure, models.EventCancel))
	assert.Equal(t, want, compileLast(t, DefaultSite(),
		"a.job", "type=noop\nsuccess.emails=no@x.org", "b.job", "type=noop\ndependencies=a\nfailure.emails=Bad@x.org", "p.properties", "notify.emails=all@x.org").Notify)
	assert.Equal(t, want, compileLast(t, DefaultSite(), "p.project", flow2,
		"f.flow", "config: {notify.emails: all@x.org, failure.emails: bad@x.org}\nnodes: [{name: f, type: noop, config: {success.emails: no@x.org}}]").Notify)
}

func TestNamesThatNoIDCanHold(t *testing.T) {
	t.Parallel()
	parsed := read(DefaultSite(), "load (eu).job", "type=noop")
	require.Len(t, parsed.Warnings, 1)
	graph := dag.NewGraph(parsed.Definitions[0].DAG)
	assert.Equal(t, DagID("p", "load (eu)"), graph.ID)
	assert.Equal(t, "load (eu)", NestedID(graph, graph.Task("load__eu_")))

	parsed = read(DefaultSite(), "a b.job", "type=noop", "a_b.job", "type=noop")
	assert.Empty(t, parsed.Definitions)
	assert.Equal(t, `a_b.job:1: flows "a b" and "a_b" would both have the id p.a_b: rename one of them`, parsed.Errors[0].String())
	parsed = read(DefaultSite(), "a b.job", "type=noop", "a_b.job", "type=noop\ndependencies=a b")
	assert.Contains(t, parsed.Errors[0].String(), `a_b.job:1: jobs "a b" and "a_b" would both have the id a_b`)
}

func TestRetriesThatCannotBeReadAreAWarning(t *testing.T) {
	t.Parallel()
	parsed := read(DefaultSite(), "a.job", "type=command\ncommand=true\nretries=${n}")
	require.Len(t, parsed.Warnings, 1)
	assert.Contains(t, parsed.Warnings[0].String(), "a.job:3: the job is not retried")
}

func siteOf(t *testing.T, properties string) (Site, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "site.properties")
	require.NoError(t, os.WriteFile(path, []byte(properties), 0o600))
	return ReadSite(path)
}

func TestTheSiteSetsZoneAndLimits(t *testing.T) {
	t.Parallel()
	site, err := siteOf(t, "default.timezone.id=Asia/Shanghai \nflow.num.job.threads=3\njob.max.Xmx=8g\nazkaban.server.flow.max.running.minutes=-1\nretries=2")
	require.NoError(t, err)
	graph := compileLast(t, site, "p.project", flow2, "f.flow",
		"trigger: {schedule: {type: cron, value: 0 30 2 * * ?}}\nnodes: [{name: a, type: javaprocess, config: {Xmx: 8G}}]")
	assert.Equal(t, "Asia/Shanghai", graph.Schedule.Zone)
	assert.Equal(t, "0 30 2 * * ?", graph.Schedule.Quartz)
	assert.Equal(t, []int{3, 0, 2}, []int{graph.MaxActiveTasks, int(graph.Timeout), graph.Tasks[0].Retry.Limit})

	_, err = siteOf(t, "a=b\nexecute.as.user=maybe\ndefault.timezone.id=Mars")
	require.Error(t, err)
	assert.Contains(t, err.Error(), `site.properties:2: execute.as.user: write true or false, not "maybe"`)
	assert.Equal(t, 2, strings.Count(err.Error(), "site.properties:"))
}

func TestAFlowWhoseTriggerHasDependenciesBeginsPaused(t *testing.T) {
	t.Parallel()
	site, err := siteOf(t, "")
	require.NoError(t, err)
	for dependencies, paused := range map[string]bool{"[]": false, "[{name: orders, type: dali, params: {view: orders}}]": true} {
		graph := compileLast(t, site, "p.project", flow2, "f.flow", "nodes: [{name: a, type: noop}]\n"+
			"trigger: {maxWaitMins: 5, schedule: {type: cron, value: 0 30 2 * * ?}, triggerDependencies: "+dependencies+"}")
		assert.Equal(t, paused, graph.Paused, dependencies)
	}
}
