package models

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func failureOf(child DagID, inner *Cause) *Cause {
	return Cause{Kind: CauseChildFailed, Dag: child, Run: "r"}.Because(inner).Abridged()
}

func TestAReaderIsToldOfNoHiddenDag(t *testing.T) {
	const hidden = "the cause lies in another project"
	exit := Quote("exit status 1")
	unknown := Quote(`there is no DAG "hr.b"`).Because(Suggestion(`did you mean "hr.a"?`))
	for _, c := range []struct {
		cause        *Cause
		whole, shown string
	}{
		{nil, "", ""},
		{Quote("DAG hr is only a word here"), "DAG hr is only a word here", "DAG hr is only a word here"},
		{failureOf("ours", exit), "run r of DAG ours did not succeed: exit status 1", "run r of DAG ours did not succeed: exit status 1"},
		{failureOf("ours", failureOf("hr", nil)), "run r of DAG ours did not succeed: run r of DAG hr did not succeed", hidden},
		{exit.And(failureOf("hr", nil)), "exit status 1; run r of DAG hr did not succeed", hidden},
		{CauseOf(fmt.Errorf("(%w)", failureOf("hr", nil))), "(run r of DAG hr did not succeed)", hidden},
		{Causef("dag").Because(unknown), `dag: there is no DAG "hr.b": did you mean "hr.a"?`, `dag: there is no DAG "hr.b"`},
		{QuoteAround("so "+unknown.String(), unknown), `so there is no DAG "hr.b": did you mean "hr.a"?`, hidden},
	} {
		assert.Equal(t, c.shown, c.cause.ShownTo(func(id DagID) bool { return id == "ours" }).String())
		assert.Equal(t, c.whole, c.cause.ShownTo(func(DagID) bool { return true }).String())
	}
}

func TestAnAbridgedSentenceStillHidesTheDagInItsMiddle(t *testing.T) {
	cause := failureOf("hr", Quote(strings.Repeat("é", 500)))
	for range 20 {
		cause = failureOf("ours", cause)
	}
	assert.LessOrEqual(t, len(cause.String()), 805)
	assert.NotContains(t, cause.String(), "hr")
	assert.Equal(t, "the cause lies in another project", cause.ShownTo(func(id DagID) bool { return id == "ours" }).String())
}

func TestAStoredCauseStaysSmallThroughNestedRuns(t *testing.T) {
	cause := Quotef("GET gave 500: %s", Data(strings.Repeat("Ann ", 100_000)))
	for level := range 50 {
		cause = Causef("task call failed").Because(failureOf(DagID(fmt.Sprint("level", level)), cause))
		stored, err := cause.Value()
		require.NoError(t, err)
		assert.Less(t, len(stored.(string)), 3000)
		assert.NotContains(t, cause.Redacted(), "Ann")
	}
}

func TestARedactedCauseKeepsItsWordsAndLosesItsData(t *testing.T) {
	for want, cause := range map[string]*Cause{
		"task load failed: exit status 1":                 Causef("task load failed").Because(Quote("exit status 1")),
		"task load failed: ...":                           Causef("task load failed").Because(&Cause{Outside: "Ann owes 40"}),
		"the worker's PATH has none, and the DAG's isn't": Quote("the worker's PATH has none, and the DAG's isn't"),
		"call: GET gave 500: ...":                         CauseOf(fmt.Errorf("call: %w", Quotef("GET gave %d: %s", 500, Data(`[{"name": "Ann"}] Smith`)))),
		`column "..." is null (SQLSTATE 23502); ...`:      Quotef(`column "a" is null (SQLSTATE 23502); %s`, Data("Failing row has (Ann O'Neil...")),
		`invalid integer: "..." (SQLSTATE 22P02)`:         Quote(`invalid integer: "Ann "Red" Smith" (SQLSTATE 22P02)`),
		`Duplicate entry "..."`:                           Quote("Duplicate entry 'O'Neil' for key 'PRIMARY'"),
		"a is ...\nb is ...":                              CauseOf(errors.Join(Quotef("a is %s", Data("1")), Quotef("b is %s", Data("2")))),
		`no DAG "...": did you mean "..."?`:               Quote(`no DAG "a"`).Because(Suggestion(`did you mean "b"?`)),
		"bad value ...":                                   Quote(`bad value "Ann "Red" Smi...`),
		"bad name ...":                                    Quote(`bad name 'Ann Smi`),
	} {
		assert.Equal(t, want, cause.Redacted())
	}
}

func TestMaskingLeavesNoPartOfASecret(t *testing.T) {
	const secret = `hunter"2`
	mask := func(text string) string { return strings.ReplaceAll(text, secret, "***") }
	cause := Causef("as %s", secret).Because(Quotef("login with %s refused", secret)).And(Quote(`no table "t"`)).Masked(mask)
	assert.Equal(t, `as ***: login with *** refused; no table "t"`, cause.String())
	assert.Equal(t, `as ***: ...; no table "..."`, cause.Redacted())
}

func TestACauseIsStoredWhole(t *testing.T) {
	inner := &Cause{Kind: CauseNotChosen, Task: InstanceKey{TaskID: "pick", MapIndex: NoIndex}}
	cause := failureOf("d", inner).And(Quote(`no "x"`))
	stored, err := cause.Value()
	require.NoError(t, err)
	var read Cause
	require.NoError(t, read.Scan(stored))
	assert.Equal(t, cause, &read)
	assert.True(t, read.Wraps(inner))
	assert.False(t, inner.Wraps(&read))
}
