package worker

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/models"
)

// scope returns what the attempt's templates can read. Other tasks, variables and secrets are read only when named.
func (a *attempt) scope(ctx context.Context) (*dag.Scope, error) {
	query := func(call func(context.Context) error) error { return a.persist(ctx, call) }
	secrets := &secret.Lookup{Store: a.DB.Secrets, Keys: a.Keys, Dag: a.Run.DagID, Masker: a.mask, Query: query}
	scope, err := a.DB.Tasks.Scope(a.Run, a.Graph, a.AttemptKey, a.Item, secrets, query)
	if err != nil {
		return nil, err
	}
	if a.task.External != nil || a.Phase == models.PhaseCheck {
		scope.Outputs, err = dag.OpenValues(secrets, a.Outputs)
	}
	scope.Secret = secrets.Secret
	scope.HoldsSecret = func(text string) bool { return a.mask.Text(text) != text }
	scope.WriteFile = func(content []byte) (string, error) { return a.space.WriteFile("file", content) }
	return scope, err
}
