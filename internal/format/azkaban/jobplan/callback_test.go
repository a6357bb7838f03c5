package jobplan_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
)

// notifying returns a noop with the given lines under job.notification.
func notifying(lines ...string) jobplan.Properties {
	p := props("type=noop", "token=hunter2", "lines=a\r\nX-Extra:b")
	for key, value := range props(lines...) {
		p["job.notification."+key] = value
	}
	return p
}

func TestCallbacksFire(t *testing.T) {
	var lines []string
	for key := range strings.FieldsSeq("started.1 started.3 success.1 success.2 success.3 success.4 failure.1 completed.1") {
		lines = append(lines, key+".url=http://hook.test/"+key)
	}
	plan, err := prepare(jobplan.Site{}, notifying(lines...))
	require.NoError(t, err)
	for status, want := range map[jobplan.Status]string{
		jobplan.Running:         "/started.1",
		jobplan.Succeeded:       "/success.1/success.2/success.3/completed.1",
		jobplan.FailedSucceeded: "/completed.1",
		jobplan.Failed:          "/failure.1/completed.1",
		jobplan.Killed:          "/failure.1/completed.1",
	} {
		var got strings.Builder
		for _, callback := range plan.Callbacks {
			if callback.Fires(status) {
				request, err := callback.Request(status)
				require.NoError(t, err)
				assert.Equal(t, http.MethodGet, request.Method)
				got.WriteString(strings.TrimPrefix(request.URL, "http://hook.test"))
			}
		}
		assert.Equal(t, want, got.String(), status)
	}
}

func TestCallbackRequest(t *testing.T) {
	f := runInfo()
	f.JobID = "载 &\r\nX:y"
	plan, err := jobplan.Prepare(jobplan.Layers{Job: notifying(
		"failure.1.url=https://hook.test/?{project}?job=?{job}&t=${token}&m=败 了",
		"failure.1.method=post",
		"failure.1.body=?{server} ?{flow} ?{executionId} ?{status} ?{other}",
		"failure.1.headers=X-Job: ?{job}\r\nX-At:a:b\r\nHost:other.test\r\n",
	)}, f, jobplan.Site{}, time.Time{}, nil)
	require.NoError(t, err)
	request, err := plan.Callbacks[0].Request(jobplan.Killed)
	require.NoError(t, err)
	assert.Equal(t, http.MethodPost, request.Method)
	assert.Equal(t, "https://hook.test/sales?job=%E8%BD%BD%20%26%0D%0AX%3Ay&t=hunter2&m=%E8%B4%A5%20%E4%BA%86", request.URL)
	assert.Equal(t, http.Header{"X-Job": {"载 & X:y"}, "X-At": {"a:b"}}, request.Header)
	assert.Equal(t, "other.test", request.Host)
	assert.Equal(t, "tideway.test:8443 daily 42 killed ?{other}", request.Body)
}

func TestBadCallbackSparesTheJob(t *testing.T) {
	for line, want := range map[string]string{
		"url=ftp://hook.test/${token}":  "not an HTTP address",
		"url=http://hook test/${token}": "not an HTTP address",
		"method=PUT":                    "use GET or POST",
		"headers=${token}":              "not a header",
		"headers=A b:c":                 "not a header",
		"headers=A:${lines}":            "puts a line break into a header",
	} {
		plan, err := prepare(jobplan.Site{}, notifying("started.1.url=http://hook.test", "started.1."+line))
		require.NoError(t, err)
		_, err = plan.Callbacks[0].Request(jobplan.Running)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
