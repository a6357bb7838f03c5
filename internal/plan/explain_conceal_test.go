package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

func TestConcealNamesNoHiddenDag(t *testing.T) {
	const hidden = "the cause lies in another project"
	for reason, want := range map[string]string{
		"exit status 1": "exit status 1",
		"run r of DAG ours did not succeed: exit status 1":                  "run r of DAG ours did not succeed: exit status 1",
		"run r of DAG ours did not succeed: the state of run r of DAG hr.a": hidden,
		"task a of DAG hr.a was stopped: cancelled by ann":                  hidden,
		`dag: there is no DAG "hr.b": did you mean "hr.a"?`:                 `dag: there is no DAG "hr.b"`,
	} {
		assert.Equal(t, want, Conceal(reason, func(id models.DagID) bool { return id == "ours" }))
		assert.Equal(t, reason, Conceal(reason, func(models.DagID) bool { return true }))
	}
}
