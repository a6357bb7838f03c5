package jobplan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
)

func TestDecodeOutputs(t *testing.T) {
	for content, want := range map[string]jobplan.Properties{
		" \n":                nil,
		"\uFEFF{}":           {},
		`{"名": "值\u4e2d\n"}`: {"名": "值中\n"},
		`{"n": 12345678901234567890, "f": 1.50, "b": true, "l": [1, {"a": "b"}]}`: props("n=12345678901234567890", "f=1.50", "b=true", `l=[1,{"a":"b"}]`),
	} {
		got, err := jobplan.DecodeOutputs([]byte(content))
		assert.NoError(t, err, content)
		assert.Equal(t, want, got)
	}
	for content, want := range map[string]string{
		"a=b": "one JSON object", "[1]": "one JSON object", "null": "one JSON object", "{}{}": "one JSON object",
		`{"a": 1, "b": null }`:                       `output "b" in JOB_OUTPUT_PROP_FILE is null`,
		strings.Repeat(" ", jobplan.MaxOutputSize+1): "larger than 1 MiB",
	} {
		got, err := jobplan.DecodeOutputs([]byte(content))
		assert.ErrorContains(t, err, want)
		assert.Nil(t, got)
	}
}
