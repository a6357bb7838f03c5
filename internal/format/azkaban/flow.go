package azkaban

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// The flow parameters that set a run's number of threads, its priority and its worker.
const (
	threadsParameter  = "flow.num.job.threads"
	priorityParameter = "flowPriority"
	executorParameter = "useExecutor"
	defaultPriority   = 5
)

// These are the keys of a compiled flow's Tables of properties. A prefix is followed by a task's id or a folder's path.
const (
	uploadTable  = "upload"
	configTable  = "config"
	taskPrefix   = "task "
	folderPrefix = "folder "
)

// flowCompiler compiles one flow to a DAG.
type flowCompiler struct {
	*projectCompiler
	*dag.DAG
	root    *project.Flow
	sources map[string]bool
	// needsWorker caches the result of addTable for each table.
	needsWorker map[string]bool
}

func (c *projectCompiler) compile(flow *project.Flow) dag.Definition {
	d := &flowCompiler{projectCompiler: c, root: flow, sources: map[string]bool{}, needsWorker: map[string]bool{}, DAG: &dag.DAG{
		ID: DagID(c.files.Name, flow.ID), Syntax: Syntax,
		Schedule: c.scheduleOf(flow), Overlap: models.SkipIfOpen, Sticky: true, OnFailure: failurePolicy(flow.FailureAction),
		MaxActiveRuns: c.site.MaxConcurrentRuns, MaxActiveTasks: c.site.MaxConcurrentJobs, Timeout: c.site.MaxRunTime,
		Params: paramsOf(flow), Notify: c.mailRules(flow), Tasks: []dag.Task{},
		ForeignDAG: dag.ForeignDAG{
			Name: flow.ID, OpenParams: true,
			OptionParams: dag.OptionParams{MaxActiveTasks: threadsParameter, Worker: executorParameter, Priority: priorityParameter, UsualPriority: defaultPriority},
			Tables:       map[string]map[string]string{uploadTable: c.describeUpload()},
		},
	}}
	// Tideway does not wait for trigger dependencies, so the schedule would start the flow before its data is there.
	d.Paused = flow.Trigger != nil && flow.Trigger.HasDependencies
	d.addTable(configTable, flow.Config)
	d.addNodes(flow, nil)
	return dag.Definition{DAG: d.DAG, At: flow.At, Sources: slices.Sorted(maps.Keys(d.sources))}
}

func failurePolicy(action project.FailureAction) models.OnFailure {
	switch action {
	case project.CancelAll:
		return models.CancelOthers
	case project.FinishPossible:
		return ""
	default:
		return models.FinishRunning
	}
}

func (c *projectCompiler) scheduleOf(flow *project.Flow) (spec timetable.Spec) {
	if zone := c.site.Zone.String(); zone != "UTC" {
		spec.Zone = zone
	}
	if flow.Trigger != nil {
		spec.Quartz, spec.Catchup = flow.Trigger.Cron, timetable.CatchupNone
	}
	return spec
}

func paramsOf(flow *project.Flow) (params []dag.Param) {
	for _, name := range slices.Sorted(maps.Keys(flow.Parameters)) {
		value, _ := dag.EncodeValue(flow.Parameters[name].Value) // Encoding strings cannot fail.
		params = append(params, dag.Param{Name: name, Type: dag.StringParam, Default: value})
	}
	return params
}

func (c *projectCompiler) describeUpload() map[string]string {
	info := map[string]string{"project": string(c.files.Name)}
	if upload := c.files.Upload; upload != nil {
		info["version"], info["by"], info["at"] = strconv.Itoa(upload.Number), string(upload.CreatedBy), upload.CreatedAt.UTC().Format(time.RFC3339Nano)
	}
	return info
}

// addTable stores properties in the DAG's Tables, unless the name is already there. It reports whether they hold a
// callback or a variable. Even a noop job then needs a worker, to send the callback or check the variable.
func (f *flowCompiler) addTable(name string, properties project.Properties) bool {
	needs, stored := f.needsWorker[name]
	if stored || len(properties) == 0 {
		return needs
	}
	for key, property := range properties {
		f.bytes += len(key) + len(property.Value)
		needs = needs || strings.Contains(property.Value, "$") || strings.HasPrefix(key, "job.notification.")
	}
	f.Tables[name], f.needsWorker[name] = properties.Values(), needs
	return needs
}

// mailRules reads the mail addresses of a flow: from its config in Flow 2.0, and from its last job in Flow 1.0.
func (c *projectCompiler) mailRules(flow *project.Flow) []dag.Notify {
	properties := flow.Config
	if at := slices.IndexFunc(flow.Nodes, func(n *project.Node) bool { return n.Name == flow.ID && path.Ext(n.At.File) == ".job" }); at >= 0 {
		properties = flow.Nodes[at].Inherited.Merged()
		maps.Copy(properties, flow.Nodes[at].Own)
	}
	lists := jobplan.Properties{}
	for _, key := range []string{"success.emails", "failure.emails", "notify.emails"} {
		lists[key] = c.validAddresses(key, properties[key])
	}
	success, failure := jobplan.Recipients(lists)
	return slices.Concat(dag.MailTo(success, models.EventSuccess), dag.MailTo(failure, models.EventFirstFailure, models.EventFailure, models.EventCancel))
}

// validAddresses drops invalid addresses with a warning, since a single bad address would fail the mail for everyone.
func (c *projectCompiler) validAddresses(key string, list project.Property) string {
	var valid []string
	for _, address := range java.SplitList(list.Value) {
		switch {
		case strings.Contains(address, "${"):
			c.report(&c.Warnings, list.At, "variables are not expanded in %s, so %.60q gets no mail: write the address itself", key, address)
		case mail.CheckAddresses(key, address) != nil:
			c.report(&c.Warnings, list.At, "%.60q in %s is no address, and gets no mail: write name@example.com, with commas between several", address, key)
		default:
			valid = append(valid, address)
		}
	}
	return strings.Join(valid, ",")
}
