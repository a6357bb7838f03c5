package yaml

import (
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	defaultRetryDelay = 5 * time.Minute
	defaultPriority   = 1
	defaultBackoff    = 2
	maxBackoff        = 100
)

// taskDraft holds a task that is being read, with the file positions that the checks across tasks need for errors.
type taskDraft struct {
	*dag.Task
	scope *scope
	key   *node
	// edgesAt holds the YAML node of each edge in Upstream, in the same order, so that errors can point at an edge.
	edgesAt []*node
	// lacksEdges is set when a dependency could not be read.
	lacksEdges    bool
	switchTargets []placed[models.TaskID]
	targetAt      *node
	poolUses      []dag.PoolUse
	reads         []taskRead
}

func newTask(id models.TaskID) dag.Task {
	return dag.Task{
		ID: id, Rule: dag.AllSuccess, Priority: defaultPriority, Queue: models.DefaultQueue,
		Retry: dag.Retry{Delay: defaultRetryDelay, LostLimit: dag.DefaultLostLimit},
	}
}

func (t *taskDraft) setCommand(c dag.Command) { t.Commands = []dag.Command{c} }

// setRetries takes an explicit 0 to mean that the work must never be repeated, even after a worker is lost.
// lost_retries is read later, and so overrides that.
func (t *taskDraft) setRetries(limit int) {
	if t.Retry.Limit = limit; limit == 0 {
		t.Retry.LostLimit = 0
	}
}

// kindKeys say what a task does. A task has at most one of them.
var kindKeys = []string{"run", "wait", "dag", "switch", "external", "sql", "http", "email", "fs", "spark", "hive", "pig", "sqoop", "mapreduce", "distcp", "java", "ssh", "end"}

var taskShape = shape{expected: `a mapping of task keys, as in "run: ./load.sh"`, keys: taskKeys.infos}

// taskKeys defines the keys of a task. They are read in this order, which matters: first the keys that change how
// templates are read, then the keys that give the task's kind, then the keys that adjust that kind.
var taskKeys = newTable("a task", adviseInTask,
	define("template", "false leaves {{ }} alone.", boolean,
		func(t *taskDraft, v bool) { t.scope.literal = !v }),
	define("shell", "The program that runs the task's scripts. bash by default.", shellForm,
		func(t *taskDraft, v []string) { t.scope.shell = v }).onlyFor(hasScript),

	define("run", "A script, or a list of a program and its arguments.", commandForm,
		(*taskDraft).setCommand).calledElsewhere("bash_command", "command", "cmd", "cmds", "script", "bash"),
	define("wait", "Something to wait for, without holding a worker.", waitForm, (*taskDraft).setWait).calledElsewhere("sensor"),
	define("dag", "Another DAG to run.", subDagForm, (*taskDraft).setSubDag).calledElsewhere("trigger_dag_id", "subdag"),
	define("switch", "Cases that choose among the tasks that depend on this one.", switchForm, (*taskDraft).setSwitch).calledElsewhere("branch"),
	define("external", "A job that runs elsewhere.", object("a mapping with submit and poll", externalKeys), (*taskDraft).setExternal),
	define("sql", "Statements to run on a database.", sqlStep, (*taskDraft).setCommand),
	define("http", "An HTTP request.", httpStep, (*taskDraft).setCommand),
	define("email", "A mail to send.", emailStep, (*taskDraft).setCommand),
	define("fs", "Operations on files.", fsStep, (*taskDraft).setCommand),
	define("spark", "An application for spark-submit.", sparkTask, (*taskDraft).setTool).calledElsewhere("spark_submit", "pyspark"),
	define("hive", "Statements for the Hive CLI, or for beeline.", hiveTask, (*taskDraft).setTool).calledElsewhere("beeline", "hive2", "hql"),
	define("pig", "A Pig script.", pigTask, (*taskDraft).setTool),
	define("sqoop", "A Sqoop command.", sqoopTask, (*taskDraft).setTool),
	define("mapreduce", "A MapReduce job: a jar, streaming or pipes.", mapReduceTask, (*taskDraft).setTool).calledElsewhere("hadoop", "streaming"),
	define("distcp", "A copy within or between clusters.", distCpTask, (*taskDraft).setTool),
	define("java", "A Java program.", javaTask, (*taskDraft).setTool),
	define("ssh", "A command on another host.", sshTask, (*taskDraft).setTool),
	define("end", "Ends the run with this result.", oneOf(words(models.RunSuccess, models.RunFailed)),
		func(t *taskDraft, v models.RunState) { t.End = &dag.End{Result: v} }),

	define("message", "With end: why the run ended.", inPlanner(textTemplate), func(t *taskDraft, v dag.Expr) {
		if t.End != nil {
			t.End.Message = v
		}
	}).onlyFor(isEnd),
	define("every", "The pause between two checks or polls. 1m by default, and 10s for a job on YARN.", period, func(t *taskDraft, v time.Duration) {
		if t.Wait != nil {
			t.Wait.Every = v
		} else if t.External != nil {
			t.External.Every = v
		}
	}).onlyFor(polls).calledElsewhere("poke_interval", "poll_interval", "interval"),
	define("on_timeout", "What a wait's timeout does to the task.", oneOf([]choice[bool]{{"fail", false}, {"skip", true}}),
		func(t *taskDraft, skip bool) {
			if t.Wait != nil {
				t.Wait.SkipOnTimeout = skip
			}
		}).onlyFor(isWait),
	define("timeout", "How long one attempt may take. 7d for a wait by default, except for until and delay.", period,
		func(t *taskDraft, v time.Duration) { t.Timeout = v }).onlyFor(takesTime).calledElsewhere("execution_timeout"),

	define("description", "What the task is for.", text,
		func(t *taskDraft, v string) { t.Description = v }).calledElsewhere("doc", "doc_md"),
	define("group", "A heading under which the task is shown.", text,
		func(t *taskDraft, v string) { t.Group = v }).calledElsewhere("task_group", "task_group_name"),
	defineWith("depends_on", "The tasks that come before this one.", edgesForm.shape,
		readEdges).calledElsewhere("dependencies", "upstream", "upstream_task_ids", "needs", "after", "depends", "requires"),
	defineWith("teardown", "true, or the id of a setup task: the task cleans up, even when the run is stopped.",
		shape{expected: "true, or the id of the setup task", scalar: dag.StringParam}, readTeardown),
	define("trigger_rule", "Which results of its upstream tasks let the task run.", oneOf(words(dag.TriggerRules()...)),
		func(t *taskDraft, v dag.TriggerRule) { t.Rule = v }).onlyFor(hasTriggerRule),
	define("if", "A condition. When it is false the task is skipped.", condition,
		func(t *taskDraft, v dag.Expr) { t.If = v }).calledElsewhere("condition", "when"),
	define("depends_on_past", "Whether the task waits for its own success in the previous run.", boolean,
		func(t *taskDraft, v bool) { t.DependsOnPast = v }),
	define("allow_failure", "Whether a failure counts as a success for later tasks and the run.", boolean,
		func(t *taskDraft, v bool) { t.AllowFailure = v }).calledElsewhere("continue_on_error", "continue-on-error", "ignore_errors"),
	define("for_each", "A list, or a template that gives one. The task runs once for each item.", itemsForm,
		func(t *taskDraft, v dag.Expr) { t.ForEach = v }).onlyFor(repeatable).calledElsewhere("expand", "with_items", "loop", "matrix"),
	define("max_parallel", "How many items may be active at once.", limit,
		func(t *taskDraft, v int) { t.MaxParallel = v }).onlyFor(mapped).calledElsewhere("max_active_tis_per_dagrun"),

	define("retries", "How many more attempts follow a failure.", integer(0, maxCount),
		(*taskDraft).setRetries).onlyFor(takesTime).calledElsewhere("retry", "max_retries"),
	define("retry_delay", "The pause before a retry. 5m by default.", durationFrom(0),
		func(t *taskDraft, v time.Duration) { t.Retry.Delay = v }).onlyFor(takesTime).calledElsewhere("retry_delay_sec"),
	define("retry_backoff", "true to double the pause after each failure, or another factor.",
		scalar(shape{expected: "true, false or a factor from 1 to 100", scalar: dag.StringParam}, parseBackoff),
		func(t *taskDraft, v float64) { t.Retry.Backoff = v }).onlyFor(takesTime).calledElsewhere("retry_exponential_backoff"),
	define("max_retry_delay", "The longest pause that retry_backoff leads to.", period,
		func(t *taskDraft, v time.Duration) { t.Retry.MaxDelay = v }).onlyFor(takesTime),
	define("lost_retries", "How many more attempts follow the loss of a worker. 2 by default, and 0 with retries: 0.", integer(0, maxCount),
		func(t *taskDraft, v int) { t.Retry.LostLimit = v }).onlyFor(onWorker),

	defineWith("pool", "A pool, or a mapping of pools to the slots that the task takes.",
		shape{expected: "a pool's name, or a mapping of names to slots", scalar: dag.StringParam, values: &limit.shape},
		readPools).onlyFor(onWorker).calledElsewhere("pools"),
	define("priority", "Tasks with more go first. 1 by default.", integer(-maxCount, maxCount),
		func(t *taskDraft, v int) { t.Priority = v }).calledElsewhere("priority_weight"),
	define("queue", "The queue whose workers may run the task.", name[models.QueueName](),
		func(t *taskDraft, v models.QueueName) { t.Queue = v }).onlyFor(onWorker),
	define("max_active", "How many instances of the task may be active at once, across runs.", limit,
		func(t *taskDraft, v int) { t.MaxActive = v }).onlyFor(onWorker).calledElsewhere("max_active_tis_per_dag", "task_concurrency"),

	define("env", "Environment variables. $NAME is expanded.", envForm,
		func(t *taskDraft, v dag.Env) { t.Env = v }).onlyFor(onWorker).merged(mergeEnv).calledElsewhere("environment", "env_vars"),
	define("cwd", "The working directory: absolute, or within the copy of the DAG's folder.", envTemplate,
		func(t *taskDraft, v dag.Expr) { t.Cwd = v }).onlyFor(onWorker).calledElsewhere("working_dir", "workdir", "dir"),
	define("run_as", "The user of the worker's host that runs the task.", textTemplate,
		func(t *taskDraft, v dag.Expr) { t.RunAs = v }).onlyFor(onWorker).calledElsewhere("run_as_user", "user"),
	define("leftovers", "What becomes of processes that outlive the task's command. By default they are killed, and it fails.",
		oneOf([]choice[dag.Leftovers]{{"fail", dag.FailOnLeftovers}, {"wait", dag.AwaitLeftovers}, {"kill", dag.KillLeftovers}}),
		func(t *taskDraft, v dag.Leftovers) { t.Leftovers = v }).onlyFor(hasCommand),
	define("produces", "The assets that the task's success updates.", listOf("a list of assets", asset),
		func(t *taskDraft, v []models.AssetName) { t.Produces = distinct(v) }).calledElsewhere("outlets"),
	defineWith("notify", "Whom to tell of the task.", notifyForm.shape,
		func(r *reader, t *taskDraft, f field) { t.Notify = r.readNotify(f, t.Task) }).calledElsewhere("notifications", "alerts"),
)

func parseBackoff(text string) (float64, bool) {
	if truth, isBool := parseBool(text); isBool {
		if truth {
			return defaultBackoff, true
		}
		return 0, true
	}
	factor, ok := parseDecimal(text)
	return factor, ok && 1 <= factor && factor <= maxBackoff
}

func readPools(r *reader, t *taskDraft, f field) {
	claim := func(at *node, slots int) {
		if pool, ok := name[models.PoolName]().read(r, field{at, f.name}); ok {
			claim := models.PoolClaim{Pool: pool, Slots: slots}
			t.Pools, t.poolUses = append(t.Pools, claim), append(t.poolUses, dag.PoolUse{PoolClaim: claim, At: at.at()})
		}
	}
	if f.kind == scalarNode {
		claim(f.node, 1)
	}
	for _, e := range f.entries {
		if e.value.isBlank() {
			claim(e.key, 1)
		} else if slots, ok := limit.read(r, field{e.value, "the slots of " + clip(e.key.text)}); ok {
			claim(e.key, slots)
		}
	}
	slices.SortFunc(t.Pools, func(a, b models.PoolClaim) int { return strings.Compare(string(a.Pool), string(b.Pool)) })
}

var (
	itemsShape   = shape{expected: "a list, or a template that gives one", scalar: dag.StringParam, items: &anyShape}
	literalItems = freeData(itemsShape, asWritten)
	// The template of for_each cannot use item, since it is what gives the items.
	itemsForm = scoped(nonBlank(form[dag.Expr]{itemsShape, readItems}),
		func(names *template.Names) { names.Planner, names.Mapped = true, false })
)

func readItems(r *reader, f field) (dag.Expr, bool) {
	name := f.text[:max(0, strings.IndexAny(f.text, ".["))]
	switch {
	case len(f.items) > dag.MaxItems:
		r.errorf(f.node, "for_each lists %d items: use at most %d, by giving each item more of the work", len(f.items), dag.MaxItems)
		return dag.Expr{}, false
	case f.kind == listNode:
		return literalItems.convert(r, f)
	case hasTemplate(f.text):
		return r.compileShared(f.node, "items", template.CompileValue)
	case name == "tasks" || name == "params" || name == "vars":
		r.errorf(f.node, `for_each takes a template, not a bare expression: write "{{ %.80s }}"`, f.text)
		return dag.Expr{}, false
	default:
		return template.LiteralData([]dag.Value{asWritten(f.node)}), true
	}
}
