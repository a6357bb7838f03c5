package forecast

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

func describeNew(d *plan.DagFacts) string {
	text := fmt.Sprintf("%s, schedule %s", dag.Count(len(d.Graph.Tasks), "task"), describeSchedule(d.Graph))
	if d.Dag.Paused {
		text += ", paused"
	}
	return text
}

func describeSchedule(graph *dag.Graph) string {
	if len(graph.Assets) > 0 {
		return "on assets " + firstFew(graph.Assets)
	}
	return cmp.Or(graph.Schedule.String(), "none")
}

// compare lists how two versions of a DAG differ.
func compare(before, after *dag.Graph) (differences []string) {
	if from, to := describeSchedule(before), describeSchedule(after); from != to {
		differences = append(differences, fmt.Sprintf("schedule from %s to %s", from, to))
	}
	var added, changed, removed []models.TaskID
	for i := range after.Tasks {
		if t, old := &after.Tasks[i], before.Task(after.Tasks[i].ID); old == nil {
			added = append(added, t.ID)
		} else if len(differingKeys(old, t)) > 0 {
			changed = append(changed, t.ID)
		}
	}
	for i := range before.Tasks {
		if id := before.Tasks[i].ID; after.Task(id) == nil {
			removed = append(removed, id)
		}
	}
	for _, tasks := range []struct {
		change Change
		ids    []models.TaskID
	}{{Added, added}, {Changed, changed}, {Removed, removed}} {
		if len(tasks.ids) > 0 {
			differences = append(differences, fmt.Sprintf("tasks %s: %s", tasks.change, firstFew(tasks.ids)))
		}
	}
	if keys := differingSettings(*before.DAG, *after.DAG); len(keys) > 0 {
		differences = append(differences, "settings changed: "+dag.Join(keys))
	}
	return differences
}

// differingSettings leaves out the tasks and the fire times, and names the schedule's other settings as files do.
func differingSettings(before, after dag.DAG) []string {
	before.Tasks, after.Tasks = nil, nil
	written := map[string]string{"zone": "timezone", "start": "start_date", "end": "end_date"}
	var keys []string
	for _, key := range slices.Concat(differingKeys(before, after), differingKeys(before.Schedule, after.Schedule)) {
		if !slices.Contains([]string{"schedule", "assets", "crons", "quartz", "every", "seed"}, key) {
			keys = append(keys, cmp.Or(written[key], key))
		}
	}
	return keys
}

// differingKeys compares two parts of compiled DAGs in the form in which they are stored.
func differingKeys[T any](before, after T) []string {
	var fields [2]map[string]models.JSON
	for i, value := range []T{before, after} {
		// Both have been encoded before.
		text, _ := json.Marshal(value)
		_ = json.Unmarshal(text, &fields[i])
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(fields[0])), maps.Keys(fields[1]))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return fields[0][key] == fields[1][key] })
}

func comparePools(before, after []models.Pool) (notes []string) {
	size := func(pool models.Pool) string {
		if pool.Slots == models.UnlimitedSlots {
			return "no limit"
		}
		return dag.Count(pool.Slots, "slot")
	}
	old := make(map[models.PoolName]models.Pool, len(before))
	for _, pool := range before {
		old[pool.Name] = pool
	}
	for _, pool := range after {
		if was, existed := old[pool.Name]; !existed {
			notes = append(notes, fmt.Sprintf("Pool %s is added, with %s.", pool.Name, size(pool)))
		} else if was.Slots != pool.Slots {
			notes = append(notes, fmt.Sprintf("Pool %s goes from %s to %s.", pool.Name, size(was), size(pool)))
		}
		delete(old, pool.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		notes = append(notes, fmt.Sprintf("Pool %s is removed.", name))
	}
	return notes
}

// treeComparer tells how the files that go with DAGs would change. Many DAGs share theirs.
type treeComparer struct {
	store *store.Store
	known map[[2]models.Hash][]string
}

// compare returns a difference, or none, between a stored tree and an edited one. Either may be absent.
func (c treeComparer) compare(ctx context.Context, stored models.Hash, edited *models.Tree) (_ []string, err error) {
	before, after := &models.Tree{}, &models.Tree{}
	if edited != nil {
		after = edited
	}
	pair := [2]models.Hash{stored, after.Hash}
	if differences, known := c.known[pair]; known || stored == after.Hash {
		return differences, nil
	}
	if stored != "" {
		if before, err = c.store.Files.Tree(ctx, stored); err != nil {
			return nil, err
		}
	}
	c.known[pair] = nil
	if paths := differingFiles(before, after); len(paths) > 0 {
		c.known[pair] = []string{"files changed: " + firstFew(paths)}
	}
	return c.known[pair], nil
}

// differingFiles leaves out hidden files, which the archive of a folder lacks.
func differingFiles(trees ...*models.Tree) []string {
	count := map[models.TreeFile]int{}
	for _, tree := range trees {
		for _, file := range tree.Files {
			if file.Tree = ""; !file.Mode.IsDir() && !strings.Contains("/"+file.Path, "/.") {
				count[file]++
			}
		}
	}
	paths := map[string]bool{}
	for file, n := range count {
		if n < len(trees) {
			paths[file.Path] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}
