package yaml

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

func TestNotifyAndDeadline(t *testing.T) {
	d := valid(t, `deadline: 6:30
notify:
  - email: ops@example.com
  - {when: [deadline, start, start], slack: "{{ secrets.SLACK }}", message: "{{ notification.cause }}"}
defaults: {notify: {when: [retry, approval], webhook: "https://example.com/hook"}}
tasks:
  a: {run: x}
  ask: {wait: {approval: Ready?}}
  own: {run: x, notify: {when: success, webhook: {url: "https://example.com", method: get}, message: "{{ tasks.own.outputs.rows }}"}}`).DAG

	assert.Equal(t, []dag.TimeLimit{{TimeOfDay: "06:30:00"}}, d.TimeLimits)
	require.Len(t, d.Notify, 2)
	assert.Equal(t, []models.Event{models.EventFailure}, d.Notify[0].When)
	assert.Equal(t, models.EmailChannel, d.Notify[0].Channel)
	assert.Equal(t, []models.Event{models.EventDeadline, models.EventStart}, d.Notify[1].When)
	assert.Equal(t, "{{ secrets.SLACK }}", d.Notify[1].To.Source)
	assert.Equal(t, []dag.Notify{{
		When: []models.Event{models.EventRetry, models.EventApproval}, Channel: models.WebhookChannel, To: dag.Literal("https://example.com/hook"),
	}}, d.Tasks[0].Notify)
	require.Len(t, d.Tasks[2].Notify, 1)
	assert.Equal(t, dag.Literal("GET"), d.Tasks[2].Notify[0].Request.Method)
	assert.Equal(t, []dag.TimeLimit{{AfterFire: timetable.CalendarDuration{Elapsed: 90 * time.Minute}}}, valid(t, "deadline: 1h30m"+oneTask).DAG.TimeLimits)
}

func TestSharedNotifyAddsUpAndSuitsEveryDAG(t *testing.T) {
	shared, problems := parseDefaults(dag.DefaultsFile, []byte(`notify:
  - {when: [deadline, approval], email: "{{ params.team ?? 'ops' }}@example.com"}
  - email: ops@example.com`))
	require.Empty(t, problems)
	d := valid(t, "notify: [{email: ops@example.com}, {slack: 'https://example.com'}]"+oneTask, shared).DAG
	require.Len(t, d.Notify, 3)
	assert.Equal(t, models.SlackChannel, d.Notify[2].Channel)
	assert.Empty(t, valid(t, "notify: null"+oneTask, shared).DAG.Notify)
}

func TestNotifyErrors(t *testing.T) {
	for _, c := range []problemCase{
		gives("notify: ops@example.com"+oneTask, "1:9 a mapping with email, slack or webhook"),
		gives("notify: {when: failure}"+oneTask, "1:9 goes nowhere"),
		gives("notify: {when: failed, email: a@b.c}"+oneTask, "1:16 one of start, success, failure"),
		gives("notify: {email: a@b.c, slack: 'https://x'}"+oneTask, "1:24 an entry of the list for each"),
		gives("notify: {email: [a@b.c, ops]}"+oneTask, "1:25 write name@example.com"),
		gives("notify: {slack: '#ops'}"+oneTask, "1:17 starts with http"),
		gives("notify: {webhook: {method: GET}}"+oneTask, `1:19 no "url"`),
		gives("notify: {webhook: {url: 'http://x', body: a, json: b}}"+oneTask, "1:46 one body"),
		gives("notify: {email: a@b.c, message: '{{ notification.caus }}'}"+oneTask, `1:50 did you mean "cause"`),
		gives("notify: {email: a@b.c, message: '{{ file(ds) }}'}"+oneTask, "1:37 file() cannot be used"),
		gives(inTask("for_each: [1]", "notify: {email: a@b.c, message: '{{ item }}'}"), "4:41 item"),
		gives(inTask("run: echo {{ notification.cause }}"), "3:18 only under notify"),
		gives("notify: {email: a@b.c, log_lines: -1}"+oneTask, "1:35 from 0 to 1000"),
		gives("deadline: 25:00"+oneTask, "1:11 not a time of day"),
		gives("deadline: soon"+oneTask, "1:11 or a time of day"),
		gives("deadline: 0"+oneTask, "1:11 after the fire time"),
		gives("sla: 1h\non_failure_callback: f\nemail: a@b.c"+oneTask, `1:1 calls it "deadline"`, "2:1 notify: {when: failure", "3:1 notify: {email"),
		gives(inTask("email_on_retry: true", "sla: 1h"), "3:5 notify: {when: retry", `4:5 give the DAG a "deadline"`),
		gives("defaults: {email: [a@b.c]}"+oneTask, "1:12 notify: {email"),
	} {
		t.Run(c.want[0], func(t *testing.T) { assertProblems(t, parse(c.text).Errors, c.want...) })
	}
}

func TestALogIsQuotedOnlyWithLogLines(t *testing.T) {
	const entry = "notify: {email: a@b.c, message: '{{ notification.log }}'"
	assert.Equal(t, 5, valid(t, entry+", log_lines: 5}"+oneTask).DAG.Notify[0].LogLines)
	assertProblems(t, parse(entry+"}"+oneTask).Warnings, `1:9 add "log_lines: 20"`)
}

func TestNotifyWarnings(t *testing.T) {
	for _, c := range []problemCase{
		gives("notify: {when: [failure, deadline], email: a@b.c}"+oneTask, "1:26 has no deadline"),
		gives("notify: {when: approval, email: a@b.c}"+oneTask, "1:16 no wait for an approval"),
		gives(inTask("notify: {when: [deadline, retry], email: a@b.c}"), "3:21 only a run has a deadline", `3:31 add "retries"`),
		gives(`notify: {webhook: {url: 'http://x', body: '{ "run": "{{ run_id }}"}'}}`+oneTask, `1:43 under "json"`),
	} {
		t.Run(c.want[0], func(t *testing.T) {
			parsed := parse(c.text)
			assert.Empty(t, parsed.Errors)
			assertProblems(t, parsed.Warnings, c.want...)
		})
	}
}
