package server

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestATriggerWithARunIDIsSafeToRepeat(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		r.deploy("sales", "daily.yaml", salesFile)
		ci, line, body := r.user("ci", "sales", models.RoleExecute, models.RoleRead), "POST "+salesDag+"/runs", `{"run_id":"once","params":{"note":"a"}}`
		answers := make([]answer, 6)
		var callers sync.WaitGroup
		for i := range answers {
			callers.Go(func() { answers[i] = r.call(ci, line, body) })
		}
		callers.Wait()
		created := 0
		for _, got := range answers {
			require.Equal(r, http.StatusOK, got.status, got.body)
			created += strings.Count(got.body, `"created":true`)
		}
		assert.Equal(r, 1, created)

		r.wait(time.Hour)
		r.deploy("sales", "daily.yaml", "{params: {note: b, more: 1}, tasks: {a: }}")
		assert.False(r, get[ops.Triggered](r, ci, line, body).Created, "neither time nor a new version makes it another request")
		r.refused(http.StatusConflict, ci, line, `{"run_id":"once","params":{"note":"b"}}`)
		r.refused(http.StatusConflict, ci, line, `{"run_id":"once","params":{"note":"a"},"date":"2020-01-01"}`)
		assert.Len(r, get[ops.Page[ops.Run]](r, ci, "GET runs", "").Items, 1)
		assert.Len(r, must(r.ops.Audit.List(r.ctx, ops.AuditQuery{Action: "run.trigger"}))(r).Items, 1)
	})
}

func TestTriggersPastTheLimitAreRefused(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		r.deploy("sales", "daily.yaml", salesFile, "other.yaml", salesFile)
		ci, line := r.user("ci", "sales", models.RoleExecute), "POST "+salesDag+"/runs"
		for i := range maxQueued {
			get[ops.Triggered](r, ci, line, fmt.Sprintf(`{"run_id":"r%d"}`, i))
		}
		assert.Contains(r, r.refused(http.StatusTooManyRequests, ci, line, "").Detail, "has 5 queued runs, which is the limit")
		get[ops.Triggered](r, ci, line, `{"run_id":"r0"}`)
		get[ops.Triggered](r, ci, "POST dags/sales.other/runs", "")
		r.pass()
		get[ops.Triggered](r, ci, line, "")
	})
}

// walk returns the keys of all items of a list, two to a page. between is called after each page.
func walk[Item any, Key ~string](r *rig, who caller, query string, key func(Item) Key, between func()) (keys []string) {
	for cursor := ""; ; between() {
		page := get[ops.Page[Item]](r, who, "GET "+query+"&limit=2&cursor="+cursor, "")
		require.LessOrEqual(r, len(page.Items), 2)
		for _, item := range page.Items {
			keys = append(keys, string(key(item)))
		}
		if cursor = page.Next; cursor == "" {
			return keys
		}
	}
}

func TestPagesAndFilters(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		const plain, tagged = "tasks: {a: }", "{tags: nightly, owner: Zoë, tasks: {a: }}"
		r.deploy("p", "a.yaml", tagged, "b.yaml", plain, "C.yaml", plain, "d.yaml", plain, "é.yaml", tagged, "f.yaml", tagged)
		r.deploy("q", "a.yaml", tagged)
		must(r.ops.Dags.SetPaused(r.ctx, "p.b", true))(r)
		reader := r.user("reader", "", models.RoleRead)
		dags := func(query string) []string {
			return walk(r, reader, "dags?"+query, func(d ops.Dag) models.DagID { return d.ID }, func() {})
		}
		assert.Equal(r, []string{"p.C", "p.a", "p.b", "p.d", "p.f", "p.é", "q.a"}, dags(""))
		assert.Equal(r, []string{"p.a", "p.f", "p.é"}, dags("tag=nightly&project=p"))
		assert.Equal(r, []string{"p.a", "p.f", "p.é", "q.a"}, dags("search=ZO%C3%8B"))
		assert.Equal(r, []string{"p.b"}, dags("status=paused"))

		for day := 1; day <= 5; day++ {
			must(r.ops.Runs.Trigger(r.ctx, "p.a", ops.Trigger{RunID: models.RunID(fmt.Sprint("r", day)), Date: fmt.Sprint("2026-01-0", day)}))(r)
		}
		runID := func(run ops.Run) models.RunID { return run.RunID }
		assert.Equal(r, []string{"r4", "r3", "r2"}, walk(r, reader, "runs?dag_id=p.a&from=2026-01-02&to=2026-01-04&kind=manual", runID, func() {}))
		assert.Equal(r, []string{"r5", "r4", "r3", "r2", "r1"}, walk(r, reader, "runs?state=queued", runID, func() {
			r.wait(time.Second)
			must(r.ops.Runs.Trigger(r.ctx, "q.a", ops.Trigger{}))(r)
		}), "new runs do not shift the pages")

		for _, name := range []string{"x", "y", "z"} {
			must(r.ops.Variables.Set(r.ctx, name, ops.VariableValue{}))(r)
		}
		assert.Equal(r, []string{"x", "y", "z"}, walk(r, reader, "vars?", func(v ops.Variable) string { return v.Name }, func() {}))
	})
}

func TestAFollowedLogComesLiveAndEndsWithTheToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.populate()
	token := must(r.ops.Tokens.Create(r.ctx, ops.NewToken{Name: "follower", User: "ann"}))(r)
	attempt := models.AttemptKey{InstanceKey: models.InstanceKey{RunKey: 1, TaskID: "ask", MapIndex: models.NoIndex}, Number: 1}
	output, input := io.Pipe()
	go func() {
		ref := ops.TaskRef{RunRef: ops.RunRef{DagID: "sales.daily", RunID: "open"}, TaskID: "ask"}
		input.CloseWithError(client.Copy(t.Context(), client.Remote(r.url, token.Token, nil), api.StreamLog, ops.LogStream{LogQuery: ops.LogQuery{TaskRef: ref}, Follow: true}, input))
	}()
	lines := bufio.NewReader(output)
	for i, line := range []string{"one\n", "two\n"} {
		require.NoError(t, r.store.Logs.Append(r.ctx, models.LogChunk{AttemptKey: attempt, Position: int64(4 * i), Content: []byte(line)}))
		assert.Equal(t, line, must(lines.ReadString('\n'))(r))
	}
	must(r.ops.Tokens.Revoke(r.ctx, token.ID))(r)
	r.wait(time.Minute)
	_, err := lines.ReadByte()
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
