package fromazkaban

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/models"
)

// The corpus is Azkaban's own test projects, which are kept beside the repository.
const corpusDir = "../../../../shared/azkaban/corpus"

func TestCorpus(t *testing.T) {
	index, err := os.ReadFile(corpusDir + "/expected.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no corpus at " + corpusDir)
	}
	require.NoError(t, err)
	var expected map[string]struct{ Errors []string }
	require.NoError(t, json.Unmarshal(index, &expected))
	// Many of its jobs have this type, and would not be looked into without it.
	site := azkaban.DefaultSite()
	site.Types = map[string]string{"test": "echo ${azkaban.job.id}"}
	for name, want := range expected {
		if len(want.Errors) > 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			before, err := dagbag.LoadProject(filepath.Join(corpusDir, name), "", yaml.Format{}, azkaban.Format{Site: site})
			require.NoError(t, err)
			project, err := before.Contents()
			require.NoError(t, err)
			files, report := convert.Assemble(Translate(project.Definitions, project.Files, site), project.Files)
			require.Empty(t, report.Errors)
			dags := t.TempDir()
			require.NoError(t, convert.Write(filepath.Join(dags, name), files))

			after, err := dagbag.Load(dags, dags, yaml.Format{}, azkaban.Format{Site: site})
			require.NoError(t, err)
			assert.Empty(t, slices.Concat(after.Errors, after.Warnings))
			graphs := map[models.DagID]edges{}
			for _, entry := range after.Dags {
				graphs[entry.DAG.ID] = edgesOf(entry.DAG)
			}
			require.Len(t, graphs, len(before.Dags))
			for _, entry := range before.Dags {
				assert.Equal(t, flattened(entry.DAG), graphs[entry.DAG.ID], entry.DAG.ID)
			}
		})
	}
}

// edges has the sorted upstreams of each task.
type edges map[string][]string

func (e edges) add(to string, from ...string) {
	e[to] = slices.Sorted(slices.Values(append(e[to], from...)))
}

func edgesOf(d *dag.DAG) edges {
	all := edges{}
	for _, task := range d.Tasks {
		all.add(string(task.ID))
		for _, edge := range task.Upstream {
			all.add(string(task.ID), string(edge.From))
		}
	}
	return all
}

// flattened returns the edges of a compiled flow, with each block as a task before its members and one after them.
func flattened(d *dag.DAG) edges {
	graph, all, starts := dag.NewGraph(d), edges{}, map[models.TaskID][]string{}
	id := func(task models.TaskID) string { return strings.ReplaceAll(string(task), dag.MemberSeparator, ".") }
	for i, task := range d.Tasks {
		var upstream []string
		for _, edge := range task.Upstream {
			upstream = append(upstream, id(edge.From))
		}
		if len(upstream) == 0 {
			upstream = starts[task.Within]
		}
		switch {
		case task.Block == nil:
			all.add(id(task.ID), upstream...)
		case len(task.Upstream) == 0:
			starts[task.ID] = upstream
		default:
			starts[task.ID] = []string{id(task.ID) + ".start"}
			all.add(id(task.ID)+".start", upstream...)
		}
		if task.Within != "" && len(graph.Children(i)) == 0 {
			all.add(id(task.Within), id(task.ID))
		}
	}
	return all
}
