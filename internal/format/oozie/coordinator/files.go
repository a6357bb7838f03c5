package coordinator

import (
	"fmt"
	"slices"
	"strings"
)

// maxBatch bounds the URIs of one call of an Exists.
const maxBatch = 1000

// Exists tells for each URI whether there is a file or a folder.
type Exists func(uris []string) ([]bool, error)

// files remembers what one check has seen, so that it asks for no path twice. Without exists, all are taken to be there.
type files struct {
	exists Exists
	seen   map[string]bool
}

// look asks whether the instances are done, in as few calls as it can.
func (f *files) look(instances []instance) error {
	if f.exists == nil {
		return nil
	}
	var paths []string
	for _, one := range instances {
		if strings.HasPrefix(one.done, hcatScheme) {
			return fmt.Errorf("%s: %w", one.done, errHCat)
		}
		if _, asked := f.seen[one.done]; !asked {
			f.seen[one.done], paths = false, append(paths, one.done)
		}
	}
	for batch := range slices.Chunk(paths, maxBatch) {
		answers, err := f.exists(batch)
		if err != nil {
			return fmt.Errorf("look for the inputs: %w", err)
		}
		if len(answers) != len(batch) {
			return fmt.Errorf("look for the inputs: got %d answers for %d paths", len(answers), len(batch))
		}
		for i, path := range batch {
			f.seen[path] = answers[i]
		}
	}
	return nil
}

func (f *files) has(one instance) bool { return f.exists == nil || f.seen[one.done] }
