package plan

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// UseSealers lets expressions read the secrets within outputs, items and parameters. Without it they read masked values,
// which is right only for a State whose plans are not written.
func (s *State) UseSealers(newSealer func() dag.Sealer) { s.newSealer = newSealer }

// sealerOf returns the run's sealer, which remembers every secret that the run's expressions have read. Each value or
// error of an expression must pass through the sealer before it is stored.
func (s *State) sealerOf(r *run) dag.Sealer {
	if s.newSealer == nil {
		return dag.MaskingSealer{}
	}
	if r.sealer == nil {
		r.sealer = s.newSealer().For(r.row.DagID)
	}
	return r.sealer
}

// adoptOutputs returns the outputs of a sub-DAG's run, with their secrets encrypted anew for the parent run's DAG.
func (s *State) adoptOutputs(r *run, child models.DagID, outputs models.JSON) (models.JSON, error) {
	if !dag.IsSealed(outputs) {
		return outputs, nil
	}
	opened, err := s.sealerOf(r).For(child).Open(outputs)
	if err != nil {
		return "", err
	}
	return s.sealerOf(r).Seal(opened)
}

// maxMessage bounds the length of a message, which is stored and held as a cause.
const maxMessage = 10_000

// message evaluates a text that people will read, masks the secrets in it, and shortens it.
func (s *State) message(ti *instance, e dag.Expr) (string, error) {
	text, err := evaluate(s, ti, e, dag.Languages.Text)
	return dag.Shorten(s.sealerOf(ti.run).Message(text), maxMessage), err
}

// causeOf turns an error into a cause, and masks the secrets that the run's expressions have read.
func (s *State) causeOf(r *run, err error) *models.Cause {
	return models.CauseOf(err).Masked(s.sealerOf(r).Message)
}

// AnySealed reports whether the facts hold an encrypted value, so that planning from them needs the keys.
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
