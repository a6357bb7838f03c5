package oozie

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/models"
)

type texts = map[string]string

func workflowOf(head, nodes string) string {
	return `<workflow-app xmlns="uri:oozie:workflow:1.0" name="w">` + head + "\n" + nodes + `<end name="end"/></workflow-app>`
}

func property(name, value string) string {
	return fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", name, value)
}

func coordinatorOf(appPath string) string {
	return `<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="c" frequency="60" start="${from}" end="2026-01-06T00:00Z" timezone="UTC">
		<action><workflow><app-path>` + appPath + `</app-path><configuration>` + property("at", "${coord:nominalTime()}") + `</configuration></workflow></action></coordinator-app>`
}

func calling(appPath, rest string) string {
	return workflowOf("", `<start to="a"/><action name="a"><sub-workflow><app-path>`+appPath+`</app-path>`+rest+`</sub-workflow><ok to="end"/><error to="end"/></action>`)
}

var (
	idle         = workflowOf("", `<start to="end"/>`)
	needsDay     = workflowOf("<parameters><property><name>day</name></property></parameters>", `<start to="end"/>`)
	fromMidnight = "from=2026-01-05T00:00Z\n"
)

func read(format Format, named bool, contents texts) dag.Parsed {
	project := dag.FileSet{Name: "p", Named: named, Dir: "/dags/p"}
	for _, file := range slices.Sorted(maps.Keys(contents)) {
		project.Files = append(project.Files, dag.File{Path: file, Content: []byte(contents[file])})
	}
	return format.Read(project)
}

// outline marks the main DAGs with !, and the paused ones with ?.
func outline(parsed dag.Parsed) string {
	var words []string
	for _, d := range parsed.Definitions {
		words = append(words, string(d.DAG.ID)+map[bool]string{true: "!"}[d.Main]+map[bool]string{true: "?"}[d.DAG.Paused])
	}
	for _, problem := range slices.Concat(parsed.Errors, parsed.Warnings) {
		words = append(words, "\n"+problem.String())
	}
	return strings.Join(words, " ")
}

func TestWhatAFolderSubmits(t *testing.T) {
	t.Parallel()
	bundle := `<bundle-app xmlns="uri:oozie:bundle:0.2" name="b">
		<coordinator name="eu"><app-path>hdfs://n/a/c</app-path><configuration>` + property("from", "2026-01-05T00:00Z") + `</configuration></coordinator>
		<coordinator name="us" enabled="false"><app-path>hdfs://n/a/c</app-path></coordinator></bundle-app>`
	for name, c := range map[string]struct {
		files texts
		want  string
	}{
		"a workflow and its child": {texts{"workflow.xml": idle, "child/workflow.xml": needsDay, "other.xml": idle, "pom.xml": "<project"}, "p.child.workflow p.other p.workflow!"},
		"several applications":     {texts{"a/workflow.xml": idle, "b c/etl.xml": idle}, "p.a.workflow! p.b_c.etl!"},
		"a file by its name":       {texts{"workflow.xml": idle, "etl.xml": idle, "job.properties": "oozie.wf.application.path=hdfs://n/x/etl.xml"}, "p.etl! p.workflow"},
		"properties as XML":        {texts{"workflow.xml": idle, "sub/etl.xml": idle, "job.xml": "<configuration>" + property(job.WorkflowPath, "/x/sub/etl.xml") + "</configuration>"}, "p.sub.etl! p.workflow"},
		"a coordinator":            {texts{"workflow.xml": idle, "coordinator.xml": coordinatorOf("hdfs://n/elsewhere"), "job.properties": fromMidnight}, "p.coordinator! p.workflow"},
		"a bundle":                 {texts{"bundle.xml": bundle, "c/coordinator.xml": coordinatorOf("hdfs://n/a/c"), "c/workflow.xml": idle}, "p.bundle.eu! p.c.workflow"},
		"a coordinator left out": {
			texts{"workflow.xml": idle, "coordinator.xml": coordinatorOf("/x"), "job.properties": fromMidnight + "oozie.wf.application.path=/x"},
			"p.coordinator? p.workflow! \ncoordinator.xml:1: this is not what job.properties submits",
		},
		"one that cannot be submitted": {
			texts{"workflow.xml": idle, "coordinator.xml": coordinatorOf("/x"), "job.properties": "oozie.wf.application.path=/x"},
			"p.workflow! \ncoordinator.xml:1: this coordinator is not submitted, and cannot be: start: ${from}",
		},
		"a bundle that cannot be submitted": {
			texts{"workflow.xml": idle, "bundle.xml": bundle, "c/coordinator.xml": strings.Replace(coordinatorOf("/x"), "from", "nope", 1), "job.properties": job.WorkflowPath + "=/x"},
			"p.workflow! \nbundle.xml:1: this is not what job.properties submits",
		},
		"two environments": {
			texts{"workflow.xml": idle, "coordinator.xml": coordinatorOf("/x"), "prod.properties": fromMidnight + job.CoordinatorPath + "=/x", "test.properties": job.CoordinatorPath + "=/y"},
			"p.coordinator? p.workflow \ncoordinator.xml:1: this is not what",
		},
		"no workflow":       {texts{"coordinator.xml": coordinatorOf("hdfs://n/x"), "job.properties": fromMidnight}, "p.coordinator! \ncoordinator.xml:2: each action will fail, as there is no workflow for hdfs://n/x/workflow.xml"},
		"no coordinator":    {texts{"bundle.xml": bundle}, "\nbundle.xml:2: the coordinator eu is not scheduled, as there is no file for hdfs://n/a/c/coordinator.xml"},
		"an emptied file":   {texts{"workflow.xml": ""}, "\nworkflow.xml:1: the file holds no XML element: save it again, or remove it (E0700)"},
		"two paths":         {texts{"workflow.xml": idle, "job.properties": job.WorkflowPath + "=/a\n" + job.BundlePath + "=/b"}, "\njob.properties:2: both oozie.bundle.application.path and"},
		"the wrong kind":    {texts{"etl.xml": idle, "job.properties": job.CoordinatorPath + "=/a/etl.xml"}, "\njob.properties:1: oozie.coord.application.path names etl.xml, which begins with <workflow-app>"},
		"a reserved name":   {texts{"workflow.xml": idle, "job.properties": "\nGB=1"}, "\njob.properties:2: GB is a constant of the expression language: give the property another name (E0808)"},
		"a user by default": {texts{"workflow.xml": idle, "config-default.xml": "<configuration>\n" + property("user.name", "x") + "</configuration>"}, "\nconfig-default.xml:2: a file of defaults may not set user.name"},
		"no effect":         {texts{"workflow.xml": idle, "job.properties": "oozie.suspend.on.nodes=*"}, "p.workflow! \njob.properties:1: oozie.suspend.on.nodes has no effect"},
		"no such function":  {texts{"workflow.xml": calling("${wf:apppath()}", "")}, "p.workflow! \nworkflow.xml:2: a run fails when it evaluates this: there is no function wf:apppath here: did you mean"},
	} {
		got := outline(read(Format{}, false, c.files))
		if strings.Contains(c.want, "\n") {
			got = got[:min(len(got), len(c.want))]
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestAMissingParameterIsAnErrorOnlyInASubmission(t *testing.T) {
	t.Parallel()
	files := texts{"workflow.xml": needsDay}
	assert.Equal(t, []dag.Param{{Name: "day", Type: dag.StringParam}}, read(Format{}, false, files).Definitions[0].DAG.Params)
	assert.Contains(t, outline(read(Format{Given: job.Properties{}}, true, files)), "workflow.xml:1: the parameter day has no value")
	assert.Equal(t, "p.workflow!", outline(read(Format{Given: job.Properties{"day": "5"}}, true, files)))
}

func TestOnlyADefinitionIsAMark(t *testing.T) {
	t.Parallel()
	for file, want := range map[[2]string]bool{
		{"a/etl.xml", "<!-- licence --><w:workflow-app xmlns:w='u'><sta"}: true, {"bundle.xml", ""}: true, {"workflow.xml", "<workflow/>"}: false,
		{"pom.xml", ""}: false, {".old/workflow.xml", idle}: false, {"job.properties", ""}: false,
	} {
		assert.Equal(t, want, Format{}.Marks(file[0], func() []byte { return []byte(file[1]) }), file)
	}
}

// call returns the id and the properties of what a task of a DAG would start.
func call(t *testing.T, site Site, files texts, id models.DagID, kind models.RunKind, params dag.Values) (string, dag.Values) {
	t.Helper()
	parsed := read(Format{Site: site}, false, files)
	require.Empty(t, parsed.Errors)
	d := parsed.Definitions[slices.IndexFunc(parsed.Definitions, func(d dag.Definition) bool { return d.DAG.ID == id })].DAG
	task, now := &d.Tasks[len(d.Tasks)-1], time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	if task.SubDag == nil {
		task = &d.Tasks[0]
	}
	scope := &dag.Scope{
		DagID: id, TaskID: task.ID, Graph: dag.NewGraph(d), Params: params, Run: &models.DagRun{Key: 7, Kind: kind, TriggeredBy: "ann", CreatedAt: now, LogicalDate: now},
		Task: func(models.TaskID) (dag.TaskResult, bool, error) { return dag.TaskResult{}, false, nil },
	}
	site.DagFolder = "/dags"
	callee, err := Languages(site).Text(task.SubDag.ID, scope)
	if err != nil {
		return err.Error(), nil
	}
	properties, err := Languages(site).Params(task.SubDag, scope)
	require.NoError(t, err)
	return callee, properties
}

func TestWhereAnApplicationPathLeads(t *testing.T) {
	t.Parallel()
	const submitted = job.WorkflowPath + "=hdfs://n:8020/user/${user.name}/apps/p"
	site := Site{Paths: map[string]string{"hdfs://n:8020/shared": "/dags/common", "hdfs://n:8020/": "/mnt/data"}}
	for _, c := range []struct{ properties, appPath, want string }{
		{"", "${wf:appPath()}", "p.workflow"},
		{"", "${wf:appPath()}/child/", "p.child.workflow"},
		{"", "hdfs://n/anywhere", "p.workflow"},
		{"", "hdfs://n/anywhere/child", "p.child.workflow"},
		{"", "${wf:appPath()}/gone", "there is no workflow for app:///p/gone/workflow.xml"},
		{submitted, "hdfs://n:8020/user/ann/apps/p/workflow.xml", "p.workflow"},
		{submitted, "child/etl.xml", "p.child.etl"},
		{submitted, "/user/ann/apps/p/child/../child", "p.child.workflow"},
		{submitted, "${wf:appPath()}/../sibling", "sibling.workflow"},
		{submitted, "hdfs://n:8020/shared/mail", "common.mail.workflow"},
		{submitted, "file:///dags/p/child", "p.child.workflow"},
		{submitted, "hdfs://n:8020/far/away", "there is no workflow for hdfs://n:8020/far/away/workflow.xml"},
	} {
		files := texts{"workflow.xml": calling(c.appPath, ""), "child/workflow.xml": idle, "child/etl.xml": idle, "job.properties": c.properties}
		got, _ := call(t, site, files, "p.workflow", models.ManualRun, nil)
		assert.Equal(t, c.want, got[:min(len(got), len(c.want))], c.appPath)
	}
}

func TestTheLayersOfProperties(t *testing.T) {
	t.Parallel()
	parameters := "<parameters>" + property("a", "parameter") + property("b", "parameter") + "</parameters>"
	global := "<global><name-node>hdfs://${c}</name-node></global>"
	files := texts{
		"workflow.xml":       strings.Replace(calling("child", "<propagate-configuration/><configuration>"+property("e", "${d}+1")+"</configuration>"), "\n", parameters+global, 1),
		"config-default.xml": "<configuration>" + property("b", "default") + property("c", "default") + "</configuration>",
		"job.properties":     job.WorkflowPath + "=hdfs://n/p\nc = job\nd=job\nall=${a} ${b} ${c} ${d}", "child/workflow.xml": idle,
	}
	_, properties := call(t, Site{}, files, "p.workflow", models.ManualRun, dag.Values{"d": "run"})
	assert.Equal(t, dag.Values{
		"a": "parameter", "b": "default", "c": "job", "d": "run", "e": "run+1", "all": "parameter default job run", job.UserName: "ann",
		job.WorkflowPath: "hdfs://n/p/child", parentProperty: "0000007-300101000000000-tideway-W", globalProperty: `{"name_node":"hdfs://job"}`,
	}, properties)

	_, properties = call(t, Site{}, files, "p.workflow", models.SubRun, dag.Values{"d": "parent"})
	assert.Equal(t, "default", properties["c"], "a workflow that is called has not been submitted")
}

func TestAManualRunOfACoordinatorThatHasEndedIsItsLastAction(t *testing.T) {
	t.Parallel()
	files := texts{"workflow.xml": idle, "coordinator.xml": coordinatorOf("hdfs://n/wf"), "job.properties": fromMidnight}
	callee, properties := call(t, Site{}, files, "p.coordinator", models.ManualRun, nil)
	assert.Equal(t, "p.workflow", callee)
	assert.Equal(t, dag.Values{
		"from": "2026-01-05T00:00Z", "at": "2026-01-05T23:00Z", job.UserName: "ann",
		job.WorkflowPath: "hdfs://n/wf", job.CoordinatorPath: "app:///p", parentProperty: "p.coordinator-C@24",
	}, properties)
}

func TestTheChildOfADamagedWorkflowIsNotJudgedAsSubmitted(t *testing.T) {
	t.Parallel()
	parsed := read(Format{Given: job.Properties{}}, true, texts{"workflow.xml": strings.TrimSuffix(idle, "</workflow-app>"), "child/workflow.xml": needsDay})
	require.Len(t, parsed.Errors, 1)
	assert.Contains(t, parsed.Errors[0].String(), "(E0700)")
}

func TestABundleNamesItsCoordinators(t *testing.T) {
	t.Parallel()
	_, properties := call(t, Site{}, texts{
		"bundle.xml":      `<bundle-app xmlns="uri:oozie:bundle:0.2" name="b"><coordinator name="eu"><app-path>/a</app-path></coordinator></bundle-app>`,
		"coordinator.xml": strings.Replace(coordinatorOf("/a"), "nominalTime", "name", 1), "workflow.xml": idle, "job.properties": fromMidnight,
	}, "p.bundle.eu", models.ScheduledRun, nil)
	assert.Equal(t, "eu", properties["at"])
}

func TestAnUploadReadsNoFileOfTheServer(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "site.xml")
	require.NoError(t, os.WriteFile(file, []byte("<configuration>"+property("k", "v")+"</configuration>"), 0o600))
	for _, uri := range []string{"file://" + file, "FILE://" + file, `defaults.xml,\tfile://` + file} {
		project := dag.FileSet{Name: "p", Files: []dag.File{
			{Path: "workflow.xml", Content: []byte(idle)},
			{Path: "defaults.xml", Content: []byte("<configuration/>")},
			{Path: "job.properties", Content: []byte("oozie.default.configuration.path=" + uri)},
		}}
		assert.Empty(t, Format{}.Read(project).Errors, uri)
		project.Upload = &models.Upload{}
		assert.Contains(t, outline(Format{}.Read(project)), "there is no file for", uri)
	}
}

func TestAnEmptyDefinitionMayHaveNilContent(t *testing.T) {
	t.Parallel()
	assert.Contains(t, outline(Format{}.Read(dag.FileSet{Name: "p", Files: []dag.File{{Path: "workflow.xml"}}})), "the file holds no XML element")
}
