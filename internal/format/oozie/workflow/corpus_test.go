package workflow

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

const corpusDir = "../../../../../shared/oozie/corpus"

type corpusNode struct {
	Name, Type  string
	Kind        Kind
	Transitions []string
}

type verdict struct {
	Error struct{ Code string }
	Nodes []corpusNode
}

type corpusEntry struct {
	verdict
	File, Type    string
	WithoutXSD    *verdict `json:"without_xsd"`
	AcceptedIfOff bool     `json:"accepted_if_forkjoin_check_off"`
}

func TestTheCorpusGetsOoziesVerdicts(t *testing.T) {
	t.Parallel()
	index, err := os.ReadFile(filepath.Join(corpusDir, "expected.json"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no corpus at " + corpusDir)
	}
	require.NoError(t, err)
	var expected map[string][]corpusEntry
	require.NoError(t, json.Unmarshal(index, &expected))
	require.NotEmpty(t, expected)
	for folder, entries := range expected {
		for _, entry := range entries {
			if file := filepath.Join(folder, entry.File); entry.Type == "workflow" {
				t.Run(file, func(t *testing.T) { checkEntry(t, file, entry) })
			}
		}
	}
}

func checkEntry(t *testing.T, file string, entry corpusEntry) {
	content, err := os.Open(filepath.Join(corpusDir, file))
	require.NoError(t, err)
	defer content.Close()
	root, problem := xmltree.Read(file, content, 1<<20)
	require.Nil(t, problem)

	got, report := judge(root, Options{})
	if entry.WithoutXSD == nil || !assert.ObjectsAreEqual(*entry.WithoutXSD, got) {
		assert.Equal(t, entry.verdict, got, report.Errors)
	}
	if entry.AcceptedIfOff {
		_, report = judge(root, Options{SkipForkJoin: true})
		assert.Empty(t, report.Errors)
	}
}

func judge(root *xmltree.Element, options Options) (v verdict, report job.Report) {
	flow := Read(root, options, &report)
	if flow == nil {
		message := report.Errors[0].Message
		v.Error.Code = strings.Trim(message[strings.LastIndex(message, " "):], " ()")
		return v, report
	}
	for _, n := range flow.Nodes {
		v.Nodes = append(v.Nodes, corpusNode{Name: n.Name, Type: n.Type, Kind: n.Kind, Transitions: append([]string{}, n.Transitions...)})
	}
	return v, report
}
