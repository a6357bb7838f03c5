package azkaban

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
	"github.com/tideway-scheduler/tideway/models"
)

// layersOf collects the layers of properties of the scope's job.
func (s Site) layersOf(scope *dag.Scope) (jobplan.Layers, error) {
	graph := scope.Graph
	at, _ := graph.Index(scope.TaskID)
	parameters, runtime := splitParameters(scope.Params)
	levelOf := func(task *dag.Task) (jobplan.Embedded, error) {
		outputs, err := outputsOf(scope, parentsOf(task)...)
		return jobplan.Embedded{ParentOutputs: outputs, Node: graph.Tables[taskPrefix+string(task.ID)], Runtime: runtime[task.ID]}, err
	}
	task := &graph.Tasks[at]
	own, err := levelOf(task)
	if err != nil {
		return jobplan.Layers{}, err
	}
	layers := jobplan.Layers{
		Server: s.Properties, Folder: folderProperties(graph, path.Clean(task.Cwd.Source)), FlowConfig: graph.Tables[configTable], Parameters: parameters,
		ParentOutputs: own.ParentOutputs, Job: jobplan.Properties{"type": task.Type}, Runtime: own.Runtime, Eager: s.Eager,
	}
	maps.Copy(layers.Job, own.Node)
	for block := range graph.BlocksAround(at) {
		level, err := levelOf(&graph.Tasks[block])
		if err != nil {
			return jobplan.Layers{}, err
		}
		layers.Enclosing = slices.Insert(layers.Enclosing, 0, level)
	}
	return layers, nil
}

func parentsOf(task *dag.Task) (ids []models.TaskID) {
	for _, edge := range task.Upstream {
		ids = append(ids, edge.From)
	}
	return ids
}

func folderProperties(graph *dag.Graph, dir string) jobplan.Properties {
	properties := jobplan.Properties{}
	if dir != "." {
		properties = folderProperties(graph, path.Dir(dir))
	}
	maps.Copy(properties, graph.Tables[folderPrefix+dir])
	return properties
}

// splitParameters separates a run's flow parameters from its runtime properties, whose names RuntimeParameter makes.
func splitParameters(params dag.Values) (parameters jobplan.Properties, runtime map[models.TaskID]jobplan.Properties) {
	const root = "ROOT"
	runtime = map[models.TaskID]jobplan.Properties{root: {}}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		id, key := root, name
		if rest, ok := strings.CutPrefix(name, "runtimeProperty["); ok && strings.Contains(rest, "][") {
			id, key, _ = strings.Cut(strings.TrimSuffix(rest, "]"), "][")
		}
		task := TaskID(id)
		if runtime[task] == nil {
			runtime[task] = jobplan.Properties{}
		}
		runtime[task][key], _ = dag.FormatValue(params[name]) // A value decoded from JSON always formats.
	}
	return runtime[root], runtime
}

// runInfo collects the facts about the scope's run and attempt that become the job's built-in azkaban.* properties.
func (s Site) runInfo(scope *dag.Scope) jobplan.RunInfo {
	run, graph, upload := scope.Run, scope.Graph, scope.Graph.Tables[uploadTable]
	at, _ := graph.Index(scope.TaskID)
	task := &graph.Tasks[at]
	// A project in the DAG folder has no upload, so its version and time of change do not parse, and stay zero.
	version, _ := strconv.Atoi(upload["version"])
	changed, _ := time.Parse(time.RFC3339Nano, upload["at"])
	info := jobplan.RunInfo{
		Project: upload["project"], ProjectID: ProjectID(models.ProjectName(upload["project"])),
		ProjectVersion: max(1, version), ChangedBy: upload["by"], ChangedAt: changed,
		Flow: graph.Name, ExecutionID: int64(run.Key), User: SubmitUser(graph, run.TriggeredBy), Source: executionSource(run),
		UUID:  uuid.NewSHA1(uuid.Nil, fmt.Append(nil, run.DagID, run.Key, run.CreatedAt.UnixMicro())).String(),
		Start: s.jobClock(run, *cmp.Or(run.StartedAt, &run.CreatedAt)),
		JobID: NodeName(task), Attempt: scope.Try - 1, Root: cmp.Or(scope.Dir, "/project"), Folder: task.Cwd.Source, ServerURL: s.URL,
	}
	if task.Within != "" {
		info.NestedPath = NestedID(graph, task)
	}
	for _, edge := range task.Upstream {
		info.InNodes = append(info.InNodes, NodeName(graph.Task(edge.From)))
	}
	for _, link := range graph.Children(at) {
		info.OutNodes = append(info.OutNodes, NodeName(&graph.Tasks[link.To]))
	}
	stem := fmt.Sprintf("_job.%d.%s", run.Key, dag.SanitizeName(string(task.ID)))
	info.LogFile, info.AttachmentFile, info.MetadataFile = path.Join(info.Root, stem+".log"), path.Join(info.Root, stem+".attach"), stem+".meta"
	return info
}

func executionSource(run *models.DagRun) string {
	switch {
	case run.Backfill != 0:
		return "backfill"
	case run.Kind == models.ScheduledRun:
		return "schedule"
	default:
		return "adhoc"
	}
}

// jobClock returns the time that the jobs of a run see: the logical date for a backfill or a run that was given a date,
// and the actual time otherwise.
func (s Site) jobClock(run *models.DagRun, actual time.Time) time.Time {
	// A run that was triggered without a date has its creation time as its logical date, give or take a minute.
	dated := run.Kind != models.ScheduledRun && run.LogicalDate.Sub(run.CreatedAt).Abs() > time.Minute
	if dated || run.Backfill != 0 {
		actual = run.LogicalDate
	}
	return actual.In(s.Zone)
}
