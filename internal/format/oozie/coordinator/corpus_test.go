package coordinator

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

const corpusDir = "../../../../../shared/oozie/corpus"

type corpusEvent struct{ Name, Dataset string }

type corpusMember struct {
	Name    string
	AppPath string `json:"app_path"`
}

type corpusCoordinator struct {
	Name, Frequency, Start, End, Timezone string
	Controls                              map[string]string
	Datasets                              []string
	Inputs, Outputs                       []corpusEvent
	AppPath                               string   `json:"app_path"`
	NominalTimes                          []string `json:"nominal_times"`
	FirstActionURIs                       URIs     `json:"first_action_uris"`
}

type corpusDefinition struct {
	File, Type, Properties string
	Error                  *struct{ Code string }
	Coordinator            corpusCoordinator
	Coordinators           []corpusMember
}

func TestCorpus(t *testing.T) {
	content, err := os.ReadFile(filepath.Join(corpusDir, "expected.json"))
	if os.IsNotExist(err) {
		t.Skip("there is no corpus")
	}
	require.NoError(t, err)
	var folders map[string][]corpusDefinition
	require.NoError(t, json.Unmarshal(content, &folders))
	checked := 0
	for folder, definitions := range folders {
		for _, want := range definitions {
			if want.Type != "workflow" {
				checked++
				t.Run(folder+"/"+want.File, func(t *testing.T) { want.check(t, filepath.Join(corpusDir, folder)) })
			}
		}
	}
	assert.Positive(t, checked)
}

func (want corpusDefinition) check(t *testing.T, dir string) {
	given := job.Properties{job.UserName: "test"}
	if want.Properties != "" {
		content, err := os.ReadFile(filepath.Join(dir, want.Properties))
		require.NoError(t, err)
		read, problems := java.ReadProperties(want.Properties, content)
		require.Empty(t, problems)
		given = job.Merge(read.Values(), given)
	}
	file, err := os.Open(filepath.Join(dir, want.File))
	require.NoError(t, err)
	defer file.Close()
	root, problem := xmltree.Read(want.File, file, 1<<20)
	require.Nil(t, problem)

	var report job.Report
	if want.Type == "bundle" {
		b := ReadBundle(root, given, &report)
		require.Empty(t, report.Errors)
		var members []corpusMember
		for _, m := range b.Coordinators {
			members = append(members, corpusMember{m.Name, m.AppPath})
		}
		assert.Equal(t, want.Coordinators, members)
		return
	}
	c := Read(root, given, nil, &report)
	if want.Error != nil {
		require.Nil(t, c)
		assert.Contains(t, report.Errors[0].Message, "("+want.Error.Code+")")
		assert.Positive(t, report.Errors[0].Line)
		return
	}
	require.Empty(t, report.Errors)
	want.Coordinator.check(t, stored(t, c), given)
}

func (want corpusCoordinator) check(t *testing.T, c *Coordinator, given job.Properties) {
	assert.Equal(t, want.Name, c.Name)
	assert.Equal(t, want.AppPath, c.AppPath)
	assert.Equal(t, want.Timezone, c.Schedule.Zone)
	assert.Equal(t, want.Start, formatTime(c.Schedule.Start))
	assert.WithinDuration(t, at(want.End), c.Schedule.End, 1e9)
	assert.Equal(t, want.NominalTimes, nominalTimes(t, c))
	controls := map[string]string{"concurrency": strconv.Itoa(c.Controls.Concurrency), "execution": string(c.Controls.Execution)}
	assert.Subset(t, controls, want.Controls)
	assert.ElementsMatch(t, want.Datasets, slices.Collect(maps.Keys(c.Datasets)))
	var events []corpusEvent
	for _, event := range slices.Concat(c.Inputs, c.Outputs) {
		events = append(events, corpusEvent{event.Name, event.Dataset})
	}
	assert.Equal(t, slices.Concat(want.Inputs, want.Outputs), events)

	if want.FirstActionURIs != nil {
		first := at(want.NominalTimes[0])
		a := &Action{Coordinator: c, Nominal: first, Actual: first, Properties: given}
		ready, err := a.Check((&disk{all: true}).exists, first, first)
		require.NoError(t, err)
		uris := URIs{}
		for _, event := range c.Outputs {
			uris[event.Name], err = a.output(event)
			require.NoError(t, err)
		}
		maps.Copy(uris, ready.Inputs)
		assert.Equal(t, want.FirstActionURIs, uris)
	}
}
