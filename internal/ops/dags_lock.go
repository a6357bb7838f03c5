package ops

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/tideway-scheduler/tideway/models"
)

// ErrLocked is matched by the refusal of a run, a backfill or a schedule of a locked DAG. That is an *Error with a Lock.
var ErrLocked = errors.New("the DAG is locked")

// NewLock asks for a DAG to be locked.
type NewLock struct {
	Reason string `json:"reason,omitempty" doc:"Told to whoever is refused"`
}

// Lock keeps a DAG from getting new runs and schedules. Locking it again replaces the reason.
func (o Dags) Lock(ctx context.Context, id models.DagID, request NewLock) (Dag, error) {
	d, err := o.findDag(ctx, id, models.RoleAdmin)
	if err == nil {
		err = checkRemark("reason", request.Reason)
	}
	if err != nil {
		return Dag{}, err
	}
	d.Dag.Lock = &models.Lock{By: ActorOf(ctx).Name, At: o.store.Now(), Reason: strings.TrimSpace(request.Reason)}
	entry := auditEvent{action: "dag.lock", project: d.Dag.Project, target: string(id), detail: d.Dag.Lock.Reason}
	return o.dagView(d), refuseIfDeleted(o.store.Dags.Lock(audited(ctx, entry), id, *d.Dag.Lock))
}

// Unlock lifts a DAG's lock, if it has one.
func (o Dags) Unlock(ctx context.Context, id models.DagID) (Dag, error) {
	d, err := o.findDag(ctx, id, models.RoleAdmin)
	if err != nil {
		return Dag{}, err
	}
	d.Dag.Lock = nil
	return o.dagView(d), refuseIfDeleted(o.store.Dags.Unlock(audited(ctx, auditEvent{action: "dag.unlock", project: d.Dag.Project, target: string(id)}), id))
}

// checkRemark bounds a text that lists and messages repeat.
func checkRemark(field, text string) error {
	const longest = 2048
	if length := utf8.RuneCountInString(text); length > longest {
		return invalidf(field, "the %s has %d characters: use at most %d", field, length, longest)
	}
	return nil
}
