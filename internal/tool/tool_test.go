package tool_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

func list(items ...string) []string { return items }

func TestCommandLines(t *testing.T) {
	const detach = "--conf|spark.yarn.submit.waitAppCompletion=false"
	const wait = "--conf|spark.standalone.submit.waitAppCompletion=true"
	conf := tool.Properties{"b": "2 3", "a": "1"}
	for _, c := range []struct {
		tool     tool.Tool
		relation tool.Relation
		want     string
	}{
		{tool.Spark{App: "a.py"}, tool.Submitted, "spark-submit|" + detach + "|" + wait + "|--conf|spark.yarn.tags=T|a.py"},
		{tool.Spark{App: "a.py", Master: "k8s://h", DeployMode: "cluster"}, tool.Deployed, "spark-submit|--master|k8s://h|--deploy-mode|cluster|a.py"},
		{tool.Spark{App: "a.jar", Master: "spark://h:1"}, tool.Deployed, "spark-submit|--master|spark://h:1|" + wait + "|a.jar"},
		{tool.Spark{App: "a.py", Master: "spark://h:1", DeployMode: "client"}, tool.Local, "spark-submit|--master|spark://h:1|--deploy-mode|client|a.py"},
		{tool.Spark{App: "a.py", Options: list("--master=local")}, tool.Local, "spark-submit|--master=local|a.py"},
		{tool.Spark{App: "a.py", Conf: tool.Properties{"spark.master": "local"}}, tool.Local, "spark-submit|--conf|spark.master=local|a.py"},
		{
			tool.Spark{App: "a.jar", Master: "yarn-client", Name: "n", Class: "C", Conf: conf, Options: list("--verbose"), Files: list("x", "y"), Args: list("--master", "local")},
			tool.Driven,
			"spark-submit|--master|yarn|--deploy-mode|client|--name|n|--class|C|--conf|a=1|--conf|b=2 3|--verbose|--files|x,y|--conf|spark.yarn.tags=T|a.jar|--master|local",
		},
		{
			tool.Spark{App: "a.jar", Master: "yarn-cluster", Conf: tool.Properties{"spark.yarn.tags": "own", "spark.yarn.submit.waitAppCompletion": "true"}},
			tool.Submitted,
			"spark-submit|--master|yarn|--deploy-mode|cluster|--conf|spark.yarn.submit.waitAppCompletion=true|--conf|spark.yarn.tags=own,T|a.jar",
		},
		{
			tool.Spark{App: "a.jar", DeployMode: "client", Args: list("--conf", "spark.yarn.tags=x")}, tool.Driven,
			"spark-submit|--deploy-mode|client|--conf|spark.yarn.tags=T|a.jar|--conf|spark.yarn.tags=x",
		},
		{
			tool.Hive{Script: "a.hql", Conf: conf, Vars: list("d=1"), Args: list("-S")}, tool.Driven,
			"hive|--hiveconf|mapreduce.job.tags=T|--hiveconf|tez.application.tags=T|--hiveconf|a=1|--hiveconf|b=2 3|-f|a.hql|--hivevar|d=1|-S",
		},
		{
			tool.Beeline{Hive: tool.Hive{Query: "q"}, URL: "jdbc:hive2://h/;password=one;a=b", User: "u", Password: "two", Driver: "D"}, tool.Served,
			"beeline|-u|<variable: jdbc:hive2://h/;password=***;a=b>|-n|u|-w|<file: ***>|-d|D|-f|<file: q\n;>",
		},
		{
			tool.Pig{Script: "a.pig", PropertyFile: "p", Params: list("d=1"), Args: list("-x", "tez")}, tool.Driven,
			"pig|-Dmapreduce.job.tags=T|-Dtez.application.tags=T|-propertyFile|p|-file|a.pig|-param|d=1|-x|tez",
		},
		{
			tool.Sqoop{Command: "import", Args: list("-Dmapreduce.job.tags=own", "--connect", "jdbc:mysql://u:one@h/db", "--password", "two")}, tool.Driven,
			`sqoop|import|-Dmapreduce.job.tags=own,T|--connect|--options-file|<file: "jdbc:mysql://u:***@h/db">|--password|--options-file|<file: ***>`,
		},
		{
			tool.Jar{Jar: "a.jar", Class: "C", Generic: tool.Generic{LibJars: list("l", "m")}, Args: list("x")}, tool.Driven,
			"hadoop|jar|a.jar|C|-D|mapreduce.job.tags=T|-libjars|l,m|x",
		},
		{tool.Jar{Jar: "a.jar", Args: list("wordcount")}, tool.Driven, "hadoop|jar|a.jar|wordcount"},
		{tool.Jar{Jar: "a.jar", Class: "C", PlainMain: true}, tool.Driven, "hadoop|jar|a.jar|C"},
		{
			tool.Streaming{Generic: tool.Generic{Archives: list("z")}, Input: list("i"), Output: "o", Mapper: "m", InputReader: "R,k=v", Env: list("A=1")}, tool.Submitted,
			"mapred|streaming|-D|mapreduce.job.tags=T|-archives|z|-input|i|-output|o|-mapper|m|-inputreader|R,k=v|-cmdenv|A=1",
		},
		{
			tool.Pipes{Input: list("i", "j"), Output: "o", Program: "p", Writer: "W"}, tool.Submitted,
			"mapred|pipes|-D|mapreduce.job.tags=T|-input|i,j|-output|o|-program|p|-writer|W",
		},
		{tool.ConfiguredJob{Conf: conf}, tool.Submitted, "mapred|job|-submit|job.xml"},
		{tool.DistCp{Conf: conf, Args: list("a", "b")}, tool.Submitted, "hadoop|distcp|-D|mapreduce.job.tags=T|-D|a=1|-D|b=2 3|a|b"},
		{tool.Java{Jar: "a.jar", Args: list("x")}, tool.Local, "java|-jar|a.jar|x"},
		{
			tool.Java{Class: "C", Jar: "a.jar", Classpath: list("lib/*"), Options: list("-ea"), Properties: conf}, tool.Local,
			"java|-ea|-cp|a.jar:lib/*|-Da=1|-Db=2 3|C",
		},
		{
			tool.SSH{Host: "u@h", Identity: "k", Options: tool.Properties{"ProxyJump": "j"}, Command: "ls ~/*", Args: list("a b", "")}, tool.Local,
			"ssh|-T|-o|BatchMode=yes|-o|ProxyJump=j|-o|StrictHostKeyChecking=yes|-o|ConnectTimeout=20|-o|ServerAliveInterval=15|-o|ControlMaster=no|-i|k|u@h|ls ~/* 'a b' ''",
		},
	} {
		in, err := c.tool.Invocation()
		require.NoError(t, err, c.want)
		assert.Equal(t, c.want, strings.Join(in.Tagged("T").Shown(), "|"))
		assert.Equal(t, c.relation, in.Relation, c.want)
	}
}

func TestEveryToolHidesPasswordsInItsArguments(t *testing.T) {
	args := list("--password", "s3cret1", "-password", "s3cret2", "--url=jdbc:x://h/?password=s3cret3", "ftp://u:s3cret4@h")
	for _, job := range []tool.Tool{
		tool.Spark{App: "a.py", Args: args},
		tool.Hive{Script: "a", Args: args},
		tool.Beeline{Hive: tool.Hive{Script: "a", Args: args}, URL: "u"},
		tool.Pig{Script: "a", Args: args},
		tool.SSH{Host: "h", Args: append(list("p"), args...)},
		tool.Jar{Jar: "a.jar", Args: args},
		tool.DistCp{Args: args},
		tool.Java{Class: "C", Args: args},
		tool.Command{Program: "p", Args: args},
	} {
		in, err := job.Invocation()
		require.NoError(t, err)
		assert.Contains(t, strings.Join(in.Shown(), " "), "--password *** -password *** --url=jdbc:x://h/?password=*** ftp://u:***@h")
	}
}

func TestPasswordsInARemoteScript(t *testing.T) {
	in, err := tool.SSH{Host: "h", Command: `v='one two'; PGPASSWORD=three psql -f a | load --password "${v}" 'ftp://u:four@h'; echo three`}.Invocation()
	require.NoError(t, err)
	assert.ElementsMatch(t, list("one two", "three", "four"), in.Passwords)
	shown := in.Shown()
	assert.Equal(t, `v=***; PGPASSWORD=*** psql -f a | load --password "${v}" ftp://u:***@h; echo ***`, shown[len(shown)-1])
}

func TestPasswordsStayOffTheCommandLine(t *testing.T) {
	for _, job := range []tool.Tool{
		tool.Beeline{Hive: tool.Hive{Query: "SET a.password=s3cret"}, URL: "jdbc:hive2://h/;trustStorePassword=s3cret", Password: "s3cret"},
		tool.Sqoop{Command: "import", Args: list("--connect", "jdbc:x://h/?password=s3cret", "--password", "s3cret")},
		tool.SSH{Host: "h", Command: "load --password s3cret"},
	} {
		in, err := job.Invocation()
		require.NoError(t, err)
		assert.NotContains(t, tool.Quote(in.Args...)+tool.Quote(in.Shown()...), "s3cret")
	}
}

func TestWhatIsRefused(t *testing.T) {
	for want, job := range map[string]tool.Tool{
		"application is empty":         tool.Spark{},
		`application is "--kill"`:      tool.Spark{App: "--kill"},
		"contradicts":                  tool.Spark{App: "a", Master: "yarn-client", DeployMode: "cluster"},
		"either a script or a query":   tool.Hive{Script: "a", Query: "b"},
		`variable "d" has no name`:     tool.Hive{Script: "a", Vars: list("d")},
		"JDBC URL is empty":            tool.Beeline{Hive: tool.Hive{Script: "a"}},
		"takes no generic options":     tool.Jar{Jar: "a", PlainMain: true, Generic: tool.Generic{Files: list("f")}},
		"output is empty":              tool.Streaming{Input: list("i")},
		"target is empty":              tool.DistCp{From: list("a", "b")},
		`of the copy is "-delete"`:     tool.DistCp{From: list("a", "-delete"), To: "b"},
		"name the main class":          tool.Java{Jar: "a.jar", Hadoop: tool.WithHadoop},
		`host is "-v"`:                 tool.SSH{Host: "-v", User: "u", Command: "ls"},
		`host is "-u@h"`:               tool.SSH{Host: "h", User: "-u", Command: "ls"},
		`"a b" cannot name a host`:     tool.SSH{Host: "a b", Command: "ls"},
		`remote command is "-v"`:       tool.SSH{Host: "h", Args: list("-v")},
		"job has no configuration":     tool.ConfiguredJob{},
		`Pig parameter "=1" has no na`: tool.Pig{Script: "a", Params: list("=1")},
	} {
		_, err := job.Invocation()
		assert.ErrorContains(t, err, want)
	}
}

func TestQuotedWordsSurviveAShell(t *testing.T) {
	words := list("", "a b", "it's", `"$HOME"`, "`x`", "*", "~", "#", "a\nb", `\`, "{a,b}", "k=v", "ü")
	output, err := exec.Command("sh", "-c", `printf '%s|' `+tool.Quote(words...)).Output()
	require.NoError(t, err)
	assert.Equal(t, strings.Join(words, "|")+"|", string(output))
}

func TestLocations(t *testing.T) {
	locations, err := tool.ParseLocations("yarn=/y, hive = /my hive\npig=/p\n")
	require.NoError(t, err)
	assert.Equal(t, "hive=/my hive,pig=/p,yarn=/y", locations.String())
	_, err = tool.ParseLocations("spark_submit=/s")
	assert.ErrorContains(t, err, `"spark-submit"`)
	_, err = tool.ParseLocations("/opt/hive")
	assert.ErrorContains(t, err, "write NAME=PATH")
}
