package azkabanapi_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

func (r *rig) print(key models.AttemptKey, position int64, text string) {
	require.NoError(r, r.store.Logs.Append(r.ctx, models.LogChunk{AttemptKey: key, Position: position, Content: []byte(text)}))
}

// follow reads a log as clients do: it adds each length to the offset until nothing comes.
func (r *rig) follow(call string, parameters ...string) string {
	var log strings.Builder
	for offset := 0; ; {
		page := r.admin.executor(call, append(parameters, "offset="+strconv.Itoa(offset))...)
		length := must(strconv.Atoi(page.text("length")))(r)
		if length == 0 {
			return log.String()
		}
		log.WriteString(page.text("data"))
		offset += length
	}
}

func TestAJobsLogIsReadByBytes(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		log := func(parameters ...string) answer {
			return r.admin.executor("fetchExecJobLogs", append([]string{"jobId=extract", "offset=0", "length=2147483647"}, parameters...)...)
		}
		r.admin.executor("executeFlow")
		log().is(`{"data": "", "offset": 0, "length": 0}`)
		log("jobId=check").is(`{"error": "Job check doesn't exist in 1"}`)

		first := r.begin("extract")
		r.print(first, 0, `<a> & "b's" `)
		r.print(first, 12, "数据\n")
		const whole = "&lt;a&gt; &amp; &quot;b's&quot; &#25968;&#25454;\n"
		log().is(`{"data": %q, "offset": 0, "length": 19}`, whole)
		log("offset=10", "length=7").is(`{"data": "&quot; &#25968;", "offset": 10, "length": 5}`)
		log("offset=50").is(`{"data": "", "offset": 50, "length": 0}`)
		r.print(first, 1043, "end")
		assert.Equal(r, whole+"\ntideway: 1.0 KiB of output were left out here\nend", r.follow("fetchExecJobLogs", "jobId=extract", "length=4"))

		r.end(first, models.AttemptFailed)
		assert.True(r, strings.HasSuffix(r.follow("fetchExecJobLogs", "jobId=extract", "length=4"), "end\ntideway: exit status 1\n"))
		r.wait(time.Minute)
		second := r.begin("extract")
		for position := range int64(100) {
			r.print(second, position, "x")
		}
		assert.Equal(r, strings.Repeat("x", 100), log().text("data"))
		assert.Equal(r, "&lt;", log("attempt=0", "length=1").text("data"))
		assert.Empty(r, log("attempt=2").text("data"))

		r.end(second, models.AttemptSuccess)
		r.print(r.begin("load:check"), 0, "inner")
		assert.Equal(r, "inner", log("jobId=load:check").text("data"))
	})
}

func TestAFlowsLogOnlyGrows(t *testing.T) {
	r := newRig(t)
	r.admin.executor("executeFlow", "flow=write")
	assert.Empty(t, r.follow("fetchExecFlowLogs", "length=50"))
	attempt := r.begin("check")
	const start = "05-01-2026 18:00:00 CST write INFO - Running execid:1 flow:write project:sales\n" +
		"05-01-2026 18:00:00 CST write INFO - Starting job check, attempt 0\n"
	assert.Equal(t, start, r.follow("fetchExecFlowLogs", "length=50"))
	r.end(attempt, models.AttemptFailed)
	assert.Equal(t, "tideway: exit status 1\n", r.follow("fetchExecJobLogs", "jobId=check", "length=50"))
	rest, grown := strings.CutPrefix(r.follow("fetchExecFlowLogs", "length=50"), start)
	assert.True(t, grown)
	assert.Regexp(t, `^.*Job check finished with status FAILED: exit status 1\n.*Job write finished with status CANCELLED.*\n.*Flow finished with status FAILED.*\n$`, rest)
}
