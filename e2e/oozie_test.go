//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

// writeWorkflow also gives the application do.sh, which runs its argument.
func (s *site) writeWorkflow(dir, nodes string) {
	s.write("dags/"+dir+"/do.sh", "#!/bin/bash\neval \"$1\"\n")
	s.write("dags/"+dir+"/workflow.xml", `<workflow-app xmlns="uri:oozie:workflow:0.5" name="test">
		<global><job-tracker>unused:8032</job-tracker><name-node>hdfs://namenode</name-node></global>`+nodes+`<end name="end"/></workflow-app>`)
}

// shellAction captures what its script prints.
func shellAction(name, script, ok, onError string) string {
	return fmt.Sprintf(`<action name="%s"><shell xmlns="uri:oozie:shell-action:0.3"><exec>do.sh</exec><argument><![CDATA[%s]]></argument>
		<file>do.sh#do.sh</file><capture-output/></shell><ok to="%s"/><error to="%s"/></action>`, name, script, ok, onError)
}

const killNode = `<kill name="fail"><message>[${wf:lastErrorNode()}] failed with code ${wf:errorCode(wf:lastErrorNode())}</message></kill>`

func TestOozieWorkflowForksJoinsDecidesAndMailsOfAnError(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		mails := testenv.StartSMTP(t)
		s.env = append(s.env, "TIDEWAY_SMTP="+mails.URL, "TIDEWAY_SMTP_FROM=tideway@example.com")
		s.write("dags/etl/job.properties", "oozie.wf.application.path = hdfs://namenode/user/${user.name}/etl\r\nrows=10\r\nteam=ops@example.com")
		s.writeWorkflow("etl", `<start to="split"/><fork name="split"><path start="count"/><path start="copy"/></fork>`+
			shellAction("count", "note count; barrier count; echo rows=${rows}; echo 'who=a<b & c'", "merge", "alert")+
			shellAction("copy", "note copy ${wf:run()}; barrier copy; [ -e $STATE/barrier-mended ]", "merge", "alert")+
			`<join name="merge" to="size"/><decision name="size"><switch>
			<case to="big">${wf:actionData('count')['rows'] gt 9}</case><default to="end"/></switch></decision>`+
			shellAction("big", `note "${wf:actionData('count').who} $TIDEWAY_SMTP"`, "end", "alert")+
			`<action name="alert"><email xmlns="uri:oozie:email-action:0.2"><to>${team}</to><subject>${wf:name()} failed</subject>
			<body>${wf:errorMessage(wf:lastErrorNode())}</body></email><ok to="fail"/><error to="fail"/></action>`+killNode)
		s.start()

		r := s.trigger("etl.workflow")
		s.awaitEvents("count", "copy 0")
		s.openBarrier("copy")
		assert.Equal(t, "[copy] failed with code 1", r.ends(models.RunFailed).Reason)
		assert.Equal(t, "cancelled", r.attempts("count"))
		mail := mails.Next(t)
		assert.Equal(t, "test failed", mail.Subject)
		assert.Contains(t, mail.Body, "<shell>: do.sh ended with exit status 1")

		s.openBarrier("count")
		s.openBarrier("mended")
		s.cli("runs", "retry", r.dag, r.id)
		r.ends(models.RunSuccess)
		assert.Subset(t, s.events(), []string{"copy 1", "a<b & c "})
		assert.Equal(t, models.TaskSkipped, r.task("alert").State)

		small := s.trigger("etl.workflow", "--param", "rows=9")
		small.ends(models.RunSuccess)
		assert.Equal(t, models.TaskSkipped, small.task("big").State)
		assert.Contains(t, s.cli("tasks", "render", small.dag, small.id, "count"), "echo rows=9")
	})
}

func TestOozieExpressionErrorTakesNoErrorTransition(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	tidy := shellAction("tidy", "note tidy", "end", "end")
	s.writeWorkflow("shell", `<start to="a"/>`+shellAction("a", "note ${nope}", "end", "tidy")+tidy)
	s.writeWorkflow("yarn", `<start to="a"/>`+distcpAction("a", "${nope}", "end", "tidy")+tidy)
	s.writeWorkflow("kill", `<start to="a"/><kill name="a"><message>${fs:fileSize(nope)}</message></kill>`)
	s.start()
	for id, code := range map[string]string{"shell.workflow": "(EL_ERROR)", "yarn.workflow": "(EL_ERROR)", "kill.workflow": "(E0756)"} {
		reason := s.trigger(id).ends(models.RunFailed).Reason
		assert.Contains(t, reason, "workflow.xml:2")
		assert.Contains(t, reason, "there is no property nope")
		assert.Contains(t, reason, code)
	}
	assert.Empty(t, s.events())
}

func distcpAction(name, argument, ok, onError string) string {
	return fmt.Sprintf(`<action name="%s"><distcp xmlns="uri:oozie:distcp-action:0.2"><arg>%s</arg><arg>/to</arg></distcp><ok to="%s"/><error to="%s"/></action>`,
		name, argument, ok, onError)
}

func TestOozieActionNamesAllItsJobsAndNoOthers(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.env = append(s.env, "CLIENT=for id in application_1700000000000_{1,2}; do submit FINISHED SUCCEEDED; announce; done")
	s.writeWorkflow("etl", `<start to="copy"/>`+distcpAction("copy", "/from", "own", "fail")+shellAction("own", "echo application_id=mine", "tell", "fail")+
		shellAction("tell", "note ${wf:actionData('copy').hadoopJobs} [${wf:actionData('own').hadoopJobs}${wf:actionExternalId('own')}]", "end", "fail")+killNode)
	s.start(s.standInTools()...)
	s.trigger("etl.workflow").ends(models.RunSuccess)
	assert.Contains(t, s.events(), "job_1700000000000_1,job_1700000000000_2 []")
}

func TestOozieWorkflowCallsItselfAndLooksAtFiles(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.env = append(s.env, "TIDEWAY_OOZIE_PATHS=hdfs://namenode/data="+s.path("state"))
		s.write("dags/loop/job.properties", "oozie.wf.application.path=hdfs://namenode/apps/loop\nn=1\ndata=hdfs://namenode/data")
		s.write("state/part-3", "abc")
		s.writeWorkflow("loop", `<start to="step"/>`+shellAction("step", "note ${n} ${wf:conf('size')}", "more", "fail")+
			`<decision name="more"><switch><case to="mark">${fs:exists(concat(concat(data, '/part-'), n))}</case><default to="again"/></switch></decision>
			<action name="again"><sub-workflow><app-path>${wf:appPath()}</app-path><propagate-configuration/><configuration>
			<property><name>n</name><value>${n + 1}</value></property>
			<property><name>size</name><value>${fs:fileSize(concat(concat(data, '/part-'), n + 1))}</value></property>
			</configuration></sub-workflow><ok to="end"/><error to="fail"/></action>
			<action name="mark"><fs><touchz path="/data/done-${n}"/></fs><ok to="end"/><error to="fail"/></action>`+killNode)
		s.start("--slots", "1")
		r := s.trigger("loop.workflow")
		r.ends(models.RunSuccess)
		assert.Contains(t, s.cli("tasks", "render", r.dag, r.id, "again.lookup"), "\nevaluate ")
		assert.Equal(t, []string{"1", "2 -1", "3 3"}, s.events())
		assert.FileExists(t, s.path("state", "done-3"))
	})
}

const waitingCoordinator = `<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="hourly" frequency="${coord:hours(1)}"
		start="2026-01-05T01:00Z" end="2026-01-05T03:00Z" timezone="UTC">
	<controls><timeout>-1</timeout></controls>
	<datasets><include>${coord:conf('oozie.coord.application.path')}/datasets.xml</include></datasets>
	<input-events><data-in name="logs" dataset="raw"><instance>${coord:current(0)}</instance></data-in></input-events>
	<action><workflow><app-path>hdfs://namenode/apps/hourly</app-path><configuration>
		<property><name>input</name><value>${coord:dataIn('logs')}</value></property>
	</configuration></workflow></action>
</coordinator-app>`

func TestOozieCoordinatorWaitsForItsInput(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		calls := make(chan string, 20)
		hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { calls <- r.Method + " " + r.URL.RawQuery }))
		t.Cleanup(hook.Close)
		s.env = append(s.env, "TIDEWAY_OOZIE_PATHS=hdfs://namenode/data="+s.path("state"))
		s.write("dags/hourly/job.properties", "oozie.coord.application.path=hdfs://namenode/apps/hourly\noozie.wf.action.notification.url="+hook.URL+"?$nodeName=$status")
		s.write("dags/hourly/coordinator.xml", waitingCoordinator)
		s.write("dags/hourly/datasets.xml", `<datasets><dataset name="raw" frequency="60" initial-instance="2026-01-01T00:00Z" timezone="UTC">
			<uri-template>hdfs://namenode/data/${DAY}/${HOUR}</uri-template></dataset></datasets>`)
		s.writeWorkflow("hourly", `<start to="load"/>`+shellAction("load", "note ${input}", "end", "fail")+killNode)
		s.write("state/05/01/part-0", "")
		s.write("state/05/02/_SUCCESS", "")
		s.start("--slots", "1")

		s.await("both actions", func() bool { return len(query[[]ops.Run](s, "runs", "list", "hourly.coordinator")) == 2 })
		first, second := run{s, "hourly.coordinator", "2026-01-05T01:00:00Z"}, run{s, "hourly.coordinator", "2026-01-05T02:00:00Z"}
		second.ends(models.RunSuccess)
		s.await("why to name the path", func() bool {
			return strings.Contains(s.cli("why", "hourly.coordinator"), "it waits for hdfs://namenode/data/05/01/_SUCCESS")
		})
		require.Equal(t, models.RunQueued, first.show().State)
		assert.Contains(t, s.cli("tasks", "render", first.dag, first.id, "inputs"), "\nwait-for hdfs://namenode/data/05/01/_SUCCESS\n")
		s.await("two calls", func() bool { return len(calls) == 2 })
		assert.Equal(t, []string{"GET load=S:RUNNING", "GET load=T:end"}, []string{<-calls, <-calls})

		s.write("state/05/01/_SUCCESS", "")
		first.ends(models.RunSuccess)
		assert.Equal(t, []string{"hdfs://namenode/data/05/02", "hdfs://namenode/data/05/01"}, s.events())
	})
}
