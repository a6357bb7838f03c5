package publish

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// findCopies sets the origin of each new DAG that is an exact copy of another, since a file is often moved by copying it
// and then deleting the original. A copy is held back for a while in case that deletion comes, which makes it a move.
func (p *Plan) findCopies(ctx context.Context, dags store.Dags) error {
	byText := map[models.Hash][]*Dag{}
	for i := range p.ready {
		if d := &p.ready[i]; p.stored.isScheduled(d.id()) {
			byText[d.Version.Source] = append(byText[d.Version.Source], d)
		}
	}
	kept := p.changed[:0]
	for _, d := range p.changed {
		_, known := p.stored.dags[d.id()]
		if isMoved := d.Origin.Kind == store.Moved && p.stored.isScheduled(d.Origin.ID); !known && !isMoved {
			original, err := d.originalAmong(ctx, dags, byText[d.Version.Source])
			if err != nil {
				return err
			}
			if original != "" {
				d.Origin = store.Origin{Kind: store.Copied, ID: original}
				if !p.settler.Lasted(scan.Subject{Kind: scan.CopiedDag, Name: string(d.id())}, scan.MaxSettleWait) {
					continue
				}
			}
		}
		kept = append(kept, d)
	}
	p.changed = kept
	return nil
}

// originalAmong returns the DAG that d is a copy of, or "". An original that has no schedule, and that nobody has
// paused or locked, is ignored, since it has no state for the copy to inherit.
func (d *Dag) originalAmong(ctx context.Context, dags store.Dags, sameText []*Dag) (models.DagID, error) {
	i := slices.IndexFunc(sameText, d.isCopyOf)
	if i < 0 {
		return "", nil
	}
	switch o, err := dags.Get(ctx, sameText[i].id()); {
	case errors.Is(err, store.ErrNotFound):
		return "", nil
	case err == nil && (o.Spec().Fires() || len(o.Graph.Assets) > 0 || o.Dag.Paused != o.Graph.Paused || o.Dag.Lock != nil):
		return o.Dag.ID, nil
	default:
		return "", err
	}
}

// originOfCopy updates the origin of a DAG that was published as a copy. If the original is gone, the copy counts as
// moved. If the copy has been edited, it becomes independent.
func (p *Plan) originOfCopy(d *Dag) store.Origin {
	switch row := p.stored.dags[d.id()]; {
	case row.CopyOf == "" || row.Missing:
	case p.hasDeparted(row.CopyOf):
		return store.Origin{Kind: store.Moved, ID: row.CopyOf}
	case p.difference(d) != "" && slices.ContainsFunc(p.ready, func(original Dag) bool { return original.id() == row.CopyOf && !d.isCopyOf(&original) }):
		return store.Origin{Kind: store.CopyEdited, ID: row.CopyOf}
	}
	return store.Origin{}
}

// isCopyOf reports whether the two DAGs would do the very same work. They would not if they use their own id, the
// secrets of different projects, or a file that only the copy has.
func (d *Dag) isCopyOf(original *Dag) bool {
	if d.Version.Source != original.Version.Source || d.compiledAs(original.id()) != original.Version.Compiled || d.dependsOnPlace(original.Project) {
		return false
	}
	if d.Tree == original.Tree || d.Tree == "" {
		return true
	}
	theirs := map[models.Hash]*scan.Entry{}
	original.Bundle.AddBlobs(theirs)
	for _, file := range d.Bundle.Files {
		if !file.IsDir && theirs[file.Blob] == nil {
			return false
		}
	}
	return true
}

// dependsOnPlace reports whether the DAG may do other work under another id in the given project.
func (d *Dag) dependsOnPlace(project models.ProjectName) bool {
	compiled := strings.ToLower(string(d.Version.Compiled))
	return strings.Contains(compiled, "dag_id") || d.Project != project && strings.Contains(compiled, "secrets")
}
