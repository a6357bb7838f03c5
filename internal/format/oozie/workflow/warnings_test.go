package workflow

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatWillNotWorkIsWarnedOfOnce(t *testing.T) {
	t.Parallel()
	const (
		launcher = "<configuration><property><name>oozie.launcher.x</name><value/></property></configuration>"
		cred     = "<action name='a' cred='c'><fs/><ok to='b'/><error to='b'/></action>"
	)
	decide := func(condition string) string {
		return graph("<decision name='d'><switch>\n<case to='end'>" + condition + "</case><default to='kill'/></switch></decision>")
	}
	for _, c := range []struct{ text, want string }{
		{decide("${1 +}"), "a run fails when it evaluates this: "},
		{graph(acting("<fs>\n<mkdir path='${a'/></fs>")), "a run fails when it evaluates this: "},
		{withHead("<global>\n<name-node>${)}</name-node></global>", graph("a end")), "a run fails when it evaluates this: "},
		{decide("${hadoop:counters('a')[RECORDS][MAP_IN] gt 0}"), "hadoop:counters fails when it is evaluated"},
		{decide("${hadoop:conf('nn', 'k') eq 'v'}"), "hadoop:conf fails when it is evaluated"},
		{decide("${not hcat:exists(uri)}"), "hcat:exists fails when it is evaluated"},
		{graph(acting("<fs>\n<delete path='hcat://h/db/t/k=v'/></fs>")), "an hcat:// URI cannot be"},
		{graph(acting("<map-reduce>\n<config-class/></map-reduce>")), "<config-class> is Java code"},
		{withHead("\n<credentials><credential name='c' type='hcat'/></credentials>", graph("a end")), "<credentials> has no effect"},
		{graph("z a", cred, "<action name='b' cred='c'><fs/><ok to='end'/><error to='end'/></action>"), "the attribute cred has no effect"},
		{withHead("<global>\n<launcher/></global>", graph("z a", acting("<fs>"+launcher+"</fs>"))), "<launcher> and oozie.launcher.*"},
		{graph("z a", acting("<fs>"+launcher+"</fs>")), "<launcher> and oozie.launcher.*"},
		{graph("z end", acting("<fs>"+launcher+"<mkdir path='${'/></fs>")), `action "a" cannot be reached`},
		{strings.Replace(graph(acting("\n<email><to/><subject/></email>")), "workflow:1.0", "workflow:0.1", 1), "the <email> of"},
	} {
		_, report := read(t, c.text, Options{Child: true})
		assert.Empty(t, report.Errors)
		if assert.Len(t, report.Warnings, 1, c.text) {
			assert.Contains(t, report.Warnings[0].String(), "w.xml:2: "+c.want)
		}
	}
}

func TestExpressionsAreNotEvaluated(t *testing.T) {
	t.Parallel()
	_, report := read(t, graph(acting(`<fs><mkdir path="${undefined / 'x'}/\${ $UNDEFINED$ ${'$'}{hadoop:counters}"/></fs>`)), Options{})
	assert.Zero(t, *report)
}
