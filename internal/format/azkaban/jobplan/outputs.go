package jobplan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// MaxOutputSize is the largest file that DecodeOutputs accepts, so a caller need read only one byte more.
const MaxOutputSize = 1 << 20

// DecodeOutputs parses the content of JOB_OUTPUT_PROP_FILE. Values that are not strings keep their JSON text. After an
// error the job has no outputs but still succeeds, so the caller should only log the error.
func DecodeOutputs(content []byte) (Properties, error) {
	if len(content) > MaxOutputSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; keep large results in a file and output its name", OutputFileVariable, MaxOutputSize>>20)
	}
	content = bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\uFEFF")))
	if len(content) == 0 {
		return nil, nil
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(content, &object) != nil || object == nil {
		return nil, errors.New(OutputFileVariable + ` does not hold one JSON object; write it as {"key": "value"}`)
	}
	outputs := make(Properties, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		raw := object[key]
		if string(raw) == "null" {
			return nil, fmt.Errorf("output %q in %s is null; give it a value or leave it out", key, OutputFileVariable)
		}
		var text string
		if json.Unmarshal(raw, &text) != nil {
			var compact bytes.Buffer
			_ = json.Compact(&compact, raw) // The value is known to be valid JSON.
			text = compact.String()
		}
		outputs[key] = text
	}
	return outputs, nil
}
