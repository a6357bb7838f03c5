package azkaban

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

func TestAConditionSpendsTheBudgetOnTheOutputsThatItReads(t *testing.T) {
	t.Parallel()
	scope := &dag.Scope{
		TaskID: "b", Graph: dag.NewGraph(&dag.DAG{Tasks: []dag.Task{{ID: "b"}}}), Budget: &dag.Budget{Spent: dag.MaxSteps - 2500},
		Task: func(models.TaskID) (dag.TaskResult, bool, error) {
			return dag.TaskResult{Outputs: dag.Values{"k": strings.Repeat("x", 1000)}}, true, nil
		},
	}
	holds, err := evaluateCondition(`${a:k} != 'y'`, scope)
	require.NoError(t, err)
	assert.Equal(t, true, holds)
	_, err = evaluateCondition(`${a:k} == ${a:k}`, scope)
	require.ErrorContains(t, err, "million steps")
}
