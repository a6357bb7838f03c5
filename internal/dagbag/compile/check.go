package compile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// maxSuggestions bounds how often one check looks for a similar name, since each search goes through all names.
const maxSuggestions = 50

// Catalog holds the pools and DAGs that other DAGs may refer to, so that Check can verify those references.
type Catalog struct {
	Pools []models.Pool
	// Foreign holds, when an upload is checked, the ids of the DAGs outside its project. No message may suggest their
	// names or reveal their parameters.
	Foreign map[models.DagID]bool

	dags map[models.DagID]*dag.DAG
	// partial marks the DAGs of broken files. They exist, but may lack any task or parameter.
	partial map[models.DagID]bool
}

func NewCatalog() *Catalog {
	return &Catalog{dags: map[models.DagID]*dag.DAG{}, partial: map[models.DagID]bool{}}
}

// Add adds a DAG unless the catalog already has its id. partial says that the DAG comes from a broken file.
func (c *Catalog) Add(d *dag.DAG, partial bool) {
	if !c.Has(d.ID) {
		c.dags[d.ID], c.partial[d.ID] = d, partial
	}
}

func (c *Catalog) Has(id models.DagID) bool { return c.dags[id] != nil }

// Finding is an error that shows only when DAGs and pools are checked against each other.
type Finding struct {
	dag.Problem
	// OnlyScheduled is set if the error harms only the runs that a scheduler starts.
	OnlyScheduled bool
	// UnknownPool is set if the error is about a pool that does not exist.
	UnknownPool bool
}

type checker struct {
	*Catalog
	now         time.Time
	findings    []Finding
	suggestions int
}

// Check returns what is wrong with the pools, assets and DAGs that the definitions refer to.
func (c *Catalog) Check(definitions []*dag.Definition, now time.Time) []Finding {
	k := checker{Catalog: c, now: now}
	pools := make(map[models.PoolName]models.Pool, len(c.Pools))
	for _, pool := range c.Pools {
		pools[pool.Name] = pool
	}
	produced := c.produced(func(models.DagID) bool { return true })
	for _, definition := range definitions {
		k.checkPools(definition, pools)
		k.checkAssets(definition, produced)
		for i := range definition.DAG.Tasks {
			task := &definition.DAG.Tasks[i]
			if task.Kind() == dag.DagWait {
				k.checkWait(definition.DAG, task.Wait.Dag, targetAt(definition, task.ID))
			} else if id, literal := CalledBy(task); literal {
				k.checkCall(id, task.SubDag, targetAt(definition, task.ID))
			}
		}
	}
	k.checkRecursion(definitions)
	k.checkAssetLoops(definitions)
	return k.findings
}

func (k *checker) fail(at dag.Position, format string, args ...any) *Finding {
	k.findings = append(k.findings, Finding{Problem: dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)}})
	return &k.findings[len(k.findings)-1]
}

// failAbout reports an error whose advice mentions another DAG. A reader who may not see that DAG gets only brief.
func (k *checker) failAbout(at dag.Position, other models.DagID, brief, advice string) *Finding {
	finding := k.fail(at, "%s: %s", brief, advice)
	finding.Brief, finding.About = brief, other
	return finding
}

// nearest returns the known name that is nearest to an unknown one, or "" if none is near or may be suggested.
func nearest[Name ~string, Value any](k *checker, name Name, known map[Name]Value) Name {
	if k.suggestions++; k.suggestions <= maxSuggestions && len(k.Foreign) == 0 {
		if found, ok := dag.Nearest(name, slices.Sorted(maps.Keys(known))); ok {
			return found
		}
	}
	return ""
}

// suggest returns the text in otherwise, preceded by "did you mean" and name if name is not empty.
func suggest[Name ~string](name Name, otherwise string) string {
	if name == "" {
		return otherwise
	}
	return fmt.Sprintf("did you mean %q? If not, %s", name, otherwise)
}

func (k *checker) checkPools(definition *dag.Definition, pools map[models.PoolName]models.Pool) {
	for _, use := range definition.PoolUses {
		if pool, exists := pools[use.Pool]; !exists {
			fix := fmt.Sprintf(`add it to %s, as in "%s: %d"`, dag.PoolsFile, use.Pool, max(use.Slots, 1))
			k.fail(use.At, "there is no pool %q: %s", use.Pool, suggest(nearest(k, use.Pool, pools), fix)).UnknownPool = true
		} else if !pool.Holds(use.Slots) && pool.Slots > 0 {
			k.fail(use.At, "the task needs %d slots of the pool %q, which has %d, so it could never start: ask for fewer, or give the pool more",
				use.Slots, use.Pool, pool.Slots)
		}
	}
}

func (k *checker) checkAssets(definition *dag.Definition, produced map[models.AssetName]bool) {
	for _, asset := range definition.DAG.Assets {
		if !produced[asset] {
			k.fail(cmp.Or(definition.AssetsAt[asset], definition.At), "no task produces the asset %q, so the DAG would never be scheduled: %s",
				asset, suggest(nearest(k, asset, produced), "name it under produces in the task that makes it")).OnlyScheduled = true
		}
	}
}

// target returns the DAG that a task names. It returns nil if that DAG is broken, or is missing, which it reports.
func (k *checker) target(id models.DagID, at dag.Position) *dag.DAG {
	if k.dags[id] == nil {
		meant := nearest(k, id, k.dags)
		k.failAbout(at, cmp.Or(meant, id), fmt.Sprintf("there is no DAG %q", id), suggest(meant, "add its file to the DAG folder"))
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
		k.failAbout(at, wait.ID, fmt.Sprintf("the DAG %q has no task %q", wait.ID, wait.Task),
			suggest(nearest(k, wait.Task, tasks), "leave out task to wait for the whole run"))
	}
	if fault := whyNeverMet(ours.Schedule, theirs.Schedule, wait, k.now); fault != "" {
		k.fail(at, "%s", fault).OnlyScheduled = true
	}
}

func (k *checker) checkCall(id models.DagID, call *dag.SubDag, at dag.Position) {
	callee := k.target(id, at)
	if callee == nil || k.Foreign[id] {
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
			k.failAbout(at, id, fmt.Sprintf("the DAG %q has no parameter %q", id, name), dag.Suggest(name, names))
		}
	}
}

// CalledBy returns the DAG that a task runs, if that is known before the run.
func CalledBy(task *dag.Task) (models.DagID, bool) {
	if task.SubDag == nil || task.SubDag.ID.Language != "" {
		return "", false
	}
	return models.DagID(task.SubDag.ID.Source), true
}

func targetAt(definition *dag.Definition, task models.TaskID) dag.Position {
	return cmp.Or(definition.TargetsAt[task], definition.At)
}

// NeedOthers reports whether any of the DAGs runs, waits for, starts or is scheduled by another DAG.
func NeedOthers(definitions []*dag.Definition) bool {
	return slices.ContainsFunc(definitions, func(d *dag.Definition) bool {
		return len(d.DAG.Assets) > 0 || slices.ContainsFunc(d.DAG.Tasks, func(task dag.Task) bool {
			return task.SubDag != nil || task.Kind() == dag.DagWait || len(task.Produces) > 0
		})
	})
}

// CheckUpload keeps the DAGs of an upload from replacing or running Foreign DAGs. It also keeps them from producing an
// asset of a Foreign DAG, which would start the DAGs that are scheduled on that asset before their data is there.
func (c *Catalog) CheckUpload(definitions []*dag.Definition) (problems []dag.Problem) {
	fail := func(at dag.Position, format string, args ...any) {
		problems = append(problems, dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)})
	}
	taken := c.produced(func(id models.DagID) bool { return c.Foreign[id] })
	for _, definition := range definitions {
		if id := definition.DAG.ID; c.Foreign[id] {
			fail(definition.At, "the id %q belongs to a DAG of another project or of the DAG folder: give this one another id", id)
		}
		for i := range definition.DAG.Tasks {
			task := &definition.DAG.Tasks[i]
			if id, literal := CalledBy(task); literal && c.Foreign[id] {
				fail(targetAt(definition, task.ID), "an upload may run only its own DAGs, and %q is not one: wait for that DAG, or schedule it on an asset", id)
			}
			if at := slices.IndexFunc(task.Produces, func(asset models.AssetName) bool { return taken[asset] }); at >= 0 {
				fail(definition.At, "task %s produces the asset %q, which belongs to another project or to the DAG folder: give it another name", task.ID, task.Produces[at])
			}
		}
	}
	return problems
}

// produced returns the assets that the chosen DAGs produce.
func (c *Catalog) produced(chosen func(models.DagID) bool) map[models.AssetName]bool {
	assets := map[models.AssetName]bool{}
	for id, d := range c.dags {
		for i := 0; i < len(d.Tasks) && chosen(id); i++ {
			for _, asset := range d.Tasks[i].Produces {
				assets[asset] = true
			}
		}
	}
	return assets
}
