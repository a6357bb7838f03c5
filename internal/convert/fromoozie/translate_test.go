package fromoozie

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

func TestACaseHoldsOnlyForTrueInLowerCase(t *testing.T) {
	out, _ := convertFiles(t, map[string]string{"workflow.xml": `<workflow-app xmlns="uri:oozie:workflow:1.0" name="w"><start to="d"/>
<decision name="d"><switch><case to="end">${on}</case><case to="end">${not on}</case><case to="end">TRUE</case><default to="end"/></switch></decision>
<end name="end"/></workflow-app>`})
	assert.Regexp(t, `(?s)if: params.on == "true"\n.*lower\(params.on\).*if: 'false'`, string(out["workflow.yaml"].Data))
}

func TestAMessageNamesTheTaskThatFailed(t *testing.T) {
	const message = "Failed: ${wf:errorMessage(wf:lastErrorNode())}"
	out, _ := convertFiles(t, map[string]string{"workflow.xml": `<workflow-app xmlns="uri:oozie:workflow:1.0" name="w"><start to="a"/>
<action name="a"><fs/><ok to="d"/><error to="mail"/></action>
<decision name="d"><switch><case to="end">${on}</case><default to="mail"/></switch></decision>
<action name="mail"><email xmlns="uri:oozie:email-action:0.2"><to>a@example.com</to><subject>s</subject><body>` + message + `</body></email>
<ok to="fail"/><error to="fail"/></action>
<kill name="fail"><message>` + message + `</message></kill><end name="end"/></workflow-app>`})
	written := string(out["workflow.yaml"].Data)
	assert.Contains(t, written, `body: 'Failed: {{ find(["a"], tasks[#].state == "failed") ?? "no task" }} failed'`)
	assert.Contains(t, written, `message: 'Failed: {{ find(["mail", "a"], tasks[#].state == "failed") ?? "no task" }} failed'`)

	d := yaml.Parse("workflow.yaml", out["workflow.yaml"].Data, nil).Definitions[0].DAG
	for state, want := range map[models.TaskState]string{models.TaskFailed: "Failed: mail failed", models.TaskSuccess: "Failed: no task failed"} {
		got, err := template.Languages().Text(dag.NewGraph(d).Task("fail").End.Message, &dag.Scope{
			Graph: dag.NewGraph(d), Task: func(models.TaskID) (dag.TaskResult, bool, error) { return dag.TaskResult{State: state}, true, nil },
		})
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAPathThatACallerGives(t *testing.T) {
	const (
		touch     = `<fs><touchz path="${input}/_LOADED"/></fs>`
		checked   = `input: {type: string, pattern: '^(hdfs|file):/'}`
		completed = `"hdfs://nn" + (hasPrefix(uri, "/")`
	)
	for name, c := range map[string]struct {
		dataset, body string
		paths         map[string]string
		want          []string
	}{
		"a whole URI is used as it is":    {"hdfs://nn/d", touch, nil, []string{checked, `touch: '{{ params.input }}/_LOADED'`}},
		"a bare path gets its name node":  {"/d", touch, nil, []string{"input: {type: string}", completed}},
		"so does one that may be missing": {"hdfs://nn/d", `<fs><touchz path="${wf:conf('input')}/_LOADED"/></fs>`, nil, []string{"input: ''", completed}},
		"a mapped prefix is taken whole": {
			"hdfs://nn/d", touch, map[string]string{"/d": "/lake"}, []string{checked, `{{ replace(params.input + "/_LOADED", "hdfs://nn/d/", "/lake/", 1) }}`},
		},
	} {
		out, _ := convertAt(t, oozie.Site{Paths: c.paths}, map[string]string{"workflow.xml": workflowOf(c.body), "coordinator.xml": `
<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="c" frequency="60" start="2026-01-05T00:00Z" end="2026-01-06T00:00Z" timezone="UTC">
<datasets><dataset name="d" frequency="60" initial-instance="2026-01-01T00:00Z" timezone="UTC"><uri-template>` + c.dataset + `/${HOUR}</uri-template></dataset></datasets>
<output-events><data-out name="out" dataset="d"><instance>${coord:current(0)}</instance></data-out></output-events>
<action><workflow><app-path>/apps/p</app-path>
<configuration><property><name>input</name><value>${coord:dataOut('out')}</value></property></configuration></workflow></action></coordinator-app>`})
		for _, want := range c.want {
			assert.Contains(t, string(out["workflow.yaml"].Data), want, name)
		}
	}
}

func TestWorkflowsThatAlwaysCallEachOtherAreReported(t *testing.T) {
	calling := func(first, child string) string {
		return `<workflow-app xmlns="uri:oozie:workflow:1.0" name="w"><start to="` + first + `"/>
<action name="call"><sub-workflow><app-path>` + child + `</app-path></sub-workflow><ok to="end"/><error to="end"/></action>
<decision name="ask"><switch><case to="call">${wf:conf('more')}</case><default to="end"/></switch></decision><end name="end"/></workflow-app>`
	}
	failing := func(firstOfB string) []string {
		_, notes := convertFiles(t, map[string]string{
			"workflow.xml": calling("call", "a"), "a/workflow.xml": calling("call", "../b"), "b/workflow.xml": calling(firstOfB, "../a"),
		})
		return slices.DeleteFunc(notes, func(note string) bool { return !strings.Contains(note, " fails ") })
	}
	assert.Equal(t, []string{
		"a/workflow.xml:2 fails b/workflow.xml always leads back to this workflow, so they would run each other without end: add a decision",
		"b/workflow.xml:2 fails a/workflow.xml always leads back to this workflow, so they would run each other without end: add a decision",
	}, failing("call"))
	assert.Empty(t, failing("ask"))
}

func TestChmod(t *testing.T) {
	for _, c := range []struct {
		rest, want string
		notes      int
	}{
		{`permissions="-rwxr-x---"/>`, "mode: '750'\n", 1},
		{`permissions="drwxrwxrwt"><recursive/></chmod>`, "mode: '1777'\n          recursive: true", 0},
		{`permissions="044" dir-files="false"><recursive/></chmod>`, "mode: '044'\n", 0},
	} {
		out, notes := convertFiles(t, map[string]string{"workflow.xml": workflowOf(`<fs><chmod path="/data/in" ` + c.rest + `</fs>`)})
		assert.Contains(t, string(out["workflow.yaml"].Data), c.want)
		assert.Len(t, notes, c.notes, c.rest)
	}
}
