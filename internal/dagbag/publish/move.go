package publish

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// likeness ranks the evidence that a new DAG is an earlier DAG whose file has been moved.
type likeness int

const (
	unlike likeness = iota
	// sameOutline means the same task ids and schedule. The file may have been renamed and edited, or be unrelated.
	sameOutline
	// sameAsMissing means the same text and compiled form as a DAG that is already missing.
	sameAsMissing
	// sameNames means that the file has kept its base name, its task ids and its schedule.
	sameNames
	sameCompiled
	sameText
)

// move is a possible pairing of a new DAG with the DAG whose file it may have come from.
type move struct {
	to       *Dag
	from     *models.Dag
	likeness likeness
}

// findMoves sets the origin of each new DAG that is really a departed DAG whose file has moved. Without an origin it
// would run beside the old DAG, repeat its past ticks, and forget that it was paused. replaced lists the departed DAGs
// that match a new DAG only in outline: they pass on no state, but must stop being scheduled.
func findMoves(
	ctx context.Context, s store.Versions, dags []Dag, published map[models.DagID]models.Dag, departed []models.Dag,
) (replaced []models.DagID, err error) {
	var arrived []*Dag
	for i := range dags {
		if row, known := published[dags[i].id()]; (!known || row.Missing) && dags[i].Origin.Kind == 0 {
			arrived = append(arrived, &dags[i])
		}
	}
	if len(arrived) == 0 || len(departed) == 0 {
		return nil, nil
	}
	hashes := make([]models.Hash, len(departed))
	for i := range departed {
		hashes[i] = departed[i].Version
	}
	versions, err := s.ByHash(ctx, hashes)
	if err != nil {
		return nil, err
	}
	taken := map[models.DagID]bool{}
	for _, m := range possibleMoves(arrived, published, departed, versions) {
		switch {
		case m.to.Origin.Kind != 0 || taken[m.from.ID]:
		case m.likeness == sameOutline:
			replaced, taken[m.from.ID] = append(replaced, m.from.ID), true
		default:
			m.to.Origin, taken[m.from.ID] = store.Origin{Kind: store.Moved, ID: m.from.ID, SameSchedule: m.to.hasScheduleOf(m.from)}, true
		}
	}
	return replaced, nil
}

// departed returns the DAGs of the folder that no file defines any longer, except those that a copy is replacing.
func (p *Plan) departed() (rows []models.Dag) {
	succeeded := map[models.DagID]bool{}
	for i := range p.changed {
		succeeded[p.changed[i].Origin.ID] = true
	}
	for id, row := range p.stored.dags {
		if !row.Uploaded && !succeeded[id] && p.hasDeparted(id) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (p *Plan) hasDeparted(id models.DagID) bool {
	row, known := p.stored.dags[id]
	return known && p.owners[id] == nil && !p.arriving[id] && (row.Missing || p.folder.Source(row.File) == nil && !p.isUnsearched(row.File))
}

// possibleMoves returns the likeliest moves first. When a folder of similar files is moved, many are equally likely, and
// the longest common suffix of the ids decides.
func possibleMoves(arrived []*Dag, published map[models.DagID]models.Dag, departed []models.Dag, versions map[models.Hash]models.DagVersion) (moves []move) {
	byTasks := map[string][]*models.Dag{}
	for i := range departed {
		if old, err := dag.Decode(versions[departed[i].Version].Compiled); err == nil {
			byTasks[taskIDs(old)] = append(byTasks[taskIDs(old)], &departed[i])
		}
	}
	for _, d := range arrived {
		// A DAG that comes back has a history of its own, which the history of another missing DAG must not replace.
		_, comesBack := published[d.id()]
		for _, row := range byTasks[taskIDs(d.compiled.DAG)] {
			if l := d.likenessTo(row, versions[row.Version]); l > sameAsMissing || l != unlike && !comesBack {
				moves = append(moves, move{to: d, from: row, likeness: l})
			}
		}
	}
	slices.SortFunc(moves, func(a, b move) int {
		return cmp.Or(cmp.Compare(b.likeness, a.likeness), cmp.Compare(b.commonSuffix(), a.commonSuffix()),
			b.from.CreatedAt.Compare(a.from.CreatedAt), cmp.Compare(a.from.ID, b.from.ID), cmp.Compare(a.to.id(), b.to.id()))
	})
	return moves
}

func taskIDs(d *dag.DAG) string {
	var ids []byte
	for i := range d.Tasks {
		ids = append(append(ids, d.Tasks[i].ID...), 0)
	}
	return string(ids)
}

// likenessTo compares the DAG with an earlier DAG that has the same task ids.
func (d *Dag) likenessTo(old *models.Dag, version models.DagVersion) likeness {
	namedByPath := d.id() == dag.DefaultID(d.File) && old.ID == dag.DefaultID(old.File)
	switch {
	case d.Version.Source == version.Source && !old.Missing:
		return sameText
	case d.Version.Source == version.Source && d.compiledAs(old.ID) == version.Compiled:
		// The same DAG text may be used for many customers, each in a folder with different files. A new customer's DAG
		// must not inherit the pause flag and the last tick of a customer who has left.
		if d.dependsOnPlace(old.Project) || d.Tree != old.Tree && path.Dir(d.File) != path.Dir(old.File) {
			return unlike
		}
		return sameAsMissing
	case old.Missing || !namedByPath || !d.hasScheduleOf(old):
		return unlike
	case path.Base(d.File) == path.Base(old.File):
		return sameNames
	case d.compiledAs(old.ID) == version.Compiled:
		return sameCompiled
	default:
		return sameOutline
	}
}

// renamed returns what the DAG would compile to under another id.
func (d *Dag) renamed(id models.DagID) *dag.DAG {
	other := *d.compiled.DAG
	if other.ID = id; other.Schedule.Seed == string(d.id()) {
		other.Schedule.Seed = string(id)
	}
	return &other
}

func (d *Dag) compiledAs(id models.DagID) models.JSON {
	compiled, _ := d.renamed(id).Encode() // Encoding has succeeded under the DAG's own id.
	return compiled
}

func (d *Dag) hasScheduleOf(old *models.Dag) bool {
	hash, _ := compile.ScheduleHash(d.renamed(old.ID)) // Hashing has succeeded under the DAG's own id.
	return hash == old.ScheduleHash
}

// commonSuffix returns the length in bytes of the end that the two ids share.
func (m move) commonSuffix() (length int) {
	from, to := m.from.ID, m.to.id()
	for length < min(len(from), len(to)) && from[len(from)-1-length] == to[len(to)-1-length] {
		length++
	}
	return length
}
