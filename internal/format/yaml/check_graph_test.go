package yaml

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const twoBranches = `tasks:
  s: {switch: [{if: true, then: a}, {else: b}]}
  a: {depends_on: s}
  b: {depends_on: s}
`

func TestJoinsOfBranches(t *testing.T) {
	const refused = "trigger_rule: none_failed_min_one_success"
	for _, c := range []problemCase{
		gives("  j: {depends_on: [a, b]}\n  after: {depends_on: [j, a]}", "5:3 "+refused),
		gives("  j: {depends_on: [s, a, b]}", "5:3 "+refused),
		gives("  a2: {depends_on: a, trigger_rule: one_success}\n  j: {depends_on: [a2, b]}", "6:3 "+refused),
		gives("  j: {depends_on: [a, b], trigger_rule: none_failed_min_one_success}"),
		gives("  j: {depends_on: [a, {task: b, when: always}]}"),
		gives("  j: {depends_on: [a, b], teardown: true}"),
		gives("  a2: {depends_on: a, trigger_rule: all_done}\n  j: {depends_on: [a2, b]}"),
		gives("  j: {depends_on: [s, a]}"),
	} {
		parsed := parse(twoBranches + c.text)
		assertProblems(t, parsed.Errors, c.want...)
		assert.Empty(t, parsed.Warnings)
	}

	// Choosing a does not skip b, which descends from it.
	valid(t, strings.Replace(twoBranches, "b: {depends_on: s}", "b: {depends_on: [s, a]}", 1)+"  j: {depends_on: [a, b]}")
	assertProblems(t, parse(twoBranches+"  c: {depends_on: s}").Warnings, "5:3 never runs")
}

func TestSwitchWithManyCases(t *testing.T) {
	const count = 150
	var cases, children strings.Builder
	for i := range count {
		fmt.Fprintf(&cases, "{if: true, then: c%d},", i)
		fmt.Fprintf(&children, "  c%d: {depends_on: wide}\n", i)
	}
	text := twoBranches + "  wide: {depends_on: a, switch: [" + cases.String() + "]}\n" + children.String()
	valid(t, text)
	assertProblems(t, parse(text+"  j: {depends_on: [c3, c140]}").Errors, fmt.Sprintf(`%d:3 the switch "wide"`, count+6))
}

func TestReadsAgreeWithAPlainSearch(t *testing.T) {
	const count = 200
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		ancestors := make([][]int, count)
		var want []int
		text := generate(count, func(i int) string {
			first, second := random.IntN(i), i-1-random.IntN(min(i, 5))
			ancestors[i] = slices.Compact(slices.Sorted(slices.Values(slices.Concat([]int{first, second}, ancestors[first], ancestors[second]))))
			source := ancestors[i][random.IntN(len(ancestors[i]))]
			if random.IntN(3) == 0 {
				source = random.IntN(count)
			}
			if !slices.Contains(ancestors[i], source) {
				want = append(want, i+3)
			}
			return fmt.Sprintf("depends_on: [t%d, t%d], if: tasks.t%d.outputs.ok", first, second, source)
		})
		var lines []int
		for _, problem := range parse(text).Errors {
			lines = append(lines, problem.Line)
		}
		assert.Equal(t, want, lines)
	}
}
