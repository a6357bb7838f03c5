package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

func TestAnEndMessageThatCopiesACauseIsHiddenWithIt(t *testing.T) {
	failed := &models.Cause{Kind: models.CauseChildFailed, Dag: "hr", Run: "r", Inner: models.Data("Ann owes 40").Cause()}
	r := &run{tasks: make([]task, 2)}
	r.tasks[0].whole.row.Cause = failed
	seesNone := func(models.DagID) bool { return false }

	copying := r.quoteMessage("failed [" + failed.String() + "]")
	assert.Equal(t, "the cause lies in another project", copying.ShownTo(seesNone).String())
	assert.Equal(t, "failed [run r of DAG hr did not succeed: ...]", copying.Redacted())
	assert.Equal(t, "too few rows", r.quoteMessage("too few rows").ShownTo(seesNone).String())
}
