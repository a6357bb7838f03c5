package why_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

func TestWhatHoldsUpEveryDagComesFirst(t *testing.T) {
	opstest.Each(t, func(e *env) {
		whole := func() string { return must(explainer(e).Cluster(e.Ctx))(e).Summary }
		e.Deploy("p", "d.yaml", "tasks: {a: {run: x}}")
		assert.Contains(e, whole(), "no scheduler is running")
		storetest.Lead(e, e.Store)
		assert.Contains(e, whole(), "no worker takes tasks")
		e.AddWorker(1)
		assert.Equal(e, "Tideway is working, with a scheduler and 1 worker.", whole())
		e.Start("p.d", "one")
		expectEverywhere := func(cause string) {
			e.Helper()
			for _, summary := range []string{whole(), ask(e, "p.d").Summary, ask(e, "p.d one").Summary, ask(e, "p.d one a").Summary} {
				assert.Contains(e, summary, cause)
			}
		}

		worker := must(e.Store.Workers.List(e.Ctx))(e)[0]
		require.NoError(e, e.Store.Workers.SetOverload(e.Ctx, &worker, "Redis is full"))
		expectEverywhere("takes no task: Redis is full")

		term := storetest.Lead(e, e.Store)
		require.NoError(e, term.RecordFault(e.Ctx, models.SchedulerFault{Kind: models.SchedulerStuck, Cause: "the scheduler is stuck"}))
		require.NoError(e, term.Resign(e.Ctx))
		expectEverywhere("the scheduler is stuck")

		// A scheduler that was killed leaves no fault behind.
		e.Advance(2 * time.Hour)
		expectEverywhere("no scheduler is running")
	})
}
