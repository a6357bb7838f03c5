package forecast_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/forecast"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
)

func TestExpectedEndsAreSharedForAWhile(t *testing.T) {
	t.Parallel()
	e := opstest.New(t)
	e.Deploy("p", "nap.yaml", "tasks: {a: {wait: {delay: 1h}}}", "ask.yaml", "tasks: {a: {wait: {approval: true}}}")
	e.Start("p.nap", "first")
	e.Start("p.ask", "unanswered")
	e.AddWorker(1)
	e.Advance(time.Second)

	var cache forecast.EndsCache
	// On a busy machine Get may give up waiting, and return the previous forecast.
	awaitEnds := func(count int) (ends map[forecast.RunName]forecast.End) {
		require.Eventually(t, func() bool {
			ends, _ = cache.Get(e.Ctx, forecaster(e, "other"))
			return len(ends) == count
		}, time.Minute, time.Millisecond)
		return ends
	}
	assert.Equal(t, forecast.End{At: opstest.Epoch.Add(time.Hour), Project: "p"}, awaitEnds(1)[forecast.RunName{DagID: "p.nap", RunID: "first"}])

	e.Start("p.nap", "second")
	before := e.Statements.Load()
	awaitEnds(1)
	assert.Equal(t, before, e.Statements.Load())

	e.Advance(30 * time.Minute)
	awaitEnds(2)
}
