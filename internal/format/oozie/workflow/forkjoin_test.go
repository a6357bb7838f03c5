package workflow

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func nodes(list string) string { return graph(strings.Split(list, ";")...) }

func paths(flow *Workflow) string {
	var joins []string
	for _, n := range flow.Nodes {
		if n.Kind == Join {
			joins = append(joins, fmt.Sprintf("%s=%d", n.Name, n.Paths))
		}
	}
	return strings.Join(joins, " ")
}

func TestForksThatPairUp(t *testing.T) {
	t.Parallel()
	for list, want := range map[string]string{
		"f a j j; a j; j end":                               "j=3",
		"f a kill kill; a j; j end":                         "j=3",
		"f a b; a j j; b j j; j d; d kill end":              "j=2",
		"f a b; a j mail; b j mail; mail kill; j end":       "j=2",
		"f d b; d a c; a c; c j; b j; j end":                "j=2",
		"f f2 a; f2 b c j2; b j2; c j2; j2 j; a j; j end":   "j2=3 j=2",
		"d f a; a f; f j j; j f2; f2 b j2 j2; b j2; j2 end": "j=2 j2=3",
		// Oozie overlooks that an error in the second fork leads to the join of the first.
		"d f f2; f x j; x j; j end; f2 b j2 j2; b j2 x; j2 end": "j=2 j2=3",
	} {
		for _, options := range []Options{{}, {SkipForkJoin: true}, {Child: true}} {
			if flow, report := read(t, nodes(list), options); assert.Zero(t, *report, list) {
				assert.Equal(t, want, paths(flow), list)
			}
		}
	}
}

func TestForksThatDoNotPairUp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		list, code string
		line       int
		// paths are those with the checks off.
		paths string
	}{
		{"a f; f b c; b end; c end", "E0730", 2, ""},
		{"a j; j end", "E0730", 2, "j=0"},
		{"f a b; a c; b c; c j; j end", "E0743", 3, "j=2"},
		{"f d1 d2; d1 a j; d2 a j; a j; j end", "E0743", 3, "j=2"},
		{"b f; f a a j; a j; j end", "E0744", 2, "j=3"},
		{"d f j; f a kill; a kill; j end", "E0733", 2, "j=0"},
		{"f a b; a j1; b j2; j1 f2; f2 kill kill kill; j2 end", "E0757", 1, "j1=2 j2=2"},
		{"a f j; f j j; j end", "E0742", 1, "j=2"},
		{"d f1 f2; f1 j j; f2 j j2; j end; j2 end", "E0758", 3, "j=2 j2=2"},
		{"f a j; a j end; j end", "E0737", 2, "j=2"},
		{"f f2 a; f2 b b j2; b j2; j2 j; a j; j end", "E0744", 2, "j2=3 j=2"},
	} {
		text := nodes(c.list)
		flow, report := read(t, text, Options{SkipForkJoin: true})
		require.NotNil(t, flow, "%s: %v", c.list, report.Errors)
		assert.Equal(t, c.paths, paths(flow), c.list)
		assert.NotContains(t, fmt.Sprint(report.Warnings), c.code)

		want := fmt.Sprintf(`^w.xml:%d: .*ForkJoin=false \(%s\)$`, c.line, c.code)
		_, report = read(t, text, Options{})
		require.Len(t, report.Errors, 1, c.list)
		assert.Regexp(t, want, report.Errors[0].String())

		flow, report = read(t, text, Options{Child: true})
		require.NotNil(t, flow, c.list)
		assert.Equal(t, c.paths, paths(flow), c.list)
		assert.Regexp(t, want, report.Warnings[0].String())
	}
}

func TestAJoinCannotWaitForTwoCounts(t *testing.T) {
	t.Parallel()
	for _, list := range []string{
		"f f2 j; f2 a a a; a j; j end",
		// The two meet one level further in, where their counts agree.
		"d f f2; f f3 kill; f2 f3 kill kill; j end; f3 j3 j3; j3 j",
	} {
		_, report := read(t, nodes(list), Options{SkipForkJoin: true})
		require.Len(t, report.Errors, 1, list)
		assert.Regexp(t, `^w.xml:4: join "j" would have to wait for the [23] paths of fork "f2?" and for the [23] of`, report.Errors[0].String())
	}
}

func TestAJoinThatIsReachedOutsideAForkIsWarnedOf(t *testing.T) {
	t.Parallel()
	for list, want := range map[string]string{
		"a j; j end":             `w.xml:2: join "j" is in no fork`,
		"a f j; f j kill; j end": `w.xml:3: join "j" can be reached from outside any fork`,
	} {
		_, report := read(t, nodes(list), Options{SkipForkJoin: true})
		require.Len(t, report.Warnings, 1)
		assert.Contains(t, report.Warnings[0].String(), want)
	}
}

func TestOnlyForksThatDoNotPairUpHaveALimitOnTheirNesting(t *testing.T) {
	t.Parallel()
	var forks, joins []string
	for i := range maxOpenForks + 1 {
		forks = append(forks, fmt.Sprintf("f%d f%d kill", i, i+1))
		joins = append(joins, fmt.Sprintf("j%d j%d", i+1, i))
	}
	innermost := fmt.Sprintf("f%d kill j%[1]d", maxOpenForks+1)
	_, report := read(t, graph(append(append(forks, innermost, "j0 end"), joins...)...), Options{})
	assert.Zero(t, *report)
	_, report = read(t, graph(append(forks, fmt.Sprintf("f%d end end", maxOpenForks+1))...), Options{SkipForkJoin: true})
	require.Len(t, report.Errors, 1)
	assert.Contains(t, report.Errors[0].String(), `w.xml:101: fork "f100" is inside 100 others`)
}
