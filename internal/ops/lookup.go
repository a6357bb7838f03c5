package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// findDag returns a DAG if the actor has one of the roles on its project. Every operation on a DAG begins here.
func (o *core) findDag(ctx context.Context, id models.DagID, roles ...models.Role) (*plan.DagFacts, error) {
	if err := NeedSomeone(ctx); err != nil {
		return nil, err
	}
	d, err := o.knownDag(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, o.errNoDag(ctx, id)
	}
	if err == nil {
		err = needAny(ctx, d.Dag.Project, roles...)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// knownDag reads a DAG. If the actor has no role on its project, it returns store.ErrNotFound as for an unknown id.
func (o *core) knownDag(ctx context.Context, id models.DagID) (*plan.DagFacts, error) {
	d, err := o.store.Dags.Get(ctx, id)
	if err == nil && !hasAnyRole(ctx, d.Dag.Project) {
		return nil, store.ErrNotFound
	}
	return d, err
}

func (o *core) errNoDag(ctx context.Context, id models.DagID) error {
	rows, rowsErr := o.store.Dags.List(ctx, store.DagFilter{Projects: ActorOf(ctx).Projects(models.RoleRead)})
	fileErrors, err := o.readableErrors(ctx)
	if err := cmp.Or(rowsErr, err); err != nil {
		return err
	}
	if file := dagbag.BrokenFile(fileErrors, id); file != "" {
		return refuse(NotFound, "there is no DAG %.250q, and %s had errors when it was last read: see `tideway dags errors`", id, file)
	}
	fix := dag.Suggest(id, mapRows(rows, func(row *models.Dag) models.DagID { return row.ID }))
	switch {
	case len(fileErrors) > 0:
		fix += " (some files have errors: see `tideway dags errors`)"
	case len(rows) == 0 && mayRead(ctx, models.AllProjects):
		fix += " (DAGs appear once `tideway standalone` or a scheduler has read them into this database)"
	case len(rows) == 0:
		fix += " that you may read"
	}
	return refuse(NotFound, "there is no DAG %.250q: %s", id, fix)
}

func errMissing(d *models.Dag) error {
	return refuse(Conflict, "the file of DAG %s is missing: restore %s", d.ID, d.File)
}

// foundRun holds a run, the current state of its DAG, and the compiled version of the DAG that the run uses.
type foundRun struct {
	dag   *plan.DagFacts
	run   *models.DagRun
	graph *dag.Graph
}

// view converts a row to a Run, without the details that the actor may not read. It makes no query, so it is safe
// inside a transaction. The price is that it hides the names of other DAGs unless the actor may read all projects.
func (f *foundRun) view(ctx context.Context, row *models.DagRun) Run {
	view := viewer{shows: func(id models.DagID) bool { return id == row.DagID || mayRead(ctx, models.AllProjects) }}.run(row)
	if !mayRead(ctx, f.dag.Dag.Project) {
		view.Params, view.Reason, view.Parent = maskedObject(""), "", nil
	}
	return view
}

// event returns the audit event for an action on the run, or on one of its tasks.
func (f *foundRun) event(action models.Action, task *models.InstanceKey, detail any) auditEvent {
	target := string(f.run.DagID) + " " + string(f.run.RunID)
	if task != nil {
		target += " " + task.Name()
	}
	return auditEvent{action: action, project: f.dag.Dag.Project, target: target, detail: detail}
}

func (o *core) findRun(ctx context.Context, ref RunRef, roles ...models.Role) (*foundRun, error) {
	d, err := o.findDag(ctx, ref.DagID, roles...)
	if err != nil {
		return nil, err
	}
	run, err := o.runNamed(ctx, d, ref.RunID)
	if err != nil {
		return nil, err
	}
	return o.pinnedRun(ctx, d, run)
}

func (o *core) pinnedRun(ctx context.Context, d *plan.DagFacts, run *models.DagRun) (*foundRun, error) {
	graph, err := o.store.Versions.Graph(ctx, run.Version)
	return &foundRun{dag: d, run: run, graph: graph}, refuseIfDeleted(err)
}

func (o *core) runNamed(ctx context.Context, d *plan.DagFacts, name models.RunID) (*models.DagRun, error) {
	id := d.Dag.ID
	filters := []store.RunFilter{{Dag: id, RunID: name}}
	missing := refuse(NotFound, "DAG %s has no run %.250q: give a run id from `tideway runs list %s`, a logical date, or latest", id, name, id)
	if name == latest {
		filters[0].RunID, missing = "", refuse(NotFound, "DAG %s has no runs yet", id)
	} else if first, last, notDate := parseSpan("", string(name), d.Graph.Schedule.Zone); notDate == nil {
		filters = append(filters, store.RunFilter{Dag: id, From: first, To: last}, store.RunFilter{Dag: id, From: first, To: endOfSecond(last)})
	}
	for _, filter := range filters {
		if run, err := o.store.Runs.Newest(ctx, filter); run != nil || err != nil {
			return run, err
		}
	}
	return nil, missing
}

// findNamed returns the thing with the given name, or a refusal that suggests the closest name.
func findNamed[Thing any, Name ~string](things []Thing, noun string, name Name, nameOf func(*Thing) Name) (none Thing, err error) {
	names := mapRows(things, nameOf)
	if at := slices.Index(names, name); at >= 0 {
		return things[at], nil
	}
	return none, refuse(NotFound, "there is no %s %.250q: %s", noun, name, dag.Suggest(name, names))
}

// foundTask is a task instance with its run, and with its definition in the run's version.
type foundTask struct {
	*foundRun
	task *dag.Task
	row  *models.TaskInstance
}

// indexRule tells findTask whether a mapped (for_each) task may be named as a whole, or needs the index of an item.
type indexRule bool

const (
	wholeOrItem  indexRule = false
	itemIfMapped indexRule = true
)

func (o *core) findTask(ctx context.Context, ref TaskRef, rule indexRule, roles ...models.Role) (*foundTask, error) {
	in, err := o.findRun(ctx, ref.RunRef, roles...)
	if err != nil {
		return nil, err
	}
	if err := checkTask(in.graph, ref.TaskID); err != nil {
		return nil, err
	}
	found := &foundTask{foundRun: in, task: in.graph.Task(ref.TaskID)}
	key := models.InstanceKey{RunKey: in.run.Key, TaskID: ref.TaskID, MapIndex: models.NoIndex}
	if found.row, err = o.store.Tasks.Get(ctx, key); err != nil {
		return nil, refuseIfDeleted(err)
	}
	switch items := found.row.Items; {
	case !ref.Index.given && items > 0 && rule == itemIfMapped:
		return nil, o.askForIndex(ctx, found.row)
	case !ref.Index.given:
		return found, nil
	case !found.task.Mapped():
		return nil, errNotMapped(ref.TaskID)
	case items == 0:
		return nil, refuse(NotFound, "task %s has no items: its state is %s", ref.TaskID, found.row.State)
	case ref.Index.item >= items:
		return nil, refuse(NotFound, "task %s has no item %d: give an index from 0 to %d", ref.TaskID, ref.Index.item, items-1)
	}
	key.MapIndex = ref.Index.item
	found.row, err = o.store.Tasks.Get(ctx, key)
	return found, refuseIfDeleted(err)
}

// askForIndex refuses a mapped task that was named without an index. It suggests the first failed items, since people
// usually look for those.
func (o *core) askForIndex(ctx context.Context, whole *models.TaskInstance) error {
	const named = 5
	failed, err := o.store.Tasks.Items(ctx, whole, models.TaskFailed, 0, named)
	if err != nil {
		return err
	}
	hint := ""
	if len(failed) > 0 {
		hint = ", such as that of a failed one: " + dag.Join(mapRows(failed, func(item *models.TaskInstance) string { return fmt.Sprint(item.MapIndex) }))
	}
	return invalidf("index", "task %s runs once for each item: give an index from 0 to %d%s", whole.TaskID, whole.Items-1, hint)
}

func errNotMapped(id models.TaskID) error {
	return invalidf("index", "task %s has no for_each: leave the index out", id)
}

func checkTask(graph *dag.Graph, id models.TaskID) error {
	if graph.Task(id) != nil {
		return nil
	}
	return refuse(NotFound, "DAG %s has no task %.250q: %s", graph.ID, id, dag.Suggest(id, mapRows(graph.Tasks, func(t *dag.Task) models.TaskID { return t.ID })))
}

// dagWindow checks the actor's access to a list of runs, backfills or notifications, and returns the projects and the
// page to query. If id names a DAG, it also returns that DAG's time zone.
func (o *core) dagWindow(ctx context.Context, paging *Paging, project models.ProjectName, id models.DagID) (_ store.Window, zone string, err error) {
	projects, err := scopeOf(ctx, project, models.RoleRead)
	if err == nil && id != "" {
		var d *plan.DagFacts
		if d, err = o.findDag(ctx, id, models.RoleRead); err == nil {
			zone = d.Graph.Schedule.Zone
		}
	}
	window, cursorErr := paging.window(projects)
	return window, zone, cmp.Or(err, cursorErr)
}
