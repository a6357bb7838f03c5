package job_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban/job"
)

func TestEncodeProperties(t *testing.T) {
	got := job.EncodeProperties(job.Properties{"url": "http://h/?a=b#!", "a key": " x y\t\r\n\\", "名": "é😀\x01", "empty": ""})
	assert.Equal(t, `a\ key=\ x y\t\r\n\\
empty=
url=http\://h/?a\=b\#\!
\u540D=\u00E9\uD83D\uDE00\u0001
`, string(got))
}

func TestDecodeOutputs(t *testing.T) {
	for content, want := range map[string]job.Properties{
		" \n":                nil,
		"\uFEFF{}":           {},
		`{"名": "值\u4e2d\n"}`: {"名": "值中\n"},
		`{"n": 12345678901234567890, "f": 1.50, "b": true, "l": [1, {"a": "b"}]}`: props("n=12345678901234567890", "f=1.50", "b=true", `l=[1,{"a":"b"}]`),
	} {
		got, err := job.DecodeOutputs([]byte(content))
		assert.NoError(t, err, content)
		assert.Equal(t, want, got)
	}
	for content, want := range map[string]string{
		"a=b": "one JSON object", "[1]": "one JSON object", "null": "one JSON object", "{}{}": "one JSON object",
		`{"a": 1, "b": null }`:                   `output "b" in JOB_OUTPUT_PROP_FILE is null`,
		strings.Repeat(" ", job.MaxOutputSize+1): "larger than 1 MiB",
	} {
		got, err := job.DecodeOutputs([]byte(content))
		assert.ErrorContains(t, err, want)
		assert.Nil(t, got)
	}
}
