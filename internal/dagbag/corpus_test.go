package dagbag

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

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
)

// The corpus is Azkaban's own test projects, which are kept beside the repository.
const corpusDir = "../../../shared/azkaban/corpus"

type corpusProject struct {
	Errors []string
	Flows  map[string]struct {
		Jobs     []string
		Edges    [][2]string
		Embedded map[string]string
		Cron     string
		Nested   bool
	}
}

// shape is the tasks and edges of a DAG, with the members of its blocks.
type shape struct {
	tasks []string
	edges [][2]string
	cron  string
}

func (s shape) sorted() shape {
	slices.Sort(s.tasks)
	slices.SortFunc(s.edges, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	return s
}

func (p *corpusProject) expand(s *shape, flow, prefix string) {
	for _, job := range p.Flows[flow].Jobs {
		s.tasks = append(s.tasks, prefix+job)
	}
	for _, edge := range p.Flows[flow].Edges {
		s.edges = append(s.edges, [2]string{prefix + edge[0], prefix + edge[1]})
	}
	for node, inner := range p.Flows[flow].Embedded {
		p.expand(s, inner, prefix+node+dag.MemberSeparator)
	}
}

func (p *corpusProject) shapes() map[string]shape {
	shapes := map[string]shape{}
	for id, flow := range p.Flows {
		if s := (shape{cron: flow.Cron}); !flow.Nested {
			p.expand(&s, id, "")
			shapes[id] = s.sorted()
		}
	}
	return shapes
}

func shapesOf(entries []Entry) map[string]shape {
	shapes := map[string]shape{}
	for _, e := range entries {
		s := shape{cron: e.DAG.Schedule.Quartz}
		for _, task := range e.DAG.Tasks {
			s.tasks = append(s.tasks, string(task.ID))
			for _, edge := range task.Upstream {
				s.edges = append(s.edges, [2]string{string(edge.From), string(task.ID)})
			}
		}
		shapes[e.DAG.Name] = s.sorted()
	}
	return shapes
}

func TestCorpus(t *testing.T) {
	t.Parallel()
	index, err := os.ReadFile(corpusDir + "/expected.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no corpus at " + corpusDir)
	}
	require.NoError(t, err)
	var expected map[string]corpusProject
	require.NoError(t, json.Unmarshal(index, &expected))
	require.Len(t, expected, 47)
	for name, want := range expected {
		dir := filepath.Join(corpusDir, name)
		alone, err := LoadProject(dir, "", formats()...)
		require.NoError(t, err)
		inFolder, guessed := mustLoad(t, dir, corpusDir), mustLoad(t, dir, "")
		for _, e := range slices.Concat(alone.Dags, inFolder.Dags) {
			assert.EqualValues(t, name+"."+e.DAG.Name, e.DAG.ID)
		}
		// One that holds only a subfolder is guessed to be a DAG folder, which gives the same flows under other ids.
		for _, report := range []*Report{alone, inFolder, guessed} {
			assert.Equal(t, want.shapes(), shapesOf(report.Dags), name)
			assert.Equal(t, want.Errors != nil, len(report.Errors) > 0, "%s: %v", name, report.Errors)
			for _, problem := range report.Errors {
				assert.True(t, strings.HasPrefix(problem.File, dir+"/") && scan.Exists(problem.File) && problem.Line > 0, problem.String())
			}
		}
	}
}
