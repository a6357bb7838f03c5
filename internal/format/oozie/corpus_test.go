package oozie

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

const corpusDir = "../../../../shared/oozie/corpus"

type expectedNode struct {
	Name, Kind, Type string
	Transitions      []string
}

type expectedDefinition struct {
	File        string
	Error       *struct{ Code string }
	WithoutXSD  *json.RawMessage `json:"without_xsd"`
	Nodes       []expectedNode
	Coordinator *struct {
		NominalTimes []string `json:"nominal_times"`
	}
}

func readCorpusApp(t *testing.T, name string, site Site) dag.Parsed {
	t.Helper()
	format := Format{Site: site, Given: job.Properties{job.UserName: "test"}}
	project, folder := dag.FileSet{Name: models.ProjectName(name), Named: true}, os.DirFS(corpusDir+"/"+name)
	require.NoError(t, fs.WalkDir(folder, ".", func(file string, _ fs.DirEntry, err error) error {
		if format.Defines(file) {
			content, _ := fs.ReadFile(folder, file)
			project.Files = append(project.Files, dag.File{Path: file, Content: content})
		}
		return err
	}))
	return format.Read(project)
}

func corpus(t *testing.T) (expected map[string][]expectedDefinition) {
	t.Helper()
	content, err := os.ReadFile(corpusDir + "/expected.json")
	if err != nil {
		t.Skip("Oozie's test applications are not there:", err)
	}
	require.NoError(t, json.Unmarshal(content, &expected))
	return expected
}

// The subpackages check each definition by itself. This test checks that a whole folder gives the same result.
func TestEachCorpusFolderGetsItsVerdictAndItsDAGs(t *testing.T) {
	t.Parallel()
	for name, definitions := range corpus(t) {
		parsed := readCorpusApp(t, name, Site{})
		for _, want := range definitions {
			at := slices.IndexFunc(parsed.Definitions, func(d dag.Definition) bool { return d.At.File == want.File })
			switch {
			case want.Error != nil && want.WithoutXSD != nil && len(parsed.Errors) == 0:
			case want.Error != nil:
				assert.True(t, slices.ContainsFunc(parsed.Errors, func(p dag.Problem) bool {
					return p.File == want.File && p.Line > 0 && strings.Contains(p.Message, want.Error.Code)
				}), "%s lacks %s: %v", name, want.Error.Code, parsed.Errors)
			case !assert.Empty(t, parsed.Errors, name):
			case want.Nodes != nil:
				assert.ElementsMatch(t, reachedTransitions(want.Nodes), transitionsOf(parsed.Definitions[at].DAG), name)
			case want.Coordinator != nil:
				assert.Equal(t, want.Coordinator.NominalTimes, nominalTimes(t, parsed.Definitions[at].DAG, len(want.Coordinator.NominalTimes)), name)
			}
		}
	}
}

// reachedTransitions lists the nodes that start leads to, and each pair that a transition joins.
func reachedTransitions(nodes []expectedNode) (found []string) {
	for todo := slices.Clone(nodes[0].Transitions); len(todo) > 0; todo = todo[1:] {
		node := nodes[slices.IndexFunc(nodes, func(n expectedNode) bool { return n.Name == todo[0] })]
		if own := node.Name + " is " + cmp.Or(node.Type, node.Kind); !slices.Contains(found, own) {
			found, todo = append(found, own), append(todo, node.Transitions...)
			for _, to := range slices.Compact(slices.Sorted(slices.Values(node.Transitions))) {
				found = append(found, node.Name+" to "+to)
			}
		}
	}
	return found
}

func transitionsOf(d *dag.DAG) (found []string) {
	for _, task := range d.Tasks {
		found = append(found, string(task.ID)+" is "+task.Type)
		for _, edge := range task.Upstream {
			found = append(found, string(edge.From+" to "+task.ID))
		}
	}
	return slices.Compact(found)
}

func nominalTimes(t *testing.T, d *dag.DAG, expected int) (times []string) {
	t.Helper()
	table, err := timetable.New(d.Schedule)
	require.NoError(t, err)
	for tick, more := table.Next(time.Time{}); more && len(times) <= expected; tick, more = table.Next(tick.Fire) {
		times = append(times, tick.Logical.Format(el.TimeLayout))
	}
	return times
}

func TestTheCorpusBundleFindsItsCoordinatorThroughAMapping(t *testing.T) {
	t.Parallel()
	corpus(t)
	folder, err := filepath.Abs(corpusDir)
	require.NoError(t, err)
	parsed := readCorpusApp(t, "example-bundle", Site{
		DagFolder: folder, Paths: map[string]string{"hdfs://localhost:8020/user/test/examples/apps/aggregator": folder + "/example-aggregator"},
	})
	require.Len(t, parsed.Definitions, 1)
	d := parsed.Definitions[0].DAG
	assert.Equal(t, models.DagID("example-bundle.bundle.coord-1"), d.ID)
	assert.Equal(t, []string{"2010-01-01T01:00Z", "2010-01-01T02:00Z"}, nominalTimes(t, d, 2))
}
