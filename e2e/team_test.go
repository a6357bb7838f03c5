//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

// logged returns the value of a field, from the first line of the process's log that has the field.
func (p *process) logged(field string) string {
	p.site.t.Helper()
	p.awaitLog(`"` + field + `":`)
	return regexp.MustCompile(`"` + field + `":"([^"]*)"`).FindStringSubmatch(p.log())[1]
}

// remote returns a copy of the site whose commands have only a server's URL and a token.
func (s *site) remote(url, token string) *site {
	return &site{t: s.t, root: s.root, env: []string{"HOME=" + s.path("empty"), "TIDEWAY_SERVER=" + url, "TIDEWAY_TOKEN=" + token}}
}

// feed runs a command that must succeed, with the given standard input.
func (s *site) feed(input string, args ...string) string {
	s.t.Helper()
	var errs strings.Builder
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &errs
	out, err := cmd.Output()
	require.NoError(s.t, err, "tideway %s: %s", args, &errs)
	return strings.TrimSpace(string(out))
}

func (s *site) fetch(url, token string) (status int, body string) {
	s.t.Helper()
	request, err := http.NewRequest(http.MethodGet, url, nil)
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, string(content)
}

const (
	dummySecret = "s3cr3t-Pa55"
	salesDag    = `
notify: {when: failure, email: ann@example.com, log_lines: 20}
tasks:
  other: {run: env}
  load:
    depends_on: other
    env: {PASSWORD: "{{ secrets.password }}"}
    run: ./load.sh {{ secrets.password }}
`
	loadScript = `#!/bin/bash
echo "whole $1"
printf 'split %s' "${1:0:5}"
barrier go
echo "${1:5}"
env | grep -e PASSWORD -e TIDEWAY_DB -e SECRET_KEY -e SMTP
echo "kept=<$1>" >> "$TIDEWAY_OUTPUT"
echo "the warehouse refused $1"
exit 3
`
)

func TestATeamSharesAServer(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		mail := testenv.StartSMTP(t)
		s.env = append(s.env, "TIDEWAY_SMTP="+mail.URL, "TIDEWAY_SMTP_FROM=tideway@example.com")
		if s.isCluster() {
			s.env = append(s.env, "TIDEWAY_SECRET_KEY="+strings.TrimSpace(s.cli("secrets", "keygen")))
		}
		server := s.start()
		if s.isCluster() {
			server = s.spawn("server")
		}
		base := server.logged("url")
		response, err := http.Post(base+"api/v1/session", "", strings.NewReader(`{"password":"admin's own","link":"`+path.Base(server.logged("link"))+`"}`))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())

		tokenOf := func(user, password string) string {
			return s.remote(base, "").feed(password+"\n", "tokens", "create", "test", "--user", user)
		}
		adminToken := tokenOf("admin", "admin's own")
		admin := s.remote(base, adminToken)
		admin.feed("ann's own\n", "users", "create", "ann", "--password-stdin", "--role", "read,write,execute", "--project", "sales")
		admin.feed("bob's own\n", "users", "create", "bob", "--password-stdin", "--role", "admin", "--project", "hr")
		annToken := tokenOf("ann", "ann's own")
		ann, bob := s.remote(base, annToken), s.remote(base, tokenOf("bob", "bob's own"))

		s.write("project/nightly.yaml", salesDag)
		s.write("project/load.sh", loadScript)
		assert.Contains(t, ann.cli("deploy", s.path("project"), "--project", "sales"), "Version 1 of sales is deployed, with 1 DAG: sales.nightly")
		admin.feed("a global one\n", "secrets", "set", "password")
		ann.feed(dummySecret+"\n", "secrets", "set", "password", "--project", "sales")
		admin.cli("secrets", "rotate")

		run := ann.trigger("sales.nightly", "--run-id", "first")
		for _, args := range [][]string{
			{"deploy", s.path("project"), "--project", "sales"}, {"dags", "trigger", "sales.nightly"}, {"tasks", "logs", "sales.nightly", "first", "load"},
		} {
			_, stderr, status := bob.try(args...)
			assert.Equal(t, 2, status)
			assert.Regexp(t, "bob lacks the role|there is no DAG", stderr)
		}
		assert.Empty(t, query[[]ops.Dag](bob, "dags", "list"))

		follower := ann.spawn("tasks", "logs", "sales.nightly", "first", "load", "--follow")
		s.processes = append(s.processes, follower)
		follower.awaitLog("whole ***\nsplit ")
		s.openBarrier("go")
		require.Zero(t, follower.wait())
		assert.Equal(t, "whole ***\nsplit ***\nPASSWORD=***\nthe warehouse refused ***\ntideway: exit status 3\n", follower.log())
		run.ends(models.RunFailed)
		assert.JSONEq(t, `{"kept":"<***>"}`, string(run.task("load").Outputs))

		failure := mail.Next(t)
		assert.Equal(t, []string{"ann@example.com"}, failure.To)
		for _, part := range []string{"exit status 3", "the warehouse refused ***", base + "dags/sales.nightly/runs/first"} {
			assert.Contains(t, failure.Body, part)
		}

		rendered := ann.cli("tasks", "render", "sales.nightly", "first", "load")
		assert.Contains(t, rendered, "***")
		_, streamed := s.fetch(base+"api/v1/dags/sales.nightly/runs/first/tasks/load/log.txt?follow=true", annToken)
		assert.Contains(t, streamed, "split ***")
		for _, shown := range []string{rendered, failure.Body, run.log("other"), admin.cli("audit", "--json"), admin.cli("secrets", "--json"), server.log()} {
			assert.NotContains(t, shown, dummySecret)
			assert.NotContains(t, shown, "postgres://")
		}

		var changes []string
		for _, entry := range query[[]ops.AuditEntry](admin, "audit", "--project", "sales") {
			changes = append(changes, fmt.Sprint(entry.Actor, " ", entry.Action))
		}
		assert.Equal(t, []string{"ann run.trigger", "ann secret.set", "ann project.deploy", "admin user.create"}, changes)
	})
}

func TestEachPartServesProbesAndMetrics(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.write("dags/_pools.yaml", "warehouse: 3")
	s.writeDag("d", "tasks: {good: {run: started, pool: warehouse}, bad: {run: exit 1}}")
	s.writeDag("broken", "tasks: [")
	s.writeDag("ticker", "{schedule: 1s, tasks: {a: }}")
	scheduler := s.spawn("scheduler", "--dags", s.path("dags"), "--listen", "127.0.0.1:0")
	scheduler.awaitLog(activeLine)
	worker, server := s.startWorker("first", "--slots", "7", "--listen", "127.0.0.1:0"), s.spawn("server")
	s.trigger("d").ends(models.RunFailed)
	s.cli("users", "create", "prometheus", "--role", "metrics")
	token := strings.TrimSpace(s.cli("tokens", "create", "scrape", "--user", "prometheus"))

	shared := []string{`tideway_pool_slots{pool="warehouse"} 3`, "tideway_slots 7", `tideway_queue_depth{queue="default"} 0`, `tideway_dag_errors{project="default"} 1`}
	for p, lines := range map[*process][]string{
		scheduler: append(shared, `tideway_task_results_total{state="failed"} 1`, `tideway_run_results_total{state="failed"} 1`, "tideway_scheduling_delay_seconds_count 2"),
		worker:    {`tideway_worker_attempts_total{state="success"} 1`, "tideway_worker_attempt_duration_seconds_count 2", "tideway_worker_slots 7"},
		server:    shared,
	} {
		base := "http://" + p.logged("address")
		for _, probe := range []string{"/healthz", "/readyz"} {
			status, _ := s.fetch(base+probe, "")
			assert.Equal(t, http.StatusOK, status, "%s %s", p, probe)
		}
		for _, line := range lines {
			// The count of ticks only grows.
			pattern := regexp.MustCompile("(?m)^" + strings.Replace(regexp.QuoteMeta(line), "delay_seconds_count 2", "delay_seconds_count [1-9].*", 1) + "$")
			s.await(line, func() bool {
				_, body := s.fetch(base+"/metrics", token)
				return pattern.MatchString(body)
			})
		}
	}
	s.redis.Stop()
	status, _ := s.fetch("http://"+worker.logged("address")+"/readyz", "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
}

func TestAWorkerConfinesAuthors(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can run a task as another user")
	}
	s := newEmbedded(t)
	s.write("private.sql", "SELECT 'top secret'")
	require.NoError(t, os.Chmod(s.path("private.sql"), 0o600))
	s.writeDag("other", "tasks: {a: {run: id}}")
	s.writeDag("sales/d", fmt.Sprintf(`tasks:
  who: {run: [id, -un]}
  root: {run: [id], run_as: root}
  file: {sql: {url: "sqlite://x.db", file: %q}}`, s.path("private.sql")))
	s.start("--run-as", "nobody", "--projects", "sales")

	run := s.trigger("sales.d")
	run.ends(models.RunFailed)
	assert.Equal(t, "nobody\n", run.log("who"))
	assert.Contains(t, run.task("root").Reason, `runs no task as "root"`)
	assert.Contains(t, run.task("file").Reason, "Permission denied")
	assert.Contains(t, s.trigger("other").ends(models.RunFailed).Reason, "runs no task of project default")
}
