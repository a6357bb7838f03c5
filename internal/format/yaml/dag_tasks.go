package yaml

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// cannotBeDefault reports whether a task key makes sense only for a single task.
func cannotBeDefault(name string) bool {
	return slices.Contains(kindKeys, name) || name == "depends_on" || name == "teardown"
}

func defaultsShape() shape {
	keys := slices.DeleteFunc(slices.Clone(taskKeys.infos), func(k keyInfo) bool { return cannotBeDefault(k.name) })
	return shape{expected: `a mapping of task keys, as in "retries: 2"`, keys: keys}
}

// readDefaults checks the task defaults once, whether or not any task uses them. Their templates are checked later,
// with each task.
func readDefaults(r *reader, d *dagDraft, f field) {
	shared := f.without(func(e entry) bool { return cannotBeDefault(e.key.text) })
	for _, e := range f.entries {
		switch {
		case !cannotBeDefault(e.key.text) || e.value.isNull():
		case e.key.text == "email" && e.value.kind != mappingNode:
			r.errorf(e.key, `"email" cannot be a default: to be told of failures, write notify: {email: ADDRESS}`)
		default:
			r.errorf(e.key, "%q cannot be a default: write it on each task, or share it with an anchor and <<", e.key.text)
		}
	}
	outer := r.scope
	r.scope = &scope{unchecked: true}
	failed := taskKeys.read(r, &taskDraft{Task: &dag.Task{}, scope: r.scope}, shared)
	r.scope = outer
	d.defaults = shared.without(func(e entry) bool { return !taskKeys.has(e.key.text) || slices.Contains(failed, e.key.text) })
}

func readTasks(r *reader, d *dagDraft, f field) {
	if len(f.entries) > maxTasks {
		r.errorf(f.node, "the DAG has %d tasks: use at most %d, by splitting it or with for_each", len(f.entries), maxTasks)
		return
	}
	if d.defaults != nil && !r.countValues(f.node, len(f.entries)*d.defaults.size) {
		return
	}
	d.DAG.Tasks = make([]dag.Task, len(f.entries))
	drafts := make([]taskDraft, len(f.entries))
	applicable := map[trait]*node{}
	for i, e := range f.entries {
		if r.stopped() {
			d.DAG.Tasks = d.DAG.Tasks[:i]
			r.errorCount++
			return
		}
		r.validName(e.key, "the task id")
		d.DAG.Tasks[i] = newTask(models.TaskID(e.key.text))
		drafts[i] = taskDraft{Task: &d.DAG.Tasks[i], scope: r.scope, key: e.key}
		if e.value.isNull() {
			e.value = e.value.derive(mappingNode)
		}
		if own, ok := shaped(taskShape).read(r, field{e.value, "task " + clip(e.key.text)}); ok {
			r.readTask(&drafts[i], own.node, d.defaults, applicable)
		} else {
			drafts[i].lacksEdges = true
		}
	}
	d.notePlaces(drafts)
	r.checkGraph(dag.NewGraph(d.DAG), drafts)
}

// readTask reads a task's own keys, merged with the defaults. applicable caches, for each set of traits, the defaults
// that apply to a task with those traits.
func (r *reader) readTask(t *taskDraft, own, defaults *node, applicable map[trait]*node) {
	traits := r.traitsOf(own, defaults)
	r.warnOfBlankKind(own)
	for _, e := range own.entries {
		if lacking := taskKeys.lacks(e.key.text, traits); lacking != 0 && !e.value.isNull() {
			r.errorf(e.key, "%q has no meaning here, as %s: remove it", e.key.text, whyLacking[lacking])
		}
	}
	keys := own.without(func(e entry) bool { return taskKeys.lacks(e.key.text, traits) != 0 })
	if defaults != nil {
		if applicable[traits] == nil {
			applicable[traits] = defaults.without(func(e entry) bool {
				// The timeout under `defaults` is meant for commands and would cut a wait short, so waits ignore it.
				return taskKeys.lacks(e.key.text, traits) != 0 || (e.key.text == "timeout" && traits&isWait != 0)
			})
		}
		keys = taskKeys.inherit(applicable[traits], keys)
	}

	s := r.scope
	s.names.Mapped, s.literal, s.shell, s.reads = traits&mapped != 0, false, nil, nil
	failed := taskKeys.read(r, t, keys)
	t.reads = s.reads
	if r.inspector != nil && len(failed) == 0 {
		r.inspectTask(t, keys)
	}
	t.lacksEdges = t.lacksEdges || slices.Contains(failed, "depends_on") || slices.Contains(failed, "teardown")
}

// warnOfBlankKind warns if a task does nothing only because the key of its kind was left empty.
func (r *reader) warnOfBlankKind(own *node) {
	var blank *node
	for _, e := range own.entries {
		if slices.Contains(kindKeys, e.key.text) {
			if !e.value.isNull() {
				return
			}
			blank = e.key
		}
	}
	if blank != nil {
		r.warnf(blank, "%q is empty, so this task does nothing: give it a value, or remove it", blank.text)
	}
}

// notePlaces records where tasks name pools and other DAGs, for the checks across files.
func (d *dagDraft) notePlaces(tasks []taskDraft) {
	for i := range tasks {
		t := &tasks[i]
		d.PoolUses = append(d.PoolUses, t.poolUses...)
		if t.targetAt == nil {
			continue
		}
		if d.TargetsAt == nil {
			d.TargetsAt = map[models.TaskID]dag.Position{}
		}
		d.TargetsAt[t.ID] = t.targetAt.at()
	}
	d.PoolUses = distinct(d.PoolUses)
}
