package dagbag

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatAPathIsTakenFor(t *testing.T) {
	zipped := zipOf(t, files{"a.job": noop})
	t.Chdir(folderOf(t, files{
		"flat/a.job": noop, "flat/b.job": noop, "flat/sub/deep/c.job": after("a"),
		"shared/all.properties": noop, "shared/x/a.job": "",
		"several/p/a.job": noop, "several/q.zip": zipped, "several/p/sub/b.job": noop,
		"parts/x/a.job": noop, "parts/y/b.job": after("a"),
		"zipped/x/a.job": noop, "zipped/y/b.job": after("a"), "zipped/q.zip": zipped,
		"mixed/old/b.job": after("a"), "mixed/new/f.flow": oneFlow, "mixed/new/p.project": version2,
		"new/p.project": version2, "new/flows/f.flow": oneFlow,
		"empty/p.project": version2, "lone/f.flow": oneFlow, "top/a.job": noop,
		"p.zip": zipped, "data.zip": zipOf(t, files{"rows.csv": ""}),
	}))
	const missing, noFlows, noProject = `:2: "b" depends on "a"`, ":0: the project has no flows", ":1: .flow files are read only with"
	for _, c := range []struct {
		path, dags            string
		ids, errors, warnings []string
	}{
		{path: "flat", ids: []string{"flat.b", "flat.c"}},
		{path: "flat/b.job", ids: []string{"flat.b", "flat.c"}},
		{path: "flat/sub/deep/c.job", ids: []string{"flat.b", "flat.c"}},
		{path: "new/flows/f.flow", ids: []string{"new.f"}},
		{path: "shared", ids: []string{"shared.a"}},
		{path: "p.zip", ids: []string{"p.a"}},
		{path: "several", ids: []string{"p.a", "p.b", "q.a"}},
		{path: "several/p/sub", dags: "several", ids: []string{"p.a", "p.b"}},
		{path: "several/p/sub/b.job", dags: "several", ids: []string{"p.a", "p.b"}},
		{path: "several/q.zip", dags: "several", ids: []string{"q.a"}},
		{path: "parts", ids: []string{"parts.b"}, warnings: []string{"parts:0: this is read as one project"}},
		{path: "parts", dags: "parts", ids: []string{"x.a"}, errors: []string{"parts/y/b.job" + missing}},
		{path: "parts/y/b.job", errors: []string{"parts/y/b.job" + missing}},
		// As one project, these would pass by leaving something out.
		{path: "mixed", ids: []string{"new.f"}, errors: []string{"mixed/old/b.job" + missing}},
		{path: "zipped", ids: []string{"q.a", "x.a"}, errors: []string{"zipped/y/b.job" + missing}},
		{path: "empty", warnings: []string{"empty/p.project" + noFlows}},
		{path: "lone", warnings: []string{"lone" + noFlows, "lone/f.flow" + noProject}},
		{
			path: "lone/f.flow", errors: []string{"lone/f.flow:0: this file is read only as part of a project"},
			warnings: []string{"lone" + noFlows, "lone/f.flow" + noProject},
		},
		{path: "data.zip", errors: []string{"data.zip:0: no file in it makes this zip file a project"}},
		{path: "top", dags: "top", warnings: []string{"top/a.job:0: the top of the DAG folder is not read as a project"}},
	} {
		t.Run(c.path+" in "+c.dags, func(t *testing.T) {
			report := mustLoad(t, c.path, c.dags)
			assert.Equal(t, c.ids, idsOf(report.Dags))
			assertProblems(t, report.Errors, c.errors...)
			assertProblems(t, report.Warnings, c.warnings...)
		})
	}
}

func TestAPathCanBeSaidToBeOneProject(t *testing.T) {
	t.Chdir(folderOf(t, files{"p/x/a.job": noop, "p/y/b.job": noop}))
	for _, dags := range []string{"", "p", "."} {
		report, err := LoadProject("p", dags, formats()...)
		require.NoError(t, err)
		assert.Equal(t, []string{"p.a", "p.b"}, idsOf(report.Dags))
		assert.Empty(t, report.Warnings)
	}
}
