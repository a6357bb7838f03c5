package action

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

// keep saves the files that a stand-in program finds around it, which are gone once the action ends.
const keep = `cp -RL .. "$0.saw"`

func TestTools(t *testing.T) {
	settings := configuration("k=v w", "oozie.launcher.mapreduce.map.memory.mb=4096")
	folders := configuration("mapred.input.dir=/in/{a,b}", "mapreduce.output.fileoutputformat.outputdir=/out")
	for name, c := range map[string]struct {
		program, body string
		// In the expected arguments, APP is the application's folder, WORK the working directory and UP the folder above that.
		args       string
		env, files map[string]string
	}{
		"java": {
			program: "java", body: `<java><main-class>a.Main</main-class><java-opt>-Xmx1g</java-opt><java-opt>-Da=b</java-opt><arg>x y</arg></java>`,
			args: "-Xmx1g|-Da=b|-cp|WORK:WORK/*|-Doozie.action.conf.xml=UP/action.xml|-Doozie.action.id=job-W@node|" +
				"-Doozie.action.output.properties=UP/output.properties|-Doozie.job.id=job-W|a.Main|x y",
			files: map[string]string{"work/udf.jar": "jar"},
		},
		"streaming": {
			program: "mapred", body: `<map-reduce><streaming><mapper>m.py -x</mapper><reducer>wc</reducer><record-reader>R</record-reader>
				<record-reader-mapping>begin=a</record-reader-mapping><env>A=b</env></streaming>` + folders + `<file>q.txt#m.py</file><archive>hdfs://far/a b.zip#env</archive></map-reduce>`,
			args: "streaming|-D|mapreduce.job.name=job-W@node|-files|file://APP/q.txt#m.py|-archives|hdfs://far/a%20b.zip#env|-libjars|file://APP/lib/udf.jar|" +
				"-input|/in/{a,b}|-output|/out|-mapper|m.py -x|-reducer|wc|-inputreader|R,begin=a|-cmdenv|A=b",
		},
		"pipes": {
			program: "mapred", body: `<map-reduce><pipes><map>M</map><reduce>R</reduce><inputformat>I</inputformat><partitioner>P</partitioner><writer>W</writer>
				<program>hdfs://far/bin/count#wc</program></pipes>` + folders + `</map-reduce>`,
			args: "pipes|-D|mapreduce.job.name=job-W@node|-libjars|file://APP/lib/udf.jar|-input|/in/{a,b}|-output|/out|-program|hdfs://far/bin/count#wc|" +
				"-map|M|-reduce|R|-inputformat|I|-partitioner|P|-writer|W",
		},
		"pig": {
			program: "pig", body: `<pig>` + settings + `<script>q.txt</script><param>A=b c</param><argument>-x</argument></pig>`,
			args: "-propertyFile|UP/pig.properties|-file|q.txt|-param|A=b c|-x", env: map[string]string{"PIG_CLASSPATH": "WORK/*"},
			files: map[string]string{"work/q.txt": "${left}", "pig.properties": "k=v w\npig.additional.jars.uris=file\\://APP/lib/udf.jar\n"},
		},
		"hive": {
			program: "hive", body: `<hive>` + settings + `<script>hdfs://nn/apps/wf/q.txt</script><param>A=b</param><argument>-v</argument></hive>`,
			args: "--hiveconf|k=v w|-f|q.txt|--hivevar|A=b|-v", env: map[string]string{"HADOOP_CLASSPATH": "WORK/*"}, files: map[string]string{"work/q.txt": "${left}"},
		},
		"hive2": {
			program: "beeline", body: `<hive2>` + configuration("k=v", "oozie.k=v") + `<jdbc-url>jdbc:hive2://h/db</jdbc-url><password>hunter2</password><query>select ${1 + 1};</query></hive2>`,
			args:  "-u|jdbc:hive2://h/db|-n|ann|-w|UP/password|-d|org.apache.hive.jdbc.HiveDriver|--hiveconf|oozie.k=v|-f|UP/query.hql",
			files: map[string]string{"password": "hunter2", "query.hql": "select 2;\n"},
		},
		"sqoop": {
			program: "sqoop", body: `<sqoop>` + settings + `<command>sqoop import --password hunter2
				--where "a b"</command></sqoop>`,
			args: `import|-D|k=v w|-libjars|file://APP/lib/udf.jar|--password|--options-file|tideway-option-6|--where|"a|b"`,
		},
		"sqoop with quotes": {
			program: "sqoop", body: `<sqoop>` + configuration("oozie.action.sqoop.shellsplitter=true") + `<command>eval -e "a \"b\" \c $X" '' c\ d</command></sqoop>`,
			args: `eval|-D|oozie.action.sqoop.shellsplitter=true|-libjars|file://APP/lib/udf.jar|-e|a "b" \c $X||c d`,
		},
		"sqoop with arguments": {
			program: "sqoop", body: `<sqoop><arg>eval</arg><arg>a b</arg></sqoop>`, args: "eval|-libjars|file://APP/lib/udf.jar|a b",
		},
		"spark": {
			program: "spark-submit", body: `<spark><master>yarn-client</master><name>n</name><class>C</class><jar>udf.jar</jar>
				<spark-opts>--conf a="-Dx --y" --files=hdfs://far/f#g,q.txt
				--queue "q 1" --verbose --conf b=1 2</spark-opts><arg>a b</arg><file>q.txt#alias</file></spark>`,
			args: "--master|yarn|--deploy-mode|client|--name|n|--class|C|--conf|a=-Dx --y|--queue|q 1|--verbose|--conf|b=1 2|" +
				"--files|hdfs://far/f#g,file://APP/q.txt,file://APP/q.txt#alias|WORK/udf.jar|a b",
		},
		"spark with a URI": {
			program: "spark-submit", body: `<spark><master>local</master><name>n</name><jar>hdfs://nn/apps/wf/q.txt, hdfs://far/more.py</jar>
				<spark-opts>--conf spark.jars=hdfs://far/own.jar</spark-opts></spark>`,
			args: "--master|local|--name|n|--jars|hdfs://far/own.jar,file://APP/lib/udf.jar|--py-files|hdfs://far/more.py|file://APP/q.txt",
		},
		"distcp": {
			program: "hadoop", body: `<distcp><name-node>hdfs://far</name-node><java-opts>-Xmx1g</java-opts><arg>-update</arg><arg>/a</arg><arg>/b</arg></distcp>`,
			args: "distcp|-D|fs.defaultFS=hdfs://far|-update|/a|/b", env: map[string]string{"HADOOP_CLIENT_OPTS": "-Xmx1g"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.put("lib/udf.jar", "jar")
			a.put("q.txt", "${left}")
			testenv.StandIn(t, "hadoop", "")
			program := testenv.StandIn(t, c.program, keep)
			a.succeeds(c.body)
			require.Len(t, program.Calls(), 1)
			call := program.Calls()[0]
			expand := strings.NewReplacer("APP", a.dir, "WORK", call.Env["PWD"], "UP", filepath.Dir(call.Env["PWD"])).Replace
			assert.Equal(t, expand(c.args), regexp.MustCompile(`[^|]*/tideway-tool-\d+/`).ReplaceAllString(program.Lines()[0], ""))
			for name, value := range c.env {
				assert.Equal(t, expand(value), call.Env[name])
			}
			for name, content := range c.files {
				assert.Equal(t, expand(content), contentOf(t, program.Path+".saw/"+name))
			}
			command, err := newAction(a.Request)
			require.NoError(t, err)
			command.configure(nil)
			in, err := command.invocation()
			require.NoError(t, err)
			if in.Relation.Followed() {
				assert.Equal(t, in.Relation, Relation(a.Body))
			}
			assert.Contains(t, a.log.String(), "running "+c.program)
			assert.NotContains(t, a.log.String(), "hunter2")
		})
	}
}

func TestPlainMapReduce(t *testing.T) {
	a := newApp(t)
	t.Setenv("TIDEWAY_SUBMIT_KEY", "key")
	a.put("lib/job.jar", "")
	mapred := testenv.StandIn(t, "mapred", keep+"; echo Created job job_1700000000000_0042")
	outputs := a.succeeds(`<map-reduce>` + configuration("mapred.mapper.class=M", "mapred.reducer.new-api=true", "tmpfiles=/own") + `<file>hdfs://far/f#g</file></map-reduce>`)
	assert.Equal(t, "application_1700000000000_0042", outputs["application_id"])
	assert.Equal(t, []string{"job|-submit|job.xml"}, mapred.Lines())
	assert.Equal(t, job.Properties{
		"mapred.mapper.class": "M", "mapred.mapper.new-api": "false", "mapred.reducer.new-api": "true", "mapreduce.job.name": "job-W@node",
		"mapreduce.job.tags": "key", "tmpjars": "file://" + a.dir + "/lib/job.jar", "tmpfiles": "/own,hdfs://far/f#g",
	}, job.PropertiesOf(parse(t, contentOf(t, mapred.Path+".saw/work/job.xml"))))
}

func TestFailuresOfTools(t *testing.T) {
	a := newApp(t)
	for _, name := range []string{"hive", "beeline", "ssh", "git", "mapred", "sqoop", "spark-submit"} {
		testenv.StandIn(t, name, "exit 64")
	}
	t.Setenv("TIDEWAY_TOOLS", "pig="+a.data+"/absent")
	a.put("q", "")
	for _, c := range []struct {
		body   string
		code   job.ErrorCode
		reason string
	}{
		{`<hive><script>q</script></hive>`, "64", "<hive>: hive ended with exit status 64"},
		{`<hive><script>absent</script></hive>`, "JA008", "<script> absent"},
		{`<hive><script>q</script><param>A</param></hive>`, "JA018", "write NAME=VALUE"},
		{`<hive2><jdbc-url>u</jdbc-url><script>q</script><argument>-e</argument></hive2>`, "JA018", "<argument>: -e is not allowed"},
		{`<pig><script>q</script></pig>`, "JA018", "pig cannot be run"},
		{`<map-reduce><config-class>C</config-class></map-reduce>`, "JA018", "<config-class>: it is not supported"},
		{`<map-reduce><streaming/></map-reduce>`, "JA018", "input is empty"},
		{`<sqoop><command>sqoop</command></sqoop>`, "JA018", "names no tool"},
		{`<spark><jar/></spark>`, "JA018", "<jar>: it is empty"},
		{`<java><main-class>M</main-class><java-opts>-Da="b</java-opts></java>`, "JA018", "<java-opts>: it ends inside a quote"},
		{`<ssh><host>host.invalid</host><command>c</command></ssh>`, "E1111", "exit status 64"},
		{`<ssh><host>-v</host><command>c</command></ssh>`, "E1111", "taken for an option"},
		{`<git><git-uri>repository</git-uri><destination-uri>/a/b</destination-uri></git>`, "JA018", "exit status 64"},
		{`<git><git-uri>repository</git-uri><key-path>absent</key-path><destination-uri>/a/b</destination-uri></git>`, "JA008", "<key-path> absent"},
	} {
		a.fails(c.body, c.code, c.reason)
	}
}

func TestSSHKeepsOoziesRules(t *testing.T) {
	a := newApp(t)
	t.Setenv("SHELL", "/bin/sh")
	testenv.StandIn(t, "ssh", `for last; do :; done; sh -c "$last"`)
	const body = `<ssh><host>ann@host.invalid</host><command>false; sleep 1 >/dev/null 2>&amp;1 &amp; false | printf 'k=%s,%s,%s'</command>
		<args>"a b"</args><args>$(id)</args><capture-output/></ssh>`
	assert.Equal(t, dag.Values{"k": "a,b,$(id)"}, a.succeeds(body))
}

func TestCaptureOverSSH(t *testing.T) {
	a := newApp(t)
	a.Global = parse(t, `<global><name-node>${ignored}</name-node></global>`)
	testenv.StandIn(t, "ssh", `for last; do :; done; sh -c "$last"`)
	const body = `<ssh><host>host.invalid</host><command>printf</command><arg>${format}</arg><arg>${word}</arg><capture-output/></ssh>`
	a.Properties["format"], a.Properties["word"] = "k=%s", "it's $(id)"
	assert.Equal(t, dag.Values{"k": "it's $(id)"}, a.succeeds(body))
	a.Properties["format"] = "k=%3000s"
	a.fails(body, "ERR_OUTPUT_EXCEED_MAX_LEN", "longer than 2048 bytes")
}

func TestGitToACluster(t *testing.T) {
	a := newApp(t)
	a.put("id", "private")
	git := testenv.StandIn(t, "git", `ls -l ../key > "$0.key"; for last; do :; done; mkdir "$last"; touch "$last/a"`)
	hdfs := testenv.StandIn(t, "hdfs", "")
	a.succeeds(`<git><git-uri>https://ann:hunter2@host.invalid/r</git-uri><branch>b</branch><key-path>id</key-path><destination-uri>hdfs://far/code/</destination-uri></git>`)
	up := filepath.Dir(git.Calls()[0].Env["PWD"])
	assert.Equal(t, []string{"clone|-b|b|--|https://ann:hunter2@host.invalid/r|" + up + "/clone"}, git.Lines())
	assert.Contains(t, git.Calls()[0].Env["GIT_SSH_COMMAND"], "-i "+up+"/key")
	assert.Contains(t, contentOf(t, git.Path+".key"), "-rw-------")
	assert.Equal(t, []string{"dfs|-mkdir|-p|hdfs://far/code", "dfs|-put|-f|file://" + up + "/clone/a|hdfs://far/code"}, hdfs.Lines())
	assert.NotContains(t, a.log.String(), "hunter2")
}

func TestGitToAFolder(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("there is no git on PATH")
	}
	a, repository := newApp(t), t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", "/dev/null")
	put(t, repository+"/src/job.sql", "new")
	for _, args := range []string{"init -b trunk", "add .", "-c user.name=Ann -c user.email=ann@example.com commit -m first"} {
		output, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", repository}, strings.Fields(args)...)...).CombinedOutput()
		require.NoError(t, err, string(output))
	}
	put(t, a.data+"/code/src/job.sql", "old")
	put(t, a.data+"/code/src/other", "")
	for range 2 {
		a.succeeds(`<git><git-uri>` + repository + `</git-uri><branch>trunk</branch><destination-uri>hdfs://nn/code</destination-uri></git>`)
	}
	assert.Equal(t, "new", contentOf(t, a.data+"/code/src/job.sql"))
	assert.FileExists(t, a.data+"/code/src/other")
}
