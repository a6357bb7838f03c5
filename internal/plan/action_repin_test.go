package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

func TestAParameterThatNoLongerFitsCountsAsData(t *testing.T) {
	withParam := func(kind dag.ParamType) DagFacts {
		d := withTask(dag.Task{ID: "a"})
		d.Graph.Params = []dag.Param{{Name: "card", Type: kind}}
		return d
	}
	old, latest := withParam(dag.IntegerParam), withParam(dag.BooleanParam)
	facts := RunFacts{Run: models.DagRun{RunID: "r", State: models.RunQueued, Params: `{"card":4111111111111111}`}, Graph: old.Graph}

	plan, err := Repin(facts, &latest, models.ScanRequest{}, noon)
	require.NoError(t, err)
	assert.Contains(t, plan.Run.Cause.String(), "4111111111111111")
	assert.Contains(t, plan.Run.Cause.Redacted(), "do not fit the latest version")
	assert.NotContains(t, plan.Run.Cause.Redacted(), "4111")
}
