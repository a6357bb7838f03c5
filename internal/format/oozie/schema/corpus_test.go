package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

const corpusDir = "../../../../../shared/oozie/corpus"

// The workflows of the corpus are judged by the tests of package workflow.
func TestCoordinatorsAndBundlesOfTheCorpus(t *testing.T) {
	t.Parallel()
	index, err := os.ReadFile(filepath.Join(corpusDir, "expected.json"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no corpus at " + corpusDir)
	}
	require.NoError(t, err)
	var expected map[string][]struct {
		File, Type string
		Error      struct{ Code job.ErrorCode }
	}
	require.NoError(t, json.Unmarshal(index, &expected))
	checked := 0
	for folder, definitions := range expected {
		for _, want := range definitions {
			if want.Type == "workflow" {
				continue
			}
			file := filepath.Join(folder, want.File)
			content, err := os.ReadFile(filepath.Join(corpusDir, file))
			require.NoError(t, err)
			root, problem := xmltree.Read(file, bytes.NewReader(content), 1<<20)
			require.Nil(t, problem)
			var report job.Report
			Check(root, &report)
			assert.Equal(t, want.Error.Code == violation, report.Failed(), "%s: %v", file, report.Errors)
			checked++
		}
	}
	assert.Positive(t, checked)
}
