package server

import (
	"fmt"
	"html"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

// found returns the first group of each match in a page, as text.
func found(pattern, page string) (texts []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		texts = append(texts, html.UnescapeString(match[1]))
	}
	return texts
}

func (r *rig) page(who caller, address string) string {
	r.Helper()
	got := r.call(who, "GET "+address, "")
	require.Equal(r, http.StatusOK, got.status, "%s: %s", address, got.body)
	return got.body
}

// crawl follows every link from the home page, and returns the pages by their addresses. Each link must work.
func (r *rig) crawl(who caller) map[string]string {
	r.Helper()
	pages := map[string]string{}
	for todo := []string{"/"}; len(todo) > 0; todo = todo[1:] {
		if _, seen := pages[todo[0]]; seen {
			continue
		}
		if pages[todo[0]] = r.page(who, todo[0]); strings.HasPrefix(todo[0], api.Prefix) {
			pages[todo[0]] = ""
		}
		for _, link := range found(`<a [^>]*href="([/?][^"]*)"`, pages[todo[0]]) {
			// The filters of the audit log combine without end.
			if next := must(must(url.Parse(todo[0]))(r).Parse(link))(r); next.Path != "/audit" || len(next.Query()) == 0 {
				todo = append(todo, next.RequestURI())
			}
		}
	}
	return pages
}

func TestEveryRoleIsOfferedWhatWorksAndShownWhatItMayRead(t *testing.T) {
	t.Parallel()
	callers, fresh := fixture(t)
	for h, who := range callers {
		t.Run(string(h.name()), func(t *testing.T) {
			t.Parallel()
			r, controls := fresh(t), map[string]bool{}
			pages := r.crawl(who)
			for address, page := range pages {
				assert.NotContains(t, page, "hunter2", address)
				if !onSales(models.RoleRead)(h) {
					assert.NotContains(t, page, "confidential", address)
					assert.NotContains(t, page, "sales.daily", address)
				}
				for _, control := range found(`data-api="([^"{]*)"`, page) {
					controls[control] = true
				}
			}
			_, seesTask := pages["/"+salesTask]
			assert.Equal(t, onSales(models.RoleRead)(h), seesTask)
			assert.Equal(t, onSales(models.RoleAdmin)(h), controls["POST "+api.Prefix+"/"+salesRun+"/cancel"])
			for control := range controls {
				// These ask who the viewer is, or depend on the fields.
				if !regexp.MustCompile("/(tokens|password|roles|secrets)").MatchString(control) {
					assert.NotEqual(t, http.StatusForbidden, fresh(t).call(who, control, "{}").status, control)
				}
			}
		})
	}
}

func TestAReaderIsRefusedThePagesOfOtherProjectsAndOfActions(t *testing.T) {
	t.Parallel()
	callers, fresh := fixture(t)
	r := fresh(t)
	for address := range r.crawl(callers[holder{models.RoleAdmin, models.AllProjects}]) {
		assert.Contains(t, []int{http.StatusSeeOther, http.StatusUnauthorized}, r.call(nil, "GET "+strings.Replace(address, "openapi.json", "dags", 1), "").status, address)
		got := r.call(callers[holder{models.RoleAdmin, "hr"}], "GET "+address, "")
		if assert.NotContains(t, got.body, "confidential", address); strings.HasPrefix(address, "/dags/sales") {
			assert.Equal(t, http.StatusNotFound, got.status, address)
		}
	}
	for _, action := range []string{salesRun + "/cancel", salesRun + "/retry", salesTask + "/clear", salesTask + "/mark", salesTask + "/decide"} {
		assert.NotContains(t, r.call(callers[holder{models.RoleRead, "sales"}], "GET /"+action, "").body, "data-api", action)
	}
}

func TestUsersTextStaysTextOnEveryPage(t *testing.T) {
	t.Parallel()
	const markup = `"'></pre></title></textarea><xss a="`
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("sales", "daily.yaml", strings.ReplaceAll(`
description: TEXT
owner: TEXT
tags: [TEXT]
schedule: "@daily"
params: {note: {default: TEXT, description: TEXT}, choice: {default: TEXT, enum: [TEXT]}, list: [TEXT]}
tasks:
  ask: {group: TEXT, description: TEXT, produces: TEXT, wait: {approval: TEXT}}
  each: {for_each: [TEXT], run: "echo {{ item }}", env: {A: TEXT}}
  step: {run: [echo, TEXT]}
  stop: {depends_on: ask, end: failed, message: TEXT}
`, "TEXT", fmt.Sprintf("%q", markup)))
	must(r.ops.Runs.Trigger(r.ctx, "sales.daily", ops.Trigger{RunID: "open"}))(r)
	must(r.ops.Variables.Set(r.ctx, "v", ops.VariableValue{Value: markup}))(r)
	r.pass()
	admin := r.user("ann", models.AllProjects, models.RoleAdmin)
	must(r.ops.Tokens.Create(r.ctx, ops.NewToken{Name: markup, User: "ann"}))(r)

	pages, showing := r.crawl(admin), 0
	for _, address := range []string{"/?search=", "/runs?dag=", "/" + salesDag + "?task=", "/" + salesDag + "/graph?open=", "/forecast?dag=", "/dags/"} {
		pages[address] = r.call(admin, "GET "+address+url.QueryEscape(markup), "").body
	}
	for address, page := range pages {
		assert.NotContains(t, page, "<xss", address)
		assert.NotRegexp(t, `<script>|<style|\s(style|on[a-z]+)="|(src|href)="(https?:)?//`, page, address)
		showing += min(1, strings.Count(page, "&lt;xss"))
	}
	assert.Greater(t, showing, 20)
}

func TestNoAddressBreaksAPage(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		admin := r.populate()[holder{models.RoleAdmin, models.AllProjects}]
		paths := map[string]bool{"/dags/%00": true, "/dags/%ff/runs/x": true, "/" + salesDag + "/runs/x/tasks/y": true, "/projects/..%2f": true, "/nowhere": true}
		for address := range r.crawl(admin) {
			if path, _, _ := strings.Cut(address, "?"); !strings.Contains(path, "sales.idle") && !strings.Contains(path, "backfill_") {
				paths[path] = true
			}
		}
		for path := range paths {
			for _, value := range []string{"-1", "99999999999999999999", "%00", "x%ff", "2026-13-45"} {
				for _, names := range []string{"cursor", "state status version against like", "index try row hours max_active_runs", "from to since", "project dag user action tag around open"} {
					address := path + "?" + strings.ReplaceAll(names, " ", "="+value+"&") + "=" + value
					assert.Less(r, r.call(admin, "GET "+address, "").status, http.StatusInternalServerError, address)
				}
			}
		}
	})
}

func manyTasks(count int) string {
	var text strings.Builder
	text.WriteString("tasks:\n  t0: {wait: {approval: true}}\n")
	for i := 1; i < count; i++ {
		fmt.Fprintf(&text, "  t%d: {depends_on: t%d}\n", i, i-1)
	}
	return text.String()
}

func TestPagesTakeAFixedNumberOfQueries(t *testing.T) {
	t.Parallel()
	statements := func(size int) (counts []int64) {
		r := newRig(t, sqliteURL(t), nil)
		var files []string
		for i := range size {
			files = append(files, fmt.Sprintf("d%d.yaml", i), manyTasks(size))
		}
		r.deploy("sales", files...)
		for i := range size {
			run := ops.RunRef{DagID: "sales.d0", RunID: models.RunID(fmt.Sprint("r", i))}
			must(r.ops.Runs.Trigger(r.ctx, run.DagID, ops.Trigger{RunID: run.RunID}))(r)
			r.pass()
			must(r.ops.Tasks.Mark(r.ctx, ops.TaskRef{RunRef: run, TaskID: "t0"}, ops.Mark{State: models.TaskSuccess}))(r)
			r.pass()
		}
		ann := r.user("ann", "sales", models.RoleRead)
		for _, address := range []string{"/", "/dags/sales.d0", "/dags/sales.d0/durations", "/dags/sales.d0/runs/r0"} {
			r.page(ann, address)
			before := r.statements.Load()
			r.page(ann, address)
			counts = append(counts, r.statements.Load()-before)
		}
		return counts
	}
	few := statements(2)
	assert.NotContains(t, few, int64(0))
	assert.Equal(t, few, statements(12))
}

func TestAGraphFoldsGroupsAndNarrowsToANeighbourhood(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("p", "long.yaml", manyTasks(400), "grouped.yaml", "tasks: {a: , b: {group: g, depends_on: a}, c: {group: g, depends_on: b}, d: {depends_on: [b, c]}}")
	ann := r.user("ann", "p", models.RoleRead)
	boxes := func(address string) []string { return found(`y="19">([^<]*)`, r.page(ann, address)) }

	assert.Equal(t, []string{"a", "g", "d"}, boxes("/dags/p.grouped/graph"))
	assert.Len(t, found(`<path class="(arrow)`, r.page(ann, "/dags/p.grouped/graph")), 2)
	assert.Equal(t, []string{"a", "b", "c", "d"}, boxes("/dags/p.grouped/graph?open=g"))

	near := boxes("/dags/p.long/graph?around=t200")
	assert.Len(t, near, 40)
	assert.Subset(t, near, []string{"t181", "t200", "t219"})
}

func TestAnActionShowsFirstWhatItWillTouch(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("sales", "daily.yaml", "tasks: {first: , ask: {depends_on: first, wait: {approval: true}}, last: {depends_on: ask}, aside: }")
	must(r.ops.Runs.Trigger(r.ctx, "sales.daily", ops.Trigger{RunID: "open"}))(r)
	r.pass()
	ann := r.user("ann", "sales", models.RoleRead, models.RoleExecute)
	touched := func(address string) []string { return found(`<tr><td>([^<]*)`, r.page(ann, "/"+address)) }
	before := r.audit()

	assert.Equal(t, []string{"ask", "last"}, touched(salesRun+"/cancel"))
	assert.Equal(t, []string{"last"}, touched(salesTask+"/decide"))
	assert.Equal(t, before, r.audit())

	must(r.ops.Tasks.Mark(r.ctx, ops.TaskRef{RunRef: ops.RunRef{DagID: "sales.daily", RunID: "open"}, TaskID: "ask"}, ops.Mark{State: models.TaskFailed}))(r)
	r.pass()
	before = r.audit()
	assert.Equal(t, []string{"ask", "last"}, touched(salesRun+"/retry"))
	assert.Equal(t, []string{"ask", "last"}, touched(salesTask+"/mark?state=success"))
	assert.Equal(t, []string{"first", "ask", "last"}, touched(salesRun+"/tasks/first/clear"))
	assert.Equal(t, []string{"first"}, touched(salesRun+"/tasks/first/clear?scope=task"))
	assert.Equal(t, "/"+salesTask+"/clear?scope=task", r.call(ann, "GET /"+salesDag+"/runs/latest/tasks/ask/clear?scope=task", "").header.Get("Location"))
	assert.Equal(t, before, r.audit())
}

func TestTheTaskPageShowsSQLAsItReads(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		r.deploy("sales", "daily.yaml", `tasks: {a: {sql: {url: "sqlite:x.db", query: "SELECT {{ 1 + 1 }} FROM t", check: true}}}`)
		must(r.ops.Runs.Trigger(r.ctx, "sales.daily", ops.Trigger{RunID: "open"}))(r)
		r.pass()
		page := r.page(r.user("ann", "sales", models.RoleRead), "/"+salesRun+"/tasks/a")
		assert.Contains(t, page, "<dd>sql</dd>")
		assert.Contains(t, page, "SELECT 2 FROM t\n-- check: true")
	})
}

func TestTheHomePagePutsFirstWhatNeedsAttention(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		r.deploy("sales", "daily.yaml", "{params: {ok: false}, tasks: {stop: {if: '!params.ok', end: failed, message: No rows}}}")
		ann := r.user("ann", "sales", models.RoleRead)
		run := func(ok, date string) string {
			r.wait(time.Second)
			must(r.ops.Runs.Trigger(r.ctx, "sales.daily", ops.Trigger{Date: date, Params: ops.Params{"ok": []byte(ok)}}))(r)
			r.pass()
			return r.page(ann, "/")
		}
		assert.Regexp(r, `(?s)1 failure.*No worker takes tasks.*No rows.*<h1>DAGs`, run("false", "2026-01-04"))
		assert.Contains(r, run("true", "2026-01-01"), "No rows", "an older date makes up for nothing")
		assert.Contains(r, r.page(ann, "/"+salesDag), "No rows")
		assert.NotContains(r, run("true", "2026-01-04"), "No rows")
	})
}

func TestTheSourceShowsWhatAVersionChanged(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("sales", "daily.yaml", "tasks:\n  kept:\n  old:\n")
	run := must(r.ops.Runs.Trigger(r.ctx, "sales.daily", ops.Trigger{}))(r)
	r.deploy("sales", "daily.yaml", "tasks:\n  kept:\n  new:\n")
	page := r.page(r.user("ann", "sales", models.RoleRead), "/"+salesDag+"/source?against="+string(run.Version))
	assert.Equal(t, []string{"-  old:", "+  new:"}, found(`class="(?:added|removed)">([^<\n]*)`, page))
}

func TestTheForecastPageTriesAnUpload(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	ann := r.user("ann", "sales", models.RoleRead, models.RoleWrite)
	try := func(file string) string {
		var body strings.Builder
		form := multipart.NewWriter(&body)
		require.NoError(t, form.WriteField("project", "sales"))
		require.NoError(t, form.WriteField("archive", zipOf("daily.yaml", file)))
		require.NoError(t, form.Close())
		return r.call(ann.with("Content-Type", form.FormDataContentType()), "POST /forecast", body.String()).body
	}
	assert.Contains(t, try(salesFile), "<strong>sales.daily</strong> is added")
	assert.Contains(t, try("tasks: {a: {depends_on: b}}"), "daily.yaml:1")
	assert.Equal(t, http.StatusBadRequest, r.call(ann, "POST /forecast", "no form").status/100*100)
}

func TestALogIsReadBackwardsAndSearched(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	ann := r.populate()[holder{models.RoleRead, "sales"}]
	attempt, position := models.AttemptKey{InstanceKey: models.InstanceKey{RunKey: 1, TaskID: "ask", MapIndex: models.NoIndex}, Number: 1}, 0
	for _, piece := range []string{"one\ntwo \x1b[1mErr", "\x1b[0mor\nthree\nfo", "ur\nerror five"} {
		require.NoError(t, r.store.Logs.Append(r.ctx, models.LogChunk{AttemptKey: attempt, Position: int64(position), Content: []byte(piece)}))
		position += len(piece)
	}
	var pages []string
	for page := (ops.LogPage{Start: int64(position)}); page.Start > 0; {
		page = get[ops.LogPage](r, ann, fmt.Sprint("GET ", salesTask, "/log?tail=2&before=", page.Start), "")
		pages = append(pages, string(page.Content))
	}
	assert.Equal(t, []string{"four\nerror five", "two \x1b[1mErr\x1b[0mor\nthree\n", "one\n"}, pages)
	assert.Equal(t, "2:two Error\n5:error five\n", r.page(ann, salesTask+"/log.txt?search=ERROR"))
}

func TestTheHomePageNamesTasksThatNoWorkerTakes(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("sales", "daily.yaml", "tasks: {train: {queue: gpu, run: x}, load: {run: x}}")
	ann, bob := r.user("ann", "sales", models.RoleRead), r.user("bob", "hr", models.RoleRead)
	worker := &models.Worker{Name: "w", Session: "s", Slots: 4, Lease: time.Hour, Queues: []models.QueueName{models.DefaultQueue}}
	require.NoError(t, r.store.Workers.Register(r.ctx, worker, ""))
	must(r.ops.Runs.Trigger(r.ctx, "sales.daily", ops.Trigger{}))(r)
	r.pass()
	assert.Contains(t, r.page(ann, "/"), "no live worker serves queue gpu")
	assert.NotContains(t, r.page(ann, "/"), "Redis")
	assert.NotContains(t, r.page(bob, "/"), "gpu")
	r.wait(time.Minute)
	storetest.Lead(t, r.store)
	assert.Contains(t, r.page(ann, "/"), "can reach Redis")
}

func TestAFileThatNeverLoadedHasAPageAndBlocksNoForecast(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	admin := r.user("ann", models.AllProjects, models.RoleAdmin)
	folder := zipOf("bad.yaml", "tasks: {a: {depends_on: b}}", "good.yaml", "tasks: {a: }")
	fault := r.refused(http.StatusUnprocessableEntity, admin, "POST forecast", folder).Errors[0]
	require.NoError(t, storetest.Lead(r, r.store).ReplaceDagErrors(r.ctx, map[string][]models.DagError{"bad.yaml": {{Line: 1, Message: fault.Message}}}))

	assert.Contains(t, r.page(admin, "/dags/bad"), "has an error at line 1")
	assert.Len(t, get[ops.Forecast](r, admin, "POST forecast", folder).Changes, 1)
}

func TestWhyNamesTheCommandThatWouldHelp(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("sales", "daily.yaml", `
tasks:
  pick: {switch: [{if: "false", then: branch}, {else: []}]}
  branch: {depends_on: pick}
  each: {for_each: [1, 2], if: item == 1}
  tolerated: {allow_failure: true, dag: "{{ run_id }}"}
`)
	must(r.ops.Runs.Trigger(r.ctx, "sales.daily", ops.Trigger{RunID: "r"}))(r)
	r.pass()
	ann := r.user("ann", "sales", models.RoleRead)
	for task, want := range map[string]string{"branch": "pick", "each&index=1": "each --index 1", "tolerated": "tolerated"} {
		why := get[ops.Why](r, ann, "GET "+salesDag+"/why?run_id=r&task_id="+task, "")
		assert.Contains(t, why.Reasons[0].Release, "`tideway tasks clear sales.daily r "+want+" --downstream`")
	}
	assert.Contains(t, r.page(ann, "/"+salesDag), `class="allowed_failure"`)
}

func TestTheHomePageSaysWhatHoldsUpAllWork(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		r.deploy("sales", "daily.yaml", "tasks: {a: {run: x}}")
		reader := r.user("ann", "sales", models.RoleRead)
		assert.Contains(r, r.page(reader, "/"), "No scheduler is running")

		term := storetest.Lead(r, r.store)
		require.NoError(r, term.RecordFault(r.ctx, models.SchedulerFault{Kind: models.SchedulerStuck, Cause: "the scheduler is stuck"}))
		require.NoError(r, term.Resign(r.ctx))
		page := r.page(reader, "/")
		assert.Contains(r, page, "<strong>Work is held up:</strong> the scheduler is stuck.")
		assert.NotContains(r, page, "No scheduler is running")

		require.NoError(r, storetest.Lead(r, r.store).RecordFault(r.ctx, models.SchedulerFault{}))
		assert.NotContains(r, r.page(reader, "/"), "Work is held up")
	})
}
