package notify

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMailHoldsTheCauseTheLogAndALink(t *testing.T) {
	server := testenv.StartSMTP(t)
	f := newFixture(t, `timezone: Europe/Berlin
notify: {email: [ann@example.com, "Raj <raj@example.com>"], message: "See the runbook for {{ task_id }} on {{ ds }}.", log_lines: 20}`)
	f.SMTP = server.Client(t)
	var lines []string
	for i := range 30 {
		f.print(fmt.Sprintf("10%%\r\x1b[31mline %d\x1b[0m\r\n", i))
		lines = append(lines, fmt.Sprint("line ", i))
	}
	row := f.send("task load failed: größe")
	assert.Equal(t, models.NotificationSent, row.State)
	assert.Equal(t, epoch, row.SentAt.UTC())

	mail := server.Next(t)
	assert.Equal(t, []string{"ann@example.com", "raj@example.com"}, mail.To)
	assert.Equal(t, "[Tideway] DAG d failed", mail.Subject)
	assert.Regexp(t, `^<\w+-1@tideway>$`, mail.Header.Get("Message-ID"))
	assert.Equal(t, `DAG d failed.

See the runbook for load on 2026-01-05.

Cause: task load failed: größe
Run: first try
Logical date: 2026-01-05T11:30:00+01:00
Time: 2026-01-05T11:30:00+01:00

https://tideway.example.com/dags/d/runs/first%20try

The log of load, try 1, ends with:

`+strings.Join(lines[10:], "\n")+"\n", mail.Body)
}

func TestTextStaysTextInMail(t *testing.T) {
	server := testenv.StartSMTP(t)
	f := newFixture(t, `params: {text: "ann@example.com\r\nBcc: eve@example.com"}
notify: [{email: ann@example.com, message: "{{ params.text }}"}, {email: "{{ params.text }}"}]`)
	f.SMTP = server.Client(t)
	f.send("x\r\n.\r\nRCPT TO:<eve@example.com>")
	mail := server.Next(t)
	assert.Equal(t, []string{"ann@example.com"}, mail.To)
	assert.Empty(t, mail.Header.Get("Bcc"))
	assert.Contains(t, mail.Body, "x\n.\nRCPT TO:<eve@example.com>")

	f.post(f.failure(1, ""))
	row := f.retry(f.retry(f.flush()))
	assert.Equal(t, models.NotificationFailed, row.State)
	assert.Contains(t, row.LastError, "write name@example.com")
	assert.Empty(t, server.Inbox)
}

func TestMailIsGivenUpOnlyWhenRefusedForGood(t *testing.T) {
	server := testenv.StartSMTP(t)
	for to, want := range map[string]models.NotificationState{"nobody": models.NotificationFailed, "later": models.NotificationPending} {
		f := newFixture(t, "notify: {email: "+to+"@example.com}")
		f.SMTP = server.Client(t)
		assert.Equal(t, want, f.retry(f.retry(f.send(""))).State, to)
	}
}

func TestOneRefusedAddressDoesNotCostTheOthersTheirMail(t *testing.T) {
	server := testenv.StartSMTP(t)
	f := newFixture(t, `notify: {email: "nobody@example.com, ann@example.com"}`)
	f.SMTP = server.Client(t)
	row := f.send("")
	assert.Equal(t, models.NotificationSent, row.State)
	assert.Contains(t, row.LastError, "nobody@example.com")
	assert.Equal(t, []string{"ann@example.com"}, server.Next(t).To)
}

func TestMailWaitsForItsSettings(t *testing.T) {
	f := newFixture(t, "notify: {email: ann@example.com}")
	row := f.send("")
	assert.Contains(t, row.LastError, "--smtp (TIDEWAY_SMTP)")
	assert.Equal(t, row.LastError, f.logs.All()[0].ContextMap()["error"])

	f.SMTP, f.From = testenv.StartSMTP(t).Client(t), ""
	row = f.retry(f.retry(row))
	assert.Contains(t, row.LastError, "--smtp-from")
	f.From = "tideway@example.com"
	assert.Equal(t, models.NotificationSent, f.retry(row).State)
}

func TestAWebhookGetsTheStandardDocument(t *testing.T) {
	hook := newEndpoint(t, nil)
	f := newFixture(t, "notify: {webhook: '"+hook.URL+"', message: '{{ tasks.load.outputs.rows }} rows', log_lines: 1}")
	f.print("\"quoted\"\x00\n")
	notice := f.failure(0, `a "cause"`)
	notice.Event, notice.TaskID, notice.MapIndex = models.EventRetry, "load", 3
	f.post(notice)
	f.flush()

	request := hook.next(t)
	assert.Equal(t, "POST application/json", request.Method+" "+request.Header.Get("Content-Type"))
	var document map[string]any
	require.NoError(t, json.Unmarshal([]byte(request.body), &document))
	assert.ElementsMatch(t, dag.NotificationKeys(), slices.Collect(maps.Keys(document)))
	assert.Contains(t, document["message"], `no such key "rows"`, "a faulty message must not hold the news back")
	delete(document, "message")
	assert.Equal(t, map[string]any{
		"id": request.Header.Get(deliveryHeader), "event": "retry", "time": "2026-01-05T10:30:00Z", "summary": "Task load[3] of DAG d will be tried again",
		"dag_id": "d", "run_id": "first try", "task_id": "load", "map_index": 3.0, "try": 1.0, "logical_date": "2026-01-05T10:30:00Z", "deadline": nil,
		"cause": `a "cause"`, "log": `"quoted"`, "log_task": "load", "link": "https://tideway.example.com/dags/d/runs/first%20try/tasks/load?index=3",
	}, document)
}

func TestValuesStayDataInARequestOfTheAuthors(t *testing.T) {
	hook := newEndpoint(t, nil)
	f := newFixture(t, strings.ReplaceAll(`params: {text: "a&b=\"c\"\r\nX-Evil: 1"}
notify:
  - webhook: {url: "URL/in?q={{ params.text }}", method: PUT, headers: {X-Key: "{{ secrets.KEY }}"}, json: {key: "{{ secrets.KEY }}", says: "{{ notification.cause }}!"}}
  - webhook: {url: "URL/ping?run={{ run_id }}", method: GET}
  - webhook: {url: "URL", headers: {X-Text: "{{ params.text }}"}}`, "URL", hook.URL))
	f.setSecret("KEY", "k3y-value")
	notice := f.failure(0, `", "admin": "k3y-value`)
	notice.Attempt = nil
	f.post(notice)
	f.flush()
	request := hook.next(t)
	assert.Equal(t, http.MethodPut, request.Method)
	assert.Equal(t, "a&b=\"c\"\r\nX-Evil: 1", request.URL.Query().Get("q"))
	assert.Equal(t, "k3y-value", request.Header.Get("X-Key"))
	assert.JSONEq(t, `{"key": "k3y-value", "says": "\", \"admin\": \"***!"}`, request.body)

	f.post(f.failure(1, ""), f.failure(2, ""))
	assert.Contains(t, f.flush().LastError, "the header X-Text holds a line break")
	request = hook.next(t)
	assert.Equal(t, "GET /ping?run=first%20try", request.Method+" "+request.RequestURI+request.body)
	assert.Empty(t, hook.requests)
}

func TestABodyPastTheLimitIsNotSent(t *testing.T) {
	for _, key := range []string{"json", "body"} {
		hook := newEndpoint(t, nil)
		large := strings.Repeat("{{ repeat('0123456789', 100000) }}", 5)
		f := newFixture(t, `notify: {webhook: {url: "`+hook.URL+`", `+key+`: "`+large+`"}}`)
		row := f.retry(f.retry(f.send("")))
		assert.Equal(t, models.NotificationFailed, row.State, key)
		assert.Contains(t, row.LastError, "larger than 4 MiB", key)
		assert.Empty(t, hook.requests, key)
	}
}

func TestNoChannelQuotesTheLogUnlessAsked(t *testing.T) {
	hook, server := newEndpoint(t, nil), testenv.StartSMTP(t)
	f := newFixture(t, strings.ReplaceAll(`notify:
  - email: ann@example.com
  - slack: URL
  - webhook: URL
  - webhook: {url: URL, body: "{{ notification.cause }} {{ toJSON(notification) }}"}
  - {slack: URL, log_lines: 2}`, "URL", hook.URL))
	f.SMTP = server.Client(t)
	f.print("1,Ann Smith\n2,Raj Smith\n3,Eve Smith\n")
	const cause = `task load failed: $TIDEWAY_OUTPUT line 1 is "4,Bob Smith": write key=value`
	f.post(f.failure(0, cause), f.failure(1, cause), f.failure(2, cause), f.failure(3, cause), f.failure(4, cause))
	f.flush()

	for _, text := range []string{server.Next(t).Body, hook.next(t).body, hook.next(t).body, hook.next(t).body} {
		assert.Contains(t, text, "task load failed: $TIDEWAY_OUTPUT line 1 is ")
		assert.Contains(t, text, "https://tideway.example.com/dags/d/runs/first%20try")
		assert.NotContains(t, text, "Smith")
	}
	asked := hook.next(t).body
	assert.Contains(t, asked, `ends with:\n2,Raj Smith\n3,Eve Smith\n`)
	assert.Contains(t, asked, "4,Bob Smith")
}

func TestATickWithNoRunIsToldOfWithDefaultParameters(t *testing.T) {
	hook := newEndpoint(t, nil)
	f := newFixture(t, "params: {team: sales}\nnotify: {webhook: {url: '"+hook.URL+"', body: '{{ params.team }} {{ ds }} [{{ notification.link }}]'}}")
	notice := f.failure(0, "")
	notice.Event, notice.RunKey, notice.RunID, notice.Attempt = models.EventDeadline, 0, "", nil
	f.post(notice)
	f.flush()
	assert.Equal(t, "sales 2026-01-05 [https://tideway.example.com/dags/d]", hook.next(t).body)

	require.NoError(t, f.Store.Cluster.SetServerURLs(t.Context(), "", ""))
	f.post(notice)
	f.flush()
	assert.Equal(t, "sales 2026-01-05 []", hook.next(t).body)
}
