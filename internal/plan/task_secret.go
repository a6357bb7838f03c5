package plan

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// UseVaults lets expressions read the true values of sealed outputs, items and parameters. Until then they read them
// masked, which will do only for a State whose plans are not written.
func (s *State) UseVaults(newVault func() dag.Vault) { s.newVault = newVault }

// vaultOf returns the vault that knows the secrets in all that the run's expressions have read. Whatever is stored of
// their values or errors must pass through it.
func (s *State) vaultOf(r *run) dag.Vault {
	if s.newVault == nil {
		return dag.MaskingVault{}
	}
	if r.vault == nil {
		r.vault = s.newVault().For(r.row.DagID)
	}
	return r.vault
}

// adoptOutputs returns the outputs of a sub-DAG's run as the run that started it stores them.
func (s *State) adoptOutputs(r *run, child models.DagID, outputs models.JSON) (models.JSON, error) {
	if !dag.IsSealed(outputs) {
		return outputs, nil
	}
	opened, err := s.vaultOf(r).For(child).Open(outputs)
	if err != nil {
		return "", err
	}
	return s.vaultOf(r).Seal(opened)
}

// message evaluates a text that is for people.
func (s *State) message(ti *instance, e dag.Expr) (string, error) {
	text, err := evaluate(s, ti, e, dag.Languages.Text)
	return s.vaultOf(ti.run).Message(text), err
}

// AnySealed reports whether a key may be needed to plan from the facts.
func (f *Facts) AnySealed() bool {
	inAttempt := func(a models.Attempt) bool { return dag.IsSealed(a.Outputs) }
	inInstance := func(row models.TaskInstance) bool { return dag.IsSealed(row.Outputs) || dag.IsSealed(row.Item) }
	inRun := func(r RunFacts) bool {
		return dag.IsSealed(r.Run.Params) || slices.ContainsFunc(r.Instances, inInstance) || slices.ContainsFunc(r.Attempts, inAttempt)
	}
	inAnswer := func(a Answer) bool {
		return slices.ContainsFunc(a.Runs, func(found FoundRun) bool { return dag.IsSealed(found.Outputs) })
	}
	return slices.ContainsFunc(f.Attempts, inAttempt) || slices.ContainsFunc(f.Runs, inRun) || slices.ContainsFunc(f.Answers, inAnswer)
}
