package project

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

type pairs = map[string]string

func toFiles(contents pairs) (files []dag.File) {
	for path, content := range contents {
		files = append(files, dag.File{Path: path, Content: []byte(content)})
	}
	return files
}

func read(contents pairs) *Project {
	return Server{Knows: func(jobType string) bool { return jobType == "command" || jobType == "noop" }}.Read(toFiles(contents))
}

const versionLine = "azkaban-flow-version: 2.0\n"

func flowFile(content string) pairs { return pairs{"p.project": versionLine, "f.flow": content} }

// assertProblems takes the start of each problem, written as "kind position: message".
func assertProblems(t *testing.T, want []string, problems []Problem) {
	t.Helper()
	var got []string
	for i, problem := range problems {
		line := string(problem.Kind) + " " + problem.String()
		if i < len(want) && strings.HasPrefix(line, want[i]) {
			line = want[i]
		}
		got = append(got, line)
	}
	assert.Equal(t, want, got)
}

func TestMarksAndDefines(t *testing.T) {
	t.Parallel()
	for path, want := range map[string][2]bool{
		"a.job": {true, true}, ".hidden/a.project": {true, true}, "d/a.flow": {false, true}, "a.properties": {false, true},
		".project": {}, "__MACOSX/._a.job": {}, "a.JOB": {}, "a.sh": {}, "": {},
	} {
		assert.Equal(t, want, [2]bool{Marks(path), Defines(path)}, path)
	}
}

func TestJobFiles(t *testing.T) {
	t.Parallel()
	project := read(pairs{
		"/top/a.properties": "type=noop\nx=a\ny=a", "top/b.properties": "x=b",
		"top/param_override.properties": "param.override.dt=today",
		"top/in/c.properties":           "y=c", "top/other/d.properties": "x=d",
		"top/in/deep/抽取.v1.job": "root.node=TRUE ", "top/in/end.job": "dependencies=抽取.v1,,抽取.v1\ny=own",
		"top/outer.job": "type=flow\nflow.name=抽取.v1", "__MACOSX/top/._outer.job": "\x00\xff",
	})
	require.Empty(t, project.Errors)
	assert.Empty(t, project.Warnings)
	require.Len(t, project.Flows, 3)
	flow := project.Flows[0]
	end, first := flow.Nodes[0], flow.Nodes[1]
	assert.Equal(t, []string{"抽取.v1"}, end.DependsOn)
	assert.Equal(t, "top/in/deep", first.Dir)
	assert.Same(t, end.Inherited, first.Inherited)
	assert.Equal(t, pairs{"type": "noop", "x": "b", "y": "c", "param.override.dt": "today"}, end.Inherited.Merged().Values())
	y, _ := end.Lookup("y")
	assert.Equal(t, "own", y.Value)
	assert.Equal(t, pairs{"dt": "today"}, flow.Parameters.Values())
	assert.Equal(t, []string{
		"top/a.properties", "top/b.properties", "top/in/c.properties", "top/in/deep/抽取.v1.job", "top/in/end.job", "top/param_override.properties",
	}, flow.Files)
	assert.Equal(t, project.Flows[2].ID, project.Flows[1].Nodes[0].FlowID)
}

const sampleFlow = `# comment
config:
 retries: 010
 version: 1.10
 nothing: ~
 failure.action: cancel_all
 param.override.dt: 今天
trigger:
 maxWaitMins: 99999
 schedule: {type: cron, value: 0  30 2 * * ?}
nodes:
- name: a.1
  type: command
  config: &shared
   type: loses
   command: echo ${dt}
- name: sub
  type: flow
  dependsOn: [a.1]
  condition: ${a.1:n} >= 1.5
  nodes:
  - name: a.1
    type: command
    config:
     <<: *shared
     x: "y "
`

func TestFlowFiles(t *testing.T) {
	t.Parallel()
	project := read(pairs{"d/p.project": versionLine, "e/f.flow": sampleFlow})
	require.Empty(t, project.Errors)
	assert.Empty(t, project.Warnings)
	require.Len(t, project.Flows, 2)
	flow, nested := project.Flows[0], project.Flows[1]
	assert.Equal(t, pairs{"retries": "010", "version": "1.10", "nothing": "", "failure.action": "cancel_all", "param.override.dt": "今天"}, flow.Config.Values())
	assert.Equal(t, pairs{"dt": "今天"}, flow.Parameters.Values())
	assert.Equal(t, CancelAll, flow.FailureAction)
	assert.Equal(t, "0 30 2 * * ?", flow.Trigger.Cron)
	assert.Equal(t, "f:sub", nested.ID)
	assert.Equal(t, []string{"e/f.flow"}, nested.Files)
	assert.Equal(t, ".", nested.Nodes[0].Dir)
	assert.Equal(t, pairs{"type": "command", "command": "echo ${dt}", "x": "y "}, nested.Nodes[0].Own.Values())
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	blanks := strings.NewReplacer("=flow\n", "=flow \n", "=inner\n", "=inner\t\n", "=a,b\n", "=a,b  \n", "config:\n", "config: \n", "command\n", "command \n")
	for name, save := range map[string]func(string) string{
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"BOM":              func(s string) string { return "\uFEFF" + s },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"trailing blanks":  blanks.Replace,
		"Chinese comment":  strings.NewReplacer("# comment", "# 注释").Replace,
		"GBK comment":      strings.NewReplacer("# comment", "# \xd7\xa2\xca\xcd\xc2\x85x\xc2\x80").Replace,
	} {
		for _, clean := range []pairs{flowFile(sampleFlow), {
			"a.job": "type=command\n# comment\ncommand=echo \\\n  hi\n", "b.job": "type=noop\n", "inner.job": "type=noop\n",
			"c.job": "type=flow\nflow.name=inner\ndependencies=a,b\n",
		}} {
			saved := pairs{}
			for path, content := range clean {
				saved[path] = save(content)
			}
			want := read(clean)
			require.Empty(t, want.Errors)
			assert.Equal(t, want, read(saved), name)
		}
	}
}
