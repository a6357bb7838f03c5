//go:build linux

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// faultsShown is how many broken rules are printed.
const faultsShown = 40

// check applies all the rules, and prints a summary.
func (c *chaos) check(reached time.Time) {
	runs := query[[]ops.Run](c.site, "runs", "list", "--limit", "0", "--db", c.db)
	past := &history{tasks: c.storedTasks(), strikes: c.strikes}
	recoveries, slow := checkProgress(c.strikes, c.observer.seen)
	repeated, unexcused := past.checkRepeats(c.ledger, chaosRules)
	ticks := slices.DeleteFunc(runsOf("ticker", runs), func(r ops.Run) bool { return r.LogicalDate.After(reached) })
	faults := slices.Concat(slow, unexcused, c.ledger.check(chaosRules, runs), past.checkRetries(chaosRules),
		checkTicks(ticks, c.firstTick, reached))
	for id := range chaosDags {
		ticks, first := runsOf(id, runs), c.firstTick.Add(-backlog)
		faults = append(faults, checkTicks(ticks, first, first.Add(time.Duration(len(ticks)-1)*tickEvery))...)
	}

	attempts := 0
	for _, spans := range c.ledger.attempts {
		attempts += len(spans)
	}
	c.t.Logf("faults:\n%s", tabulate(recoveries))
	c.t.Logf("seed %d: %d tasks in %d runs went through %d faults, and took %d attempts and %s",
		*chaosSeed, len(c.ledger.attempts), len(runs), c.played, attempts, time.Since(c.began).Round(time.Second))
	c.t.Logf("slowest recovery: %s", recoveries[0])
	c.t.Logf("work done twice: %d stopped between the task's last line and the sync of its result, %d kept but delivered after a later claim, "+
		"%d with outputs on a full disk, %d for no good reason",
		repeated.unsynced, repeated.late, repeated.outputsInDoubt, len(unexcused))
	if len(faults) > 0 {
		c.write("state/broken", strings.Join(faults, "\n"))
		c.t.Errorf("%d broken rules:\n%s", len(faults), strings.Join(faults[:min(len(faults), faultsShown)], "\n"))
	}
}

func runsOf(dag string, runs []ops.Run) []ops.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(r ops.Run) bool { return string(r.DagID) != dag })
}

// tabulate counts the faults of each kind, with their median and slowest recovery.
func tabulate(slowestFirst []recovery) string {
	times := map[string][]time.Duration{}
	for _, r := range slowestFirst {
		times[r.after.kind] = append(times[r.after.kind], r.took)
	}
	var table strings.Builder
	fmt.Fprintf(&table, "%5s  %-38s %7s %7s", "count", "kind", "median", "worst")
	for _, kind := range slices.Sorted(maps.Keys(times)) {
		took := times[kind]
		fmt.Fprintf(&table, "\n%5d  %-38s %6.1fs %6.1fs", len(took), kind, took[len(took)/2].Seconds(), took[0].Seconds())
	}
	return table.String()
}

// recordHandBacks has the database keep the time of each claim that is handed back, which the attempt's own row forgets.
func (c *chaos) recordHandBacks() {
	execute(c.t, c.pair.Primary.URL, `
		CREATE TABLE handed_back AS SELECT run_key, task_id, map_index, number, started_at FROM attempts WITH NO DATA;
		CREATE FUNCTION record_hand_back() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN
			INSERT INTO handed_back VALUES (OLD.run_key, OLD.task_id, OLD.map_index, OLD.number, OLD.started_at);
			RETURN NULL;
		END $$;
		CREATE TRIGGER record_hand_back AFTER UPDATE OF started_at ON attempts FOR EACH ROW
			WHEN (OLD.started_at IS NOT NULL AND NEW.started_at IS NULL) EXECUTE FUNCTION record_hand_back()`)
}

// storedTasks reads every task that has attempts, under the name that it has in the ledger.
func (c *chaos) storedTasks() map[instanceName]*storedTask {
	rows, _ := c.connect().Query(c.t.Context(), `
		SELECT dag_id, run_id, CASE dag_id WHEN 'child' THEN params::json ->> 'parent' ELSE '' END, task_id, greatest(map_index, 0),
			failures, losses, number, a.state, a.worker, coalesce(a.started_at, a.queued_at), a.ended_at, a.cause,
			coalesce(first_claim, a.started_at, a.queued_at)
		FROM attempts a JOIN task_instances USING (run_key, task_id, map_index) JOIN dag_runs USING (run_key)
		LEFT JOIN (SELECT run_key, task_id, map_index, number, min(started_at) AS first_claim FROM handed_back GROUP BY 1, 2, 3, 4) h
			USING (run_key, task_id, map_index, number)
		ORDER BY number`)
	var (
		tasks  = map[instanceName]*storedTask{}
		name   instanceName
		parent string
		task   storedTask
		a      storedAttempt
		cause  *models.Cause
	)
	_, err := pgx.ForEachRow(rows, []any{
		&name.dag, &name.run, &parent, &name.task, &name.index, &task.failures, &task.losses, &a.try, &a.state, &a.worker, &a.claimed, &a.ended, &cause,
		&a.firstClaimed,
	}, func() error {
		a.refused = refusedAt(cause)
		if parent != "" {
			name.runName = runName{"mixed", parent}
		}
		tasks[name] = cmp.Or(tasks[name], new(task))
		tasks[name].attempts = append(tasks[name].attempts, a)
		return nil
	})
	require.NoError(c.t, err)
	return tasks
}

// refusedAt returns when the database noted a success that it did not take, or zero. A failure has an inner cause.
func refusedAt(cause *models.Cause) time.Time {
	for ; cause != nil; cause = cause.Next {
		if cause.Kind == models.CauseLateResult && cause.Inner == nil {
			return cause.Date
		}
	}
	return time.Time{}
}

// keepEvidence saves what is needed to find the cause of a failure in a folder that outlasts the test.
func (c *chaos) keepEvidence() {
	c.stepping.Wait()
	if !c.t.Failed() {
		return
	}
	// The folder must stay after the test.
	dir, err := os.MkdirTemp("", "tideway-chaos-")
	require.NoError(c.t, err)
	c.t.Logf("the logs, the ledger, the fault log, the attempts and the open runs are in %s", dir)
	keep := func(name, text string) {
		assert.NoError(c.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}

	assert.NoError(c.t, os.CopyFS(filepath.Join(dir, "logs"), os.DirFS(c.path("logs"))))
	keep("ledger.txt", c.state("ledger"))
	keep("broken.txt", c.state("broken"))
	var log strings.Builder
	for _, s := range c.strikes {
		fmt.Fprintf(&log, "%s to %s  %s of %s\n", clock(s.from), clock(s.to), s.kind, s.target)
	}
	keep("faults.txt", log.String())

	// The test may have ended in the middle of a fault.
	c.pair.Primary.Start()
	c.db = c.pair.Primary.URL
	keep("attempts.csv", c.export("SELECT dag_id, run_id, a.* FROM attempts a JOIN dag_runs USING (run_key) ORDER BY queued_at"))
	keep("sessions.csv", c.export("SELECT * FROM pg_stat_activity"))
	workers, complaint, _ := c.try("workers", "--db", c.db)
	open := []string{workers + complaint}
	for line := range strings.Lines(c.export("SELECT dag_id, run_id FROM dag_runs WHERE state <> 'success' ORDER BY run_key LIMIT 30")) {
		dag, run, _ := strings.Cut(strings.TrimSpace(line), ",")
		why, complaint, _ := c.try("why", dag, run, "--db", c.db)
		open = append(open, line+why+complaint)
	}
	keep("open.txt", strings.Join(open, "\n"))
}

// export returns the result of a query as CSV, or else the error.
func (c *chaos) export(query string) string {
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, c.db)
	if err != nil {
		return err.Error()
	}
	defer conn.Close(ctx)
	var text strings.Builder
	if _, err := conn.PgConn().CopyTo(ctx, &text, "COPY ("+query+") TO STDOUT CSV"); err != nil {
		return err.Error()
	}
	return text.String()
}
