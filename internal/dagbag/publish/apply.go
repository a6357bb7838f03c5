package publish

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// maxLogged bounds the DAGs or files that one scan names in the log.
const maxLogged = 20

// Apply writes a plan to the database, and may ask the plan's settler for an earlier next scan. A nil plan means that
// the scan failed. Apply then only forgets the last scan's obstacles, so that they refuse no more triggers.
func (p *Publisher) Apply(ctx context.Context, term *store.Term, plan *Plan) error {
	if p.obstacles = (obstacles{}); plan == nil {
		return nil
	}
	// Pools go first, so that no DAG starts without them.
	for _, step := range []func(context.Context, *store.Term, *Plan) error{p.publishPools, p.publishDags, p.verifySaved, p.markMissing, p.publishErrors} {
		if err := step(ctx, term, plan); err != nil {
			p.Forget()
			return err
		}
	}
	p.logWarnings(plan)
	p.obstacles = plan.findObstacles()
	return nil
}

func (p *Publisher) publishPools(ctx context.Context, term *store.Term, plan *Plan) (err error) {
	if len(plan.setPools)+len(plan.removePools) == 0 {
		return nil
	}
	if err := term.PublishPools(ctx, plan.setPools, plan.removePools); err != nil {
		return err
	}
	p.log.Info("published pools", zap.Int("set", len(plan.setPools)), zap.Int("removed", len(plan.removePools)))
	p.stored.pools, err = p.store.Pools.List(ctx)
	return err
}

func (p *Publisher) publishDags(ctx context.Context, term *store.Term, plan *Plan) error {
	replaced, err := findMoves(ctx, p.store.Versions, plan.changed, p.stored.dags, plan.departed())
	if err != nil {
		return err
	}
	plan.missing = slices.Compact(slices.Sorted(slices.Values(append(plan.missing, replaced...))))
	if err := plan.findCopies(ctx, p.store.Dags); err != nil {
		return err
	}
	// Finish is called again to start the waiting time of any new copy that findCopies has just found.
	plan.settler.Finish(p.now())
	for _, src := range plan.folder.Sources {
		for i := range src.Dags {
			p.store.Versions.Share(src.Dags[i].Version.Hash, src.Dags[i].DAG)
		}
	}
	staged, lost, err := stage(ctx, term.Files, plan.changed)
	if err == nil {
		err = term.PublishDags(ctx, publicationsOf(staged), p.now())
	}
	if err != nil {
		return err
	}
	if lost != nil {
		plan.settler.WakeAfter(scan.SettleTime)
	}
	// A change of shipped files alone is not logged: if the log is a shipped file, each line would cause another.
	var edited []models.DagID
	for _, d := range staged {
		row := p.stored.dags[d.id()]
		if row.Version != d.Version.Hash || row.Missing {
			edited = append(edited, d.id())
		}
		p.stored.dags[d.id()] = models.Dag{
			ID: d.id(), Project: d.Project, File: d.File, Version: d.Version.Hash, Tree: d.Tree, ScheduleHash: d.ScheduleHash,
			CopyOf: p.noteOrigin(&d, row.CopyOf), CreatedAt: cmp.Or(row.CreatedAt, plan.settler.Start),
		}
	}
	if len(edited) > 0 {
		p.log.Info("published DAGs", zap.Int("count", len(edited)), zap.String("dags", dag.JoinFew(edited, maxLogged)))
	}
	return nil
}

// noteOrigin applies a DAG's move or copy to p.stored, as the database has done. It returns the DAG's new CopyOf.
func (p *Publisher) noteOrigin(d *Dag, copyOf models.DagID) models.DagID {
	switch d.Origin.Kind {
	case store.Moved:
		p.noteMissing(d.Origin.ID)
		p.log.Info("a DAG has moved, and goes on under a new id", zap.String("from", string(d.Origin.ID)), zap.String("to", string(d.id())))
		return ""
	case store.Copied:
		p.log.Warn("a DAG is an exact copy of another, and begins where that one stands", zap.String("dag", string(d.id())), zap.String("original", string(d.Origin.ID)))
		return d.Origin.ID
	case store.CopyEdited:
		return ""
	default:
		return copyOf
	}
}

func (p *Publisher) noteMissing(ids ...models.DagID) {
	for _, id := range ids {
		row := p.stored.dags[id]
		row.Missing = true
		p.stored.dags[id] = row
	}
}

func (p *Publisher) markMissing(ctx context.Context, term *store.Term, plan *Plan) error {
	if err := term.MarkMissing(ctx, plan.missing); err != nil || len(plan.missing) == 0 {
		return err
	}
	p.noteMissing(plan.missing...)
	p.log.Warn("DAGs are no longer in the folder, and are not scheduled", zap.Int("count", len(plan.missing)), zap.String("dags", dag.JoinFew(plan.missing, maxLogged)))
	return nil
}

// logWarnings logs each warning once for as long as it lasts.
func (p *Publisher) logWarnings(plan *Plan) {
	if files := slices.Sorted(slices.Values(plan.bundles.NeverSettled)); len(files) > 0 {
		p.log.Warn("files keep changing, so their changes are not shipped: move them out of the DAG folder, or leave them out with files",
			zap.String("files", dag.JoinFew(slices.Compact(files), maxLogged)))
	}
	for _, warning := range plan.folder.Warnings {
		if !slices.Contains(p.loggedWarnings, warning) {
			p.log.Warn("files in the DAG folder give no DAG", zap.String("file", warning.File), zap.String("why", warning.Message))
		}
	}
	p.loggedWarnings = plan.folder.Warnings
}

// AddScheduled adds the DAGs in rows to a catalog, except those that are missing or already in it. It loads nothing
// unless a definition in checked refers to another DAG.
func AddScheduled(ctx context.Context, versions store.Versions, c *compile.Catalog, rows iter.Seq[models.Dag], checked []*dag.Definition) error {
	if !compile.NeedOthers(checked) {
		return nil
	}
	var hashes []models.Hash
	for row := range rows {
		if !row.Missing && !c.Has(row.ID) {
			hashes = append(hashes, row.Version)
		}
	}
	graphs, err := versions.Graphs(ctx, hashes)
	for _, graph := range graphs {
		c.Add(graph.DAG, graph.Unreadable != nil)
	}
	return err
}

// checkReferences adds the errors in references to pools, assets and other DAGs. These errors do not stop a DAG from
// being published, since files arrive in any order.
func (p *Plan) checkReferences(ctx context.Context, versions store.Versions) error {
	c := compile.NewCatalog()
	c.Pools = p.stored.pools
	for _, definition := range p.current {
		c.Add(definition.DAG, false)
	}
	// Published DAGs count too, since they are still scheduled while their files are broken, changing or just gone.
	for _, rows := range []map[models.DagID]models.Dag{p.stored.dags, p.stored.uploaded} {
		if err := AddScheduled(ctx, versions, c, maps.Values(rows), p.current); err != nil {
			return err
		}
	}
	for _, src := range p.folder.Sources {
		for _, definition := range src.Definitions {
			c.Add(definition.DAG, true)
		}
	}
	for _, found := range c.Check(p.current, p.settler.Start) {
		// The pools file is still changing and may be about to define the pool, so the error is not reported yet.
		if found.UnknownPool && p.undecided[dag.PoolsFile] {
			p.undecided[found.File] = true
		} else {
			p.errors = append(p.errors, found.Problem)
		}
	}
	return nil
}

// publishErrors replaces the stored errors of each file whose errors have changed.
func (p *Publisher) publishErrors(ctx context.Context, term *store.Term, plan *Plan) error {
	if err := plan.checkReferences(ctx, p.store.Versions); err != nil {
		return err
	}
	wanted := map[string][]models.DagError{}
	for file := range p.stored.errors {
		wanted[file] = nil
	}
	for _, problem := range plan.errors {
		if !plan.isUndecided(problem.File) {
			file := storable(problem.File)
			wanted[file] = append(wanted[file], models.DagError{
				File: file, Line: problem.Line, Column: problem.Column,
				Message: storable(problem.Message), Brief: storable(problem.Brief), About: problem.About,
			})
		}
	}
	for file, errors := range wanted {
		slices.SortFunc(errors, compareErrors)
		if wanted[file] = slices.Compact(errors); plan.isUndecided(file) || slices.Equal(wanted[file], p.stored.errors[file]) {
			delete(wanted, file)
		}
	}
	if err := term.ReplaceDagErrors(ctx, wanted); err != nil {
		return err
	}
	logged := 0
	for file, errors := range wanted {
		if p.stored.errors[file] = errors; len(errors) == 0 {
			delete(p.stored.errors, file)
		} else if logged++; logged <= maxLogged {
			p.log.Warn("a file in the DAG folder has errors; see `tideway dags errors`", zap.String("file", file),
				zap.Int("line", errors[0].Line), zap.String("first", errors[0].Message), zap.Int("count", len(errors)))
		}
	}
	return nil
}

// storable replaces the bytes that the database cannot store, and cuts text short enough for an index.
func storable(text string) string {
	const longest = 2 * scan.MaxPathLength
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), longest)], "\x00", "\uFFFD"), "\uFFFD")
}
