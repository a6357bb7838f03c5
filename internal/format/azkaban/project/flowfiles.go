package project

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// nodeKeys are the keys of a node, and of the top of a .flow file.
var nodeKeys = []string{"name", "type", "config", "dependsOn", "condition", "nodes", "trigger"}

// readFlowFiles reads a Flow 2.0 project.
func (r *reader) readFlowFiles(projectFiles, flowFiles []dag.File) {
	// Of several .project files, Azkaban reads the one nearest the root.
	marker := slices.MinFunc(projectFiles, func(a, b dag.File) int {
		return cmp.Compare(strings.Count(a.Path, "/"), strings.Count(b.Path, "/"))
	})
	for _, file := range projectFiles {
		if file.Path != marker.Path && path.Dir(file.Path) == path.Dir(marker.Path) {
			r.errors.addf(DuplicateProjectFile, dag.Position{File: file.Path, Line: 1}, "the folder already has %s: keep only one .project file", marker.Path)
		}
	}
	r.checkVersion(marker)
	for _, file := range flowFiles {
		if r.overLimit {
			return
		}
		if d, top, ok := r.loadYAML(file, InvalidFlowFile); ok {
			d.readFlowFile(top)
		}
	}
}

func (r *reader) checkVersion(file dag.File) {
	d, top, ok := r.loadYAML(file, InvalidFlowVersion)
	if !ok {
		return
	}
	version := d.mapping(top, "the file")["azkaban-flow-version"]
	if version.isNull() {
		r.errors.addf(InvalidFlowVersion, top.at, `the file gives no version: write the line "azkaban-flow-version: 2.0"`)
	} else if number, err := strconv.ParseFloat(version.node.Value, 64); err != nil || number != 2 || version.node.ShortTag() != "!!float" {
		r.errors.addf(InvalidFlowVersion, version.at, "azkaban-flow-version is not the number 2.0: write 2.0, without quotes")
	}
}

func (y yamlFile) readFlowFile(top yamlValue) {
	fields := y.fields(top, "a flow", nodeKeys...)
	if fields == nil && !top.isNull() {
		return
	}
	flow := &Flow{ID: nameOf(y.file), At: top.at, Config: y.properties(fields["config"], "config")}
	flow.Trigger = y.readTrigger(fields["trigger"])
	y.ignoreKeys(fields, "at the top of a file: move it into a node", "dependsOn", "condition")
	y.readFlow(flow, fields["nodes"], (*PropertyStack)(nil).push(flow.Config))
}

func (y yamlFile) ignoreKeys(fields map[string]yamlValue, where string, keys ...string) {
	for _, key := range keys {
		if !fields[key].isNull() {
			y.warnings.addf(Ignored, fields[key].at, "%s has no effect %s", key, where)
		}
	}
}

// readFlow fills in a flow and adds it to the project. keys are the properties that its jobs inherit.
func (y yamlFile) readFlow(flow *Flow, nodes yamlValue, keys *PropertyStack) {
	y.flows = append(y.flows, flow)
	flow.Files = []string{y.file}
	flow.Parameters = parameterDefaults(flow.Config)
	flow.FailureAction = y.failureAction(flow.Config["failure.action"])
	switch {
	case nodes.isNull():
		y.errors.addf(InvalidFlowFile, flow.At, `flow %.250q has no nodes: list its jobs below "nodes:"`, flow.ID)
	case nodes.node.Kind == yaml.SequenceNode && len(nodes.node.Content) == 0:
		y.warnings.addf(NoFlows, nodes.at, "flow %.250q has no jobs: add some, or delete it", flow.ID)
	}
	g := newGraph(fmt.Sprintf("flow %.250q", flow.ID))
	for _, item := range y.list(nodes, "nodes") {
		if !y.countJob(item.at) {
			return
		}
		if v := y.readNode(flow, item, keys); v != nil {
			y.addVertex(g, v)
		}
	}
	y.link(g)
	y.checkConditionOrder(g)
	for _, v := range g.vertices {
		flow.Nodes = append(flow.Nodes, v.Node)
	}
	sortNodes(flow.Nodes)
}

func (y yamlFile) failureAction(property Property) FailureAction {
	switch action := FailureAction(strings.ToLower(strings.TrimSpace(property.Value))); action {
	case FinishRunning, CancelAll, FinishPossible:
		return action
	case "":
	default:
		y.warnings.addf(Ignored, property.At, "failure.action %.60q is unknown, so %s applies: use %s or %s",
			property.Value, FinishRunning, dag.Join([]FailureAction{FinishRunning, CancelAll}), FinishPossible)
	}
	return FinishRunning
}

// readNode reads one item of a flow's nodes. It returns nil if the node has no usable name.
func (y yamlFile) readNode(flow *Flow, item yamlValue, inherited *PropertyStack) *vertex {
	fields := y.fields(item, "a node", nodeKeys...)
	if fields == nil && !item.isNull() {
		return nil
	}
	node := &Node{Name: y.trimmedText(fields["name"], "name"), Type: y.trimmedText(fields["type"], "type"), At: item.at, Dir: "."}
	switch {
	case node.Name == "":
		y.errors.addf(InvalidFlowFile, item.at, `this node has no name: add "name: ..."`)
		return nil
	case len([]rune(node.Name)) > dag.MaxNameLength:
		// The name is repeated in the id of every flow nested below it, so it must be bounded.
		y.errors.addf(TooLarge, fields["name"].at, "the name has more than %d characters: shorten it", dag.MaxNameLength)
		return nil
	case node.Type == "":
		y.errors.addf(MissingType, item.at, `job %q has no type: add a line such as "type: command" beside its name`, node.Name)
	}
	node.Own = y.properties(fields["config"], "config")
	node.Own["type"] = Property{Value: node.Type, At: fields["type"].at}
	v := &vertex{Node: node}
	for _, name := range y.list(fields["dependsOn"], "dependsOn") {
		v.dependOn(y.text(name, "this dependency"))
	}
	y.setCondition(node, y.text(fields["condition"], "condition"))
	y.ignoreKeys(fields, "in a node: move it to the top of the file", "trigger")

	keys := inherited.push(node.Own)
	if node.Type == FlowType {
		node.FlowID = flow.ID + ":" + node.Name
		y.readFlow(&Flow{ID: node.FlowID, Nested: true, At: node.At, Config: node.Own}, fields["nodes"], keys)
		return v
	}
	y.ignoreKeys(fields, `in a job: write "type: flow" to run them`, "nodes")
	y.checkJob(node, keys)
	return v
}
