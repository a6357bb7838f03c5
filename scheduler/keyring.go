package scheduler

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/secret"
)

// readKeys reloads the keys if the facts hold an encrypted value, since a worker may have used a key that is new. It
// runs before the pass, because the planner does no I/O.
func (p *passLoop) readKeys(ctx context.Context, facts *plan.Facts) error {
	if !facts.AnySealed() {
		return nil
	}
	retired, err := p.Store.Secrets.RetiredKeys(ctx)
	if err == nil {
		p.keyring = p.Keys.Keyring(retired)
	}
	return err
}

func (p *passLoop) newSealer() dag.Sealer {
	return secret.Sealer{Keyring: &p.keyring, Masker: &secret.Masker{}}
}
