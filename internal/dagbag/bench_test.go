package dagbag

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
)

// manyDags returns a folder of five-task DAGs, fifty to a project, with a script in each project.
func manyDags(b *testing.B, count int) string {
	b.Helper()
	contents := files{}
	for i := range count {
		var text strings.Builder
		fmt.Fprintf(&text, "schedule: '%d 2 * * *'\ndescription: DAG %d\ntasks:\n  t0:\n    run: ./a.sh {{ ds }}\n", i%60, i)
		for task := 1; task < 5; task++ {
			fmt.Fprintf(&text, "  t%d:\n    depends_on: t%d\n    run: ./a.sh %d\n", task, task-1, i)
		}
		contents[fmt.Sprintf("p%d/d%d.yaml", i/50, i)] = text.String()
		contents[fmt.Sprintf("p%d/a.sh", i/50)] = fmt.Sprint("echo ", i/50)
	}
	return folderOf(b, contents)
}

func BenchmarkFirstSync(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		dir := manyDags(b, count)
		for name, open := range map[string]func(testing.TB) *store.Store{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					s := open(b)
					term := storetest.Lead(b, s)
					b.StartTimer()
					require.NoError(b, New(dir, s, zap.NewNop(), formats()...).Sync(b.Context(), term))
					published, err := s.Dags.PublishedCount(b.Context())
					require.NoError(b, err)
					require.Equal(b, count, published)
				}
			})
		}
	}
}

// BenchmarkLoadAzkabanProject loads 200 flows of 35 jobs. A flow is a folder, whose jobs each depend on up to two others.
func BenchmarkLoadAzkabanProject(b *testing.B) {
	const flows, jobs = 200, 35
	contents := files{"common.properties": "type=command\nretries=2\nfailure.emails=team@example.com\n", "run.sh": "echo $@"}
	for flow := range flows {
		contents[fmt.Sprintf("f%d/flow.properties", flow)] = fmt.Sprintf("table=t%d\n", flow)
		for job := range jobs {
			text := fmt.Sprintf("command=sh ../run.sh ${table} %d ${dt}\n", job)
			if job > 1 {
				text += fmt.Sprintf("dependencies=f%d_j%d,f%[1]d_j%[3]d\n", flow, job-1, job-2)
			}
			contents[fmt.Sprintf("f%d/f%[1]d_j%d.job", flow, job)] = text
		}
	}
	for name, dir := range map[string]string{
		"folder": folderOf(b, contents), "zip": folderOf(b, files{"p.zip": zipOf(b, contents)}) + "/p.zip",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				report, err := Load(dir, "", formats()...)
				require.NoError(b, err)
				require.Empty(b, report.Errors)
				require.Len(b, report.Dags, flows)
				require.Len(b, report.Dags[0].DAG.Tasks, jobs)
			}
		})
		b.Run(name+"/published", func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				s := storetest.SQLite(b)
				term := storetest.Lead(b, s)
				b.StartTimer()
				require.NoError(b, New(filepath.Dir(dir), s, zap.NewNop(), formats()...).Sync(b.Context(), term))
				published, err := s.Dags.PublishedCount(b.Context())
				require.NoError(b, err)
				require.Equal(b, flows, published)
			}
		})
	}
}

// BenchmarkRescan edits one file among 1,000, and makes the two scans that it takes to publish the edit.
func BenchmarkRescan(b *testing.B) {
	dir, s, now := manyDags(b, 1000), storetest.SQLite(b), startTime()
	bag, term := New(dir, s, zap.NewNop(), formats()...), storetest.Lead(b, s)
	bag.now = func() time.Time { return now }
	require.NoError(b, bag.Sync(b.Context(), term))
	for edit := 0; b.Loop(); edit++ {
		writeFiles(b, dir, now, files{"p0/d0.yaml": fmt.Sprint("description: edit ", edit, "\n", simple)})
		for range 2 {
			scanned, _, err := bag.refresh(b.Context(), term)
			require.NoError(b, err)
			require.True(b, scanned)
			now = now.Add(time.Second)
		}
	}
}

// watching returns a folder of 1,000 published DAGs, which a Bag watches until the benchmark ends.
func watching(b *testing.B) (string, *store.Store) {
	b.Helper()
	dir, s := manyDags(b, 1000), storetest.SQLite(b)
	bag, term := New(dir, s, zap.NewNop(), formats()...), storetest.Lead(b, s)
	require.NoError(b, bag.Sync(b.Context(), term))
	ctx, stop := context.WithCancel(b.Context())
	ended := make(chan error)
	go func() { ended <- bag.Watch(ctx, term) }()
	b.Cleanup(func() {
		stop()
		require.NoError(b, <-ended)
	})
	return dir, s
}

func BenchmarkDroppedFile(b *testing.B) {
	dir, s := watching(b)
	for count := 1001; b.Loop(); count++ {
		writeFiles(b, dir, time.Now(), files{fmt.Sprint("p0/new", count, ".yaml"): simple})
		for published := 0; published < count; {
			time.Sleep(5 * time.Millisecond)
			published, _ = s.Dags.PublishedCount(b.Context())
		}
	}
}

func BenchmarkIdle(b *testing.B) {
	watching(b)
	used := func() int64 {
		var usage unix.Rusage
		require.NoError(b, unix.Getrusage(unix.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	time.Sleep(time.Second)
	before := used()
	for b.Loop() {
		time.Sleep(10 * time.Second)
	}
	b.ReportMetric(100*float64(used()-before)/float64(b.Elapsed()), "%core")
}
