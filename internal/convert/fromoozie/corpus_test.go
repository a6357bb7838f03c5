package fromoozie

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/models"
)

// The corpus is Oozie's own test applications, which are kept beside the repository.
const corpusDir = "../../../../shared/oozie/corpus"

func TestEachAcceptedApplicationOfTheCorpusConvertsToValidDAGs(t *testing.T) {
	entries, err := os.ReadDir(corpusDir)
	if err != nil {
		t.Skip("Oozie's test applications are not there:", err)
	}
	converted := 0
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() {
			continue
		}
		before, err := dagbag.LoadProject(filepath.Join(corpusDir, name), "", yaml.Format{}, oozie.Format{})
		require.NoError(t, err, name)
		if len(before.Errors) > 0 {
			continue
		}
		project, err := before.Contents()
		require.NoError(t, err, name)
		written, report := convert.Assemble(Translate(project.Definitions, project.Files, oozie.Site{}, name), project.Files)
		if !assert.Empty(t, report.Errors, name) {
			continue
		}
		dags := t.TempDir()
		require.NoError(t, convert.Write(filepath.Join(dags, name), written))
		after, err := dagbag.Load(dags, dags, yaml.Format{}, oozie.Format{})
		require.NoError(t, err, name)
		assert.Empty(t, after.Errors, name)
		assert.ElementsMatch(t, idsOf(before), idsOf(after), name)
		for _, note := range report.Notes {
			assert.Positive(t, note.Line, "%s: %s", name, note.Message)
		}
		converted++
	}
	assert.Greater(t, converted, 50)
}

func idsOf(report *dagbag.Report) (ids []models.DagID) {
	for _, entry := range report.Dags {
		ids = append(ids, entry.DAG.ID)
	}
	return ids
}
