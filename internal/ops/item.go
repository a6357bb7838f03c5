package ops

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Item is one instance of a mapped task.
type Item struct {
	Task
	Item json.RawMessage
}

// Items lists the items of a mapped task by index, in one state unless that is "".
func (o Tasks) Items(ctx context.Context, ref TaskRef, state models.TaskState, paging Paging) (page Page[Item], err error) {
	ref.Index = Index{}
	found, err := o.findTask(ctx, ref, wholeOrItem, models.RoleRead)
	// The keys of a window are not 0, so they count from 1.
	window, cursorErr := paging.window(nil)
	if err := cmp.Or(err, cursorErr); err != nil {
		return page, err
	}
	rows, err := o.store.Tasks.Items(ctx, found.row, state, int(max(0, window.Before)), window.Limit)
	v := o.viewer(ctx)
	return turn(&paging, rows, func(row *models.TaskInstance) int { return row.MapIndex + 1 }, func(row *models.TaskInstance) Item {
		return Item{Task: v.task(row, found.task), Item: json.RawMessage(dag.Masked(row.Item))}
	}), err
}
