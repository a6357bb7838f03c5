package el

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

// Constants are defined in every workflow, so no property may have one of their names.
var Constants = map[string]Value{
	"KB": int64(1 << 10), "MB": int64(1 << 20), "GB": int64(1 << 30), "TB": int64(1 << 40), "PB": int64(1 << 50),
	"MINUTES": int64(1), "HOURS": int64(60), "DAYS": int64(1440),
	"RECORDS": "org.apache.hadoop.mapred.Task$Counter", "MAP_IN": "MAP_INPUT_RECORDS", "MAP_OUT": "MAP_OUTPUT_RECORDS",
	"REDUCE_IN": "REDUCE_INPUT_RECORDS", "REDUCE_OUT": "REDUCE_OUTPUT_RECORDS", "GROUPS": "REDUCE_INPUT_GROUPS",
}

// WorkflowJob holds the state of a workflow run that expressions can read. It is passed to a step as JSON.
type WorkflowJob struct {
	ID string `json:"id"`
	// Name may hold expressions.
	Name       string         `json:"name"`
	Run        int            `json:"run"`
	Properties job.Properties `json:"properties"`
	// Nodes holds the results of finished nodes by name. It may leave out the nodes that NodesReadBy does not return.
	Nodes         map[string]NodeResult `json:"nodes,omitempty"`
	LastErrorNode string                `json:"last_error,omitempty"`
	// Callback is what wf:callback returns: a URL by which the action's job may report its end, or "".
	Callback string `json:"-"`
	// Budget limits the work of the expressions that the planner evaluates. It is nil elsewhere.
	Budget *dag.Budget `json:"-"`
}

// NodeResult is the result of a finished node. An empty field reads as null.
type NodeResult struct {
	Transition     string `json:"transition,omitempty"`
	ErrorCode      string `json:"error_code,omitempty"`
	ErrorMessage   string `json:"error_message,omitempty"`
	Data           Map    `json:"data,omitempty"`
	ExternalID     string `json:"external_id,omitempty"`
	TrackerURI     string `json:"tracker_uri,omitempty"`
	ExternalStatus string `json:"external_status,omitempty"`
}

const lastErrorNode = "wf:lastErrorNode"

// nodeFunctions are the functions whose argument is the name of a node.
var nodeFunctions = map[string]func(NodeResult) Value{
	"wf:transition":           func(n NodeResult) Value { return orNull(n.Transition) },
	"wf:errorCode":            func(n NodeResult) Value { return orNull(n.ErrorCode) },
	"wf:errorMessage":         func(n NodeResult) Value { return orNull(n.ErrorMessage) },
	"wf:actionData":           func(n NodeResult) Value { return n.Data },
	"wf:actionExternalId":     func(n NodeResult) Value { return orNull(n.ExternalID) },
	"wf:actionTrackerUri":     func(n NodeResult) Value { return orNull(n.TrackerURI) },
	"wf:actionExternalStatus": func(n NodeResult) Value { return orNull(n.ExternalStatus) },
}

// Unavailable are the functions that need Hadoop's classes and always fail. Why gives the cause and the fix.
var Unavailable = map[string]struct {
	params int
	Why    string
}{
	"hadoop:counters": {1, "the counters of Hadoop jobs are not kept: print the number in an action with <capture-output/>, and use wf:actionData"},
	"hadoop:conf":     {2, "the cluster's settings are not read: set the value as a property"},
	"hcat:exists":     {1, "the Hive metastore is not asked: test the partition's folder with fs:exists"},
}

func orNull(text string) Value {
	if text == "" {
		return nil
	}
	return text
}

// NodesReadBy returns the nodes whose results the texts can read. all is true if they may read any node.
func NodesReadBy(texts ...string) (nodes []string, all bool) {
	for _, text := range texts {
		for _, call := range Calls(text) {
			if call.Name == lastErrorNode {
				return nil, true
			}
			if nodeFunctions[call.Name] == nil || len(call.Args) == 0 {
				continue
			}
			name, literal := call.Args[0].(Literal)
			if !literal {
				return nil, true
			}
			nodes = append(nodes, ToText(name.Value))
		}
	}
	return nodes, false
}

// Env returns the job's variables and functions, plus further functions such as those of fs:.
func (j *WorkflowJob) Env(further Functions) *Env {
	env := NewEnv(j.Properties).With(Constants)
	env.Budget = j.Budget
	property := func(name string) Value { return orNull(j.Properties.Get(name)) }
	maps.Copy(env.Functions, Functions{
		"wf:id": Constant(j.ID), "wf:run": Constant(int64(j.Run)), lastErrorNode: Constant(orNull(j.LastErrorNode)),
		"wf:appPath": Constant(property(job.WorkflowPath)), "wf:user": Constant(property(job.UserName)),
		"wf:conf":     OfText(func(name string) (Value, error) { return property(name), nil }),
		"wf:group":    Constant(orNull(cmp.Or(j.Properties.Get("oozie.job.acl"), j.Properties.Get("group.name")))),
		"wf:callback": OfText(func(string) (Value, error) { return j.Callback, nil }),
	})
	for name, read := range nodeFunctions {
		env.Functions[name] = OfText(func(node string) (Value, error) { return read(j.Nodes[node]), nil })
	}
	for name, function := range Unavailable {
		env.Functions[name] = Function{Params: make([]Type, function.params), Call: func(Args) (Value, error) {
			return nil, fmt.Errorf("%s works only within Oozie's server, since here %s", name, function.Why)
		}}
	}
	maps.Copy(env.Functions, further)
	// Evaluate the name before adding wf:name, so that the name cannot refer to itself.
	name, err := Evaluate(j.Name, env)
	if err != nil {
		name = j.Name
	}
	env.Functions["wf:name"] = Constant(name)
	return env
}
