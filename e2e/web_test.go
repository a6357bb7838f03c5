//go:build linux

package e2e

import (
	"archive/zip"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

const greetingDag = `
params: {name: world}
tasks:
  greet:
    run: |
      printf 'hello \e[31m%s\e[0m\n' {{ params.name }}
      barrier more
      seq 3000
      barrier end
      [ -e "$STATE/barrier-mended" ] || { echo "the disk is full"; exit 1; }
      echo "rows=7" >> "$TIDEWAY_OUTPUT"
  publish: {depends_on: greet, run: "true"}
`

func TestAFailedTaskIsFoundAndClearedInTheBrowser(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(_ *testing.T, s *site) {
		const name = "<b>Ünï</b> & 世界"
		s.writeDag("greeting", greetingDag)
		b := s.browse()
		b.open("account")
		b.click("Sign out")
		b.shows("h1", "Sign in")
		b.open("dags/greeting")
		b.fill("[name=user]", "admin")
		b.fill("[name=password]", adminPassword+"\n")

		b.click("Trigger a run.")
		b.fill(`[name="param.name"]`, name+"\n")
		b.shows(".box.running", "greet")
		b.shows(".facts", name)
		b.click("greet")
		b.shows(".lines .c1", name)
		s.openBarrier("more")
		b.shows(".lines", "\n3000\n")
		b.shows(".latest[hidden]", "")
		// The browser would send the event only with its next frame, and a poll before that would scroll back to the end.
		b.value(`((screen) => { screen.scrollTop = 0; screen.dispatchEvent(new Event("scroll")) })(document.querySelector(".screen"))`)
		b.shows(".latest:not([hidden])", "")
		b.click("Go to the end")
		b.shows(".latest[hidden]", "")
		b.fill("[name=find]", "ünï\n")
		b.shows(".matches mark", "Ünï")

		b.open("")
		s.openBarrier("end")
		b.shows("#attention", "task greet failed")
		b.click("greeting")
		b.shows("#why", "the disk is full")
		b.click("greet")
		b.shows(".lines", "the disk is full")
		b.click("Show earlier lines")
		b.shows(".lines", "\n1500\n")
		s.openBarrier("mended")
		b.click("Clear…")
		b.shows("#confirm", "publish")
		// Options that the list does not show yet are not acted on.
		b.value(`(history.replaceState(null, "", "?scope=task"), document.querySelector("#confirm button").click(), history.replaceState(null, "", "?"))`)
		b.shows("output.error", "nothing was done")
		b.click("Clear")
		b.shows("h1 .state", "success")
		b.shows("#outputs", "7")
		b.shows("#tries", "Try 2")
		b.open("dags/greeting/runs/latest")
		b.shows(".box.success", "publish")
	})
}

func TestALivePageKeepsWhatTheViewerDoes(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.writeDag("long", manyTasks(120)+"  held: {run: barrier end}\n")
	b := s.browse()
	s.trigger("long", "--date", "2026-01-05T02:30:00Z")
	b.open("dags/long")
	b.shows("#grid .running", "▶")
	b.shows("#filter time", "11:30:00")
	b.do(chromedp.Click(chromedp.CSS("#zone")))
	b.shows("#filter time", "02:30:00")

	b.do(chromedp.Focus(chromedp.CSS("#grid")), chromedp.KeyEvent(kb.ArrowDown+kb.ArrowDown))
	b.value(`(document.querySelector("#grid").scrollTop = 700, getSelection().selectAllChildren(document.querySelector("#facts dd")))`)
	const viewers = `[document.querySelector("#grid").scrollTop, getSelection(), document.activeElement.pathname?.split("/").pop()]`
	before := b.value(viewers)
	assert.Regexp(t, "^700,manual,(held|t0)$", before)
	s.openBarrier("end")
	b.shows("#grid .runs .success", "✓")
	assert.Equal(t, before, b.value(viewers))

	b.do(chromedp.KeyEvent("/"))
	b.fill("[name=task]:focus", "t119")
	s.await("the grid to be filtered", func() bool { return b.value(`document.querySelectorAll("[role=rowheader]").length`) == "1" })
	assert.Equal(t, "?task=t119", b.value("location.search"))

	b.do(chromedp.EmulateViewport(375, 700))
	for _, path := range []string{"", "dags/long", "dags/long/graph", "dags/long/runs/latest", "dags/long/runs/latest/tasks/held", "forecast", "users"} {
		b.open(path)
		assert.Equal(t, "375", b.value("document.documentElement.scrollWidth"), path)
	}
}

func TestFormsChangeThingsThroughTheAPI(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	// The base path must be in every address that a page makes.
	s.env = append(s.env, "TIDEWAY_LISTEN="+free.Addr().String(), "TIDEWAY_BASE_URL=http://"+free.Addr().String()+"/tide/way")
	b := s.browse()
	b.shows(".empty", "hello.yaml")

	upload := func(dag string) {
		var archive strings.Builder
		w := zip.NewWriter(&archive)
		file, err := w.Create("daily.yaml")
		require.NoError(t, err)
		_, err = io.WriteString(file, dag)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		s.write("upload.zip", archive.String())
		b.open("projects")
		b.fill("[name=project]", "sales")
		b.do(chromedp.SetUploadFiles(chromedp.CSS("[name=archive]"), []string{s.path("upload.zip")}))
		b.click("Deploy")
	}
	upload("tasks: {a: {depends_on: b}}")
	b.shows("output.error", "daily.yaml:1")
	s.await("the refusal in the console", func() bool { return len(b.takeConsoleMessages()) > 0 })
	upload(`{schedule: "@yearly", params: {limit: 1}, tasks: {ask: {wait: {approval: "Load {{ params.limit }}?"}}}}`)
	b.shows("#projects", "upload 1")

	b.open("dags/sales.daily/backfill?from=2024-01-01&to=2024-12-31&param.limit=5")
	b.click("Start the backfill")
	b.shows("#backfills", "0 of 1")
	b.open("")
	b.shows("#attention", "Load 5?")
	b.click("sales.daily / ask")
	b.click("Approve or reject…")
	b.fill("[name=note]", "fine by me")
	b.click("Approve")
	b.shows("#outputs", "fine by me")

	b.open("")
	b.click("Pause")
	b.shows("#dags .state", "paused")
	b.open("dags/sales.daily")
	b.shows("#why", "admin")

	b.open("vars")
	b.fill("[name=name]", "bucket")
	b.fill("[name=value]", "a/b?c")
	b.click("Set")
	b.shows("#variables", "a/b?c")
	b.open("users")
	b.fill("#new [name=name]", "ann\n")
	b.shows("#users", "ann")
	b.fill("#grant [name=user]", "ann")
	b.do(chromedp.Click(chromedp.CSS("#grant [value=read]")), chromedp.Click(chromedp.CSS("#grant [value=execute]")))
	b.click("Grant")
	b.shows("td", "execute")
	assert.Len(t, query[ops.User](s, "users", "show", "ann").Grants, 2)
}
