package dagbag

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// likeness ranks the evidence that a DAG is an earlier one whose file has been moved.
type likeness int

const (
	unlike likeness = iota
	// sameOutline is a file with the same task ids and schedule. It may have been renamed and edited, or be another.
	sameOutline
	// sameAsMissing is a DAG that compiles just as one did that has been missing for a while.
	sameAsMissing
	// sameNames is a file that has kept its name and those of its tasks.
	sameNames
	sameCompiled
	sameText
)

// move is a possible pairing of a release with the DAG whose file it may have come from.
type move struct {
	to       *release
	from     *models.Dag
	likeness likeness
}

// findMoves gives an origin to each new DAG that is one of those which have left, under the id of another path.
// Without that it would run beside the old one, repeat its past ticks, and forget that it was paused. It returns the DAGs
// that are too little like a new one to hand anything over, but too much like it to be scheduled beside it.
func findMoves(
	ctx context.Context, s *store.Store, releases []release, published map[models.DagID]models.Dag, left []models.Dag,
) (replaced []models.DagID, err error) {
	var arrived []*release
	for i := range releases {
		r := &releases[i]
		if row, known := published[r.Version.DagID]; (!known || row.Missing) && r.Origin.Kind == 0 {
			arrived = append(arrived, r)
		}
	}
	if len(arrived) == 0 {
		return nil, nil
	}
	hashes := make([]models.Hash, len(left))
	for i := range left {
		hashes[i] = left[i].Version
	}
	versions, err := s.Versions.ByHash(ctx, hashes)
	if err != nil {
		return nil, err
	}
	taken := map[models.DagID]bool{}
	for _, m := range possibleMoves(arrived, published, left, versions) {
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

// findMoves looks for the YAML files that have been moved since the project was last deployed.
func (p *Project) findMoves(ctx context.Context, releases []release) error {
	rows, err := p.store.Dags.List(ctx, store.DagFilter{Projects: []models.ProjectName{p.location.folder.upload.Project}})
	if err != nil {
		return err
	}
	published, stays := map[models.DagID]models.Dag{}, map[models.DagID]bool{}
	for _, row := range rows {
		published[row.ID] = row
	}
	for i := range releases {
		stays[releases[i].Version.DagID] = true
	}
	left := slices.DeleteFunc(rows, func(row models.Dag) bool { return stays[row.ID] || !row.Uploaded || !isYAML(row.File) })
	// An upload has all that it lacks go missing at once.
	_, err = findMoves(ctx, p.store, releases, published, left)
	return err
}

// departed returns the DAGs that no file defines any longer, and that no copy is about to succeed.
func (s *survey) departed() (rows []models.Dag) {
	succeeded := map[models.DagID]bool{}
	for i := range s.releases {
		succeeded[s.releases[i].Origin.ID] = true
	}
	for id, row := range s.published.dags {
		if !row.Uploaded && !succeeded[id] && s.hasLeft(id) {
			rows = append(rows, row)
		}
	}
	return rows
}

// hasLeft reports whether a DAG that was published is in no file now.
func (s *survey) hasLeft(id models.DagID) bool {
	row, known := s.published.dags[id]
	return known && s.owners[id] == nil && !s.arriving[id] && (row.Missing || s.folder.sources[row.File] == nil && !s.outOfSight(row.File))
}

// possibleMoves returns the likeliest first. Among equals, as when a folder of like files is moved, the ends of the
// ids decide.
func possibleMoves(arrived []*release, published map[models.DagID]models.Dag, left []models.Dag, versions map[models.Hash]models.DagVersion) (moves []move) {
	byTasks := map[string][]models.Dag{}
	for _, row := range left {
		if old, err := dag.Decode(versions[row.Version].Compiled); err == nil {
			byTasks[taskNames(old)] = append(byTasks[taskNames(old)], row)
		}
	}
	for _, r := range arrived {
		// A DAG that comes back has a past of its own, which that of another missing one must not replace.
		_, comesBack := published[r.Version.DagID]
		for i, rows := 0, byTasks[taskNames(r.dag)]; i < len(rows); i++ {
			if l := likenessOf(r, &rows[i], versions[rows[i].Version]); l > sameAsMissing || l != unlike && !comesBack {
				moves = append(moves, move{to: r, from: &rows[i], likeness: l})
			}
		}
	}
	slices.SortFunc(moves, func(a, b move) int {
		return cmp.Or(cmp.Compare(b.likeness, a.likeness), cmp.Compare(b.sharedEnd(), a.sharedEnd()),
			b.from.CreatedAt.Compare(a.from.CreatedAt), cmp.Compare(a.from.ID, b.from.ID), cmp.Compare(a.to.Version.DagID, b.to.Version.DagID))
	})
	return moves
}

func taskNames(d *dag.DAG) string {
	var names []byte
	for i := range d.Tasks {
		names = append(append(names, d.Tasks[i].ID...), 0)
	}
	return string(names)
}

// likenessOf compares a release with a DAG that has the same task ids.
func likenessOf(r *release, old *models.Dag, version models.DagVersion) likeness {
	byPath := r.Version.DagID == yaml.DefaultID(r.File) && old.ID == yaml.DefaultID(old.File)
	switch {
	case r.Version.Source == version.Source && !old.Missing:
		return sameText
	case r.Version.Source == version.Source && compiledAs(r.dag, old.ID) == version.Compiled:
		// One text may serve many customers, and a new one must not take over the pause and the past of one that has left.
		if r.dependsOnPlace(old.Project) || r.Tree != old.Tree && path.Dir(r.File) != path.Dir(old.File) {
			return unlike
		}
		return sameAsMissing
	case old.Missing || !byPath || !r.hasScheduleOf(old):
		return unlike
	case path.Base(r.File) == path.Base(old.File):
		return sameNames
	case compiledAs(r.dag, old.ID) == version.Compiled:
		return sameCompiled
	default:
		return sameOutline
	}
}

// renamed returns what a DAG would compile to under another id.
func renamed(d *dag.DAG, id models.DagID) *dag.DAG {
	other := *d
	if other.ID = id; d.Schedule.Seed == string(d.ID) {
		other.Schedule.Seed = string(id)
	}
	return &other
}

func compiledAs(d *dag.DAG, id models.DagID) models.JSON {
	compiled, _ := renamed(d, id).Encode() // It has been encoded under its own id.
	return compiled
}

func (r *release) hasScheduleOf(old *models.Dag) bool {
	hash, _ := scheduleHash(renamed(r.dag, old.ID)) // It has been hashed under its own id.
	return hash == old.ScheduleHash
}

// sharedEnd counts the bytes that the two ids end in alike.
func (m move) sharedEnd() (count int) {
	from, to := m.from.ID, m.to.Version.DagID
	for count < min(len(from), len(to)) && from[len(from)-1-count] == to[len(to)-1-count] {
		count++
	}
	return count
}
