package job

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

func TestSubstitutionIsPlainText(t *testing.T) {
	t.Parallel()
	p := Merge(
		Properties{"path": "${root}/${user.name} ", "root": "${node}/apps", "node": "old", "user.name": "ann", "kept": "default"},
		Properties{"node": "hdfs://n ", "kept": "", "partly": "${node}/${unknown}/${node}", "sum": "${1 + 1}", "loop": "x${loop}"},
	)
	for name, want := range map[string]string{
		"path": "hdfs://n/apps/ann", "kept": "default", "partly": "hdfs://n/${unknown}/${node}", "sum": "${1 + 1}",
		"loop": "xxxxxxxxxxxxxxxxxxxxx${loop}", "none": "",
	} {
		assert.Equal(t, want, p.Get(name), name)
	}
}

func TestXMLKeepsAllButEmptyValues(t *testing.T) {
	t.Parallel()
	root, problem := xmltree.Read("f", bytes.NewReader(Properties{"a": "<1> & \"2\"\n3", "名": "值", "empty": ""}.XML()), 1000)
	require.Nil(t, problem)
	assert.Equal(t, Properties{"a": "<1> & \"2\"\n3", "名": "值"}, PropertiesOf(root))
}
