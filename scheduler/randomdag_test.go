package scheduler

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/models"
)

type object = map[string]any

// dice makes all the random choices of one seed.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// maybe sets a key to one of the values, one time in n.
func (d dice) maybe(o object, n int, key string, values ...any) {
	if d.oneIn(n) {
		o[key] = pick(d, values...)
	}
}

// The random DAGs. Only main has a schedule, with a tick every tickEvery until lastTick, and sub-DAGs call only leaf.
const (
	tickEvery = 20 * time.Second
	lastTick  = 2 * time.Minute
)

var randomDagIDs = []string{"main", "side", "leaf"}

var notifyOfAll = object{"when": models.Events(), "email": "ops@example.com"}

// randomFolder returns a valid file of DAGs. With selfContained, no run needs to know of another.
func (d dice) randomFolder(selfContained bool) string {
	documents := make([]string, len(randomDagIDs))
	for i, id := range randomDagIDs {
		for documents[i] == "" || len(yaml.Parse("d.yaml", []byte(documents[i]), nil).Errors) > 0 {
			text, _ := json.Marshal(d.randomDag(id, selfContained))
			documents[i] = string(text)
		}
	}
	return strings.Join(documents, "\n---\n")
}

func (d dice) randomDag(id string, selfContained bool) object {
	o := object{"id": id, "max_active_runs": 1 + d.IntN(3)}
	switch {
	case id == "main":
		o["schedule"], o["catchup"] = tickEvery.String(), true
		o["start_date"], o["end_date"] = epoch, epoch.Add(lastTick)
	case id == "side" && d.oneIn(2):
		o["schedule"] = object{"assets": "data"}
	}
	d.maybe(o, 3, "max_active_tasks", 1, 2)
	d.maybe(o, 4, "on_failure", "cancel", "finish_running")
	d.maybe(o, 6, "timeout", "30s", "2m")
	d.maybe(o, 5, "sticky", true)
	d.maybe(o, 2, "deadline", "25s")
	o["notify"] = notifyOfAll
	tasks := object{}
	for i := range 1 + d.IntN(6) {
		tasks[fmt.Sprint("t", i)] = d.randomTask(id, i, selfContained)
	}
	for name, task := range tasks {
		if task := task.(object); task["switch"] != nil {
			task["switch"] = []object{{"if": pick(d, "true", "false"), "then": childrenOf(tasks, name)[:min(1, len(childrenOf(tasks, name)))]}}
		}
	}
	o["tasks"] = tasks
	return o
}

func childrenOf(tasks object, parent string) []string {
	children := []string{}
	for i := range len(tasks) {
		edges, _ := tasks[fmt.Sprint("t", i)].(object)["depends_on"].([]object)
		for _, edge := range edges {
			if edge["task"] == parent {
				children = append(children, fmt.Sprint("t", i))
			}
		}
	}
	return children
}

func (d dice) randomTask(dagID string, index int, selfContained bool) object {
	task := d.randomKind(dagID, selfContained)
	var edges []object
	for upstream := range index {
		if d.oneIn(2) {
			edges = append(edges, object{"task": fmt.Sprint("t", upstream)})
			d.maybe(edges[len(edges)-1], 5, "when", "success", "failure", "always")
		}
	}
	task["depends_on"], task["notify"] = edges, notifyOfAll
	if index > 0 && d.oneIn(6) {
		task["teardown"] = pick[any](d, true, fmt.Sprint("t", d.IntN(index)))
	} else if d.oneIn(3) {
		task["trigger_rule"] = pick(d, dag.TriggerRules()...)
	}
	if task["switch"] == nil && task["end"] == nil && d.oneIn(5) {
		task["for_each"] = []int{1, 2, 3}[:d.IntN(4)]
		d.maybe(task, 2, "max_parallel", 1, 2)
	}
	d.maybe(task, 8, "allow_failure", true)
	d.maybe(task, 12, "if", "false", `int("x") > 0`)
	if dagID == "main" {
		d.maybe(task, 6, "produces", "data")
		if !selfContained {
			d.maybe(task, 10, "depends_on_past", true)
		}
	}
	return task
}

func (d dice) randomKind(dagID string, selfContained bool) object {
	var task object
	switch roll := d.IntN(20); {
	case roll == 0:
		return object{}
	case roll == 1:
		return object{"switch": true}
	case roll == 2:
		return object{"end": pick(d, "success", "failed")}
	case roll == 3:
		return object{"wait": pick(d, object{"delay": "7s"}, object{"approval": true}), "timeout": "40s"}
	case roll == 4 && dagID == "side" && !selfContained:
		return object{"wait": object{"dag": "main", "match": "latest", "fail_fast": d.oneIn(2)}, "timeout": "40s"}
	case roll <= 6 && dagID != "leaf" && !selfContained:
		task = object{"dag": "leaf"}
		d.maybe(task, 4, "timeout", "20s")
		return task
	case roll == 7:
		task = object{"wait": object{"command": "x"}, "every": "3s", "timeout": "30s", "on_timeout": pick(d, "fail", "skip")}
	case roll <= 9:
		task = object{"external": object{"submit": "x", "poll": "x", "cancel": "x"}, "every": "3s"}
		d.maybe(task, 3, "timeout", "15s")
	default:
		task = object{"run": "x"}
	}
	task["retries"], task["retry_delay"], task["lost_retries"] = d.IntN(3), pick(d, "0s", "4s"), d.IntN(3)
	d.maybe(task, 2, "pool", "small", "large", object{"small": 1, "large": 2}, object{"large": 3})
	d.maybe(task, 5, "max_active", 1, 2)
	d.maybe(task, 5, "queue", "special")
	d.maybe(task, 4, "priority", 5)
	return task
}

// randomFlow returns a .flow file, for what DAG files cannot say.
func (d dice) randomFlow() string {
	config := object{"failure.emails": "ops@example.com", "success.emails": "ops@example.com"}
	d.maybe(config, 2, "failure.action", "cancel_all", "finish_all_possible")
	text, _ := json.Marshal(object{"config": config, "nodes": d.randomNodes(2)})
	return string(text)
}

func (d dice) randomNodes(depth int) (nodes []object) {
	for i := range 1 + d.IntN(3) {
		node := object{"name": fmt.Sprint("n", i), "type": "command", "config": object{"command": "ok", "retries": d.IntN(2)}}
		if depth > 0 && d.oneIn(3) {
			node["type"], node["nodes"] = "flow", d.randomNodes(depth-1)
		}
		if i > 0 && !d.oneIn(3) {
			node["dependsOn"] = []string{fmt.Sprint("n", d.IntN(i)), fmt.Sprint("n", d.IntN(i))}
			d.maybe(node, 2, "condition", "all_done", "all_failed", "one_success", "one_failed", "1 == 2")
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (d dice) randomOptions() models.RunOptions {
	options := models.RunOptions{
		Priority: pick(d, 0, 0, 1, -1), MaxActiveTasks: pick(d, 0, 0, 1),
		Concurrency: pick(d, models.SideBySide, models.SideBySide, models.BehindTask, models.BehindChildren, models.BehindRun),
	}
	if d.oneIn(4) {
		options.Limits = []models.TimeLimit{{Seconds: 20, Stop: true}}
	}
	return options
}
