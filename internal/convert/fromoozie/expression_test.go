package fromoozie

import (
	"fmt"
	"html"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

// convertFiles converts an application, and returns the new files and the notes as "FILE:LINE KIND MESSAGE".
func convertFiles(t *testing.T, contents map[string]string) (convert.Files, []string) {
	t.Helper()
	return convertAt(t, oozie.Site{}, contents)
}

func convertAt(t *testing.T, site oozie.Site, contents map[string]string) (convert.Files, []string) {
	t.Helper()
	definitions, files := dag.FileSet{Name: "p"}, convert.Files{}
	for name, content := range contents {
		files[name] = &fstest.MapFile{Data: []byte(content)}
		definitions.Files = append(definitions.Files, dag.File{Path: name, Content: []byte(content)})
	}
	out, report := convert.Assemble(Translate(definitions, files, site, "p"), files)
	require.Empty(t, report.Errors)
	var notes []string
	for _, note := range report.Notes {
		notes = append(notes, fmt.Sprintf("%s:%d %s %s", note.File, note.Line, note.Kind, note.Message))
	}
	return out, notes
}

// workflowOf returns a workflow whose second action, use, has a body that begins on line 5.
func workflowOf(body string) string {
	return `<workflow-app xmlns="uri:oozie:workflow:1.0" xmlns:s="uri:oozie:shell-action:1.0" name="w">
<global><resource-manager>rm</resource-manager><name-node>hdfs://nn</name-node></global><start to="count"/>
<action name="count"><s:shell><s:exec>true</s:exec><s:capture-output/></s:shell><ok to="use"/><error to="end"/></action>
<action name="use">
` + body + `
<ok to="end"/><error to="end"/></action><end name="end"/></workflow-app>`
}

func shellWith(expression string) string {
	return "<s:shell><s:exec>true</s:exec><s:env-var>V=" + html.EscapeString(expression) + "</s:env-var></s:shell>"
}

func TestAnExpressionKeepsItsValue(t *testing.T) {
	const properties = "n=10\nratio=0.5\nword=a-b\non=TRUE\nmy.key=k\n"
	for _, c := range []struct{ written, want string }{
		{"${word}/x", "{{ params.word }}/x"},
		{"${2 * KB}", "2048"},
		{"{{ ds }} ${word}", `{{ "{{" }} ds }} {{ params.word }}`},
		{"${wf:conf('my.key')}", `{{ params["my.key"] }}`},
		{"${concat(word, '!')}", "{{ params.word }}!"},
		{"${trim(word)}", "{{ trim(params.word) }}"},
		{"${replaceAll(word, '-', '_')}", `{{ replace(params.word, "-", "_") }}`},
		{"${firstNotNull(wf:conf('absent'), word)}", `params.absent == "" ? params.word : params.absent`},
		{"${(n + 1) * 2}", "(int(params.n) + 1) * 2"},
		{"${-n}", "0 - int(params.n)"},
		{"${n gt 9}", "int(params.n) > 9"},
		{"${n gt '9'}", `string(params.n) > "9"`},
		{"${concat(wf:actionData('count')['rows'], wf:actionData('count')['rows']) eq '1010'}", `string(tasks.count.outputs.rows ?? "") + (`},
		{"${ratio * 4 ge 2}", "float(params.ratio) * 4"},
		{"${on and not empty word}", `lower(params.on) == "true"`},
		{"${word eq 'a-b' ? 'same' : n}", `params.word == "a-b" ? "same" : params.n`},
		{"${wf:conf('absent') eq null}", `params.absent == ""`},
		{"${wf:conf('absent') lt 5}", "int("},
		{"${wf:actionData('count')['rows']}", `{{ tasks.count.outputs.rows ?? "" }}`},
		{"${wf:actionData('count')['rows'] gt 9}", "string(int(tasks.count.outputs.rows ?? 0) > 9)"},
		{"${wf:actionData('count')['rows'] lt 9}", "(tasks.count.outputs.rows ?? nil) != nil && int("},
		{"${9 gt wf:actionData('count')['rows']}", "!= nil && 9 > int("},
		{"${0 lt wf:actionData('count')['rows']}", "string(0 < int("},
		{"${wf:actionData('count')['rows'] ge 0}", "!= nil"},
		{"${wf:actionData('count')['rows'] ne 0}", "== nil ||"},
		{"${wf:actionData('count')['rows'] eq 0}", "!= nil"},
		{"${wf:actionData('count')['rows'] ne '10'}", `(tasks.count.outputs.rows ?? "") != "10"`},
		{"${wf:actionData('count')['rows'] ne ''}", `string((tasks.count.outputs.rows ?? nil) != "")`},
		{"${'' eq wf:actionData('count')['rows']}", `string((tasks.count.outputs.rows ?? nil) == "")`},
		{"${wf:lastErrorNode() eq null}", "V: 'true'"},
	} {
		t.Run(c.written, func(t *testing.T) {
			out, notes := convertFiles(t, map[string]string{"workflow.xml": workflowOf(shellWith(c.written)), "job.properties": properties})
			assert.Empty(t, notes)
			assert.Contains(t, string(out["workflow.yaml"].Data), c.want)

			d := yaml.Parse("workflow.yaml", out["workflow.yaml"].Data, nil).Definitions[0].DAG
			params := dag.Values{"n": "10", "ratio": "0.5", "word": "a-b", "on": "TRUE", "my.key": "k", "absent": ""}
			given := job.Properties{}
			for name, text := range params {
				given[name] = text.(string)
			}
			for _, data := range []el.Map{{}, {"rows": "10"}, {"rows": "0"}} {
				before, err := el.Evaluate(c.written, (&el.WorkflowJob{Properties: given, Nodes: map[string]el.NodeResult{"count": {Data: data}}}).Env(nil))
				require.NoError(t, err)
				outputs := dag.Values{}
				for key, text := range data {
					outputs[key] = text
				}
				after, err := template.Languages().Env(d, dag.NewGraph(d).Task("use"), &dag.Scope{
					Params: params,
					Task:   func(models.TaskID) (dag.TaskResult, bool, error) { return dag.TaskResult{Outputs: outputs}, true, nil },
				})
				require.NoError(t, err)
				assert.Equal(t, before, after["V"], "with the outputs %v", data)
			}
		})
	}
}

func TestWhatIsNotCarriedOverIsNoted(t *testing.T) {
	for _, c := range []struct{ body, want string }{
		{shellWith("${wf:id()}"), "changed wf:id() is now the id of the run"},
		{shellWith("${timestamp()}"), "changed timestamp() is now the run's logical date"},
		{shellWith("${wf:user() / 2}"), "changed a decimal number"},
		{shellWith("${fs:dirSize('/in')}"), "fails no template gives fs:dirSize"},
		{shellWith("${replaceAll(wf:user(), 'a+', '')}"), "fails no template replaces by a regular expression"},
		{shellWith("${wf:actionData('end')['k']}"), "fails the result of end cannot be read"},
		{"<s:shell><s:exec>true</s:exec><s:archive>a.zip</s:archive></s:shell>", "fails no archive is unpacked"},
		{"<sub-workflow><app-path>/apps/other</app-path></sub-workflow>", "fails /apps/other is taken for this very workflow"},
		{`<fs><delete path="/data/in/*"/></fs>`, "fails the globs of the step fs"},
	} {
		_, notes := convertFiles(t, map[string]string{"workflow.xml": workflowOf(c.body)})
		if assert.Len(t, notes, 1, c.body) {
			assert.Contains(t, notes[0], "workflow.xml:5 "+c.want)
		}
	}
}

func TestACoordinatorsExpressionKeepsItsValue(t *testing.T) {
	const file = `<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="c" frequency="${coord:days(1)}"
start="2026-03-27T05:30Z" end="2026-04-01T00:00Z" timezone="Europe/Berlin">
<datasets><dataset name="d" frequency="${coord:hours(6)}" initial-instance="2026-01-01T00:00Z" timezone="UTC">
<uri-template>/d/${YEAR}-${MONTH}-${DAY}/${HOUR}</uri-template></dataset></datasets>
<output-events><data-out name="out" dataset="d"><instance>${coord:current(-1)}</instance></data-out></output-events>
<action><workflow><app-path>/apps/p</app-path>
<configuration><property><name>v</name><value>%s</value></property></configuration></workflow></action></coordinator-app>`
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	for written, want := range map[string]string{
		"${coord:nominalTime()}":                                       "2026-03-29T04:30Z",
		"${coord:dateOffset(coord:nominalTime(), -90, 'MINUTE')}":      "2026-03-29T03:00Z",
		"${coord:dateOffset(coord:nominalTime(), 3, 'DAY')}":           "2026-04-01T04:30Z",
		"${coord:dateTzOffset(coord:nominalTime(), 'Asia/Tokyo')}":     "2026-03-29T13:30Z",
		"${coord:dateTzOffset(coord:nominalTime(), 'JST')}":            "2026-03-29T13:30Z",
		"${coord:dateOffset('2026-01-31T08:01Z', 1, 'DAY')}":           "2026-02-01T08:01Z",
		`${coord:formatTime(coord:nominalTime(), "yy/M/dd 'at' HH%")}`: "26/3/29 at 04%",
		"${coord:epochTime(coord:nominalTime(), 'false')}":             "1774758600",
		"${coord:dataOut('out')}":                                      "/d/2026-03-28/18",
	} {
		out, _ := convertFiles(t, map[string]string{"coordinator.xml": fmt.Sprintf(file, written), "workflow.xml": workflowOf(shellWith("${v}"))})
		d := yaml.Parse("coordinator.yaml", out["coordinator.yaml"].Data, nil).Definitions[0].DAG
		call := dag.NewGraph(d).Task("workflow").SubDag
		require.NotNil(t, call, "%s", out["coordinator.yaml"].Data)
		got, err := template.Languages().Text(call.Params["v"], &dag.Scope{LogicalDate: time.Date(2026, 3, 29, 6, 30, 0, 0, berlin)})
		require.NoError(t, err, written)
		assert.Equal(t, want, got, written)
	}
}
