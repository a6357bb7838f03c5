package el

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

var testJob = WorkflowJob{
	ID: "7-W", Name: "load-${day}", Run: 1, LastErrorNode: "b",
	Properties: job.Properties{"day": " 05 ", "a.b": "${day}th", job.UserName: "ann", job.WorkflowPath: "hdfs://n/app"},
	Nodes: map[string]NodeResult{
		"a": {Transition: "b", Data: Map{"rows": "10", "who": `"<ann>"`}, ExternalID: "application_1_2", ExternalStatus: "SUCCEEDED"},
		"b": {Transition: "mail", ErrorCode: "1", ErrorMessage: "it broke"},
	},
}

func TestFunctions(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"${wf:id()} ${wf:name()} ${wf:run()} ${wf:user()} ${wf:appPath()} [${wf:group()}]":          "7-W load-05 1 ann hdfs://n/app []",
		"${wf:conf('a.b')} ${empty wf:conf('x')} ${wf:conf('x') eq ''} ${2 * KB + HOURS}":           "05th true false 2108",
		"${wf:errorCode(wf:lastErrorNode())}: ${wf:errorMessage('b')} ${wf:transition('b')}":        "1: it broke mail",
		"${wf:errorCode('a') eq null} ${wf:actionData('a').rows gt 9} ${empty wf:actionData('z')}":  "true true true",
		"${wf:actionExternalId('a')} ${wf:actionExternalStatus('a')} [${wf:actionTrackerUri('a')}]": "application_1_2 SUCCEEDED []",

		"${firstNotNull(wf:conf('x'), 'd')} [${firstNotNull('', 'd')}] ${concat(null, 1)} ${trim(' a ')}": "d [] 1 a",
		`${replaceAll('2026-01', '(\\d+)-(\\d+)', '$2_$1$10\\$')} ${replaceAll('a.b', '\\.', '/')}`:       "01_202620260$ a/b",
		"${appendAll('/a,/b,', '/x', ',')} ${urlEncode('a b*~/é')}":                                       "/a/x,/b/x a+b*%7E%2F%C3%A9",
		"${toJsonStr(wf:actionData('a'))} ${toJsonStr(wf:actionData('b'))}":                               `{"rows":"10","who":"\"<ann>\""} {}`,
		"${toPropertiesStr(wf:actionData('a'))}":                                                          "rows=10\nwho=\"<ann>\"\n",
	} {
		got, err := Evaluate(text, testJob.Env(nil))
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
	configuration, _ := Evaluate("${toConfigurationStr(wf:actionData('a'))}", testJob.Env(nil))
	assert.Contains(t, configuration, "<value>10</value>")
	now, _ := Evaluate("${timestamp()}", testJob.Env(nil))
	_, err := time.Parse(TimeLayout, now)
	assert.NoError(t, err)
}

func TestFunctionErrors(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"${hadoop:counters('a')[RECORDS][MAP_IN]}": "hadoop:counters works only within Oozie's server",
		"${replaceAll('a', '(?=a)', '')}":          "without look-arounds",
		"${replaceAll('a', 'a', '$1')}":            "names no group",
	} {
		_, err := Evaluate(text, testJob.Env(nil))
		assert.ErrorContains(t, err, want)
	}
}

func TestReads(t *testing.T) {
	t.Parallel()
	nodes, all := NodesReadBy("${wf:actionData('a').x} ${wf:conf('c')}", "${concat(wf:transition('b'), '')}")
	assert.Equal(t, []string{"a", "b"}, nodes)
	assert.False(t, all)
	for _, text := range []string{"${wf:lastErrorNode()}", "${wf:errorCode(name)}"} {
		_, all = NodesReadBy(text)
		assert.True(t, all, text)
	}
}
