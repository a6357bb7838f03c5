package el

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

func TestReadingLongTextsSpendsTheBudget(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"${empty long}", "${empty wf:conf('long')}"} {
		workflow := WorkflowJob{Properties: job.Properties{"long": strings.Repeat("x", 1<<20)}, Budget: &dag.Budget{}}
		_, err := Evaluate(text, workflow.Env(nil))
		require.NoError(t, err)
		_, err = Evaluate(strings.Repeat(text, 20), workflow.Env(nil))
		require.ErrorContains(t, err, "million steps")
	}
}
