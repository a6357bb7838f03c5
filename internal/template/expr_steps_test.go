package template

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// largeValues returns parameters with lists of the given length, and a text that holds as many names.
func largeValues(length int) dag.Values {
	list := func(element func(int) any) []any {
		elements := make([]any, length)
		for i := range elements {
			elements[i] = element(i * 7919 % length)
		}
		return elements
	}
	name := func(i int) any { return fmt.Sprintf("s3://lake/events/part-%08d.parquet", i) }
	names, object := list(name), dag.Values{}
	for _, name := range names {
		object[name.(string)] = 1
	}
	json, _ := dag.EncodeValue(names)
	return dag.Values{
		"names": names, "done": names[10:], "object": object, "text": string(json), "deep": strings.Repeat("[", 900) + strings.Repeat("]", 900),
		"ints": list(func(i int) any { return i }), "floats": list(func(i int) any { return float64(i) + 0.5 }),
		"decimals": list(func(i int) any { return fmt.Sprint(i, ".5") }), "empties": list(func(int) any { return []any{} }),
		"dates": list(func(i int) any { return fmt.Sprint(2000+i%100, "-01-05") }), "rows": list(func(i int) any { return dag.Values{"name": name(i), "size": i} }),
	}
}

// evaluateWithin evaluates an expression, in which P stands for params, with the given steps left.
func evaluateWithin(left dag.Steps, source string, params dag.Values) (dag.Value, dag.Steps, error) {
	scope := &dag.Scope{Params: params, Index: models.NoIndex, Budget: &dag.Budget{Spent: dag.MaxSteps - left}}
	value, err := Languages().Value(dag.Expr{Language: Expression, Source: strings.ReplaceAll(source, "P.", "params.")}, scope)
	return value, scope.Budget.Spent - (dag.MaxSteps - left), err
}

// costly holds expressions whose work grows with the values that they read, most of them while making little.
func costly() []string {
	return []string{
		`count(P.ints, true)`, `count(P.ints, # + 1 > 0)`, `-1 in P.floats`, `{name: "", size: 0} in P.rows`, `"" in P.done[1:] || "" in P.done[#:]`,
		`P.names == P.names`, `P.object == P.object`, `P.rows == P.rows`, `max(P.ints)`, `max(P.names)`, `min(P.dates)`, `max(P.empties)`, `sum(P.ints)`, `mean(P.floats)`,
		`median(P.decimals)`, `sort(P.ints)`, `sort(P.names)`, `sortBy(P.rows, .size)`, `uniq(P.ints)`, `keys(P.object)`, `flatten(P.empties)`,
		`join(P.ints)`, `join(P.names)`, `toJSON(P.rows)`, `string(P.floats)`, `fromJSON(P.text)`,
		`count(1..10, fromJSON(P.deep) == [])`, `split(P.text, ",")`, `replace(P.text, "e", "")`, `P.text + "x"`,
		`len(P.text)`, `upper(P.text)`, `indexOf(P.text, "parquex")`, `P.text contains "parquex"`, `P.text startsWith P.text`, `P.text < P.text`,
		`P.text matches "(a|e).*[xyz]$"`, `P.text[:10000] matches ".{1000}!"`, `count(P.names, "a" matches #)`,
		`count(P.dates, date(#).AddDate(0, 1, 0).Day() > 0)`, `0..len(P.ints)`, `repeat("abcdefgh", len(P.ints))`,
	}
}

func repeated(source string) string { return "count(1..1000, (" + source + ") == nil)" }

func TestWorkInsideOperatorsAndFunctionsCounts(t *testing.T) {
	params := largeValues(2000)
	for _, source := range costly() {
		_, _, err := evaluateWithin(200_000, repeated(source), params)
		require.ErrorContains(t, err, "more than 20 million steps", source)
		assert.True(t, dag.IsOverLimit(err), source)
	}
}

func TestLongListsFitTheBudget(t *testing.T) {
	params := largeValues(dag.MaxItems)
	for source, length := range map[string]int{
		`filter(P.names, # not in P.done)`:                                              10,
		`let done = map(P.rows[5:], .size); filter(P.rows, .size not in done)`:          5,
		`let wanted = "part-0000000[0-9]"; filter(P.names, # matches wanted)`:           10,
		`[sum(P.floats), max(P.ints)]`:                                                  2,
		`keys(P.object)`:                                                                dag.MaxItems,
		`sortBy(P.rows, .name)`:                                                         dag.MaxItems,
		`sort(uniq(P.names))`:                                                           dag.MaxItems,
		`fromJSON(P.text) | filter(# matches "part-[0-9]+") | map(trimSuffix(#, "et"))`: dag.MaxItems,
	} {
		value, steps, err := evaluateWithin(dag.MaxSteps, source, params)
		require.NoError(t, err, source)
		t.Logf("%s takes %d steps", source, steps)
		assert.Len(t, value, length, source)
	}
}

func TestAShortPatternThatRepeatsAPartIsChargedForEachCopy(t *testing.T) {
	_, _, err := evaluateWithin(dag.MaxSteps, `repeat("x", 1000000) matches ".{1000}!"`, nil)
	require.ErrorContains(t, err, "more than 20 million steps")
}

func TestAnIndexedListGivesTheSameAnswers(t *testing.T) {
	params := largeValues(100)
	value, _, err := evaluateWithin(dag.MaxSteps, `map([1, 2, 100, 3.0, nil, [1]], # in P.ints)`, params)
	require.NoError(t, err)
	assert.Equal(t, []any{true, true, false, true, false, false}, value)

	_, _, err = evaluateWithin(dag.MaxSteps, `map([1, 2, "3"], # in P.ints)`, params)
	require.ErrorContains(t, err, "cannot compare")
	_, _, err = evaluateWithin(dag.MaxSteps, `let mixed = concat(P.names, [3]); map(["a", "b", "3"], # in mixed)`, params)
	require.ErrorContains(t, err, "cannot compare")
}

// BenchmarkSteps times how long each kind of work takes to reach a limit, which is the longest that it can hold up a pass.
func BenchmarkSteps(b *testing.B) {
	params := largeValues(dag.MaxItems)
	for _, source := range costly() {
		b.Run(source, func(b *testing.B) {
			before := cpuTime(b)
			for b.Loop() {
				_, _, err := evaluateWithin(dag.MaxSteps, repeated(source), params)
				require.True(b, dag.IsOverLimit(err), err)
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
