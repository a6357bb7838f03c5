package template_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

func TestValuesStayTextInHTML(t *testing.T) {
	page, faults := template.CompileHTML(`<a title="{{ params.x }}">{{ raw(params.x) }}</a>`, template.Names{Params: []string{"x"}})
	require.Empty(t, faults)
	text, err := template.Languages().Text(page, &dag.Scope{Params: dag.Values{"x": `"><b>&`}})
	require.NoError(t, err)
	assert.Equal(t, `<a title="&#34;&gt;&lt;b&gt;&amp;">"><b>&</a>`, text)
}
