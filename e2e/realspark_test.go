//go:build linux

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/internal/tool"
	"github.com/tideway-scheduler/tideway/models"
)

// newSparkSite skips the test unless `task test-spark` runs it. The site has no locale, and its Spark logs only warnings.
func newSparkSite(t *testing.T) (*site, testenv.Spark) {
	t.Helper()
	spark, s := testenv.FindSpark(t), newEmbedded(t)
	s.write("conf/log4j2.properties", "rootLogger.level=warn\nrootLogger.appenderRef.c.ref=c\nappender.c.type=Console\nappender.c.name=c\n")
	s.env = append(append(s.env, spark.Env()...), "SPARK_CONF_DIR="+s.path("conf"))
	return s, spark
}

func TestRealSparkInLocalMode(t *testing.T) {
	s, spark := newSparkSite(t)
	s.env = append(s.env, "SPARK_CONF_DIR="+s.path("empty"))
	s.write("dags/sum.py", `
import os, sys
from pyspark.sql import SparkSession

total = SparkSession.builder.getOrCreate().range(int(sys.argv[1])).groupBy().sum().first()[0]
with open(os.environ["TIDEWAY_OUTPUT"], "w") as outputs:
    print(f"total={total}", file=outputs)
sys.exit(int(sys.argv[2]))
`)
	s.writeDag("spark", `
x-conf: &conf {spark.ui.enabled: false, spark.driver.host: 127.0.0.1, spark.driver.bindAddress: 127.0.0.1}
tasks:
  local: {spark: {app: sum.py, master: "local[1]", conf: *conf, args: [101, 0]}}
  by_default: {depends_on: local, spark: {app: sum.py, conf: *conf, args: [11, 0]}}
  failing: {depends_on: by_default, spark: {app: sum.py, conf: *conf, args: [5, 3]}}
`)
	s.write("dags/app/lib/say.py", `
import sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
print(f"{spark.sparkContext.appName} counted {spark.range(int(sys.argv[1])).count()}")
`)
	s.writeWorkflow("app", `<start to="count"/><action name="count"><spark xmlns="uri:oozie:spark-action:0.2">
		<master>local[1]</master><name>${wf:name()}</name><jar>say.py</jar>
		<spark-opts>--conf spark.ui.enabled=false --conf spark.driver.host=127.0.0.1 --conf spark.driver.bindAddress=127.0.0.1</spark-opts>
		<arg>${3 * 4}</arg></spark><ok to="end"/><error to="fail"/></action>`+killNode)
	s.start("--tools", "spark-submit="+spark.Program("spark-submit"))
	action := s.trigger("app.workflow")
	action.ends(models.RunSuccess)
	assert.Contains(t, s.cli("tasks", "logs", action.dag, action.id, "count"), "test counted 12")

	r := s.trigger("spark")
	r.awaitTask("local", models.TaskSuccess)
	r.awaitTask("by_default", models.TaskSuccess)
	r.ends(models.RunFailed)
	assert.JSONEq(t, `{"total": "5050"}`, string(r.task("local").Outputs))
	assert.JSONEq(t, `{"total": "55"}`, string(r.task("by_default").Outputs))
	assert.Equal(t, "spark-submit ended with exit status 3", r.task("failing").Reason)
	assert.JSONEq(t, `{"total": "10", "tideway_driver": "local"}`, string(r.task("failing").Outputs))
}

// sparkJob notes its start, holds a lock that shows an overlap, and then does what its last argument says.
const sparkJob = `
import java.nio.channels.FileChannel;
import java.nio.file.*;
import static java.nio.file.StandardOpenOption.*;

public class Job {
  static FileChannel lock;

  public static void main(String[] args) throws Exception {
    lock = FileChannel.open(Path.of(args[0], "lock-" + args[1].split("#")[0]), CREATE, WRITE);
    Files.writeString(Path.of(args[0], "events"), (lock.tryLock() == null ? "overlap" : args[1]) + "\n", CREATE, APPEND);
    if (args[2].equals("fail")) throw new IllegalStateException();
    while (args[2].equals("wait") && !Files.exists(Path.of(args[0], "barrier-" + args[1]))) Thread.sleep(200);
  }
}
`

func TestRealSparkStandalone(t *testing.T) {
	s, spark := newSparkSite(t)
	s.write("Job.java", sparkJob)
	for _, args := range [][]string{{"javac", "Job.java"}, {"jar", "cf", "job.jar", "Job.class"}} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = s.root
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, string(output))
	}
	main, rest := spark.StartStandalone(t)
	s.write("conf/spark-defaults.conf", "spark.master "+main+"\nspark.submit.deployMode cluster\nspark.driver.memory 128m\n")
	// A task whose id begins with rest uses the REST port. The others leave the master to the defaults.
	writeDag := func(id, does string, tasks ...string) {
		var text strings.Builder
		text.WriteString("defaults: {retries: 0, lost_retries: 1, every: 1s}\ntasks:\n")
		for _, task := range tasks {
			master := ""
			if strings.HasPrefix(task, "rest") {
				master = "master: '" + rest + "', conf: {spark.master.rest.enabled: true}, "
			}
			fmt.Fprintf(&text, "  %s: {spark: {%sapp: %s, class: Job, args: [%s, '%[1]s#{{ try_number }}', %[5]s]}}\n", task, master, s.path("job.jar"), s.path("state"), does)
		}
		s.writeDag(id, text.String())
	}
	writeDag("failing", "fail", "main_bad", "rest_bad")
	writeDag("endless", "wait", "main_cancelled", "rest_cancelled")
	writeDag("lost", "wait", "main_lost", "rest_lost")
	worker := s.start("--tools", "spark-submit="+spark.Program("spark-submit"))

	r := s.trigger("failing")
	r.ends(models.RunFailed)
	for _, task := range []string{"main_bad", "rest_bad"} {
		assert.Regexp(t, `^the driver driver-\S+ ended as FAILED$`, r.task(task).Reason)
	}

	r = s.trigger("endless")
	s.awaitEvents("main_cancelled#1", "rest_cancelled#1")
	r.awaitOutput("main_cancelled", "driver-")
	r.awaitOutput("rest_cancelled", "driver-")
	r.cancel()
	r.ends(models.RunCancelled)
	assert.Error(t, exec.Command("pgrep", "-f", s.path("state")+" ").Run(), "a driver is still running")

	r = s.trigger("lost")
	s.awaitEvents("main_lost#1", "rest_lost#1")
	r.awaitOutput("main_lost", "driver-")
	r.awaitOutput("rest_lost", "driver-")
	worker.kill()
	worker.again()
	s.awaitEvents("main_lost#2")
	s.openBarrier("main_lost#2")
	s.openBarrier("rest_lost#1")
	r.ends(models.RunSuccess)
	assert.Equal(t, "lost success", r.attempts("main_lost"))
	assert.Equal(t, "success", r.attempts("rest_lost"))
	assert.Zero(t, s.count("overlap"))
}

func TestRealSparkHiveServer(t *testing.T) {
	s, spark := newSparkSite(t)
	address := spark.StartHiveServer(t)
	// With this file beeline finds the server by itself, as the hive of Hive 4 does.
	connection := tool.Properties{"beeline.hs2.connection.hosts": address, "beeline.hs2.connection.user": "etl", "beeline.hs2.connection.password": "x"}
	s.write("hive/beeline-hs2-connection.xml", string(connection.XML()))
	s.writeDag("hive", `
params: {city: "Zürich; -- 'x'"}
tasks:
  comments:
    hive:
      url: jdbc:hive2://`+address+`
      user: etl
      password: hunter22
      vars: {v: é}
      query: |
        -- It's the first; of several.
        CREATE TABLE t (a STRING) USING parquet; -- Here too.
        INSERT INTO t
        -- In a statement.
        VALUES ({{ params.city }}), ('${v}') -- At the end.
  failing:
    depends_on: comments
    hive: {url: "jdbc:hive2://`+address+`/default;password=hunter22", query: "SELECT nope;\nINSERT INTO t VALUES ('after');"}
  without_url:
    depends_on: {task: failing, when: always}
    env: {HIVE_CONF_DIR: `+s.path("hive")+`}
    hive: {query: "-- All rows.\nSELECT concat('<', array_join(sort_array(collect_list(a)), '|'), '>') FROM t"}
`)
	s.start("--tools", "beeline="+spark.Program("beeline"), "--tools", "hive="+spark.Program("beeline"))
	r := s.trigger("hive")
	r.awaitTask("comments", models.TaskSuccess)
	r.awaitTask("failing", models.TaskFailed)
	r.awaitTask("without_url", models.TaskSuccess)
	assert.Contains(t, r.log("failing"), "UNRESOLVED_COLUMN")
	assert.Contains(t, r.log("without_url"), "<Zürich; -- 'x'|é>")
	assert.NotContains(t, r.log("comments")+r.log("failing"), "hunter22")
}
