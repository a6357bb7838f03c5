//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// try runs a command that may fail.
func (s *site) try(args ...string) (stdout, stderr string, status int) {
	s.t.Helper()
	var out, errs strings.Builder
	cmd := s.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	require.NoError(s.t, cmd.Start())
	defer time.AfterFunc(waitTimeout+time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// cli runs a command that must succeed.
func (s *site) cli(args ...string) string {
	s.t.Helper()
	stdout, stderr, status := s.try(args...)
	require.Zero(s.t, status, "tideway %s: %s", args, stderr)
	return stdout
}

func query[T any](s *site, args ...string) (result T) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.cli(append(args, "--json")...)), &result))
	return result
}

func (s *site) dagVersion(id string) models.Hash {
	s.t.Helper()
	for _, dag := range query[[]ops.Dag](s, "dags", "list") {
		if string(dag.ID) == id {
			return dag.Version
		}
	}
	return ""
}

func (s *site) firstWorker() ops.Worker {
	s.t.Helper()
	workers := query[[]ops.Worker](s, "workers")
	at := slices.IndexFunc(workers, func(w ops.Worker) bool { return w.Name == "first" })
	require.GreaterOrEqual(s.t, at, 0, "the first worker is not listed")
	return workers[at]
}

// run is a run of a DAG on a site.
type run struct {
	site    *site
	dag, id string
}

func (s *site) trigger(dag string, flags ...string) run {
	s.t.Helper()
	created := query[ops.Run](s, append([]string{"dags", "trigger", dag}, flags...)...)
	return run{site: s, dag: dag, id: string(created.RunID)}
}

func (r run) show() ops.RunDetail { return query[ops.RunDetail](r.site, "runs", "show", r.dag, r.id) }

func (r run) cancel() { r.site.cli("runs", "cancel", r.dag, r.id) }

// ends waits for the run to end, and requires that it has the wanted state.
func (r run) ends(want models.RunState) (detail ops.RunDetail) {
	r.site.t.Helper()
	stdout, stderr, _ := r.site.try("runs", "wait", r.dag, r.id, "--timeout", waitTimeout.String(), "--json")
	if json.Unmarshal([]byte(stdout), &detail) != nil || detail.State != want {
		r.site.t.Fatalf("the run did not end as %s: %s\n%s", want, stderr, r.site.cli("runs", "show", r.dag, r.id))
	}
	return detail
}

func (r run) task(id string) ops.TaskDetail {
	r.site.t.Helper()
	return query[ops.TaskDetail](r.site, "tasks", "show", r.dag, r.id, id)
}

func (r run) awaitTask(id string, state models.TaskState) {
	r.site.t.Helper()
	r.site.await("task "+id+" to be "+string(state), func() bool { return r.task(id).State == state })
}

// attempts lists the states of a task's attempts, as in "lost success".
func (r run) attempts(task string) string {
	r.site.t.Helper()
	var states []string
	for _, attempt := range r.task(task).Attempts {
		states = append(states, string(attempt.State))
	}
	return strings.Join(states, " ")
}

func (r run) log(task string, flags ...string) string {
	r.site.t.Helper()
	return r.site.cli(append([]string{"tasks", "logs", r.dag, r.id, task}, flags...)...)
}

func (s *site) connect() *pgx.Conn {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.db)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// lock runs a statement in a transaction that stays open, so that a Tideway process blocks on the locks that it takes.
func (s *site) lock(statement string) (release func()) {
	s.t.Helper()
	conn := s.connect()
	_, err := conn.Exec(s.t.Context(), "BEGIN; "+statement)
	require.NoError(s.t, err)
	return func() {
		_, err := conn.Exec(s.t.Context(), "ROLLBACK")
		require.NoError(s.t, err)
	}
}

// awaitBlocked returns once a Postgres backend waits for a lock in a statement like the pattern.
func (s *site) awaitBlocked(pattern string) {
	s.t.Helper()
	conn := s.connect()
	s.await("a blocked statement like "+pattern, func() bool {
		return conn.QueryRow(s.t.Context(), `
			SELECT pid FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock' AND query ILIKE $1`, pattern).Scan(new(int)) == nil
	})
}
