package workflow

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

func parse(t *testing.T, text string) *xmltree.Element {
	t.Helper()
	root, problem := xmltree.Read("w.xml", strings.NewReader(text), 4<<20)
	require.Nil(t, problem)
	return root
}

func read(t *testing.T, text string, options Options) (*Workflow, *job.Report) {
	t.Helper()
	var report job.Report
	flow := Read(parse(t, text), options, &report)
	require.Equal(t, flow == nil, report.Failed())
	return flow, &report
}

// graph returns a workflow that starts at its first node, has node n on line n, and ends with the nodes kill and end.
// A node is XML, or its name and its transitions. A name that begins with f is a fork, j a join, d a decision, else an action.
func graph(nodes ...string) string {
	lines := make([]string, len(nodes))
	for i, node := range nodes {
		lines[i] = nodeXML(node)
	}
	first := strings.Split(lines[0], "'")[1]
	return "<workflow-app xmlns='uri:oozie:workflow:1.0' name='w'><start to='" + first + "'/>" + strings.Join(lines, "\n") +
		"\n<kill name='kill'><message/></kill><end name='end'/></workflow-app>"
}

func nodeXML(node string) string {
	words := strings.Fields(node)
	name, to := words[0], words[1:]
	switch last := len(to) - 1; name[0] {
	case '<':
		return node
	case 'f':
		return "<fork name='" + name + "'><path start='" + strings.Join(to, "'/><path start='") + "'/></fork>"
	case 'j':
		return "<join name='" + name + "' to='" + to[0] + "'/>"
	case 'd':
		return "<decision name='" + name + "'><switch><case to='" + strings.Join(to[:last], "'/><case to='") +
			"'/><default to='" + to[last] + "'/></switch></decision>"
	default:
		to = append(to, "kill")
		return "<action name='" + name + "'><fs/><ok to='" + to[0] + "'/><error to='" + to[1] + "'/></action>"
	}
}

func acting(body string) string {
	return "<action name='a'>" + body + "<ok to='end'/><error to='kill'/></action>"
}

func withHead(head, text string) string { return strings.Replace(text, "<start", head+"<start", 1) }

func line(n int) dag.Position { return dag.Position{File: "w.xml", Line: n} }

func TestEveryPartOfADefinitionIsRead(t *testing.T) {
	t.Parallel()
	flow, _ := read(t, `<w:workflow-app xmlns:w='uri:oozie:workflow:0.5' xmlns='uri:oozie:workflow:0.5' xmlns:sla='uri:oozie:sla:0.2' name='loop_${x}_(${y})'>
		<parameters><property><name> x </name></property>
			<property><name>y</name><value/></property><property><name>z</name><value>1</value></property></parameters>
		<global><job-tracker/><name-node>nn</name-node></global><credentials><credential name='c' type='hcat'/></credentials>
		<start to='d'/>
		<decision name='d'><switch>
			<case to='a'>
				${x
					eq 1}
			</case><default to='k'/></switch></decision>
		<action name='a' cred='c' retry-max='${n}' retry-interval='1' retry-policy='Exponential'>
			<h:hive xmlns:h='uri:oozie:hive-action:0.4'><h:prepare/><h:script>s.q</h:script></h:hive><ok to='e'/><error to='k'/>
			<sla:info><sla:nominal-time>a</sla:nominal-time><sla:should-end/></sla:info></action>
		<kill name='k'><message>${wf:errorMessage(wf:lastErrorNode())}</message></kill><join name='spare' to='nowhere'/>
		<end name='e'/><sla:info><sla:nominal-time>w</sla:nominal-time><sla:should-end/></sla:info></w:workflow-app>`, Options{})
	require.NotNil(t, flow)
	assert.Equal(t, "loop_${x}_(${y})", flow.Name)
	assert.Equal(t, []Parameter{{"x", false, line(2)}, {"y", true, line(3)}, {"z", true, line(3)}}, flow.Parameters)
	assert.Equal(t, "nn", flow.Global.TextOf("name-node"))
	assert.Equal(t, "w", flow.SLA.TextOf("nominal-time"))
	var nodes []string
	for _, n := range flow.Nodes {
		nodes = append(nodes, fmt.Sprintln(n.At.Line, n.Kind, n.Name, n.Transitions, n.Reachable))
	}
	assert.Equal(t, "5 start :start: [d] true\n6 decision d [a k] true\n11 action a [e k] true\n14 kill k [] true\n"+
		"14 join spare [nowhere] false\n15 end e [] true\n", strings.Join(nodes, ""))
	assert.Equal(t, []Case{{"${x\n\t\t\t\t\teq 1}", line(7)}}, flow.Node("d").Cases)
	assert.Equal(t, "${wf:errorMessage(wf:lastErrorNode())}", flow.Node("k").Message)
	a := flow.Node("a")
	assert.Equal(t, []string{"hive", "s.q", "a", "c", "${n}", "1", "Exponential"},
		[]string{a.Type, a.Body.TextOf("script"), a.SLA.TextOf("nominal-time"), a.Cred, a.RetryMax, a.RetryInterval, a.RetryPolicy})
}

const java = "<java><main-class/></java>"

func TestAnErrorHasItsLineAndCode(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("n", maxNameLength)
	const http = "<action name='a'>\n<http><http-url/><wait/><capture-output/></http><ok to='end'/><error to='end'/></action>"
	for _, c := range []struct{ text, want string }{
		{"<datasets/>", `^w.xml:1: a workflow begins with <workflow-app>.*E0701`},
		{graph("a end", "<kill name='k'/>"), `^w.xml:2: <kill> lacks <message>.*E0701`},
		{withHead("<parameters><property>\n<name> </name></property></parameters>", graph("a a")), `^w.xml:2: .*E0739`},
		{strings.Replace(graph(http), "workflow:1.0", "workflow:0.1", 1), `^w.xml:2: action "a" is of the type http.*E0723`},
		{graph("a nowhere", "b end", "b end"), `^w.xml:3: the node on line 2 is named "b" too.*E0705`},
		{graph("a end", "b end b"), `^w.xml:2: action "b" goes to itself.*E0706`},
		{graph(long+" "+long+"n", long+"n end"), `^w.xml:2: .* has 129 characters.*E0724`},
		{graph("a b", "b c", "c end b"), `^w.xml:3: .* the cycle b -> c -> b:.*E0707`},
		{graph("a b", "b End"), `^w.xml:2: action "b" goes to "End", which is not a node: did you mean "end"\? \(E0708`},
		{withHead("<global><job-tracker/></global>", graph("b end", acting(java))), `^w.xml:2: action "a" has no <name-node>.*E0701`},
		{withHead("<global><name-node/></global>", graph(acting(java))), `^w.xml:1: action "a" has no <resource-manager>.*E0701`},
	} {
		if _, report := read(t, c.text, Options{}); assert.Len(t, report.Errors, 1, c.want) {
			assert.Regexp(t, c.want, report.Errors[0].String())
		}
	}
}

func TestUnreachableNodesEscapeTheWalk(t *testing.T) {
	t.Parallel()
	flow, report := read(t, graph("a end", "b c nowhere", "c b", "f b b"), Options{})
	require.NotNil(t, flow)
	require.Len(t, report.Warnings, 3)
	assert.Contains(t, report.Warnings[0].String(), `w.xml:2: action "b" cannot be reached`)
}

func TestACalledWorkflowMayInheritItsCluster(t *testing.T) {
	t.Parallel()
	_, report := read(t, graph(acting(java)), Options{Child: true})
	assert.Zero(t, *report)
}

func TestErrorsOfOtherFilesDoNotCount(t *testing.T) {
	t.Parallel()
	var report job.Report
	report.Errorf(dag.Position{File: "other.xml"}, "", "bad")
	assert.NotNil(t, Read(parse(t, graph("a end")), Options{}, &report))
}

func TestTheLargestWorkflowIsReadAndALargerOneRefused(t *testing.T) {
	t.Parallel()
	// Both transitions go to the next node, so a walk that repeated itself would never end.
	chain := func(length int, last string) string {
		nodes := make([]string, length)
		for i := range nodes {
			nodes[i] = fmt.Sprintf("a%d a%d a%[2]d", i, i+1)
		}
		nodes[length-1] = fmt.Sprintf("a%d %s", length-1, last)
		return graph(nodes...)
	}
	const actions = maxNodes - 3
	_, report := read(t, chain(actions, "end"), Options{})
	assert.Zero(t, *report)
	_, report = read(t, chain(actions, "a0"), Options{})
	assert.Contains(t, report.Errors[0].Message, "a0 -> a1 -> a2 -> a3 -> ... -> a9993")
	_, report = read(t, chain(actions+1, "end"), Options{})
	assert.Contains(t, report.Errors[0].Message, "has 10001 nodes, and at most 10000")
}
