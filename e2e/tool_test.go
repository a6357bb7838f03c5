//go:build linux

package e2e

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/tool"
	"github.com/tideway-scheduler/tideway/models"
)

// standInClient records its arguments, and does what the task's $CLIENT says. An application is a file that holds
// its state, final state and tags, and is named after its task's $APP.
const standInClient = `#!/bin/bash
[ "$1" = classpath ] && { echo /hadoop/conf; exit; }
(IFS='|'; echo "${0##*/}|$*") > "$STATE/args-$TIDEWAY_TASK_ID"
id=application_1700000000000_$APP
tag=$(grep -o 'tags=[^|]*' "$STATE/args-$TIDEWAY_TASK_ID" | head -1)
submit() { echo "$1 $2 ${tag#tags=}" > "$STATE/$id"; }
announce() {
  echo "26/01/05 02:30:00 INFO YarnClientImpl: Submitted application $id" >&2
  printf '\t tracking URL: http://rm.invalid:8088/proxy/%s/\n' "$id" >&2
}
eval "$CLIENT"
`

const standInYARN = `#!/bin/bash
echo "INFO client.RMProxy: Connecting to ResourceManager" >&2
case $2 in
-list)
  echo "Total number of applications (application-types: [], states: [$4] and tags: [$6]):"
  for file in $(grep -ls -e "$6" "$STATE"/application_*); do
    read -r state final _ < "$file"
    [[ $4 = ALL || $4 = *$state* ]] && printf '%s\tname\tSPARK\t%s\t%s\n' "${file##*/}" "$state" "$final"
  done; exit 0;;
-status)
  read -r state final _ < "$STATE/$3" || { echo "Application with id '$3' doesn't exist in RM or Timeline Server."; exit 255; }
  note "asked $TIDEWAY_TASK_ID"
  printf 'Application Report : \n\tApplication-Id : %s\n\tState : %s\n\tFinal-State : %s\n' "$3" "$state" "$final"
  printf '\tTracking-URL : http://node.invalid:4040\n\tDiagnostics : User class threw\nan exception\n\tUnmanaged Application : false\n';;
-kill) echo KILLED KILLED > "$STATE/$3"; note "killed $TIDEWAY_TASK_ID";;
esac
`

// standInTools writes the stand-in programs, and returns the flags that point to them.
func (s *site) standInTools() []string {
	s.write("tools/yarn", standInYARN)
	flags := []string{"--slots", "8", "--tools", "yarn=" + s.path("tools/yarn")}
	for name := range strings.FieldsSeq("spark-submit hive beeline pig sqoop mapred hadoop java ssh") {
		s.write("tools/"+name, standInClient)
		flags = append(flags, "--tools", name+"="+s.path("tools", name))
	}
	return flags
}

var (
	submitKey     = regexp.MustCompile(`tideway-[0-9a-f]{32}`)
	privateFolder = regexp.MustCompile(`[^|]*/tideway-tool-\d+/`)
)

func (s *site) argumentsOf(task string) string {
	return privateFolder.ReplaceAllString(submitKey.ReplaceAllString(strings.TrimSuffix(s.state("args-"+task), "\n"), "KEY"), "")
}

func (r run) awaitOutput(task, text string) {
	r.site.await(task+" to have the output "+text, func() bool {
		attempts := r.task(task).Attempts
		return len(attempts) > 0 && strings.Contains(string(attempts[0].Outputs), text)
	})
}

func TestToolsGetTheirArguments(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("tools", `
params: {v: "it's $(a); b", n: 2}
tasks:
  spark:
    spark: {app: a.jar, class: a.Main, master: yarn, deploy_mode: cluster, num_executors: "{{ params.n }}", conf: {k: 1.10}, args: ["{{ params.v }}", ""]}
  local: {spark: {app: a.py, master: "local[2]"}, env: {CLIENT: 'echo rows=3 >> "$$TIDEWAY_OUTPUT"'}}
  hive: {hive: {query: "SELECT {{ params.v }}, {{ params.n }}", vars: {d: x}}, env: {CLIENT: 'cat "$$6"'}}
  beeline:
    hive: {url: "jdbc:hive2://h.invalid/db", user: etl, password: hunter22, script: a.hql}
    env: {CLIENT: 'echo "refused $$(cat "$$6")."'}
  pig: {pig: {script: a.pig, params: {d: x y}}}
  sqoop: {sqoop: {command: import, conf: {k: v}, args: [--password, hunter22]}}
  jar: {mapreduce: {jar: a.jar, class: wordcount, args: [in, out]}}
  streaming: {mapreduce: {mapper: cat, reducer: wc -l, input: [a, b], output: out, files: m.py}}
  pipes: {mapreduce: {pipes: bin/count, input: a, output: out}}
  distcp: {distcp: {from: [/a, /b], to: /c, args: -update}}
  java: {java: {class: a.Main, classpath: lib/*, hadoop_classpath: true, options: -Xmx1g, args: x}}
  script: {ssh: {host: h.invalid, command: "echo \"<{{ params.v }}>\""}, env: {CLIENT: 'sh -c "$${!#}"'}}
  list: {ssh: {host: h.invalid, user: etl, port: 2222, command: [echo, "<{{ params.v }}>"]}, env: {CLIENT: 'sh -c "$${!#}"'}}
`)
		// The stand-in for ssh runs the remote side here, and that writes to /tmp, which may be closed above a test's home.
		s.start(append(s.standInTools(), "--confine", "off")...)
		r := s.trigger("tools")
		r.ends(models.RunSuccess)
		for task, want := range map[string]string{
			"spark": "spark-submit|--master|yarn|--deploy-mode|cluster|--class|a.Main|--conf|k=1.10|--num-executors|2|" +
				"--conf|spark.yarn.submit.waitAppCompletion=false|--conf|spark.yarn.tags=KEY|a.jar|it's $(a); b|",
			"local":     "spark-submit|--master|local[2]|a.py",
			"hive":      `hive|--hiveconf|mapreduce.job.tags=KEY|--hiveconf|tez.application.tags=KEY|-f|tideway-query.hql|--hivevar|d=x`,
			"beeline":   "beeline|-u|jdbc:hive2://h.invalid/db|-n|etl|-w|tideway-password|-f|a.hql|--force=false",
			"pig":       "pig|-Dmapreduce.job.tags=KEY|-Dtez.application.tags=KEY|-file|a.pig|-param|d=x y",
			"sqoop":     "sqoop|import|-D|mapreduce.job.tags=KEY|-D|k=v|--password|--options-file|tideway-option-4",
			"jar":       "hadoop|jar|a.jar|wordcount|-D|mapreduce.job.tags=KEY|in|out",
			"streaming": "mapred|streaming|-D|mapreduce.job.tags=KEY|-files|m.py|-input|a|-input|b|-output|out|-mapper|cat|-reducer|wc -l",
			"pipes":     "mapred|pipes|-D|mapreduce.job.tags=KEY|-input|a|-output|out|-program|bin/count",
			"distcp":    "hadoop|distcp|-D|mapreduce.job.tags=KEY|-update|/a|/b|/c",
			"java":      "java|-Xmx1g|-cp|lib/*:/hadoop/conf|a.Main|x",
			"list": "ssh|-T|-o|BatchMode=yes|-o|StrictHostKeyChecking=yes|-o|ConnectTimeout=20|-o|ServerAliveInterval=15|-o|ControlMaster=no|-p|2222|etl@h.invalid|" +
				tool.RemoteBootstrap,
		} {
			assert.Equal(t, want, s.argumentsOf(task))
		}
		assert.JSONEq(t, `{"rows": "3"}`, string(r.task("local").Outputs))
		for _, task := range []string{"script", "list"} {
			assert.Contains(t, r.log(task), "\n<it's $(a); b>\n")
		}
		assert.Contains(t, r.log("beeline"), "refused ***.")
		assert.Contains(t, r.log("hive"), "\n"+`SELECT 'it\047s \044(a)\073 b', 2`+"\n;\n")
		assert.NotContains(t, r.log("beeline")+r.log("sqoop"), "hunter22")
		assert.Contains(t, s.cli("tasks", "render", r.dag, r.id, "beeline"), "beeline -u jdbc:hive2://h.invalid/db -n etl -w '<file: ***>' -f a.hql")
	})
}

const yarnDag = `
x-cluster: &cluster {app: a.jar, master: yarn, deploy_mode: cluster}
x-client: &client {app: a.jar, master: yarn, deploy_mode: client}
params: {master: local}
`

func TestResultOfAJobOnYARN(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("jobs", yarnDag+`
tasks:
  good: {spark: *cluster, env: {APP: 1, CLIENT: submit FINISHED SUCCEEDED; announce; exit 1}}
  bad: {spark: *cluster, env: {APP: 2, CLIENT: submit FINISHED FAILED; announce}}
  silent: {spark: *cluster, env: {APP: 3, CLIENT: submit KILLED KILLED}}
  refused: {spark: *cluster, env: {CLIENT: printf oops; exit 3}}
  client: {spark: *client, env: {APP: 4, CLIENT: submit FINISHED SUCCEEDED; announce; exit 3}}
  shown: {spark: a.py, env: {APP: 5, CLIENT: "echo INFO SparkContext: Running Spark version 4; submit FINISHED SUCCEEDED; announce; exit 3"}}
  hive: {hive: {script: a.hql}, env: {APP: 6, CLIENT: submit FINISHED SUCCEEDED; announce}}
  served: {hive: {script: a.hql, url: "jdbc:hive2://"}, env: {APP: 7, CLIENT: submit FAILED FAILED; announce}}
  jar: {mapreduce: {jar: a.jar}, env: {APP: 9, CLIENT: submit FINISHED SUCCEEDED; announce; exit 4}}
  quiet: {spark: {app: a.py, master: yarn}, env: {APP: 10, CLIENT: submit FINISHED SUCCEEDED; exit 5}}
  forgotten: {distcp: {from: a, to: b}, retries: 2, retry_delay: 0s, env: {APP: 8, CLIENT: announce}}
  missing: {java: {class: A}, env: {TIDEWAY_TOOLS: java=/no/java}}
`)
		s.start(s.standInTools()...)
		r := s.trigger("jobs")
		r.ends(models.RunFailed)
		for _, task := range []string{"good", "hive", "served"} {
			assert.Equal(t, "success", r.attempts(task), task)
			assert.Contains(t, s.cli("tasks", "show", r.dag, r.id, task), `"tracking_url":"http://rm.invalid:8088/proxy/application_1700000000000_`)
		}
		for task, reason := range map[string]string{
			"bad":       "application_1700000000000_2 ended as FAILED: User class threw an exception",
			"silent":    "application_1700000000000_3 ended as KILLED",
			"refused":   "spark-submit ended with exit status 3",
			"client":    "spark-submit ended with exit status 3",
			"shown":     "spark-submit ended with exit status 3",
			"jar":       "hadoop ended with exit status 4",
			"quiet":     "spark-submit ended with exit status 5",
			"forgotten": "outcome unknown: YARN does not know application_1700000000000_8",
			"missing":   "correct the worker's --tools (TIDEWAY_TOOLS)",
		} {
			assert.Equal(t, "failed", r.attempts(task), task)
			assert.Contains(t, r.task(task).Reason, reason, task)
		}
	})
}

func TestJobOnYARNHoldsNoSlotAndIsKilledThere(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("jobs", yarnDag+`
defaults: {every: 1h}
tasks:
  slow: {spark: *cluster, priority: 3, timeout: 5s, env: {APP: 1, CLIENT: submit RUNNING UNDEFINED; announce}}
  polled: {spark: *cluster, priority: 2, env: {APP: 2, CLIENT: submit RUNNING UNDEFINED; announce}}
  unnamed: {pig: a.pig, depends_on: {task: slow, when: always}, env: {APP: 3, CLIENT: submit RUNNING UNDEFINED; started; barrier never}}
`)
		s.start(append(s.standInTools(), "--slots", "1")...)
		r := s.trigger("jobs")
		s.awaitEvents("asked polled", "killed slow", "unnamed#1")
		assert.Equal(t, "timed out after 5s", r.task("slow").Reason)
		r.cancel()
		r.ends(models.RunCancelled)
		assert.Equal(t, []int{1, 1, 1}, []int{s.count("killed slow"), s.count("killed polled"), s.count("killed unnamed")})
	})
}

func TestToolsWhenTheWorkerIsKilled(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("jobs", yarnDag+`
defaults: {retries: 3, retry_delay: 0s, every: 1s}
tasks:
  named: {distcp: {from: a, to: b}, env: {APP: 1, CLIENT: submit RUNNING UNDEFINED; announce; started; barrier never}}
  tagged: {spark: *cluster, env: {APP: 2, CLIENT: submit FINISHED SUCCEEDED; started; barrier never}}
  nowhere: {spark: *cluster, env: {CLIENT: started; barrier never}}
  driven: {hive: {script: a.hql}, env: {APP: 3, CLIENT: submit RUNNING UNDEFINED; announce; started; barrier never}}
  local: {spark: {app: a.py, master: "{{ params.master }}"}, retries: 0, lost_retries: 1, env: {CLIENT: "started; [ $TIDEWAY_TRY = 2 ] || barrier never"}}
`)
		worker := s.start(s.standInTools()...)
		r := s.trigger("jobs")
		s.awaitEvents("named#1", "tagged#1", "nowhere#1", "driven#1", "local#1")
		r.awaitOutput("named", "application_")
		r.awaitOutput("driven", "application_")
		assert.Contains(t, s.cli("tasks", "show", r.dag, r.id, "driven"), `"application_1700000000000_`)
		r.awaitOutput("local", "local")
		worker.kill()
		worker.again()
		s.awaitEvents("asked named")
		s.write("state/application_1700000000000_1", "FINISHED SUCCEEDED\n")

		r.ends(models.RunFailed)
		assert.Equal(t, "success", r.attempts("named"))
		assert.Equal(t, "success", r.attempts("tagged"))
		assert.JSONEq(t, `{"application_id": "application_1700000000000_2", "tracking_url": "http://node.invalid:4040"}`, string(r.task("tagged").Outputs))
		assert.Equal(t, "lost success", r.attempts("local"))
		for _, task := range []string{"nowhere", "driven"} {
			assert.Equal(t, "failed", r.attempts(task))
			assert.Contains(t, r.task(task).Reason, "outcome unknown")
		}
		assert.Equal(t, 1, s.count("killed driven"))
	})
}

func TestAzkabanJobsAreFollowedOnYARN(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		calls := make(chan string, 16)
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { calls <- r.URL.RawQuery }))
		defer server.Close()
		const spark = "type=spark\nexecution-jar=a.jar\nmaster=yarn\n"
		s.writeZip("dags/p.zip", map[string]string{
			"base.properties": "job.notification.completed.1.url=" + server.URL + "/?j=?{job}&s=?{status}\nlenient=true\n",
			"good.job":        spark + "env.APP=1\nenv.CLIENT=submit FINISHED SUCCEEDED; announce; echo '{\"rows\":1}' > $JOB_OUTPUT_PROP_FILE; exit 1",
			"bad.job":         spark + "env.APP=2\nenv.CLIENT=submit FINISHED FAILED; announce",
			"excused.job":     spark + "job.succeed.on.failure=${lenient}\nenv.APP=3\nenv.CLIENT=submit FINISHED FAILED; announce",
			"hive.job":        "type=hive\nhive.script=a.hql\njob.succeed.on.failure=${lenient}\nenv.APP=4\nenv.CLIENT=submit FINISHED SUCCEEDED; announce; exit 1",
			"pig.job":         "type=pig\npig.script=a.pig\nenv.APP=5\nenv.CLIENT=submit RUNNING UNDEFINED; announce; barrier never",
			"all.job":         "type=noop\ndependencies=good,bad,excused,hive,pig",
		})
		s.start(s.standInTools()...)
		r := s.trigger("p.all")
		for task, state := range map[string]models.TaskState{"good": models.TaskSuccess, "bad": models.TaskFailed, "excused": models.TaskSuccess, "hive": models.TaskSuccess} {
			r.awaitTask(task, state)
		}
		r.awaitOutput("pig", "application_")
		r.cancel()
		r.awaitTask("pig", models.TaskCancelled)

		assert.Equal(t, 1, s.count("killed pig"))
		assert.Equal(t, "pig|-Dmapreduce.job.tags=KEY|-Dtez.application.tags=KEY|a.pig", s.argumentsOf("pig"))
		assert.Contains(t, string(r.task("good").Outputs), `"rows": "1"`)
		assert.Contains(t, r.task("bad").Reason, "ended as FAILED")
		var got []string
		for len(calls) > 0 {
			got = append(got, <-calls)
		}
		assert.ElementsMatch(t, []string{"j=good&s=succeeded", "j=bad&s=failed", "j=excused&s=failed_succeeded", "j=hive&s=failed_succeeded", "j=pig&s=killed"}, got)
	})
}
