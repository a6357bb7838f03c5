package yaml

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Defaults is a parsed defaults file. It never changes, so goroutines may share it.
type Defaults struct {
	// root is nil for a file that is empty or cannot be read.
	root   *node
	errors []dag.Problem
}

// parseDefaults reads a defaults file. The result is never nil, and can be given to Parse even if there
// are errors. What depends on a DAG, such as the names in a template, is checked by Parse.
func parseDefaults(file string, content []byte) (*Defaults, []dag.Problem) {
	r := newReader()
	root := r.only(file, content, shape{says: "a mapping of DAG keys", keys: dagKeys.infos})
	if root != nil {
		if id := root.given("id"); id != nil {
			r.errorf(id, "DAGs cannot share an id: move it to the DAG's own file")
		}
		if tasks := root.given("tasks"); tasks != nil {
			r.errorf(root.key("tasks"), `DAGs cannot share tasks: move them to the DAG's own file, or put shared task keys under "defaults"`)
		}
		root = root.without(func(e entry) bool { return e.key.text == "id" || e.key.text == "tasks" || isExtension(e.key) })
		r.scope = &scope{unchecked: true}
		dagKeys.read(r, newDraft(&dag.Definition{DAG: newDAG("")}), root)
	}
	return &Defaults{root: root, errors: r.errors.sorted()}, r.errors.report(file)
}

// parsePools reads a pools file. It returns the valid pools in the order they were written.
func parsePools(file string, content []byte) ([]models.Pool, []dag.Problem) {
	r := newReader()
	slots := integer(models.UnlimitedSlots, maxCount)
	root := r.only(file, content, shape{says: `a mapping of pool names to slots, as in "warehouse: 4"`, values: &slots.shape})
	if root == nil {
		return nil, r.errors.report(file)
	}
	var pools []models.Pool
	for _, e := range root.entries {
		if !r.validName(e.key, "the pool name") {
			continue
		}
		if e.value.kind == mappingNode {
			r.errorf(e.key, `%q holds a mapping: write each pool at the top level with its slots, as in "warehouse: 4"`, e.key.text)
		} else if count, ok := slots.read(r, field{e.value, "the slots of " + e.key.text}); ok {
			pools = append(pools, models.Pool{Name: models.PoolName(e.key.text), Slots: count, FromFile: true})
		}
	}
	return pools, r.errors.report(file)
}
