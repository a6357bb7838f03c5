package project

import (
	"strings"
	"testing"
)

const (
	noop    = "type=noop\n"
	oneNode = "nodes:\n- name: a\n  type: noop\n"
)

func TestErrors(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		files pairs
		want  []string
	}{
		"duplicate job": {pairs{"a.job": noop, "d/a.job": noop, "b.job": noop + "dependencies=a"}, []string{
			`ambiguous_dependency b.job:2: "b" depends on "a"`, `duplicate_job d/a.job:1: job "a" is already defined at a.job:1`,
		}},
		"all at once": {pairs{"ROOT.job": noop, "load.job": "#type=noop", "b.job": noop + "dependencies=laod,b\ncondition=${x:y} == 1"}, []string{
			"reserved_name ROOT.job:1: ", `missing_dependency b.job:2: "b" depends on "laod", which is not a job of the project: did you mean "load"?`,
			"self_cycle b.job:2: ", `invalid_condition b.job:3: the condition reads "x"`, `missing_type load.job:1: job "load" has no type`,
		}},
		"cycle with no job after it": {pairs{"a.job": noop + "dependencies=b", "b.job": noop + "dependencies=a"}, []string{
			"cycle b.job:2: jobs depend on each other in a cycle (b -> a -> b)",
		}},
		"embedding": {pairs{
			"a.job": "type=flow", "b.job": "type=flow\nflow.name=a\ndependencies=a", "c.job": "type=flow\nflow.name=zzz", "d.job": "type=flow\nflow.name=d",
		}, []string{
			`missing_embedded_flow a.job:1: job "a" has type flow but no flow.name`, `missing_embedded_flow b.job:2: "a" is not a flow`,
			`missing_embedded_flow c.job:2: there is no flow "zzz"`, "embedded_cycle d.job:2: a flow embeds itself (d -> d)",
		}},
		"memory": {pairs{"p.properties": noop + "Xmx=2049m", "a.job": "Xms=1G", "b.job": "Xms=${x}", "c.job": "Xms=1.5G\nXmx=2147483648"}, []string{
			`memory_limit c.job:1: Xms is "1.5G", which is no size`, "memory_limit p.properties:2: Xmx is 2049m, more than a job may ask for: use at most 2048M",
		}},
		"callbacks": {pairs{"a.job": noop + strings.ReplaceAll("@0.url=u\n@1.url=u\n@1.method=PUT\n@2.url=u\n@2.method=POST\n"+
			"@3.url=u\n@3.method=POST\n@3.body="+strings.Repeat("x", 4097), "@", "job.notification.failure.")}, []string{
			"invalid_callback a.job:2: callbacks are numbered from 1", `invalid_callback a.job:4: job.notification.failure.1.method is "PUT"`,
			"invalid_callback a.job:6: a POST callback needs a body", "invalid_callback a.job:9: job.notification.failure.3.body has more than 4096",
		}},
		"GBK name":       {pairs{"\xd6\xd0.job": noop}, []string{"invalid_encoding \uFFFD.job: the file's name is not UTF-8"}},
		"GBK value":      {flowFile("# \xd6\xd0\n" + oneNode + "  config:\n    x: |\n      a\n      # \xd6\xd0\n"), []string{"invalid_encoding f.flow:8: this line is not UTF-8"}},
		"whole version":  {pairs{"p.project": "azkaban-flow-version: 2"}, []string{"invalid_flow_version p.project:1:1: azkaban-flow-version is not"}},
		"quoted version": {pairs{"p.project": `azkaban-flow-version: "2.0"`}, []string{"invalid_flow_version p.project:1:1: "}},
		"no version":     {pairs{"p.project": ""}, []string{"invalid_flow_version p.project:1: the file gives no version"}},
		"duplicate flow": {pairs{"p.project": versionLine, "a/f.flow": oneNode, "b/f.flow": oneNode}, []string{"duplicate_flow b/f.flow:1: "}},
		"empty file":     {flowFile(""), []string{`invalid_flow_file f.flow:1: flow "f" has no nodes`}},
		"tab":            {flowFile("nodes:\n\t- name: a"), []string{"invalid_flow_file f.flow:2:1: this is not valid YAML (found character that cannot start any token): indent with spaces"}},
		"no-break space": {flowFile("config:\n a:\u00a01\n b: 2"), []string{"invalid_flow_file f.flow:2: this is not valid YAML (mapping values are not allowed in this context): replace the no-break"}},
		"Markdown":       {flowFile("```yaml\n" + oneNode), []string{"invalid_flow_file f.flow:1:1: this is not valid YAML (found character that cannot start any token): delete the lines"}},
		"open quote":     {flowFile(oneNode + "  condition: 'x\n\n"), []string{"invalid_flow_file f.flow:4:14: "}},
		"two documents":  {flowFile(oneNode + "---\n" + oneNode), []string{"invalid_flow_file f.flow:5:1: a second YAML document"}},
		"tag":            {flowFile(oneNode + "  condition: !all_done\n"), []string{"invalid_flow_file f.flow:4:14: YAML reads a value that starts with !"}},
		"dropped not":    {flowFile(oneNode + "  condition: ! (1 == 2)\n"), []string{"invalid_flow_file f.flow:4:14: YAML reads a value that starts with !"}},
		"shapes": {flowFile(oneNode + "  dependson: [b]\n  dependsOn: b\n  command: x\n  config: {k: [1]}\n- type: noop\n- name: c\n"), []string{
			`invalid_flow_file f.flow:4:3: a node has no key "dependson": did you mean "dependsOn"?`,
			"invalid_flow_file f.flow:5:3: dependsOn is a single value, not a list", `invalid_flow_file f.flow:6:3: a node has no key "command": move it below config`,
			"invalid_flow_file f.flow:7:12: k is a list", "invalid_flow_file f.flow:8:3: this node has no name", "missing_type f.flow:9:3: ",
		}},
		"nested flow": {flowFile(oneNode + "- name: s\n  type: flow\n  nodes:\n  - {name: b, type: noop, dependsOn: [a]}\n  - {name: b, type: noop}\n"), []string{
			`missing_dependency f.flow:7:39: "b" depends on "a", which is not a job of flow "f:s"`, "duplicate_job f.flow:8:5: ",
		}},
		"descendant": {flowFile(oneNode + "  condition: ${b:x} == ${c:x}\n- {name: b, type: noop, dependsOn: [a]}\n- {name: c, type: noop}"), []string{
			`invalid_condition f.flow:4:3: the condition of "a" reads "b", which runs after it`,
		}},
		"trigger": {flowFile(oneNode + "trigger:\n  maxWaitMins: soon\n  schedule:\n    type: every\n    value: 5 0 1 * * ?\n"), []string{
			"invalid_trigger f.flow:5:3: maxWaitMins", "invalid_trigger f.flow:7:5: the schedule's type", "invalid_trigger f.flow:8:5: a trigger fires only on the minute",
		}},
		"Unix cron": {flowFile(oneNode + "trigger:\n  schedule:\n    type: cron\n    value: 0 1 * * *\n"), []string{"invalid_trigger f.flow:7:5: "}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertProblems(t, test.want, read(test.files).Errors)
		})
	}
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		files pairs
		want  []string
	}{
		"gap":           {pairs{"a.job": "type=command\ncommand=a\ncommand.2=b"}, []string{"skipped_command a.job:3: command.2 never runs, because there is no command.1"}},
		"inherited gap": {pairs{"a.job": "type=command\ncommand=a\ncommand.2=b", "p.properties": "command.1=c"}, nil},
		"shell words": {pairs{"a.job": "type=command\ncommand=a | b\ncommand.1=a >log\ncommand.2=a && b"}, []string{
			"no_shell a.job:2: command runs without a shell, so | is", "no_shell a.job:3: command.1 runs without a shell, so >log is", "no_shell a.job:4: ",
		}},
		"quoted shell words": {pairs{"a.job": "type=command\ncommand=bash -c \"a | b 'c' > d\"\ncommand.1=cut -d \"|\" $((2) > 1)"}, nil},
		"unknown type":       {pairs{"a.job": "", "b.job": "", "p.properties": "\ntype=javajar"}, []string{`unknown_type p.properties:2: nothing runs jobs of type "javajar"`}},
		"no project file":    {pairs{"f.flow": oneNode}, []string{"no_flows .: the project has no flows", "ignored f.flow:1: .flow files are read only with"}},
		"unread jobs":        {pairs{"p.project": versionLine, "a.job": ""}, []string{"ignored a.job:1: ", "no_flows p.project: "}},
		"callback gap":       {pairs{"a.job": noop + "job.notification.started.2.url=u"}, []string{"ignored a.job:2: job.notification.started.2.url is never called"}},
		"repeated key":       {flowFile(oneNode + "  type: noop"), []string{`ignored f.flow:3:3: "type" is given again on line 4`}},
		"failure action":     {flowFile(oneNode + "config: {failure.action: stop}"), []string{`ignored f.flow:4:10: failure.action "stop" is unknown`}},
		"trigger dependency": {flowFile(oneNode + "trigger:\n maxWaitMins: 1\n schedule: {type: cron, value: 0 0 1 * * ?}\n triggerDependencies: [{name: k, type: kafka}]"), []string{
			"unsupported_trigger f.flow:7:2: nothing implements trigger dependencies",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			project := read(test.files)
			assertProblems(t, nil, project.Errors)
			assertProblems(t, test.want, project.Warnings)
		})
	}
}
