package jobplan_test

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
)

func runInfo() jobplan.RunInfo {
	return jobplan.RunInfo{
		Project: "sales", ProjectID: 3, ProjectVersion: 7, ChangedBy: "bo", ChangedAt: time.UnixMilli(1700000000000),
		Flow: "daily", ExecutionID: 42, User: "ann", UUID: "u-1", Source: "schedule",
		Start: time.Date(2024, time.January, 2, 3, 4, 5, 6e6, time.FixedZone("Asia/Shanghai", 8*3600)),
		JobID: "load", NestedPath: "sub:load", Attempt: 1, InNodes: []string{"a", "b"}, OutNodes: []string{"c"},
		LogFile: "/run/j.log", AttachmentFile: "/run/j.attach", MetadataFile: "j.meta",
		Root: "/run/42", Folder: "etl", ServerURL: "https://tideway.test:8443/",
	}
}

// props reads key=value lines.
func props(lines ...string) jobplan.Properties {
	p := jobplan.Properties{}
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		p[key] = value
	}
	return p
}

func prepare(site jobplan.Site, p jobplan.Properties) (*jobplan.Plan, error) {
	files := fstest.MapFS{"etl/b.jar": {}, "etl/a.jar": {}, "etl/a.sh": {}, "etl/empty/x": {}, "lib/x.jar": {}, "lib/库.jar": {}, "lib/notes": {}}
	return jobplan.Prepare(jobplan.Layers{Job: p}, runInfo(), site, time.Date(2020, time.February, 29, 20, 0, 0, 0, time.UTC), files)
}

func TestPrecedence(t *testing.T) {
	for eager, highestFirst := range map[bool]string{
		false: "runtime job outputs innerRuntime innerNode innerOutputs outerRuntime outerNode outerOutputs parameters config folder server",
		true:  "runtime innerRuntime outerRuntime parameters job outputs innerNode innerOutputs outerNode outerOutputs config folder server",
	} {
		in := map[string]jobplan.Properties{}
		for name := range strings.FieldsSeq(highestFirst) {
			in[name] = jobplan.Properties{"k": name}
		}
		layers := jobplan.Layers{
			Server: in["server"], Folder: in["folder"], FlowConfig: in["config"], Parameters: in["parameters"],
			Enclosing: []jobplan.Embedded{
				{ParentOutputs: in["outerOutputs"], Node: in["outerNode"], Runtime: in["outerRuntime"]},
				{ParentOutputs: in["innerOutputs"], Node: in["innerNode"], Runtime: in["innerRuntime"]},
			},
			ParentOutputs: in["outputs"], Job: in["job"], Runtime: in["runtime"], Eager: eager,
		}
		for name := range strings.FieldsSeq(highestFirst) {
			assert.Equal(t, name, layers.Merge(runInfo())["k"], "eager=%v", eager)
			clear(in[name])
		}
	}
}

func TestPrecedenceOfBuiltins(t *testing.T) {
	got := jobplan.Layers{
		Folder:     props("azkaban.flow.flowid=folder", "type=command"),
		FlowConfig: props("azkaban.flow.uuid=config"),
		Enclosing:  []jobplan.Embedded{{Node: props("type=flow")}},
		Runtime:    props("azkaban.job.id=runtime"),
	}.Merge(runInfo())
	assert.Subset(t, got, props("azkaban.flow.flowid=daily", "azkaban.flow.uuid=config", "azkaban.job.id=load", "type=command"))
}

func TestBuiltins(t *testing.T) {
	assert.Equal(t, props(
		"azkaban.flow.flowid=daily", "azkaban.flow.execid=42", "azkaban.flow.projectid=3", "azkaban.flow.projectname=sales",
		"azkaban.flow.projectversion=7", "azkaban.flow.submituser=ann", "azkaban.flow.uuid=u-1",
		"azkaban.flow.projectlastchangedby=bo", "azkaban.flow.projectlastchangeddate=1700000000000", "azkaban.flow.executionsource=schedule",
		"azkaban.flow.start.year=2024", "azkaban.flow.start.month=01", "azkaban.flow.start.day=02", "azkaban.flow.start.hour=03",
		"azkaban.flow.start.minute=04", "azkaban.flow.start.second=05", "azkaban.flow.start.milliseconds=006",
		"azkaban.flow.start.timestamp=2024-01-02T03:04:05.006+08:00", "azkaban.flow.start.timezone=Asia/Shanghai",
		"azkaban.flow.nested.path=sub:load", "azkaban.job.id=load", "azkaban.job.attempt=1", "azkaban.job.innodes=a,b", "azkaban.job.outnodes=c",
		"azkaban.job.log.file=/run/j.log", "azkaban.job.attachment.file=/run/j.attach", "azkaban.job.metadata.file=j.meta",
		"azkaban.url=https://tideway.test:8443", "azkaban.webserverhost=tideway.test",
		"azkaban.link.execution.url=https://tideway.test:8443/executor?execid=42",
		"azkaban.link.jobexec.url=https://tideway.test:8443/executor?execid=42&job=sub%3Aload",
		"azkaban.link.attempt.url=https://tideway.test:8443/executor?execid=42&job=sub%3Aload&attempt=1",
		"azkaban.link.workflow.url=https://tideway.test:8443/manager?project=sales&flow=daily",
		"azkaban.link.job.url=https://tideway.test:8443/manager?project=sales&flow=daily&job=load",
		"working.dir=/run/42/etl", "user.to.proxy=ann",
	), jobplan.Layers{}.Merge(runInfo()))

	bare := jobplan.Layers{}.Merge(jobplan.RunInfo{})
	assert.NotContains(t, bare, "azkaban.url")
	assert.NotContains(t, bare, "azkaban.flow.nested.path")
}

func TestPlan(t *testing.T) {
	plan, err := prepare(jobplan.Site{}, props("type=noop", `env.Greeting="你好"`, "env.JOB_NAME=mine", "user.to.proxy=etl",
		"job.succeed.on.failure= TRUE ", `dt=$(new("org.joda.time.DateTime").toString("yyyy-MM-dd HH"))`))
	require.NoError(t, err)
	assert.Empty(t, plan.Commands)
	assert.Empty(t, plan.Dump)
	assert.Equal(t, map[string]string{"Greeting": `"你好"`, "JOB_NAME": "load"}, plan.Env)
	assert.Equal(t, "/run/42/etl", plan.Dir)
	assert.Equal(t, "etl", plan.User)
	assert.True(t, plan.SucceedOnFailure)
	assert.Equal(t, "2020-03-01 04", plan.Properties["dt"], "now, in the server's zone")
}

func TestWorkingDir(t *testing.T) {
	for written, want := range map[string]string{
		"sub": "/run/42/etl/sub", "/run/42/etl/a/../b": "/run/42/etl/b", ".": "/run/42/etl", "${azkaban.job.id}": "/run/42/etl/load",
		"..": "", "/run/42/etl2": "", "/tmp": "", "sub/${up}": "",
	} {
		plan, err := prepare(jobplan.Site{}, props("type=noop", "up=../..", "working.dir="+written))
		if want == "" {
			assert.ErrorContains(t, err, `property "working.dir": it lies outside`, written)
		} else if assert.NoError(t, err, written) {
			assert.Equal(t, want, plan.Dir)
		}
	}
}

func TestDumpMasksSecrets(t *testing.T) {
	plan, err := prepare(jobplan.Site{}, props("type=noop", "job.dump.properties=true", "password_X=hunter2", "login=ann:${password_X}", "name=${type}"))
	require.NoError(t, err)
	assert.Contains(t, plan.Dump, "\nlogin=****\nname=noop\npassword_X=****\n")
	assert.NotContains(t, plan.Dump, "hunter2")
}

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		"  a   b ":                   {"a", "b"},
		"a\tb\nc":                    {"a\tb\nc"},
		`bash -c "echo 'a  b' | wc"`: {"bash", "-c", "echo 'a  b' | wc"},
		`a"-"b 'say "hi"'`:           {"a-b", `say "hi"`},
		`a "" '' b`:                  {"a", "b"},
		`a "b c`:                     {"a", "b c"},
		`a\ b \"c d\"`:               {`a\`, "b", `\c d\`},
		`echo “你 好” > * $V`:          {"echo", "“你", "好”", ">", "*", "$V"},
		"":                           nil,
	} {
		assert.Equal(t, want, jobplan.SplitCommand(line), line)
	}
}

func TestCommands(t *testing.T) {
	const ids = "-Dazkaban.flowid=daily|-Dazkaban.execid=42|-Dazkaban.jobid=load"
	for name, c := range map[string]struct {
		site  jobplan.Site
		props jobplan.Properties
		want  string // arguments joined by |, and commands by &&
	}{
		"stops at a gap": {props: props("type=command", "command=a ${v}", "v=1 '2 3'", "command.1=b", "command.3=c"), want: "a|1|2 3&&b"},
		"hadoopShell":    {props: props("type=hadoopShell", "command=hdfs dfs", "command.2=never"), want: "hdfs|dfs"},
		"java finds jars": {
			props: props("type=javaprocess", "java.class=a.Main"),
			want:  "java|" + ids + "|-Xms64M|-Xmx256M|-cp|a.jar:b.jar|a.Main",
		},
		"java in full": {
			props: props("type=javaprocess", "java.class=a.Main", "global.jvm.args=-server", "jvm.args=-Da='1 2' -ea", "Xms=1G", "Xmx=2G",
				"global.classpaths=/g", `classpath="lib/*", my conf`, `main.args=x "y z"`),
			want: "java|-server|" + ids + "|-Da=1 2|-ea|-Xms1G|-Xmx2G|-cp|/g:lib/*:my conf|a.Main|x|y z",
		},
		"spark": {
			props: props("type=spark", "execution-jar=app.jar", "class=a.Main", "master=yarn", "name=my job", "jars=../lib/*, hdfs:///l/*.jar,/opt/*,c.jar",
				"conf.z=1", "conf.a=2 3", "flag.verbose=true", "flag.supervise=false", `params=x  "y z"`, "jvm.args=-ea", "driver-java-options=-Db=1", "spark-version=2"),
			want: "spark-submit|--driver-java-options|-ea -Db=1|--master|yarn|--class|a.Main|--name|my job|" +
				`--jars|../lib/x.jar,../lib/库.jar,hdfs:///l/*.jar,/opt/*,c.jar|--conf|a=2 3|--conf|z=1|--verbose|app.jar|x|"y|z"`,
		},
		"hive script": {
			props: props("type=hive", "hive.script=a.hql", "hiveconf.b=1", "hivevar.dt=2", "debug=true"),
			want:  "hive|-hiveconf|b=1|-hiveconf|hive.root.logger=INFO,console|-hivevar|dt=2|-f|a.hql",
		},
		"hive query": {props: props("type=hive", "azk.hive.action=execute.query", "hive.query=select 'a b'"), want: "hive|-e|select 'a b'"},
		"hive lines": {props: props("type=hive", "azk.hive.action=execute.query", "hive.query.10=b;", "hive.query.01=a;"), want: "hive|-e|a;\nb;"},
		"hive file":  {props: props("type=hive", "azk.hive.action=execute.query", "hive.query.file=q"), want: "hive|-f|q"},
		"pig": {
			props: props("type=pig-0.12.0", "pig.script=a.pig", "param.b=2", "param.a=1", "param.override.c=3", "paramfile=p, q", "debug=true",
				"udf.import.list=u.,v.", "pig.additional.jars=a.jar"),
			want: "pig|-Dudf.import.list=u.:v.|-Dpig.additional.jars=a.jar|-param|a=1|-param|b=2|-param_file|p|-param_file|q|-debug|DEBUG|a.pig",
		},
		"site type": {
			site:  jobplan.Site{Types: map[string]string{"hadoopJava": `hadoop jar "${jar}" ${job.class} $(1+1)`}},
			props: props("type=hadoopJava", "jar=my ${job.class}.jar", "job.class=A"), want: "hadoop|jar|my A.jar|A|2",
		},
		"site type beats a built-in": {site: jobplan.Site{Types: map[string]string{"hive": "beeline"}}, props: props("type=hive"), want: "beeline"},
	} {
		t.Run(name, func(t *testing.T) {
			plan, err := prepare(c.site, c.props)
			require.NoError(t, err)
			var lines []string
			for _, args := range plan.Commands {
				lines = append(lines, strings.Join(args, "|"))
			}
			assert.Equal(t, c.want, strings.Join(lines, "&&"))
		})
	}
}

func TestScripts(t *testing.T) {
	for want, p := range map[string]jobplan.Properties{
		"python":  props("type=python"),
		"python3": props("type=python", "python=python3"),
		"ruby":    props("type=ruby"),
		"perl":    props("type=script", "executable=perl"),
	} {
		p["script"], p["a"] = "my file", "1 '2'"
		plan, err := prepare(jobplan.Site{}, p)
		require.NoError(t, err)
		args := plan.Commands[0]
		assert.Equal(t, []string{want, "my file", "--a", "1 '2'", "--azkaban.flow.execid", "42"}, args[:6])
		assert.Equal(t, []string{"--azkaban.webserverhost", "tideway.test", "--user.to.proxy", "ann", "--working.dir", "/run/42/etl"}, args[len(args)-6:])
	}
}

func TestPrepareErrors(t *testing.T) {
	site := jobplan.Site{Types: map[string]string{"sql": "psql -f ${file}", "blank": " "}}
	for want, p := range map[string]jobplan.Properties{
		`"type": it is missing`:                             props(),
		`"type": "javajar" is not a known job type`:         props("type=javajar"),
		`"type": "command " has blanks around it`:           props("type=command "),
		`"type": hadoopJava jobs need Azkaban's own`:        props("type=hadoopJava"),
		`"type": java jobs need Azkaban's own`:              props("type=java"),
		`"type": an embedded flow runs no command`:          props("type=flow"),
		`"type": in the site's command for sql jobs: ${fil`: props("type=sql"),
		`"type": the site's command for blank jobs is`:      props("type=blank"),
		`"unused": ${dt} is not defined`:                    props("type=noop", "unused=${dt}"),
		`"command": it is missing or empty`:                 props("type=command", "command.1=a"),
		`"command.1": it is missing or empty`:               props("type=command", "command=a", `command.1=""`),
		`"env.": this is not the name`:                      props("type=noop", "env.=a"),
		`"env.A": the environment cannot hold a NUL`:        props("type=noop", "env.A=\x00"),
		`"java.class": it is missing`:                       props("type=javaprocess"),
		`"classpath": it is not set`:                        props("type=javaprocess", "java.class=A", "working.dir=empty"),
		`"script": it is missing`:                           props("type=python"),
		`"executable": it is missing`:                       props("type=script", "script=a"),
		`"execution-jar": it is missing`:                    props("type=spark"),
		`"jars": a folder that should hold jars is missing`: props("type=spark", "execution-jar=a", "jars=none/*"),
		`"execution-jar": it would be taken for an option`:  props("type=spark", "execution-jar=--kill"),
		`"hive.script": it is missing`:                      props("type=hive"),
		`"azk.hive.action": only execute.query`:             props("type=hive", "azk.hive.action=drop.all"),
		`"azk.hive.action": execute.query needs one source`: props("type=hive", "azk.hive.action=execute.query", "hive.query=a", "hive.query.file=b"),
		`"pig.script": it is missing`:                       props("type=pig"),
	} {
		_, err := prepare(site, p)
		assert.ErrorContains(t, err, "property "+want)
	}
}
