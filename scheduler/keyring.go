package scheduler

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/secret"
)

// readKeys reads the keys afresh if the facts hold a sealed value, which a worker may have encrypted with a key that
// is new. It is done ahead of the pass, since the planner does no I/O.
func (p *passes) readKeys(ctx context.Context, facts *plan.Facts) error {
	if !facts.AnySealed() {
		return nil
	}
	retired, err := p.Store.Secrets.RetiredKeys(ctx)
	if err == nil {
		p.keyring = p.Keys.Keyring(retired)
	}
	return err
}

func (p *passes) newVault() dag.Vault {
	return secret.Vault{Keyring: &p.keyring, Masker: &secret.Masker{}}
}
