package yaml

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

const defaultMaxActiveRuns = 16

// dagDraft holds a DAG that is being read, with the values that later keys and checks need.
type dagDraft struct {
	*dag.Definition
	zone *time.Location
	// defaults holds the valid keys under `defaults`. It may be nil.
	defaults *node
	// required holds the keys of the parameters that have no default.
	required []*node
}

func newDAG(id models.DagID) *dag.DAG {
	return &dag.DAG{
		Syntax: "yaml", ID: id,
		Schedule: timetable.Spec{Seed: string(id)}, MaxActiveRuns: defaultMaxActiveRuns,
	}
}

func newDagDraft(definition *dag.Definition) *dagDraft {
	return &dagDraft{Definition: definition, zone: time.UTC}
}

var dagKeys = newTable("a DAG", adviseInDAG,
	define("id", "The DAG's name. By default the file's path, less its extension, with . for /.", dagID,
		func(*dagDraft, models.DagID) {}).calledElsewhere("dag_id", "name"),
	define("description", "What the DAG is for.", text,
		func(d *dagDraft, v string) { d.DAG.Description = v }).calledElsewhere("doc_md", "doc"),
	define("owner", "Who looks after the DAG.", text,
		func(d *dagDraft, v string) { d.DAG.Owner = v }),
	define("tags", "Labels to find the DAG by.", listOf("a list of tags", text),
		func(d *dagDraft, v []string) { d.DAG.Tags = distinct(v) }).merged(concatLists),
	define("paused", "Whether the DAG is paused when it is first seen.", boolean,
		func(d *dagDraft, v bool) { d.DAG.Paused = v }).calledElsewhere("is_paused_upon_creation"),

	define("schedule", "When runs start: a cron, a preset, a duration, a list of crons, quartz or assets.", scheduleForm,
		(*dagDraft).setSchedule).calledElsewhere("schedule_interval", "timetable", "cron"),
	define("timezone", "The IANA zone of the schedule and of dates. UTC by default.", checked("a time zone", timetable.LoadZone),
		func(d *dagDraft, v *time.Location) { d.zone, d.DAG.Schedule.Zone = v, v.String() }).calledElsewhere("tz"),
	defineWith("start_date", "The earliest logical date of a scheduled run.", dateShape, readStartDate),
	defineWith("end_date", "The latest logical date of a scheduled run. Without a time it includes the whole day.", dateShape, readEndDate),
	define("skip_dates", "Days on which the schedule does not fire.", listOf("a list of dates", checked(dateShape.expected, parseDay)),
		func(d *dagDraft, v []string) { d.DAG.Schedule.SkipDates = distinct(v) }).calledElsewhere("holidays"),
	define("catchup", "Which missed ticks get a run.", oneOf([]choice[timetable.Catchup]{
		{"false", timetable.CatchupDowntime}, {"latest", timetable.CatchupLatest}, {"true", timetable.CatchupAll},
	}), func(d *dagDraft, v timetable.Catchup) { d.DAG.Schedule.Catchup = v }),
	define("logical_date", "Which end of its data interval names a run.", oneOf([]choice[timetable.LogicalDate]{
		{"fire_time", timetable.FireTime}, {"interval_start", timetable.IntervalStart},
	}), func(d *dagDraft, v timetable.LogicalDate) { d.DAG.Schedule.LogicalDate = v }),

	defineWith("params", "The inputs of a run, each a default value or a mapping that describes it.", paramsShape,
		readParams).merged(mergeByKey).calledElsewhere("parameters"),
	define("max_active_runs", "How many runs may be open at once. 16 by default.", limit,
		func(d *dagDraft, v int) { d.DAG.MaxActiveRuns = v }),
	define("max_active_tasks", "How many tasks of one run may be active at once.", limit,
		func(d *dagDraft, v int) { d.DAG.MaxActiveTasks = v }).calledElsewhere("concurrency"),
	define("timeout", "How long a run may take.", period,
		func(d *dagDraft, v time.Duration) { d.DAG.Timeout = v }).calledElsewhere("dagrun_timeout"),
	define("overlap", "What becomes of a tick while max_active_runs are open.", oneOf([]choice[models.Concurrency]{
		{"queue", models.SideBySide}, {"skip", models.SkipIfOpen}, {"latest", models.KeepLatest},
	}), func(d *dagDraft, v models.Concurrency) { d.DAG.Overlap = v }),
	define("on_failure", "What becomes of the other tasks once one has failed.", oneOf([]choice[models.OnFailure]{
		{"finish_possible", ""}, {"finish_running", models.FinishRunning}, {"cancel", models.CancelOthers},
	}), func(d *dagDraft, v models.OnFailure) { d.DAG.OnFailure = v }),
	define("sticky", "Whether the tasks of a run stay on one worker, in one directory.", boolean,
		func(d *dagDraft, v bool) { d.DAG.Sticky, d.DAG.SharesFiles = v, v }),
	define("deadline", "When a run should have ended: a duration from its fire time, or a time of day. It only alerts.", deadlineForm,
		func(d *dagDraft, v dag.TimeLimit) { d.DAG.TimeLimits = []dag.TimeLimit{v} }).calledElsewhere("sla"),
	defineWith("notify", "Whom to tell of runs, and of the retries and approvals of all tasks.", notifyForm.shape,
		func(r *reader, d *dagDraft, f field) { d.DAG.Notify = r.readNotify(f, nil) }).merged(concatLists).calledElsewhere("notifications", "alerts"),

	define("env", "Environment variables of every task. $NAME is expanded.", envForm,
		func(d *dagDraft, v dag.Env) { d.DAG.Env = v }).merged(mergeEnv).calledElsewhere("environment"),
	define("files", "What is copied for each attempt: globs, and !globs to leave out.",
		withPlace(listOf("a list of globs", checked("a glob", parseGlob))), (*dagDraft).setFiles),
	defineWith("defaults", "Task keys for every task to which they apply.", defaultsShape(),
		readDefaults).merged(taskKeys.inherit).calledElsewhere("default_args"),
	defineWith("tasks", "The tasks, by id.", shape{expected: `a mapping of ids to tasks, as in "extract: {run: ./extract.sh}"`, values: &taskShape},
		readTasks).calledElsewhere("steps", "jobs"),
)

func isExtension(key *node) bool { return strings.HasPrefix(key.text, "x-") }

// readDAG fills in a definition from a DAG's document, merged with the keys that it inherits from the defaults files.
func (r *reader) readDAG(definition *dag.Definition, own *node, defaults []*Defaults) {
	root := own.without(func(e entry) bool { return isExtension(e.key) })
	inherited := own.derive(mappingNode)
	for _, file := range defaults {
		r.errors.add(file.errors...)
		if file.root != nil {
			inherited = dagKeys.inherit(inherited, file.root)
		}
	}
	if root = dagKeys.inherit(inherited, root); !r.countValues(own, root.size) {
		return
	}

	d := newDagDraft(definition)
	r.scope = newScope(root)
	r.scope.source = own.source
	failed := dagKeys.read(r, d, root)
	if len(d.DAG.Tasks) == 0 && !slices.Contains(failed, "tasks") {
		r.errorf(own, `the DAG has no tasks: add one under "tasks", as in "hello: {run: echo hello}"`)
	}
	r.checkSchedule(d, root)
	if len(failed) == 0 {
		r.checkEvents(d.DAG)
	}
}

func parseGlob(text string) (string, error) {
	switch pattern := strings.TrimPrefix(text, "!"); {
	case path.IsAbs(pattern):
		return "", fmt.Errorf("%.60q is absolute: write it relative to the DAG's folder", text)
	case hasTemplate(pattern):
		return "", errors.New("the same files are copied for every run: remove the {{ }}")
	case pattern == "" || !doublestar.ValidatePattern(pattern):
		return "", fmt.Errorf(`%.60q is not a glob: write it like "sql/**/*.sql", and close every [ and {`, text)
	}
	return text, nil
}

func (d *dagDraft) setFiles(patterns placed[[]string]) {
	d.DAG.Files, d.FilesAt = patterns.value, patterns.node.at()
	// In a compiled DAG an empty list means all files, so "files: []" becomes a pattern that excludes all.
	if len(patterns.node.list()) == 0 {
		d.DAG.Files = []string{"!**"}
	}
}
