package dagbag

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// findCopies gives an origin to the new DAGs that are exact copies of others, since a file is often moved by copying it
// and then deleting the original. A copy waits a while for that deletion, which makes it a plain move.
func (b *Bag) findCopies(ctx context.Context, s *survey) error {
	originals := map[models.Hash][]*release{}
	for i := range s.offered {
		r := &s.offered[i]
		if row, known := s.published.dags[r.Version.DagID]; known && !row.Missing {
			originals[r.Version.Source] = append(originals[r.Version.Source], r)
		}
	}
	var ready []release
	for _, r := range s.releases {
		_, known := s.published.dags[r.Version.DagID]
		if isMoved := r.Origin.Kind == store.Moved && !s.published.dags[r.Origin.ID].Missing; !known && !isMoved {
			original, err := b.originalOf(ctx, &r, originals[r.Version.Source])
			if err != nil {
				return err
			}
			if what := (subject{kind: copiedDAG, name: string(r.Version.DagID)}); original != "" {
				if r.Origin = (store.Origin{Kind: store.Copied, ID: original}); !s.lasted(what, s.earlier[what], patience) {
					continue
				}
			}
		}
		ready = append(ready, r)
	}
	s.releases = ready
	s.finish(b.now())
	return nil
}

// originalOf returns the DAG that r is a copy of, or "". A DAG that has no schedule, and that nobody has paused or
// locked, has nothing to pass on and does not count.
func (b *Bag) originalOf(ctx context.Context, r *release, sameText []*release) (models.DagID, error) {
	i := slices.IndexFunc(sameText, r.isCopyOf)
	if i < 0 {
		return "", nil
	}
	d, err := b.store.Dags.Get(ctx, sameText[i].Version.DagID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return "", nil
	case err != nil:
		return "", err
	case d.Spec().Fires() || len(d.Graph.Assets) > 0 || d.Dag.Paused != d.Graph.Paused || d.Dag.Lock != nil:
		return d.Dag.ID, nil
	default:
		return "", nil
	}
}

// originOfCopy says what has become of a DAG that was published as a copy: it takes the place of an original that is
// gone, and an edit makes it a DAG of its own.
func (s *survey) originOfCopy(r *release) store.Origin {
	row := s.published.dags[r.Version.DagID]
	if row.CopyOf == "" || row.Missing {
		return store.Origin{}
	}
	if s.hasLeft(row.CopyOf) {
		return store.Origin{Kind: store.Moved, ID: row.CopyOf}
	}
	if differences(row, *r) != "" && slices.ContainsFunc(s.offered, func(original release) bool {
		return original.Version.DagID == row.CopyOf && !r.isCopyOf(&original)
	}) {
		return store.Origin{Kind: store.CopyEdited, ID: row.CopyOf}
	}
	return store.Origin{}
}

// isCopyOf reports whether the two DAGs would do the very same work. They do not if they go by their own id, by the
// secrets of different projects, or by a file that only the copy has.
func (r *release) isCopyOf(original *release) bool {
	if r.Version.Source != original.Version.Source || compiledAs(r.dag, original.Version.DagID) != original.Version.Compiled {
		return false
	}
	if r.dependsOnPlace(original.Project) {
		return false
	}
	if r.Tree == original.Tree || r.Tree == "" {
		return true
	}
	ours, theirs := map[models.Hash]*entry{}, map[models.Hash]*entry{}
	r.files.addBlobs(ours)
	original.files.addBlobs(theirs)
	for blob := range ours {
		if theirs[blob] == nil {
			return false
		}
	}
	return true
}

// dependsOnPlace reports whether the DAG would do other work under another id in the given project.
func (r *release) dependsOnPlace(project models.ProjectName) bool {
	compiled := strings.ToLower(string(r.Version.Compiled))
	return strings.Contains(compiled, "dag_id") || r.Project != project && strings.Contains(compiled, "secrets")
}
