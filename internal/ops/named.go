package ops

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// named returns the thing with a name, or a refusal that suggests the nearest.
func named[Thing any, Name ~string](things []Thing, noun string, name Name, nameOf func(*Thing) Name) (none Thing, err error) {
	names := views(things, nameOf)
	if at := slices.Index(names, name); at >= 0 {
		return things[at], nil
	}
	return none, refuse(NotFound, "there is no %s %.250q: %s", noun, name, dag.Suggest(name, names))
}
