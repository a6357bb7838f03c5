//go:build linux

package e2e

import (
	"archive/zip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

// sayScript notes its job, its folder and each of its arguments.
const sayScript = "#!/bin/bash\nnote \"$JOB_NAME ${PWD##*/} $(printf '[%s]' \"$@\")\"\n"

// writeZip makes an archive in which scripts are executable.
func (s *site) writeZip(name string, files map[string]string) {
	s.t.Helper()
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	for name, content := range files {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if path.Ext(name) == ".sh" {
			header.SetMode(0o755)
		}
		file, err := w.CreateHeader(header)
		require.NoError(s.t, err)
		_, err = io.WriteString(file, content)
		require.NoError(s.t, err)
	}
	require.NoError(s.t, w.Close())
	s.write(name, archive.String())
}

func (r run) states() map[models.TaskID]models.TaskState {
	states := map[models.TaskID]models.TaskState{}
	for _, task := range r.show().Tasks {
		states[task.TaskID] = task.State
	}
	return states
}

func TestAzkabanProjectRunsAsPeopleReallyWriteIt(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.write("global.properties", "default.timezone.id=Asia/Shanghai\ncluster=north\n")
		s.env = append(s.env, "TIDEWAY_AZKABAN_PROPERTIES="+s.path("global.properties"), "TIDEWAY_AZKABAN_TYPES=javajar=../bin/say.sh -jar ${jar}")
		s.writeZip("dags/sales.zip", map[string]string{
			"__MACOSX/top/._all.job": "\x00\x05\x16\x07",
			"top/bin/say.sh":         sayScript,
			"top/base.properties":    "type=command\r\nsay=../bin/say.sh\r\ntarget=${cluster}/${table}\r\ntable=base",
			"top/in/抽取.job":          "\ufeffcommand= ${say} 订单 ${target} \\\r\n    \"|\" “a b” a\"-\"b\r\n# \xd6\xd0\xce\xc4\r\n#command=false\r\ntable=orders\r\n",
			"top/in/write.sh":        `echo '{"rows": 7}' > "$JOB_OUTPUT_PROP_FILE"; echo left > ../shared.txt`,
			"top/in/count.job":       "dependencies=抽取\ncommand=sh write.sh\n",
			"top/load/load.v2.job": "type=command  \ndependencies=count\nenv.WHO=\"ann\"\n" +
				`day=$(new("org.joda.time.DateTime").minusDays(1).toString("yyyy-MM-dd"))` + "\n" +
				"command=${say} $(${rows} * 6) ${day} ${azkaban.flow.start.day}T${azkaban.flow.start.hour} ${dt} ${table}\n" +
				"command.1=bash -c \"${say} `cat ../shared.txt` $WHO `grep ^rows= $JOB_PROP_FILE` 'x y'\"\ncommand.3=${say} never",
			"top/load/flaky.job": "dependencies=load.v2\nretries=1\nretry.backoff=1\ncommand=${say} ${azkaban.job.attempt}\n" +
				"command.1=bash -c \"exit $((1 - ${azkaban.job.attempt}) * 99)\"",
			"top/load/again.job": "type=flow\nflow.name=jar\ndependencies=flaky\njar=outer.jar",
			"top/bin/jar.job":    "type=javajar",
			"top/all.job":        "type=noop\ndependencies=again",
		})
		s.start()

		r := s.trigger("sales.all", "--date", "2026-03-01T02:30:00+08:00", "--param", "dt=it's$HOME'", "--param", "table=chosen")
		r.ends(models.RunSuccess)
		assert.Equal(t, []string{
			"抽取 in [订单][north/orders][|][“a][b”][a-b]",
			"load.v2 load [42][2026-02-28][01T02][its$HOME][chosen]",
			`load.v2 load [left]["ann"][rows=7][x y]`,
			"flaky load [0]",
			"flaky load [1]",
			"jar bin [-jar][outer.jar]",
		}, s.events())
		assert.Equal(t, "failed success", r.attempts("flaky"))
		assert.Equal(t, "success", r.attempts("again:jar"))

		assert.Contains(t, s.cli("tasks", "render", r.dag, r.id, "again:jar"), "export JOB_NAME=jar\n")
		assert.Contains(t, s.cli("tasks", "render", r.dag, r.id, "again:jar"), "# run\n../bin/say.sh -jar outer.jar\n")

		undefined := s.trigger("sales.jar")
		undefined.ends(models.RunFailed)
		assert.Contains(t, undefined.task("jar").Reason, "${jar}")
	})
}

const nightlyFlow = `
config:  
 failure.emails: Ops@example.com
 failure.action: finish_all_possible
 job.notification.completed.1.url: ${hook}/?{job}/?{status}
nodes:
- name: probe
  type: command
  config: {command: sh probe.sh}
- name: big
  type: flow
  dependsOn: [probe]
  condition: ${probe:rows} >= 10
  nodes:
  - {name: load, type: command, config: {command: "./say.sh ${rows} ${azkaban.flow.nested.path}"}}
- {name: small, type: command, dependsOn: [probe], condition: "${probe:rows} < 10", config: {command: ./say.sh}}
- {name: report, type: command, dependsOn: [big, small], condition: one_success, config: {command: 'bash -c "${then}"'}}
`

func TestAzkabanFlowTakesItsBranchAndTellsOfIt(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		calls, mails := make(chan string, 20), testenv.StartSMTP(t)
		hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { calls <- r.URL.Path }))
		t.Cleanup(hook.Close)
		called := func() (paths []string) {
			for len(calls) > 0 {
				paths = append(paths, <-calls)
			}
			return paths
		}
		s.env = append(s.env, "TIDEWAY_SMTP="+mails.URL, "TIDEWAY_SMTP_FROM=tideway@example.com")
		s.write("dags/etl/etl.project", "azkaban-flow-version: 2.0")
		s.write("dags/etl/flows/nightly.flow", nightlyFlow)
		s.write("dags/etl/probe.sh", `echo '{"rows": "10"}' > "$JOB_OUTPUT_PROP_FILE"`)
		s.write("dags/etl/say.sh", `#!/bin/bash`+"\n"+`note "$JOB_NAME $*"`)
		s.start()

		failed := s.trigger("etl.nightly", "--param", "hook="+hook.URL, "--param", "then=echo disk is full; exit 3")
		failed.ends(models.RunFailed)
		assert.Equal(t, map[models.TaskID]models.TaskState{
			"probe": models.TaskSuccess, "big": models.TaskSuccess, "big:load": models.TaskSuccess,
			"small": models.TaskCancelled, "report": models.TaskFailed,
		}, failed.states())
		assert.Equal(t, []string{"load 10 big:load"}, s.events())
		assert.Equal(t, []string{"/probe/succeeded", "/load/succeeded", "/report/failed"}, called())
		mail := mails.Next(t).Body
		assert.Contains(t, mail, "exit status 3")
		assert.NotContains(t, mail, "disk is full")

		killed := s.trigger("etl.nightly", "--param", "hook="+hook.URL, "--param", "then=note held; barrier never", "--skip", "big")
		s.awaitEvents("held")
		killed.cancel()
		killed.ends(models.RunCancelled)
		assert.Equal(t, []string{"/probe/succeeded", "/report/killed"}, called())
	})
}

func TestAzkabanJobRunsAsItsProxyUser(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can change users")
	}
	s := newEmbedded(t)
	for _, dir := range []string{filepath.Dir(binary), filepath.Dir(s.root), s.root} {
		require.NoError(t, os.Chmod(dir, 0o755))
	}
	s.write("dags/etl/who.job", "type=command\nuser.to.proxy=${as}\ncommand=sh who.sh")
	s.write("dags/etl/who.sh", `echo "{\"user\": \"$(id -un)\"}" > "$JOB_OUTPUT_PROP_FILE"; grep -q ^as= "$JOB_PROP_FILE" && touch made`)
	s.start()

	r := s.trigger("etl.who", "--param", "as=nobody")
	assert.JSONEq(t, `{"user": "nobody"}`, string(r.ends(models.RunSuccess).Tasks[0].Outputs))
	r = s.trigger("etl.who", "--param", "as=root")
	r.ends(models.RunFailed)
	assert.Contains(t, r.task("who").Reason, "no job may run as root")
}

func TestEmbeddedFlowsOpenInTheGraph(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.write("dags/etl/inner.job", "type=command\ncommand=true")
	s.write("dags/etl/before.job", "type=command\ncommand=true")
	s.write("dags/etl/first.job", "type=flow\nflow.name=inner\ndependencies=before")
	s.write("dags/etl/last.job", "type=command\ncommand=true\ndependencies=first")
	b := s.browse()
	s.trigger("etl.last").ends(models.RunSuccess)
	const boxes = `[...document.querySelectorAll(".box")].map((e) => e.querySelector("text:not(.glyph)").textContent).sort()`
	b.open("dags/etl.last/runs/latest")
	b.shows(".box.folded", "first")
	assert.Equal(t, "before,first,last", b.value(boxes))
	assert.Equal(t, "before,first:inner,last", b.value(`[...document.querySelectorAll(".mark[title] + a")].map((e) => e.textContent)`))
	b.do(chromedp.Click(chromedp.CSS(".box.folded")))
	b.shows(".box.success", "first:inner")
	assert.Equal(t, "before,first,first:inner,last", b.value(boxes))
}
