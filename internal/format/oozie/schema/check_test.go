package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

func check(t *testing.T, text string) (report job.Report) {
	t.Helper()
	root, problem := xmltree.Read("app.xml", strings.NewReader(text), 1<<20)
	require.Nil(t, problem)
	Check(root, &report)
	return report
}

// The functions that build a file put what they are given on line 2.

func flow(version, head, nodes string) string {
	if head != "" {
		head = "\n" + head
	}
	return fmt.Sprintf("<workflow-app xmlns='uri:oozie:workflow:%s' name='w'>%s<start to='e'/>\n%s<end name='e'/></workflow-app>", version, head, nodes)
}

func acting(version, body string) string {
	return flow(version, "", "<action name='a'>"+body+"<ok to='e'/><error to='e'/></action>")
}

func own(name, version, children string) string {
	return acting("1.0", fmt.Sprintf("<%s xmlns='uri:oozie:%[1]s-action:%s'>%s</%[1]s>", name, version, children))
}

func coordinator(version, head string) string {
	return fmt.Sprintf("<coordinator-app xmlns='uri:oozie:coordinator:%s' name='c' frequency='5' start='s' end='e' timezone='UTC'>\n"+
		"%s<action><workflow><app-path/></workflow></action></coordinator-app>", version, head)
}

func input(instances string) string {
	return coordinator("0.4", "<input-events><data-in name='i' dataset='${d}'>"+instances+"</data-in></input-events>")
}

func withSLA(version, children string) string {
	return flow("0.5", "", "<action name='a'><fs/><ok to='e'/><error to='e'/><info xmlns='uri:oozie:sla:"+version+"'>"+children+"</info></action>")
}

const property = "<property><name>k</name><value/></property>"

func TestAViolationIsOneErrorWithItsLineAndFix(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, want string }{
		{"\n<workflow-ap/>", `a definition cannot begin with <workflow-ap>: did you mean "workflow-app"?`},
		{"\n<bundle-app name='b'/>", `<bundle-app> has no namespace: add xmlns="uri:oozie:bundle:0.2"`},
		{"\n<bundle-app xmlns='uri:oozie:workflow:0.5'/>", "use uri:oozie:bundle:V, with V one of 0.1, 0.2"},
		{"\n<bundle-app xmlns='uri:oozie:bundle:0.2' name='b'/>", "<bundle-app> lacks <coordinator>: add it"},

		{flow("0.5", "", "<join nme='j' to='e'/>"), `<join> has no attribute nme: did you mean "name"?`},
		{flow("0.5", "", "<join name='j'/>"), `<join> lacks the attribute to: add to="..."`},
		{flow("0.5", "", "<join name='j' to='${next}'/>"), `to="${next}" of <join> is not a valid name`},
		{flow("0.5", "", "<join name='j' to='e'><x/></join>"), "<join> holds no elements: remove <x>"},
		{flow("0.5", "", "<kill name='k'>why<message/></kill>"), "<kill> cannot hold text"},
		{flow("0.5", "", "<kill name='k'><mesage/></kill>"), `<kill> has no element <mesage>: did you mean "message"?`},
		{flow("0.5", "", "<kill name='k'><message a='1'/></kill>"), "<message> takes no attributes: remove a"},
		{flow("0.5", "", "<kill name='k'><message><b/></message></kill>"), "<message> holds text, not elements such as <b>"},
		{flow("0.5", "", "<kill name='k'><message/><message/></kill>"), "<kill> can have only one <message>"},
		{flow("0.5", "", "<fork name='f'><path start='e'/></fork>"), "<fork> needs at least 2 of <path> and has 1"},
		{flow("0.5", "", "<decision name='d'><switch><case to='e'/></switch></decision>"), "<switch> lacks <default>"},
		{flow("0.5", "", "<global/>"), "<global> is out of order in <workflow-app>: move it before <start> on line 1"},

		{flow("0.3", "<global/>", ""), "<global> does not exist in uri:oozie:workflow:0.3: change the namespace to uri:oozie:workflow:0.4"},
		{flow("0.2", "<credentials/>", ""), "change the namespace to uri:oozie:workflow:0.2.5"},
		{flow("0.5", "<global><resource-manager/></global>", ""), "change the namespace to uri:oozie:workflow:1.0"},
		{strings.Replace(acting("0.4.5", "<fs/>"), "name='a'", "name='a' retry-policy='x'", 1), "the attribute retry-policy does not exist"},
		{acting("1.0", "<fs><setrep path='p' replication-factor='1'/></fs>"), "change the namespace to uri:oozie:workflow:0.5"},
		{own("hive", "0.5", "<query/>"), "change the namespace to uri:oozie:hive-action:0.6"},
		{own("shell", "0.2", "<job-tracker/><exec/>"), "<shell> lacks <name-node>, which uri:oozie:shell-action:0.2 does not take from <global>"},
		{acting("0.3", "<pig><name-node/><script/></pig>"), "<pig> lacks <job-tracker>"},

		{acting("1.0", ""), "<action> has nothing to do"},
		{acting("1.0", "<fs/><fs/>"), "<action> can have only one <fs>"},
		{acting("1.0", "<fs/><java><main-class/></java>"), "<action> cannot have both <fs> and <java>"},
		{acting("1.0", "<jva/>"), `there is no action <jva>: did you mean "java"?`},
		{acting("1.0", "<shell><exec/></shell>"), `<shell> needs a namespace of its own: add xmlns="uri:oozie:shell-action:1.0"`},
		{acting("0.5", "<email><to/><subject/><body/></email>"), `add xmlns="uri:oozie:email-action:0.2"`},
		{acting("0.5", "<fs xmlns='uri:oozie:fs-action:0.1'/>"), "give it that of <workflow-app>"},
		{own("shell", "0.9", ""), "use uri:oozie:shell-action:V, with V one of 0.1, 0.2, 0.3, 1.0"},
		{own("impala", "0.1", ""), "there is no action <impala>"},
		{acting("1.0", "<s:shell xmlns:s='uri:oozie:shell-action:1.0'><exec/></s:shell>"), "<exec> is not in the namespace of <shell>"},
		{own("shell", "1.0", "<file/><exec/>"), "<exec> is out of order in <shell>: move it before <file>"},
		{own("shell", "1.0", "<configuration/><exec/>"), "<configuration> lacks <property>"},
		{own("shell", "1.0", "<prepare><mkdir path='p'/><delete path='p'/></prepare><exec/>"), "<delete> is out of order"},
		{own("sqoop", "1.0", ""), "<sqoop> lacks <command> or <arg>"},
		{own("ssh", "0.2", "<host/><command/><args/><arg/>"), "<ssh> cannot have both <args> and <arg>"},
		{withSLA("0.2", "<nominal-time/>"), "<info> lacks <should-end>"},
		{withSLA("0.1", "<nominal-time/><should-end/>"), "<info> lacks <app-name>"},
		{withSLA("0.3", ""), "use uri:oozie:sla:V"},

		{coordinator("0.4", "<input-logic/>"), "change the namespace to uri:oozie:coordinator:0.5"},
		{input(""), "<data-in> lacks <instance>"},
		{input("<start-instance/>"), "<data-in> lacks <end-instance>"},
		{input("<instance/><end-instance/>"), "<data-in> cannot have both <instance> and <end-instance>"},
		{"<datasets>\n<dataset name='d' frequency='1' timezone='UTC'><uri-template/></dataset></datasets>", "lacks the attribute initial-instance"},
	} {
		report := check(t, c.text)
		if assert.Len(t, report.Errors, 1, c.text) {
			assert.Regexp(t, `^app.xml:2: .*\(E0701\)$`, report.Errors[0].String())
			assert.Contains(t, report.Errors[0].Message, c.want)
		}
	}
}

func TestWhatOozieTakesIsAccepted(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		flow("0.4", "<parameters><property><name>p</name></property></parameters><global/><credentials/>", ""),
		flow("1.0", "<global><launcher><vcores/><memory.mb/></launcher><configuration>"+property+"</configuration></global>", ""),
		acting("0.4", "<java><prepare/><main-class/><java-opts/><arg/><capture-output/></java>"),
		acting("0.4", "<h:hive xmlns:h='uri:oozie:hive-action:0.4'><h:script/><h:param/></h:hive>"),
		acting("0.4", "<java xmlns='uri:oozie:workflow:1.0'><resource-manager/><main-class/><java-opt/><java-opt/></java>"),
		acting("0.1", "<ssh><host/><command/><args/></ssh>"),
		acting("0.1", "<fs><mkdir path='p'/><delete path='p'/></fs>"),
		acting("0.5", "<fs><chmod path='p' permissions='755'><recursive/></chmod><setrep path='p' replication-factor='1'/></fs>"),
		acting("1.0", "<map-reduce><prepare/><streaming><mapper/><env/></streaming><launcher/><config-class/></map-reduce>"),
		own("spark", "0.2", "<master/><mode/><name/><class/><jar/><spark-opts/><arg/><file/>"),
		own("email", "0.2", "<to/><cc/><bcc/><subject/><body><![CDATA[<b>]]></body><content_type/><attachment/>"),
		withSLA("0.2", "<nominal-time/><should-end/><alert-contact/>"),
		withSLA("0.1", "<app-name/><nominal-time/><should-start/><should-end/><alert-contact/><dev-contact/><qa-contact/><se-contact/>"),
		input("<instance/><instance/>"),
		input("<start-instance/><end-instance/>"),
		coordinator("0.5", "<input-logic><or name='o'><data-in dataset='a' wait='5'/><and><combine min='1'/></and></or></input-logic>"),
		"<bundle-app xmlns='uri:oozie:bundle:0.2' xmlns:x='uri:x' x:y='z' name='b'><controls/>" +
			"<coordinator name='${c}' enabled='false'><app-path/></coordinator></bundle-app>",
	} {
		assert.Zero(t, check(t, text), text)
	}
}

func TestAnIncludedFileIsOnlyWarnedOfWhatOozieOverlooks(t *testing.T) {
	t.Parallel()
	report := check(t, `<datasets><dataset name='d' frequency='1' initial-instance='i' timezone='UTC'><uri-template/>
		<done_flag/></dataset>
		<include/></datasets>`)
	assert.Empty(t, report.Errors)
	require.Len(t, report.Warnings, 2)
	assert.Equal(t, `app.xml:2: <dataset> has no element <done_flag>: did you mean "done-flag"?`, report.Warnings[0].String())
	assert.Equal(t, 3, report.Warnings[1].Line)
}

func TestVersionsAreInOrderAsTexts(t *testing.T) {
	t.Parallel()
	for uri, n := range namespaces() {
		assert.IsIncreasing(t, n.versions, uri)
	}
}
