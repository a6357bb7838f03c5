package plan

import (
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// conditionsPerPass bounds the items whose `if` one pass evaluates, so that a long list does not hold up other runs.
const conditionsPerPass = 1000

// mapping holds the items of a mapped task.
type mapping struct {
	// items holds the instances by index. After a clear it may end with unused items from an earlier, longer list.
	items []*instance
	// itemsLeft counts the unfinished live items, and inFlight counts the items that count towards max_parallel.
	itemsLeft, inFlight int
	// mostRetries is the highest number of retries of any live item.
	mostRetries int
	// throttled holds the items that max_parallel keeps pending.
	throttled indexedHeap[*instance, byIndex]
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

// expand gives a mapped task an instance for each element of its list.
func (s *State) expand(t *task) {
	whole := &t.whole
	elements, err := s.listOf(whole)
	if err != nil {
		// The task's `if` may exist to skip it when there is no list, so a false condition wins over the error.
		if holds, failed := evaluate(s, whole, t.If, dag.Languages.Bool); t.If.IsZero() || failed != nil || holds {
			s.failToStart(whole, fmt.Errorf("for_each: %w", err))
		} else {
			s.conditionHolds(whole)
		}
		return
	}
	if len(elements) == 0 {
		s.finish(whole, models.TaskSkipped, models.Causef("its for_each list is empty"))
		return
	}

	s.markStarted(whole)
	s.setState(whole, models.TaskRunning)
	s.edit(whole).Items = len(elements)
	for i, element := range elements {
		item := t.instance(i)
		reset(s.edit(item))
		item.row.Item = element
		t.countItem(models.TaskPending, +1)
		item.markForReview(s)
	}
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
	if ti.task.atMaxParallel() {
		ti.task.throttled.add(ti)
		return
	}
	if !ti.task.If.IsZero() {
		if s.thisPass.itemConditions++; s.thisPass.itemConditions > conditionsPerPass {
			s.setAlarm(ti, s.now)
			return
		}
	}
	if s.conditionHolds(ti) {
		s.begin(ti)
	}
}

// releaseNextItem lets one throttled item start if max_parallel allows. The review of that item releases the next.
func (s *State) releaseNextItem(t *task) {
	if !t.throttled.empty() && !t.atMaxParallel() {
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
