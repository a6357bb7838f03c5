package project

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// jobFiles makes the jobs j0, j1 and so on.
func jobFiles(count int, content func(i int) string) pairs {
	files := pairs{}
	for i := range count {
		files[fmt.Sprintf("j%d.job", i)] = content(i)
	}
	return files
}

func TestLimits(t *testing.T) {
	t.Parallel()
	aliases := []byte("a0: &a0 [x, x]\n")
	for i := range 30 {
		aliases = fmt.Appendf(aliases, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	inherited := jobFiles(1000, func(int) string { return noop })
	inherited["p.properties"] = "dependencies=" + strings.Repeat(",", 100_000)
	for want, files := range map[string]pairs{
		"larger than 4 MiB":    {"a.job": strings.Repeat("#", MaxFileSize+1)},
		"64 folders deep":      {strings.Repeat("d/", MaxFolderDepth+1) + "a.job": noop},
		"more than 20000 jobs": jobFiles(MaxJobs+1, func(int) string { return noop }),
		"more than 50000 file": jobFiles(MaxFiles+1, func(int) string { return noop }),
		"aliases written out":  flowFile(string(aliases)),
		"its own anchor":       flowFile("nodes: &a [*a]"),
		"more than 100 deep":   flowFile(strings.Repeat("[", 100_000)),
		"inherit long lists":   inherited,
		"20 levels of flows": jobFiles(MaxNesting+2, func(i int) string {
			if i == 0 {
				return noop
			}
			return fmt.Sprintf("type=flow\nflow.name=j%d", i-1)
		}),
		"counting a shared job": jobFiles(2000, func(i int) string {
			if i == 0 {
				return noop
			}
			return fmt.Sprintf("type=noop\nroot.node=true\ndependencies=j%d", i-1)
		}),
		// Each pair of jobs is a flow that embeds the pair before it twice.
		"an embedded flow at each use": jobFiles(40, func(i int) string {
			content := fmt.Sprintf("type=flow\nflow.name=j%d\n", i/2*2-1)
			if i < 2 {
				content = noop
			}
			if i%2 == 1 {
				content += fmt.Sprintf("dependencies=j%d", i-1)
			}
			return content
		}),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			errs := read(files).Errors
			require.Len(t, errs, 1)
			assert.Equal(t, TooLarge, errs[0].Kind)
			assert.Contains(t, errs[0].Message, want)
		})
	}
}

func TestLongInheritedValuesAreRefused(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"root.node=x", "condition=true", "job.notification.started.1.url=u\njob.notification.started.1.method=GET"} {
		files := jobFiles(2000, func(int) string { return noop })
		files["p.properties"] = line + strings.Repeat(" ", 1<<20)
		errs := read(files).Errors
		require.Len(t, errs, 1, line)
		assert.Equal(t, TooLarge, errs[0].Kind, line)
	}
}

func TestErrorsAreCutOff(t *testing.T) {
	t.Parallel()
	errs := read(jobFiles(7000, func(i int) string { return fmt.Sprintf("type=noop\ndependencies=gone%d", i) })).Errors
	require.Len(t, errs, MaxProblems+1)
	assert.Contains(t, errs[MaxProblems].Message, "only the first 1000")
}

func BenchmarkRead(b *testing.B) {
	const flows, jobsEach = 200, 35
	version1, version2 := pairs{"base.properties": "retries=3\nXmx=1G"}, pairs{"p.project": versionLine}
	for f := range flows {
		version1[fmt.Sprintf("f%d/flow.properties", f)] = "owner=data\ndt=${azkaban.flow.start.year}"
		nodes := []byte("config:\n  retries: 3\nnodes:\n")
		for j := range jobsEach {
			name, parents := fmt.Sprintf("f%d_j%d", f, j), ""
			if j > 0 {
				parents = fmt.Sprintf("f%d_j%d,f%[1]d_j%[3]d", f, j-1, j/2)
			}
			command := "sh load.sh --table " + name + " --date ${dt}"
			version1[fmt.Sprintf("f%d/%s.job", f, name)] = fmt.Sprintf("# 每日任务\ntype=command\ncommand=%s\ndependencies=%s\n", command, parents)
			nodes = fmt.Appendf(nodes, "- name: %s\n  type: command\n  dependsOn: [%s]\n  config:\n    command: %s\n", name, parents, command)
		}
		version2[fmt.Sprintf("f%d.flow", f)] = string(nodes)
	}
	for name, contents := range map[string]pairs{"Flow1": version1, "Flow2": version2} {
		files := toFiles(contents)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				project := Server{}.Read(files)
				require.Empty(b, project.Errors)
				require.Len(b, project.Flows, flows)
			}
		})
	}
}
