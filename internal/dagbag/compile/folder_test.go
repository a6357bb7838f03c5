package compile

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/models"
)

const simple = "tasks:\n  a:\n    run: ./a.sh\n"

// files maps paths to contents.
type files map[string]string

func formats() []dag.Format {
	return []dag.Format{yaml.Format{}, azkaban.Format{Site: azkaban.DefaultSite()}}
}

func write(t *testing.T, dir string, contents files) string {
	t.Helper()
	for name, content := range contents {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func TestOnlyWhatChangedIsCompiled(t *testing.T) {
	dir := write(t, t.TempDir(), files{
		"a/_defaults.yaml": "owner: us\n", "a/x.yaml": simple, "a/y.yaml": simple, "b/z.yaml": simple, "p/a.job": "type=noop\n", "p/run.sh": "1",
	})
	var cache Cache
	outputs := map[string]*Output{}
	// recompiled scans the folder, and returns the sources whose output is not that of the scan before.
	recompiled := func(edits files) (paths []string) {
		f, err := Open(write(t, dir, edits), formats(), cache)
		require.NoError(t, err)
		for _, src := range f.Snapshot(scan.NewSettler(time.Now(), false, nil), slices.Values([]models.Dag(nil))).Sources {
			if outputs[src.Path] != src.Output {
				paths, outputs[src.Path] = append(paths, src.Path), src.Output
			}
		}
		cache = f.Cache()
		return paths
	}
	assert.Len(t, recompiled(nil), 4)
	assert.Empty(t, recompiled(files{"b/z.yaml": simple, "p/run.sh": "2"}), "a file saved with the same text, and a script")
	assert.Equal(t, []string{"a/x.yaml"}, recompiled(files{"a/x.yaml": "owner: me\n" + simple}))
	assert.Equal(t, []string{"a/x.yaml", "a/y.yaml"}, recompiled(files{"a/_defaults.yaml": "tags: [new]\n"}))
	assert.Equal(t, []string{"p"}, recompiled(files{"p/a.job": "type=noop\nretries=1\n"}))
}

func TestFormatsMustIncludeAFileFormat(t *testing.T) {
	_, err := Open(t.TempDir(), formats()[1:], Cache{})
	require.ErrorContains(t, err, "no format for DAG files")
}

func idsOf(r Result) (ids []string) {
	for _, src := range r.Sources {
		for _, d := range src.Dags {
			ids = append(ids, string(d.DAG.ID))
		}
	}
	return ids
}

func TestIgnoreRules(t *testing.T) {
	for rules, want := range map[string][]string{
		"# a.yaml\n\n":                   {"a", "p.a", "p.old.b", "p.old.keep"},
		"\uFEFFa.yaml  \r\n":             {"p.old.b", "p.old.keep"},
		"/a.yaml":                        {"p.a", "p.old.b", "p.old.keep"},
		"old/\n!keep.yaml":               {"a", "p.a"},
		"p/old/**\n!keep.yaml":           {"a", "p.a", "p.old.keep"},
		"*.yaml\n!p/*.yaml":              {"p.a"},
		"a.yaml/\n[\n{a,b}.yaml\nold/b*": {"a", "p.a", "p.old.b", "p.old.keep"},
		"**/old/[!k]*":                   {"a", "p.a", "p.old.keep"},
	} {
		report := check(t, files{".tidewayignore": rules, "a.yaml": simple, "p/a.yaml": simple, "p/old/b.yaml": simple, "p/old/keep.yaml": simple})
		assert.ElementsMatch(t, want, idsOf(report), "%q", rules)
	}
	report := check(t, files{".tidewayignore": "b.yaml", "p/.tidewayignore": "/a.yaml\n!b.yaml", "a.yaml": simple, "b.yaml": simple, "p/a.yaml": simple, "p/b.yaml": simple})
	assert.Equal(t, []string{"a", "p.b"}, idsOf(report))
}
