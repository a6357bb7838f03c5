package action

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

// app is a project's copy with an application in it. hdfs://nn is mapped to data, and hdfs://far is not mapped.
type app struct {
	*testing.T
	Request
	dir, data string
	log       strings.Builder
}

func newApp(t *testing.T) *app {
	t.Helper()
	root, data := t.TempDir(), t.TempDir()
	for _, name := range []string{"TIDEWAY_TOOLS", "TIDEWAY_OUTPUT", "TIDEWAY_SUBMIT_KEY", "HADOOP_CLASSPATH", "PIG_CLASSPATH"} {
		t.Setenv(name, "")
	}
	a := &app{T: t, dir: root + "/wf", data: data, Request: Request{
		JobID: "job-W", Name: "node", Properties: job.Properties{job.UserName: "ann"},
		Files: files.Resolver{Root: root, AppDir: "wf", AppURI: "hdfs://nn/apps/wf", Mapping: map[string]string{"hdfs://nn": data}},
	}}
	a.Env = &el.Env{Variable: func(name string) (el.Value, bool) { return a.Properties.Lookup(name) }}
	return a
}

func parse(t *testing.T, text string) *xmltree.Element {
	t.Helper()
	root, problem := xmltree.Read("test.xml", strings.NewReader(text), 1<<20)
	require.Nil(t, problem)
	return root
}

func put(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// configuration takes NAME=VALUE.
func configuration(pairs ...string) string {
	settings := job.Properties{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		settings[name] = value
	}
	return string(settings.XML())
}

func (a *app) put(name, content string) { put(a.T, filepath.Join(a.dir, name), content) }

func (a *app) run(body string) (dag.Values, error) {
	a.Body = parse(a.T, body)
	a.log.Reset()
	return Run(a.Context(), a.Request, &a.log)
}

func (a *app) succeeds(body string) dag.Values {
	a.Helper()
	outputs, err := a.run(body)
	require.NoError(a, err, a.log.String())
	return outputs
}

func (a *app) fails(body string, code job.ErrorCode, reason string) {
	a.Helper()
	_, err := a.run(body)
	assert.ErrorContains(a, err, reason, body)
	if coded := (*job.Error)(nil); assert.ErrorAs(a, err, &coded, body) {
		assert.Equal(a, code, coded.Code, "%s: %v", body, err)
	}
	assert.Equal(a, code == "EL_ERROR" || code == "JA010" || code == "E0723", dag.IsFatal(err), body)
}

func TestExpressions(t *testing.T) {
	a := newApp(t)
	program := testenv.StandIn(t, "program", "")
	a.Properties["odd"], a.Properties["late"] = `</argument> & "$(id)"`, "${nothing}"
	a.Global = parse(t, `<global><job-tracker>${no}</job-tracker><name-node>${no}</name-node>`+configuration("k=${no}")+`</global>`)
	a.succeeds(`<shell><name-node>hdfs://nn</name-node><launcher><queue>${no}</queue></launcher>` + configuration("k=own") + `<exec>program</exec>
		<argument> ${odd} </argument><argument>${' padded '}</argument><argument/><argument>${late}</argument></shell>`)
	assert.Equal(t, []string{`</argument> & "$(id)"|padded||${nothing}`}, program.Lines())

	a.fails(`<shell><exec>program</exec></shell>`, "EL_ERROR", "<name-node>: ${no}: there is no property no")
	a.Global = nil
	a.fails(`<fs><mkdir path="${no}"/></fs>`, "EL_ERROR", "<mkdir path>")
	a.fails(`<shell><exec>${1 +}</exec></shell>`, "EL_ERROR", "<exec>")
	a.fails(`<shel/>`, "E0723", `did you mean "shell"`)
	assert.Len(t, program.Calls(), 1)
}

func TestTheOrderOfTheConfiguration(t *testing.T) {
	a := newApp(t)
	program := testenv.StandIn(t, "program", `cp "$OOZIE_ACTION_CONF_XML" "$0.xml"`)
	// Each layer sets its own key, and those of all that are stronger.
	layers := []string{"parentFile", "globalFile", "firstFile", "secondFile", "defaults", "parent", "global", "action"}
	want, xml := job.Properties{}, map[string]string{}
	for i, layer := range layers {
		var pairs []string
		for _, key := range layers[i:] {
			pairs = append(pairs, key+"="+layer)
		}
		want[layer], xml[layer] = layer, configuration(pairs...)
		a.put(layer+".xml", xml[layer])
	}
	a.Properties["queue"] = "etl"
	put(t, a.data+"/conf/site.xml", configuration("evaluated=${queue}"))
	a.Defaults = job.Merge(job.PropertiesOf(parse(t, xml["defaults"])), job.Properties{"named": "${user.name}-${1 + 1}", "kept": "${hadoop.tmp.dir}"})
	handedDown, err := EvaluateGlobal(parse(t, `<global><name-node>hdfs://${queue}</name-node><job-xml>parentFile.xml</job-xml>`+xml["parent"]+`</global>`), GlobalSettings{}, a.Env)
	require.NoError(t, err)
	encoded, err := json.Marshal(handedDown)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &a.Inherited))
	a.Global = parse(t, `<global><job-xml>globalFile.xml</job-xml>`+xml["global"]+`</global>`)

	a.succeeds(`<shell><job-xml>firstFile.xml</job-xml><job-xml>secondFile.xml</job-xml><job-xml>/conf/site.xml</job-xml>` + xml["action"] + `<exec>program</exec></shell>`)
	assert.Equal(t, job.Merge(want, job.Properties{
		"evaluated": "etl", "named": "ann-2", "kept": "${hadoop.tmp.dir}", "fs.defaultFS": "hdfs://etl", "oozie.job.id": "job-W", "oozie.action.id": "job-W@node",
	}), job.PropertiesOf(parse(t, contentOf(t, program.Path+".xml"))))

	for content, code := range map[string]job.ErrorCode{"<configuration>": "JA009", "<other/>": "JA009", configuration("k=${no}"): "EL_ERROR"} {
		a.put("bad.xml", content)
		a.fails(`<shell><job-xml>bad.xml</job-xml><exec>program</exec></shell>`, code, "<job-xml> bad.xml")
	}
	a.fails(`<shell><job-xml>absent.xml</job-xml><exec>program</exec></shell>`, "JA008", "<job-xml> absent.xml")
}

func TestWhatIsFollowedOnYARN(t *testing.T) {
	for body, want := range map[string]bool{
		"<map-reduce/>": true, "<pig/>": true, "<hive/>": true, "<sqoop/>": true, "<distcp/>": true,
		"<spark><master>${master}</master></spark>": true, "<spark><master>yarn-client</master></spark>": true,
		"<spark><master>local[2]</master></spark>": false, "<hive2/>": false, "<shell/>": false, "<java/>": false, "<fs/>": false,
	} {
		assert.Equal(t, want, Relation(parse(t, body)).Followed(), body)
	}
}

func TestPreview(t *testing.T) {
	a := newApp(t)
	put(t, a.data+"/out/part", "")
	t.Setenv("PATH", "")
	a.Body = parse(t, `<shell><prepare><delete path="hdfs://nn/out"/></prepare><job-xml>absent.xml</job-xml><exec>bin/run.sh</exec><argument>--password</argument>
		<argument>hunter2</argument><env-var>DB_PASSWORD=hunter2</env-var><env-var>A=b</env-var><file>bin/run.sh</file></shell>`)
	commands, env, err := Preview(a.Request)
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"prepare", "delete", "hdfs://nn/out"}, {"./run.sh", "--password", "***"}}, commands)
	assert.Equal(t, map[string]string{"A": "b", "DB_PASSWORD": "***", "OOZIE_ACTION_CONF_XML": "../action.xml"}, env)
	assert.FileExists(t, a.data+"/out/part")
}

// The corpus is Oozie's own examples, which are kept beside the repository.
func TestPreviewOfTheExamples(t *testing.T) {
	paths, _ := filepath.Glob("../../../../../shared/oozie/corpus/example-*/*.xml")
	if paths == nil {
		t.Skip("there is no corpus")
	}
	programs := map[string]bool{}
	for _, path := range paths {
		root := parse(t, contentOf(t, path))
		if root.Name != "workflow-app" {
			continue
		}
		content, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "job.properties"))
		read, _ := java.ReadProperties(path, content)
		given := job.Merge(read.Values(), job.Properties{job.UserName: "ann"})
		request := Request{Global: root.Child("global"), Properties: given, Files: files.Resolver{Root: "/copy"}, Env: &el.Env{
			// A coordinator gives the rest.
			Variable: func(name string) (el.Value, bool) {
				if value, found := given.Lookup(name); found {
					return value, true
				}
				return "/" + name, true
			},
			Functions: el.Functions{"wf:user": el.Constant("ann"), "wf:id": el.Constant("job-W")},
		}}
		for _, node := range root.All("action") {
			if request.Body = node.Children[0]; request.Body.Name == "sub-workflow" {
				continue
			}
			commands, _, err := Preview(request)
			if request.Body.Child("config-class") != nil {
				assert.ErrorContains(t, err, "<config-class>: it is not supported")
			} else if assert.NoError(t, err, path) && len(request.Body.Children) > 0 && assert.NotEmpty(t, commands, path) {
				programs[commands[len(commands)-1][0]] = true
			}
		}
	}
	for name := range strings.FieldsSeq("echo java mapred pig hive beeline sqoop spark-submit hadoop ssh git fs") {
		assert.Contains(t, programs, name)
	}
}
