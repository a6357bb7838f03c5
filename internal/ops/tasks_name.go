package ops

import (
	"fmt"
	"strconv"

	"github.com/tideway-scheduler/tideway/models"
)

// TaskRef names a task of a run, or one item of it.
type TaskRef struct {
	RunRef
	TaskID models.TaskID `path:"task_id"`
	Index  Index         `query:"index" doc:"The item of a mapped task"`
}

func (r TaskRef) Name() TaskName {
	return nameOf(models.InstanceKey{TaskID: r.TaskID, MapIndex: r.Index.mapIndex()})
}

// TaskName names a task instance within its run.
type TaskName struct {
	TaskID   models.TaskID `json:"task_id"`
	MapIndex *int          `json:"map_index,omitempty"`
}

func nameOf(key models.InstanceKey) TaskName {
	if key.MapIndex == models.NoIndex {
		return TaskName{TaskID: key.TaskID}
	}
	return TaskName{TaskID: key.TaskID, MapIndex: &key.MapIndex}
}

func (n TaskName) key(run models.RunKey) models.InstanceKey {
	key := models.InstanceKey{RunKey: run, TaskID: n.TaskID, MapIndex: models.NoIndex}
	if n.MapIndex != nil {
		key.MapIndex = *n.MapIndex
	}
	return key
}

func (n TaskName) String() string { return n.key(0).Name() }

// In returns the reference to this instance in a run.
func (n TaskName) In(run RunRef) TaskRef {
	ref := TaskRef{RunRef: run, TaskID: n.TaskID}
	if n.MapIndex != nil {
		ref.Index = Index{item: *n.MapIndex, given: true}
	}
	return ref
}

// Index names one item of a mapped task. Its zero value names no item, so that it cannot be mistaken for item 0.
type Index struct {
	item  int
	given bool
}

func (i Index) Given() bool { return i.given }

func (i Index) mapIndex() int {
	if !i.given {
		return models.NoIndex
	}
	return i.item
}

func (i Index) String() string {
	if !i.given {
		return ""
	}
	return strconv.Itoa(i.item)
}

func (i Index) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

func (i *Index) UnmarshalText(text []byte) error {
	item, err := strconv.ParseUint(string(text), 10, 31)
	if err != nil {
		return fmt.Errorf("%.60q is not the number of an item, which begin with 0", text)
	}
	*i = Index{item: int(item), given: true}
	return nil
}
