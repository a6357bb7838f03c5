package ops_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// afterStatements is a context that has ended once the store has sent a number of statements.
type afterStatements struct {
	context.Context
	ended context.Context
	e     *opstest.Env
	limit int64
}

func (c afterStatements) current() context.Context {
	if c.e.Statements.Load() >= c.limit {
		return c.ended
	}
	return context.Background()
}

func (c afterStatements) Done() <-chan struct{} { return c.current().Done() }
func (c afterStatements) Err() error            { return c.current().Err() }

// Each action is tried with a database that fails after 0, 1, 2 and more statements, until the action is reported as
// done. The audit log tells whether it was committed.
func TestAnActionIsReportedAsDoneIfAndOnlyIfItWasCommitted(t *testing.T) {
	t.Parallel()
	e := opstest.New(t)
	e.Deploy("p", "d.yaml", "id: d\nschedule: '@daily'\npaused: true\ntasks: {a: {run: x}, b: {run: x}}")
	e.AddWorker(0)
	workers, err := e.Store.Workers.List(e.Ctx)
	require.NoError(t, err)
	worker := workers[0].Name
	run := e.Start("d", "one")
	task := ops.TaskRef{RunRef: run, TaskID: "a"}
	ended, end := context.WithCancel(t.Context())
	end()
	entries := func() int {
		rows, err := e.Store.Audit.List(e.Ctx, store.AuditFilter{})
		require.NoError(t, err)
		return len(rows)
	}

	for i, act := range []func(context.Context) error{
		func(ctx context.Context) error { return errOf(e.Runs.Trigger(ctx, "d", ops.Trigger{})) },
		func(ctx context.Context) error { return errOf(e.Runs.Pause(ctx, run)) },
		func(ctx context.Context) error { return errOf(e.Runs.Resume(ctx, run)) },
		func(ctx context.Context) error {
			return errOf(e.Tasks.Mark(ctx, task, ops.Mark{State: models.TaskFailed}))
		},
		func(ctx context.Context) error { return errOf(e.Tasks.Clear(ctx, task, ops.Clear{})) },
		func(ctx context.Context) error { return errOf(e.Runs.Cancel(ctx, run)) },
		func(ctx context.Context) error { return errOf(e.Dags.SetPaused(ctx, "d", false)) },
		func(ctx context.Context) error {
			return errOf(e.Schedules.Set(ctx, "d", ops.NewSchedule{Cron: "0 1 * * *"}))
		},
		func(ctx context.Context) error {
			return errOf(e.Backfills.Create(ctx, "d", ops.NewBackfill{DateRange: ops.DateRange{From: "2026-01-01", To: "2026-01-02"}}))
		},
		func(ctx context.Context) error { return errOf(e.Backfills.Cancel(ctx, 1)) },
		func(ctx context.Context) error { return errOf(e.Dags.Lock(ctx, "d", ops.NewLock{})) },
		func(ctx context.Context) error {
			return errOf(e.Projects.Deploy(ctx, ops.Upload{Project: "q", Archive: opstest.Zip("e.yaml", "tasks: {a: {run: x}}")}))
		},
		func(ctx context.Context) error { return errOf(e.Pools.Set(ctx, "db", ops.PoolSize{Slots: 1})) },
		func(ctx context.Context) error { return errOf(e.Workers.SetDrained(ctx, worker, true)) },
		func(ctx context.Context) error {
			return errOf(e.Secrets.Set(ctx, ops.SecretRef{Name: "s"}, ops.SecretValue{Value: "long enough"}))
		},
		func(ctx context.Context) error { return errOf(e.Users.Create(ctx, ops.NewUser{Name: "bob"})) },
		func(ctx context.Context) error {
			return errOf(e.Users.Update(ctx, "bob", ops.UserChange{Disabled: new(true)}))
		},
	} {
		before := entries()
		for allowed := int64(0); ; allowed++ {
			err := act(afterStatements{Context: e.Ctx, ended: ended, e: e, limit: e.Statements.Load() + allowed})
			about := fmt.Sprintf("action %d after %d statements: %v", i, allowed, err)
			require.Equal(t, err == nil, entries() > before, about)
			require.Less(t, allowed, int64(100), about)
			if err == nil {
				require.Positive(t, allowed, about)
				break
			}
		}
	}
}
