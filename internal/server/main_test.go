package server

import (
	"archive/zip"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap/zaptest"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// rig is a server on loopback. No scheduler runs: a test calls pass in its place.
type rig struct {
	*testing.T
	// ctx carries an admin as its actor.
	ctx     context.Context
	store   *store.Store
	ops     *ops.Ops
	url     string
	elapsed *atomic.Int64
	// statements counts the SQL statements that were sent to the database.
	statements *atomic.Int64
}

func sqliteURL(tb testing.TB) string {
	tb.Helper()
	return filepath.Join(tb.TempDir(), "tideway.db")
}

func onBothDatabases(t *testing.T, test func(r *rig)) {
	t.Helper()
	t.Parallel()
	for name, url := range map[string]func(testing.TB) string{"sqlite": sqliteURL, "postgres": testenv.Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, url(t), nil))
		})
	}
}

var (
	testKeys = secret.Keys{Text: secret.NewKey()}
	began    = time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
)

const maxQueued = 5

// newRig opens a database, and serves it. adjust may be nil.
func newRig(t *testing.T, url string, adjust func(*Config)) *rig {
	t.Helper()
	r := &rig{T: t, ctx: ops.WithActor(t.Context(), auth.Operator("root")), elapsed: &atomic.Int64{}, statements: &atomic.Int64{}}
	r.store = storetest.Open(t, store.Options{URL: url, Throwaway: true, Statements: r.statements, Clock: func() time.Time { return began.Add(time.Duration(r.elapsed.Load())) }})
	r.ops = ops.New(ops.Config{Store: r.store, Formats: []dag.Format{yaml.Format{}}, Languages: template.Languages(), Keys: testKeys, MaxQueuedRuns: maxQueued})
	return r.another(adjust)
}

// another starts a further server on the same database.
func (r *rig) another(adjust func(*Config)) *rig {
	listener := httptest.NewUnstartedServer(nil)
	next := *r
	next.url = "http://" + listener.Listener.Addr().String()
	config := Config{Metrics: metrics.New(), Config: api.Config{
		Ops: r.ops, Version: "test", Site: api.Site{Origin: next.url}, Log: zaptest.NewLogger(r.T), DagSchema: func() any { return yaml.Schema() },
	}}
	if adjust != nil {
		adjust(&config)
	}
	listener.Config.Handler = must(New(config))(r)
	listener.Start()
	r.Cleanup(listener.Close)
	return &next
}

func must[T any](value T, err error) func(*rig) T {
	return func(r *rig) T {
		r.Helper()
		require.NoError(r, err)
		return value
	}
}

func (r *rig) wait(duration time.Duration) { r.elapsed.Add(int64(duration)) }

// pass does what a scheduler would do now.
func (r *rig) pass() {
	term := storetest.Lead(r, r.store)
	planner := plan.New(must(r.store.Planner.Snapshot(r.ctx))(r), template.Languages(), r.store.Now())
	planner.Apply(must(term.Commit(r.ctx, planner.Next(r.store.Now()), must(r.store.Planner.Changes(r.ctx))(r)))(r))
}

// zipOf returns an archive of files, given as name, content, name, content.
func zipOf(files ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for pair := range slices.Chunk(files, 2) {
		file, _ := w.Create(pair[0])
		_, _ = io.WriteString(file, pair[1])
	}
	_ = w.Close()
	return out.String()
}

func (r *rig) deploy(project models.ProjectName, files ...string) {
	r.Helper()
	must(r.ops.Projects.Deploy(r.ctx, ops.Upload{Project: project, Archive: strings.NewReader(zipOf(files...))}))(r)
}

// user creates a user, and returns a token of theirs.
func (r *rig) user(name models.UserName, project models.ProjectName, roles ...models.Role) caller {
	must(r.ops.Users.Create(r.ctx, ops.NewUser{Name: name, Project: project, Roles: roles}))(r)
	return bearer(must(r.ops.Tokens.Create(r.ctx, ops.NewToken{Name: "test", User: name}))(r).Token)
}

// caller holds the headers that identify a user.
type caller map[string]string

func bearer(token models.Token) caller { return caller{"Authorization": "Bearer " + string(token)} }

func (c caller) with(name, value string) caller {
	more := caller{name: value}
	maps.Copy(more, c)
	return more
}

type answer struct {
	status int
	header http.Header
	body   string
}

// session returns a caller with the cookies that the answer has set.
func (a answer) session() caller {
	var pairs []string
	for _, cookie := range (&http.Response{Header: a.header}).Cookies() {
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	return caller{"Cookie": strings.Join(pairs, "; ")}
}

// call takes a method and a path, which is below the API's prefix unless it begins with a slash or a scheme.
func (r *rig) call(who caller, line, body string) answer {
	r.Helper()
	method, path, _ := strings.Cut(line, " ")
	if path[0] == '/' {
		path = r.url + path
	} else if !strings.HasPrefix(path, "http:") {
		path = r.url + api.Prefix + "/" + path
	}
	request := must(http.NewRequest(method, path, strings.NewReader(body)))(r)
	// As curl does.
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for name, value := range who {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(r, err)
	defer response.Body.Close()
	return answer{status: response.StatusCode, header: response.Header, body: string(must(io.ReadAll(response.Body))(r))}
}

// get makes a request that must succeed.
func get[T any](r *rig, who caller, line, body string) (result T) {
	r.Helper()
	got := r.call(who, line, body)
	require.Equal(r, http.StatusOK, got.status, "%s: %s", line, got.body)
	require.NoError(r, json.Unmarshal([]byte(got.body), &result))
	return result
}

// refused makes a request that must be refused with a status, in the one shape that errors have.
func (r *rig) refused(status int, who caller, line, body string) api.Problem {
	r.Helper()
	got := r.call(who, line, body)
	require.Equal(r, status, got.status, "%s: %s", line, got.body)
	return r.problemIn(got)
}

func (r *rig) problemIn(got answer) (problem api.Problem) {
	r.Helper()
	require.Equal(r, "application/problem+json", got.header.Get("Content-Type"), got.body)
	require.NoError(r, json.Unmarshal([]byte(got.body), &problem))
	require.Equal(r, got.status, problem.Status)
	require.NotEmpty(r, problem.Detail)
	return problem
}

func (r *rig) audit() []ops.AuditEntry {
	return must(r.ops.Audit.List(r.ctx, ops.AuditQuery{Paging: ops.Paging{Limit: ops.MaxPageSize}}))(r).Items
}
