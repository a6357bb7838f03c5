package dagbag

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// maxSuggestions bounds the searches for a nearest name, each of which goes through all names.
const maxSuggestions = 50

// catalog is what the DAGs of a folder can refer to.
type catalog struct {
	dags map[models.DagID]*dag.DAG
	// partial marks the DAGs of broken files. They exist, but may lack anything.
	partial map[models.DagID]bool
	// foreign marks the DAGs whose names and parameters no message may give away.
	foreign map[models.DagID]bool
	pools   []models.Pool
}

func newCatalog() *catalog {
	return &catalog{dags: map[models.DagID]*dag.DAG{}, partial: map[models.DagID]bool{}}
}

// add keeps the first DAG of each id.
func (c *catalog) add(d *dag.DAG, partial bool) {
	if c.dags[d.ID] == nil {
		c.dags[d.ID], c.partial[d.ID] = d, partial
	}
}

// addPublished adds those of the DAGs that are scheduled and that it lacks, if any of the definitions needs them.
func (c *catalog) addPublished(ctx context.Context, s *store.Store, rows iter.Seq[models.Dag], definitions []*dag.Definition) error {
	if !slices.ContainsFunc(definitions, func(definition *dag.Definition) bool { return refersToOthers(definition.DAG) }) {
		return nil
	}
	var versions []models.Hash
	for row := range rows {
		if !row.Missing && c.dags[row.ID] == nil {
			versions = append(versions, row.Version)
		}
	}
	graphs, err := s.Versions.Graphs(ctx, versions)
	for _, graph := range graphs {
		c.add(graph.DAG, false)
	}
	return err
}

// finding is an error that only the whole folder shows.
type finding struct {
	dag.Problem
	// scheduling is set if it harms only the runs that a scheduler starts.
	scheduling bool
	// pool is set if it is about a pool that does not exist.
	pool models.PoolName
}

type checker struct {
	*catalog
	now         time.Time
	findings    []finding
	suggestions int
}

// check returns what is wrong in the references of the definitions.
func (c *catalog) check(definitions []*dag.Definition, now time.Time) []finding {
	k := checker{catalog: c, now: now}
	pools := make(map[models.PoolName]models.Pool, len(c.pools))
	for _, pool := range c.pools {
		pools[pool.Name] = pool
	}
	produced := map[models.AssetName]bool{}
	for _, d := range c.dags {
		for i := range d.Tasks {
			for _, asset := range d.Tasks[i].Produces {
				produced[asset] = true
			}
		}
	}
	for _, definition := range definitions {
		k.checkPools(definition, pools)
		k.checkAssets(definition, produced)
		for i := range definition.DAG.Tasks {
			task := &definition.DAG.Tasks[i]
			if task.Kind() == dag.DagWait {
				k.checkWait(definition.DAG, task.Wait.Dag, targetAt(definition, task.ID))
			} else if id, literal := calledBy(task); literal {
				k.checkCall(id, task.SubDag, targetAt(definition, task.ID))
			}
		}
	}
	k.checkRecursion(definitions)
	return k.findings
}

func (k *checker) fail(at dag.Position, format string, args ...any) *finding {
	k.findings = append(k.findings, finding{Problem: dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)}})
	return &k.findings[len(k.findings)-1]
}

// orNearest words the fix for an unknown name.
func orNearest[Name ~string, Value any](k *checker, name Name, known map[Name]Value, otherwise string) string {
	if k.suggestions++; k.suggestions <= maxSuggestions && len(k.foreign) == 0 {
		if nearest, ok := dag.Nearest(name, slices.Sorted(maps.Keys(known))); ok {
			return fmt.Sprintf("did you mean %q? If not, %s", nearest, otherwise)
		}
	}
	return otherwise
}

func (k *checker) checkPools(definition *dag.Definition, pools map[models.PoolName]models.Pool) {
	for _, use := range definition.PoolUses {
		if pool, exists := pools[use.Pool]; !exists {
			fix := fmt.Sprintf(`add it to %s, as in "%s: %d"`, yaml.PoolsFile, use.Pool, max(use.Slots, 1))
			k.fail(use.At, "there is no pool %q: %s", use.Pool, orNearest(k, use.Pool, pools, fix)).pool = use.Pool
		} else if !pool.Holds(use.Slots) && pool.Slots > 0 {
			k.fail(use.At, "the task needs %d slots of the pool %q, which has %d, so it could never start: ask for fewer, or give the pool more",
				use.Slots, use.Pool, pool.Slots)
		}
	}
}

func (k *checker) checkAssets(definition *dag.Definition, produced map[models.AssetName]bool) {
	for _, asset := range definition.DAG.Assets {
		if !produced[asset] {
			at, placed := definition.AssetsAt[asset]
			if !placed {
				at = definition.At
			}
			k.fail(at, "no task produces the asset %q, so the DAG would never be scheduled: %s",
				asset, orNearest(k, asset, produced, "name it under produces in the task that makes it")).scheduling = true
		}
	}
}

// target returns the DAG that a task names, or nil if nothing more can be checked.
func (k *checker) target(id models.DagID, at dag.Position) *dag.DAG {
	if k.dags[id] == nil {
		k.fail(at, "there is no DAG %q: %s", id, orNearest(k, id, k.dags, "add its file to the DAG folder"))
	}
	if k.partial[id] {
		return nil
	}
	return k.dags[id]
}

func (k *checker) checkWait(ours *dag.DAG, wait *dag.Target, at dag.Position) {
	theirs := k.target(wait.ID, at)
	if theirs == nil {
		return
	}
	if wait.Task != "" && !slices.ContainsFunc(theirs.Tasks, func(task dag.Task) bool { return task.ID == wait.Task }) {
		tasks := make(map[models.TaskID]bool, len(theirs.Tasks))
		for i := range theirs.Tasks {
			tasks[theirs.Tasks[i].ID] = true
		}
		k.fail(at, "the DAG %q has no task %q: %s", wait.ID, wait.Task, orNearest(k, wait.Task, tasks, "leave out task to wait for the whole run"))
	}
	if fault := lineUp(ours.Schedule, theirs.Schedule, wait, k.now); fault != "" {
		k.fail(at, "%s", fault).scheduling = true
	}
}

func (k *checker) checkCall(id models.DagID, call *dag.SubDag, at dag.Position) {
	callee := k.target(id, at)
	if callee == nil || k.foreign[id] {
		return
	}
	names := make([]string, len(callee.Params))
	for i, param := range callee.Params {
		names[i] = param.Name
		if _, given := call.Params[param.Name]; !given && param.Default == "" {
			k.fail(at, "the parameter %q of the DAG %q has no default: give it under params", param.Name, id)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(call.Params)) {
		if !callee.OpenParams && !slices.Contains(names, name) {
			k.fail(at, "the DAG %q has no parameter %q: %s", id, name, dag.Suggest(name, names))
		}
	}
}

// calledBy returns the DAG that a task runs, if that is known before the run.
func calledBy(task *dag.Task) (models.DagID, bool) {
	if task.SubDag == nil || task.SubDag.ID.Language != "" {
		return "", false
	}
	return models.DagID(task.SubDag.ID.Source), true
}

func targetAt(definition *dag.Definition, task models.TaskID) dag.Position {
	if at, placed := definition.TargetsAt[task]; placed {
		return at
	}
	return definition.At
}

// refersToOthers reports whether the DAG runs, waits for, starts or is scheduled by another.
func refersToOthers(d *dag.DAG) bool {
	return len(d.Assets) > 0 || slices.ContainsFunc(d.Tasks, func(task dag.Task) bool {
		return task.SubDag != nil || task.Kind() == dag.DagWait || len(task.Produces) > 0
	})
}
