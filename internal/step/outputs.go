package step

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

const maxOutputBytes = 16 * stepio.Mebibyte

// writeOutputs leaves out the largest outputs until the rest fit: the work is done, and must not fail for its size.
func (j *job) writeOutputs(path string) error {
	if len(j.outputs) == 0 || path == "" {
		return nil
	}
	sizes, total := map[string]int{}, 0
	for key, value := range j.outputs {
		sizes[key] = stepio.EncodedSize(dag.Values{key: value})
		total += sizes[key]
	}
	for _, key := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) }) {
		if total <= maxOutputBytes {
			break
		}
		j.logf("the output %q is left out: outputs hold at most %d MiB", key, maxOutputBytes/stepio.Mebibyte)
		total -= sizes[key]
		delete(j.outputs, key)
	}
	text, err := dag.EncodeOutputs(j.outputs)
	if err == nil {
		err = os.WriteFile(path, []byte(text), 0o600)
	}
	if err != nil {
		return fmt.Errorf("write the outputs: %w", err)
	}
	return nil
}
