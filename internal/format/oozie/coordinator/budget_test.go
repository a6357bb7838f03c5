package coordinator

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

func TestTheInstancesOfARangeSpendTheBudget(t *testing.T) {
	t.Parallel()
	ranged := reading("${coord:current(0)} .. ${coord:current(999)}")
	ranged.configuration = property("p", "${coord:dataIn('a')}")
	a := ranged.action(t, tenth)
	a.Budget = &dag.Budget{}
	_, err := a.Configuration()
	require.NoError(t, err)
	require.Greater(t, a.Budget.Spent, dag.Steps(1000*stepsPerInstance))

	a.Budget.Spent = dag.MaxSteps - 999*stepsPerInstance
	_, err = a.Configuration()
	require.ErrorContains(t, err, "million steps")
}
