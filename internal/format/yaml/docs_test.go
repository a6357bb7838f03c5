package yaml

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const docs = "../../../docs"

// documentedExamples returns the YAML blocks of the manual.
func documentedExamples(tb testing.TB) (examples []string) {
	tb.Helper()
	pages, err := filepath.Glob(filepath.Join(docs, "*.md"))
	require.NoError(tb, err)
	block := regexp.MustCompile("(?ms)^ *```ya?ml\n(.*?)^ *```")
	for _, page := range append(pages, filepath.Join(docs, "../README.md")) {
		text, err := os.ReadFile(page)
		require.NoError(tb, err)
		for _, match := range block.FindAllStringSubmatch(string(text), -1) {
			examples = append(examples, match[1])
		}
	}
	return examples
}

func TestDocumentedExamplesAreValid(t *testing.T) {
	dags := 0
	for _, example := range documentedExamples(t) {
		switch title, _, _ := strings.Cut(example, "\n"); {
		case strings.HasPrefix(strings.TrimSpace(title), "# /etc/"):
			// A file of settings, which the command line's tests check.
		case strings.HasSuffix(title, dag.DefaultsFile):
			_, problems := parseDefaults(dag.DefaultsFile, []byte(example))
			assert.Empty(t, problems, example)
		case strings.HasSuffix(title, dag.PoolsFile):
			_, problems := Format{}.ReadPools(dag.File{Path: dag.PoolsFile, Content: []byte(example)})
			assert.Empty(t, problems, example)
		default:
			parsed := parse(example)
			assert.Empty(t, parsed.Errors, example)
			assert.Empty(t, parsed.Warnings, example)
			assert.NotEmpty(t, parsed.Definitions, "this is no DAG, and its first line names no other file:\n%s", example)
			dags += len(parsed.Definitions)
		}
	}
	assert.Greater(t, dags, 10)
}

func TestEveryKeyAndChoiceIsDocumented(t *testing.T) {
	content, err := os.ReadFile(filepath.Join(docs, "dag-files.md"))
	require.NoError(t, err)
	var check func(s *shape)
	check = func(s *shape) {
		if s == nil {
			return
		}
		names := s.choices
		for _, k := range s.keys {
			assert.NotEmpty(t, k.doc, k.name)
			names = append(names, k.name)
			check(&k.shape)
		}
		for _, name := range names {
			if !strings.Contains(string(content), "`"+name+"`") {
				t.Errorf("dag-files.md does not mention `%s`", name)
			}
		}
		check(s.items)
		check(s.values)
	}
	check(&shape{keys: dagKeys.infos})
}

func TestSchema(t *testing.T) {
	schema := Schema()
	task := schema.Properties["tasks"].AdditionalProperties.(*JSONSchema)
	assert.Len(t, task.Properties, len(taskKeys.names))
	assert.Equal(t, false, task.AdditionalProperties)
	assert.NotContains(t, schema.Properties["defaults"].Properties, "run")
	assert.Equal(t, []string{"submit", "poll"}, task.Properties["external"].Required)
	assert.Contains(t, task.Properties["depends_on"].Items.Properties, "when")

	catchup, err := json.Marshal(schema.Properties["catchup"])
	require.NoError(t, err)
	assert.JSONEq(t, `{"description": "Which missed ticks get a run.",
		"type": ["string", "number", "boolean", "null"], "enum": [false, "latest", true, null]}`, string(catchup))
}
