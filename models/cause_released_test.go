package models

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAReleasedSentenceKeepsItsWordsAndMarksItsData(t *testing.T) {
	for sentence, redacted := range map[string]string{
		"task load failed: exit status 1": "task load failed: exit status 1",
		`task a failed: GET http://crm/x gave 500 Internal Server Error, not 2xx: [{"name": "Ann"}] task b failed: Smith`: "task a failed: GET http://crm/x gave 500 Internal Server Error, not 2xx: ...",
		"application_1_2 ended as FAILED: bad row 1,Ann":                                                                  "application_1_2 ended as FAILED: ...",
		`query line 1: null in column "a" (SQLSTATE 23502); Failing row contains (null, Ann O'Neil...`:                    `query line 1: null in column "..." (SQLSTATE 23502); ...`,
		"query line 3: Ann owes 40 (SQLSTATE P0001)":                                                                      "query line 3: ... (SQLSTATE P0001)",
		`GET gave 500: no DAG "x": Ann owes 40`:                                                                           "GET gave 500: ...: ...",
		"Error 1644 (45000): Ann owes 40":                                                                                 "Error 1644 (45000): ...",
		"tasks.a.outputs.card gives the number 4111111111111111, not a list":                                              "tasks.a.outputs.card gives the number ..., not a list",
	} {
		cause := parseReleased(sentence)
		assert.Equal(t, sentence, cause.String())
		assert.Equal(t, redacted, cause.Redacted())
	}
}

func TestAReleasedSentenceNamesNoHiddenDag(t *testing.T) {
	const hidden = "the cause lies in another project"
	for sentence, shown := range map[string]string{
		"run r of DAG ours did not succeed: exit status 1":                          "run r of DAG ours did not succeed: exit status 1",
		"run r of DAG ours did not succeed: the state of run r of DAG hr.a":         hidden,
		"task a of DAG hr.a was stopped: task b failed: cancelled by ann":           hidden,
		`run r of DAG hr.a did not succeed: there is no DAG "x": did you mean "y"?`: hidden,
		`dag: there is no DAG "hr.b": use one of hr.a, ours`:                        `dag: there is no DAG "hr.b"`,
	} {
		cause := parseReleased(sentence)
		assert.Equal(t, sentence, cause.String())
		assert.Equal(t, shown, cause.ShownTo(func(id DagID) bool { return id == "ours" }).String())
	}
}
