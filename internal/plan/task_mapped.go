package plan

import (
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// mapping holds the items of a mapped task.
type mapping struct {
	// items holds the instances by index. After a clear it may end with unused items from an earlier, longer list.
	items []*instance
	// itemsLeft counts the unfinished live items, and inFlight counts the items that count towards max_parallel.
	itemsLeft, inFlight int
	// mostRetries is the highest number of retries of any live item.
	mostRetries int
	// throttled holds the items that max_parallel, or the limit on what a DAG holds, keeps pending.
	throttled indexedHeap[*instance, byIndex]
	// elements is the task's list while its items are being written, and written counts those that are.
	elements []models.JSON
	written  int
	// overLimit is the error of an item that has passed a limit, or nil.
	overLimit error
}

type byIndex struct{}

func (byIndex) before(a, b *instance) bool    { return a.row.MapIndex < b.row.MapIndex }
func (byIndex) index(ti *instance) *heapIndex { return &ti.inThrottled }

// instance returns the task's instance with this index. It creates any missing items up to that index.
func (t *task) instance(index int) *instance {
	if index == models.NoIndex {
		return &t.whole
	}
	for r := t.whole.run; len(t.items) <= index; {
		t.items = append(t.items, &instance{run: r, task: t, row: newInstance(r.row.Key, t.ID, len(t.items))})
	}
	return t.items[index]
}

func (t *task) liveItems() []*instance { return t.items[:t.whole.row.Items] }

func (t *task) each(yield func(*instance) bool) bool {
	if !yield(&t.whole) {
		return false
	}
	for _, item := range t.items {
		if !yield(item) {
			return false
		}
	}
	return true
}

func (m *mapping) countItem(state models.TaskState, sign int) {
	if state.Finished() {
		return
	}
	m.itemsLeft += sign
	if state != models.TaskPending && state != models.TaskUpForRetry {
		m.inFlight += sign
	}
}

// expand gives a mapped task an instance for each element of its list. The items of a long list are written over several
// passes. They are ignored until the task's row counts them, so a scheduler that takes over meanwhile starts afresh.
func (s *State) expand(t *task) {
	whole := &t.whole
	if t.elements == nil && !s.prepareItems(t) {
		return
	}
	for t.written < len(t.elements) {
		item := t.items[t.written]
		s.setOutputs(item, "")
		reset(s.edit(item))
		item.row.Item = t.elements[t.written]
		s.spend(whole.run, stepsToStore(item.row.Item))
		if t.written++; t.written < len(t.elements) && s.allowanceIsSpent(whole.run) {
			whole.run.postponed.add(whole)
			return
		}
	}
	s.markStarted(whole)
	s.setState(whole, models.TaskRunning)
	s.edit(whole).Items, t.elements, t.written = len(t.elements), nil, 0
	for _, item := range t.liveItems() {
		t.countItem(models.TaskPending, +1)
		item.markForReview(s)
	}
}

// prepareItems evaluates the list of a mapped task, and makes room for its items. If there are to be none, it finishes
// the task and returns false.
func (s *State) prepareItems(t *task) bool {
	whole := &t.whole
	elements, err := s.listOf(whole)
	more := t.loadOf(elements)
	if err == nil {
		err = s.checkRoom(whole.run, more)
	}
	if err != nil {
		// The task's `if` may exist to skip it when there is no list, so a false condition wins over the error.
		if holds, failed := evaluate(s, whole, t.If, dag.Languages.Bool); t.If.IsZero() || failed != nil || holds {
			s.failToStart(whole, fmt.Errorf("for_each: %w", err))
		} else {
			s.conditionHolds(whole)
		}
		return false
	}
	if len(elements) == 0 {
		s.finish(whole, models.TaskSkipped, models.Causef("its for_each list is empty"))
		return false
	}
	whole.run.hold(more)
	t.elements = elements
	t.instance(len(elements) - 1)
	return true
}

// loadOf returns how much more the task holds once elements have replaced those of an earlier list.
func (t *task) loadOf(elements []models.JSON) load {
	more := load{instances: max(0, len(elements)-len(t.items))}
	for i, element := range elements {
		if more.bytes += len(element); i < len(t.items) {
			more.bytes -= len(t.items[i].row.Item)
		}
	}
	return more
}

func (s *State) listOf(ti *instance) ([]models.JSON, error) {
	value, err := evaluate(s, ti, ti.task.ForEach, dag.Languages.Value)
	if err != nil {
		return nil, err
	}
	list, ok := value.([]dag.Value)
	if !ok {
		fix := "give it a list"
		if text, isText := value.(string); isText && strings.HasPrefix(strings.TrimSpace(text), "[") {
			fix = "pass it through fromJSON(), or write the outputs as one JSON object"
		} else if isText {
			fix = `make a list of it, as with split(x, ",")`
		}
		return nil, models.Quotef("%.200s gives %s, not a list: %s", ti.task.ForEach.Source, dag.Describe(value), fix)
	}
	if len(list) > dag.MaxItems {
		return nil, fmt.Errorf("the list has %d items, and the limit is %d: give each item a batch", len(list), dag.MaxItems)
	}
	// Encoding is charged here, since the list may yet be refused.
	s.spend(ti.run, dag.Steps(len(list))*stepsPerRow/100)
	elements := make([]models.JSON, len(list))
	for i := range list {
		if elements[i], err = dag.EncodeValue(list[i]); err == nil {
			elements[i], err = s.sealerOf(ti.run).Seal(elements[i])
		}
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return elements, nil
}

func (t *task) atMaxParallel() bool { return t.MaxParallel > 0 && t.inFlight >= t.MaxParallel }

func (s *State) considerItem(ti *instance) {
	switch {
	case ti.task.atMaxParallel() || s.waitsForRoom(ti.task):
		ti.task.throttled.add(ti)
	case ti.task.overLimit != nil && !ti.retrying():
		s.failToStart(ti, ti.task.overLimit)
	case s.conditionHolds(ti):
		s.begin(ti)
	}
}

// releaseNextItem lets one throttled item start if there is room for it. The review of that item releases the next.
func (s *State) releaseNextItem(t *task) {
	if !t.throttled.empty() && !t.atMaxParallel() && !s.waitsForRoom(t) {
		t.throttled.pop().markForReview(s)
	}
}

// finishMapped gives a mapped task its result once every item has one.
func (s *State) finishMapped(t *task) {
	if t.itemsLeft > 0 {
		return
	}
	var results resultCounts
	for _, item := range t.liveItems() {
		results.add(item.row.State)
	}
	switch count := t.whole.row.Items; {
	case results.failed > 0:
		s.finish(&t.whole, models.TaskFailed, models.Causef("%d of its %d items failed", results.failed, count))
	case results.cancelled > 0:
		s.finish(&t.whole, models.TaskCancelled, models.Causef("%d of its %d items were cancelled", results.cancelled, count))
	case results.skipped == count:
		s.finish(&t.whole, models.TaskSkipped, models.Causef("all its items were skipped"))
	default:
		s.finish(&t.whole, models.TaskSuccess, nil)
	}
}
