package dagbag

import (
	"context"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/format/yaml"
)

// Compare says, one sorted line each, what this folder would change if it were published. It writes nothing. A
// standby scheduler should speak up only about lines that last, since a deploy reaches hosts one after another.
func (b *Bag) Compare(ctx context.Context) ([]string, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if err := b.readPublished(ctx); err != nil {
		return nil, err
	}
	s, unreadable := b.survey(true)
	defer func() { b.published = nil }()
	if unreadable != nil {
		return []string{fmt.Sprintf("%s: %v", b.dir, unreadable)}, nil
	}
	if s == nil {
		return nil, nil
	}
	var lines []string
	for _, r := range s.releases {
		lines = append(lines, fmt.Sprintf("%s: the DAG %s %s", r.File, r.Version.DagID, differences(b.published.dags[r.Version.DagID], r)))
	}
	for _, id := range slices.Concat(s.missing, s.absent) {
		lines = append(lines, fmt.Sprintf("%s: the DAG %s is published, but is not in this folder", b.published.dags[id].File, id))
	}
	for _, pool := range s.setPools {
		lines = append(lines, fmt.Sprintf("%s: the pool %s is not published with %d slots", yaml.PoolsFile, pool.Name, pool.Slots))
	}
	for _, name := range slices.Concat(s.removePools, s.absentPools) {
		lines = append(lines, fmt.Sprintf("%s: the pool %s is published, but is not in this folder", yaml.PoolsFile, name))
	}
	for _, p := range s.problems {
		if file := storable(p.File); len(b.published.errors[file]) == 0 && !s.isUndecided(p.File) {
			lines = append(lines, file+": the file has errors only in this folder")
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines), nil
}
