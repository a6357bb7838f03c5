package tool_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

func TestSightings(t *testing.T) {
	const link = "http://rm:8088/proxy/application_17_0001/"
	one := []tool.ApplicationID{"application_17_0001"}
	for output, want := range map[string]tool.ClientState{
		"INFO Client: Application report for application_17_0001 (state: ACCEPTED)\n\t tracking URL: " + link: {Relation: tool.Submitted, Applications: one, TrackingURL: link},
		"INFO impl.YarnClientImpl: Submitted application application_17_0001\nINFO mapreduce.Job: The url to track the job: " + link +
			"\nINFO mapreduce.Job: Running job: job_17_0001": {Relation: tool.Submitted, Applications: one, TrackingURL: link},
		"Starting Job = job_17_0001, Tracking URL = " + link:                           {Relation: tool.Submitted, Applications: one, TrackingURL: link},
		"Status: Running (Executing on YARN cluster with App id application_17_0001)":  {Relation: tool.Submitted, Applications: one},
		"Created job job_17_0001\ntracking URL: javascript:alert(1)":                   {Relation: tool.Submitted, Applications: one},
		"HadoopJobId: job_17_0001\nHadoopJobId: job_17_0002":                           {Relation: tool.Submitted, Applications: append(one, "application_17_0002")},
		"row\tapplication_17_0001\ntracking URL: " + link:                              {Relation: tool.Submitted},
		"Running job: job_local123_0001":                                               {Relation: tool.Local},
		"SparkContext: Running Spark version 4.1.2":                                    {Relation: tool.Driven},
		"Running Spark version 4.1.2\nExecutor: Starting executor ID driver on host h": {Relation: tool.Local},
		"Submitted application application_17_0001\nstderr: Running Spark version 3":   {Relation: tool.Submitted, Applications: one},
	} {
		got := tool.ClientState{Relation: tool.Submitted}
		for line := range strings.Lines(output) {
			got.Read(line)
		}
		assert.Equal(t, want, got, output)
	}
}

func TestReport(t *testing.T) {
	report, ok := tool.ParseReport("WARN something\nApplication Report : \n\tApplication-Name : State : x\n\tState : FINISHED\n\tFinal-State : FAILED\n" +
		"\tTracking-URL : N/A\n\tDiagnostics : Task failed\nState : RUNNING\n\tat a.B(B.java:1)\n\n\tUnmanaged Application : false\n")
	assert.True(t, ok)
	assert.Equal(t, tool.Report{State: "FINISHED", FinalState: "FAILED", Diagnostics: "Task failed State : RUNNING at a.B(B.java:1)"}, report)
	assert.False(t, report.Succeeded())
	assert.False(t, tool.Report{State: "RUNNING", FinalState: "FAILED"}.Ended())
	_, ok = tool.ParseReport("Application with id 'application_1_1' doesn't exist in RM.")
	assert.False(t, ok)
}

func TestList(t *testing.T) {
	ids := tool.ParseList("Total number of applications (application-types: [], states: [RUNNING] and tags: [t]):2\n   Application-Id\tApplication-Name\n" +
		"application_17_10000\tx\thttp://rm/application_17_1 \n  application_17_9999\ty\n")
	assert.Equal(t, []tool.ApplicationID{"application_17_9999", "application_17_10000"}, ids)
}
