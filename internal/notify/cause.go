package notify

import (
	"context"
	"errors"
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// ellipsis stands for text that is left out.
const ellipsis = "..."

// cause returns the text of the cause for the message. The cause of a failed attempt may quote private data, as its log
// may, so that data is included only if the rule also sends log lines.
func (d *delivery) cause(ctx context.Context) string {
	cause := d.row.FullCause.ShownTo(func(id models.DagID) bool { return d.mayName(ctx, id) })
	words := cause.Redacted()
	if d.row.Attempt == nil || d.row.Event == models.EventApproval || d.rule.LogLines > 0 {
		words = cause.String()
	}
	return fmt.Sprintf("%.*s", models.MaxCauseLength, words)
}

// mayName reports whether the notification may name a DAG. The author of an upload chooses where its notifications go,
// so those must not tell of another project's DAGs.
func (d *delivery) mayName(ctx context.Context, id models.DagID) bool {
	own, err := d.Store.Dags.Get(ctx, d.row.DagID)
	if err != nil || !own.Dag.Uploaded {
		return err == nil
	}
	other, err := d.Store.Dags.Get(ctx, id)
	return errors.Is(err, store.ErrNotFound) && id != models.AnyDag || err == nil && other.Dag.Project == own.Dag.Project
}
