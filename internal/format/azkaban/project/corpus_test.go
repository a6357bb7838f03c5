package project

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// The corpus is Azkaban's own test projects, which are kept beside the repository.
const corpusDir = "../../../../../shared/azkaban/corpus"

type corpusFlow struct {
	Jobs                 []string
	Edges                [][]string
	Embedded, Conditions map[string]string
	Cron                 string
	Nested               bool
}

func TestCorpus(t *testing.T) {
	t.Parallel()
	index, err := os.ReadFile(corpusDir + "/expected.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no corpus at " + corpusDir)
	}
	require.NoError(t, err)
	var expected map[string]struct {
		Format int
		Errors []Kind
		Flows  map[string]corpusFlow
		Types  []string
	}
	require.NoError(t, json.Unmarshal(index, &expected))
	require.Len(t, expected, 47)
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			project := Server{}.Read(filesOf(t, os.DirFS(corpusDir+"/"+name)))
			assert.Equal(t, want.Format, project.Version)
			if want.Errors != nil {
				require.NotEmpty(t, project.Errors)
				if slices.Contains(want.Errors, DuplicateJob) {
					want.Errors = append(want.Errors, AmbiguousDependency)
				}
				for _, problem := range project.Errors {
					assert.Contains(t, want.Errors, problem.Kind, problem.String())
					assert.Positive(t, problem.Line, problem.String())
				}
				return
			}
			require.Empty(t, project.Errors)
			flows, types := map[string]corpusFlow{}, map[string]bool{}
			for _, flow := range project.Flows {
				flows[flow.ID] = summarize(flow)
				for _, node := range flow.Nodes {
					types[node.Type] = true
				}
			}
			assert.Equal(t, want.Flows, flows)
			assert.ElementsMatch(t, want.Types, slices.Collect(maps.Keys(types)))
		})
	}
}

func filesOf(t *testing.T, folder fs.FS) (files []dag.File) {
	t.Helper()
	require.NoError(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		files = append(files, dag.File{Path: path, Content: content})
		return err
	}))
	return files
}

func summarize(flow *Flow) corpusFlow {
	summary := corpusFlow{Nested: flow.Nested, Edges: [][]string{}}
	set := func(in *map[string]string, key, value string) {
		if *in == nil {
			*in = map[string]string{}
		}
		(*in)[key] = value
	}
	for _, node := range flow.Nodes {
		summary.Jobs = append(summary.Jobs, node.Name)
		for _, parent := range node.DependsOn {
			summary.Edges = append(summary.Edges, []string{parent, node.Name})
		}
		if node.FlowID != "" {
			set(&summary.Embedded, node.Name, node.FlowID)
		}
		if node.Condition != nil {
			set(&summary.Conditions, node.Name, node.Condition.Source)
		}
	}
	slices.SortFunc(summary.Edges, slices.Compare)
	if flow.Trigger != nil {
		summary.Cron = flow.Trigger.Cron
	}
	return summary
}
