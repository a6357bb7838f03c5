package azkabanapi

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// failureActions maps the values of the parameter failureAction to our policies.
var failureActions = map[string]models.OnFailure{
	"finishCurrent": models.FinishRunning, "cancelImmediately": models.CancelOthers, "finishPossible": models.FinishPossible,
}

// pipelineLevels holds the concurrency rule that matches each of Azkaban's pipeline levels, starting at level 1.
var pipelineLevels = []models.Concurrency{models.BehindTask, models.BehindChildren, models.BehindRun}

// runOptions reads the execution options of a request that starts or schedules a flow.
func (c *call) runOptions(graph *dag.Graph) (request ops.Trigger, err error) {
	options := &request.Options
	if !azkaban.SetsFailureAction(graph) || c.isTrue("failureActionOverride") {
		options.OnFailure = failureActions[c.text("failureAction")]
	}
	options.Emails = c.emails()
	if options.Concurrency, err = c.concurrency(); err != nil {
		return request, err
	}
	if options.Limits, err = c.slaRules("slaSettings"); err != nil {
		return request, err
	}
	if request.Params, err = c.flowParameters(); err != nil {
		return request, err
	}
	if list := c.text("disabled"); list != "" {
		var nodes []disabledNode
		if json.Unmarshal([]byte(list), &nodes) != nil {
			return request, malformedf("Parameter 'disabled' is not a JSON list of jobs.")
		}
		request.Skip = tasksOf(graph, "", nodes)
	}
	return request, nil
}

func (c *call) concurrency() (models.Concurrency, error) {
	switch option := c.text("concurrentOption"); {
	case option == "skip" || !c.has("concurrentOption"):
		return models.SkipIfOpen, nil
	case option != "pipeline":
		return models.SideBySide, nil
	}
	level, err := strconv.Atoi(c.text("pipelineLevel"))
	if err != nil || level < 1 || level > len(pipelineLevels) {
		return "", malformedf("Parameter 'pipelineLevel' must be 1, 2 or 3.")
	}
	return pipelineLevels[level-1], nil
}

func (c *call) addresses(name string) []string {
	return append([]string{}, strings.FieldsFunc(c.text(name), func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })...)
}

func (c *call) emails() map[models.Event][]string {
	emails := map[models.Event][]string{}
	if c.isTrue("successEmailsOverride") {
		emails[models.EventSuccess] = c.addresses("successEmails")
	}
	if to := c.addresses("failureEmails"); c.isTrue("failureEmailsOverride") {
		emails[models.EventFailure], emails[models.EventCancel], emails[models.EventFirstFailure] = to, to, to
	}
	if c.has("notifyFailureFirst") && !c.isTrue("notifyFailureFirst") {
		emails[models.EventFirstFailure] = []string{}
	}
	return emails
}

// rootNode is the name of the flow itself in runtimeProperty[node][key].
const rootNode = "ROOT"

// flowParameters reads flowOverride and runtimeProperty. Like Azkaban, it silently drops the keys that only an admin
// may set.
func (c *call) flowParameters() (ops.Params, error) {
	params, isAdmin := ops.Params{}, ops.ActorOf(c.ctx).Can(models.RoleAdmin, models.AllProjects)
	set := func(node, key, value string) {
		if azkaban.ForAdmins(key) && !isAdmin {
			return
		}
		if node != rootNode {
			key = azkaban.RuntimeParameter(node, key)
		}
		params[key], _ = json.Marshal(value) // Text always encodes.
	}
	overrides, properties := c.indexed("flowOverride"), c.indexed("runtimeProperty")
	if len(overrides) > 0 && len(properties) > 0 {
		return nil, malformedf("Parameters 'flowOverride' and 'runtimeProperty' cannot be used together.")
	}
	for key, value := range overrides {
		set(rootNode, key, value)
	}
	for index, value := range properties {
		node, key, found := strings.Cut(index, "][")
		if !found {
			return nil, malformedf("Parameter 'runtimeProperty[%s]' must be written as runtimeProperty[job][key].", index)
		}
		set(node, key, value)
	}
	return params, nil
}

// disabledNode is an item of the parameter "disabled": a job's name, or an embedded flow with its disabled children.
type disabledNode struct {
	whole    bool
	name     string
	children []disabledNode
}

func (n *disabledNode) UnmarshalJSON(text []byte) error {
	if n.whole = text[0] == '"'; n.whole {
		return json.Unmarshal(text, &n.name)
	}
	return json.Unmarshal(text, &struct {
		ID       *string         `json:"id"`
		Children *[]disabledNode `json:"children"`
	}{&n.name, &n.children})
}

// tasksOf returns the tasks that the nodes disable. It ignores names that the flow does not have.
func tasksOf(graph *dag.Graph, prefix string, nodes []disabledNode) (tasks []models.TaskID) {
	for _, node := range nodes {
		switch id := azkaban.TaskID(prefix + node.name); {
		case graph.Task(id) == nil:
		case node.whole:
			tasks = append(tasks, id)
		default:
			tasks = append(tasks, tasksOf(graph, prefix+node.name+dag.MemberSeparator, node.children)...)
		}
	}
	return tasks
}

// disabledJobs lists the tasks in skip in the nested format of the parameter "disabled".
func disabledJobs(graph *dag.Graph, tasks []int, skip []models.TaskID) []any {
	list := []any{}
	for _, i := range tasks {
		if name := azkaban.NodeName(&graph.Tasks[i]); slices.Contains(skip, graph.Tasks[i].ID) {
			list = append(list, name)
		} else if children := disabledJobs(graph, graph.Members(i), skip); len(children) > 0 {
			list = append(list, object{"id": name, "children": children})
		}
	}
	return list
}

// executionOptions describes the options of a schedule as Azkaban's executionOptions object, for a reply.
func executionOptions(graph *dag.Graph, chosen ops.Trigger) object {
	options := &chosen.Options
	success, ownSuccess := options.Emails[models.EventSuccess]
	failure, ownFailure := options.Emails[models.EventFailure]
	first, ownFirst := options.Emails[models.EventFirstFailure]
	described := object{
		"failureAction": map[models.OnFailure]string{
			models.FinishRunning: "FINISH_CURRENTLY_RUNNING", models.CancelOthers: "CANCEL_ALL", models.FinishPossible: "FINISH_ALL_POSSIBLE",
		}[graph.OnFailureOf(&models.DagRun{Options: *options})],
		"failureActionOverridden": options.OnFailure != "" && azkaban.SetsFailureAction(graph),
		"successEmails":           append([]string{}, success...), "successEmailsOverridden": ownSuccess,
		"failureEmails": append([]string{}, failure...), "failureEmailsOverridden": ownFailure,
		"notifyOnFirstFailure": !ownFirst || len(first) > 0, "notifyOnLastFailure": false,
		"concurrentOption": "ignore", "pipelineLevel": nil, "pipelineExecutionId": nil, "queueLevel": 0,
		"disabledJobs": disabledJobs(graph, topLevel(graph), chosen.Skip), "slaOptions": slaSettings(graph, options.Limits),
		"mailCreator": "default", "memoryCheck": true,
	}
	if level := slices.Index(pipelineLevels, options.Concurrency); level >= 0 {
		described["concurrentOption"], described["pipelineLevel"] = "pipeline", level+1
	} else if options.Concurrency == models.SkipIfOpen {
		described["concurrentOption"] = "skip"
	}
	maps.Copy(described, describeParameters(chosen.Params))
	return described
}

func describeParameters(params ops.Params) object {
	own, byNode := ops.Params{}, map[string]ops.Params{}
	for name, value := range params {
		index, isRuntime := strings.CutPrefix(strings.TrimSuffix(name, "]"), "runtimeProperty[")
		node, key, found := strings.Cut(index, "][")
		if !isRuntime || !found {
			own[name] = value
			continue
		}
		if byNode[node] == nil {
			byNode[node] = ops.Params{}
		}
		byNode[node][key] = value
	}
	return object{"flowParameters": own, "runtimeProperties": byNode}
}
