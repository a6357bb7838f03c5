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

// differingSettings returns the DAG file's keys whose values differ. It leaves out the tasks and the fire times, which
// compare describes itself.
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

// differingKeys returns the JSON keys in which two parts of compiled DAGs differ.
func differingKeys[T any](before, after T) []string {
	var fields [2]map[string]models.JSON
	for i, value := range []T{before, after} {
		// This cannot fail, since both DAGs were encoded when they were compiled.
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

// treeComparer finds changes in the files that are bundled with DAGs. It caches them, as many DAGs share a tree.
type treeComparer struct {
	files store.Files
	known map[[2]models.Hash][]string
}

// compare returns one line that names the changed files, or nil if there are none. Either tree may be absent.
func (c treeComparer) compare(ctx context.Context, stored models.Hash, edited *models.Tree) (_ []string, err error) {
	before, after := &models.Tree{}, cmp.Or(edited, &models.Tree{})
	pair := [2]models.Hash{stored, after.Hash}
	if differences, known := c.known[pair]; known || stored == after.Hash {
		return differences, nil
	}
	if stored != "" {
		if before, err = c.files.Tree(ctx, stored); err != nil {
			return nil, err
		}
	}
	c.known[pair] = nil
	if paths := differingFiles(before, after); len(paths) > 0 {
		c.known[pair] = []string{"files changed: " + firstFew(paths)}
	}
	return c.known[pair], nil
}

// differingFiles returns the paths that are not the same in all trees. It ignores hidden files, which the archive of an
// edited folder does not include.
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
