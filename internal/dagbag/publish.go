package dagbag

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// maxLogged bounds the DAGs or files that one scan names in the log.
const maxLogged = 20

// publish writes what a survey found. Pools go first, so that no DAG starts without them.
func (b *Bag) publish(ctx context.Context, term *store.Term, s *survey) error {
	if err := b.publishPools(ctx, term, s); err != nil {
		return err
	}
	replaced, err := findMoves(ctx, b.store, s.releases, s.published.dags, s.departed())
	if err != nil {
		return err
	}
	s.missing = slices.Compact(slices.Sorted(slices.Values(append(s.missing, replaced...))))
	if err := b.findCopies(ctx, s); err != nil {
		return err
	}
	if err := b.publishDags(ctx, term, s); err != nil {
		return err
	}
	if err := term.MarkMissing(ctx, s.missing); err != nil {
		return err
	}
	for _, id := range s.missing {
		row := b.published.dags[id]
		row.Missing = true
		b.published.dags[id] = row
	}
	if len(s.missing) > 0 {
		b.log.Warn("DAGs are no longer in the folder, and are not scheduled", zap.Int("count", len(s.missing)), zap.String("dags", dag.JoinFew(s.missing, maxLogged)))
	}
	if len(s.restless) > 0 {
		slices.Sort(s.restless)
		b.log.Warn("files keep changing, so their changes are not shipped: move them out of the DAG folder, or leave them out with files",
			zap.String("files", dag.JoinFew(slices.Compact(s.restless), maxLogged)))
	}
	b.logIdle(s.idle)
	if err := b.checkReferences(ctx, s); err != nil {
		return err
	}
	return b.publishErrors(ctx, term, s)
}

// logIdle logs each warning once for as long as it lasts.
func (b *Bag) logIdle(warnings []dag.Problem) {
	for _, warning := range warnings {
		if !slices.Contains(b.idle, warning) {
			b.log.Warn("files in the DAG folder give no DAG", zap.String("file", warning.File), zap.String("why", warning.Message))
		}
	}
	b.idle = warnings
}

func (b *Bag) publishPools(ctx context.Context, term *store.Term, s *survey) (err error) {
	if len(s.setPools)+len(s.removePools) == 0 {
		return nil
	}
	if err := term.PublishPools(ctx, s.setPools, s.removePools); err != nil {
		return err
	}
	b.log.Info("published pools", zap.Int("set", len(s.setPools)), zap.Int("removed", len(s.removePools)))
	b.published.pools, err = b.store.Pools.List(ctx)
	return err
}

func (b *Bag) publishDags(ctx context.Context, term *store.Term, s *survey) error {
	for _, src := range s.found.sources {
		for i := range src.publications {
			b.store.Versions.Share(src.publications[i].Version.Hash, src.Definitions[i].DAG)
		}
	}
	done, lost, err := publishReleases(ctx, term, s.releases, b.now)
	if err != nil {
		return err
	}
	if len(lost) > 0 {
		s.wakeAfter(settleTime)
	}
	// New files alone are not logged: if the log lies in the folder, each line would cause another.
	var edited []models.DagID
	for _, r := range done {
		id := r.Version.DagID
		row := b.published.dags[id]
		if row.Version != r.Version.Hash || row.Missing {
			edited = append(edited, id)
		}
		b.published.dags[id] = models.Dag{
			ID: id, Project: r.Project, File: r.File, Version: r.Version.Hash, Tree: r.Tree, ScheduleHash: r.ScheduleHash,
			CopyOf: row.CopyOf, CreatedAt: cmp.Or(row.CreatedAt, s.start),
		}
		b.noteOrigin(id, r.Origin)
	}
	if len(edited) > 0 {
		b.log.Info("published DAGs", zap.Int("count", len(edited)), zap.String("dags", dag.JoinFew(edited, maxLogged)))
	}
	return nil
}

// noteOrigin repeats in memory what publishing a DAG with an origin has done to the database.
func (b *Bag) noteOrigin(id models.DagID, origin store.Origin) {
	own, other := b.published.dags[id], b.published.dags[origin.ID]
	switch origin.Kind {
	case store.Moved:
		own.CopyOf, other.Missing = "", true
		b.published.dags[origin.ID] = other
		b.log.Info("a DAG has moved, and goes on under a new id", zap.String("from", string(origin.ID)), zap.String("to", string(id)))
	case store.Copied:
		own.CopyOf = origin.ID
		b.log.Warn("a DAG is an exact copy of another, and begins where that one stands", zap.String("dag", string(id)), zap.String("original", string(origin.ID)))
	case store.CopyEdited:
		own.CopyOf = ""
	}
	b.published.dags[id] = own
}

// checkReferences adds the errors that only the whole folder shows. They keep nothing from being published, as
// files arrive in any order.
func (b *Bag) checkReferences(ctx context.Context, s *survey) error {
	c := newCatalog()
	c.pools = b.published.pools
	for _, definition := range s.current {
		c.add(definition.DAG, false)
	}
	// DAGs are still scheduled while their files are broken, changing or just gone.
	for _, rows := range []map[models.DagID]models.Dag{b.published.dags, b.published.uploaded} {
		if err := c.addPublished(ctx, b.store, maps.Values(rows), s.current); err != nil {
			return err
		}
	}
	for _, src := range s.found.sources {
		for _, definition := range src.Definitions {
			c.add(definition.DAG, true)
		}
	}
	for _, found := range c.check(s.current, s.start) {
		// A pools file that has yet to settle may bring the pool.
		if found.pool == "" || !s.undecided[yaml.PoolsFile] {
			s.problems = append(s.problems, found.Problem)
		} else {
			s.undecided[found.File] = true
		}
	}
	return nil
}

func (b *Bag) publishErrors(ctx context.Context, term *store.Term, s *survey) error {
	wanted := map[string][]models.DagError{}
	for file := range b.published.errors {
		wanted[file] = nil
	}
	for _, p := range s.problems {
		if !s.isUndecided(p.File) {
			file := storable(p.File)
			wanted[file] = append(wanted[file], models.DagError{File: file, Line: p.Line, Column: p.Column, Message: storable(p.Message)})
		}
	}
	for file, faults := range wanted {
		slices.SortFunc(faults, compareErrors)
		if wanted[file] = slices.Compact(faults); s.isUndecided(file) || slices.Equal(wanted[file], b.published.errors[file]) {
			delete(wanted, file)
		}
	}
	if err := term.ReplaceDagErrors(ctx, wanted); err != nil {
		return err
	}
	logged := 0
	for file, faults := range wanted {
		if len(faults) == 0 {
			delete(b.published.errors, file)
			continue
		}
		b.published.errors[file] = faults
		if logged++; logged <= maxLogged {
			b.log.Warn("a file in the DAG folder has errors; see `tideway dags errors`", zap.String("file", file),
				zap.Int("line", faults[0].Line), zap.String("first", faults[0].Message), zap.Int("count", len(faults)))
		}
	}
	return nil
}

// storable returns text as the database gives it back, and short enough for an index if it is a path.
func storable(text string) string {
	const longest = 2 * maxPathLength
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), longest)], "\x00", "\uFFFD"), "\uFFFD")
}

func compareErrors(a, b models.DagError) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
}
