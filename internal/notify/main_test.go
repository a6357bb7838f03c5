package notify

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

var epoch = time.Date(2026, 1, 5, 10, 30, 0, 0, time.UTC)

// fixture is a sender on a real store with a fake clock, and a run of DAG d whose task load has failed.
type fixture struct {
	*testing.T
	Config
	elapsed atomic.Int64
	logs    *observer.ObservedLogs
	graph   *dag.Graph
	run     models.DagRun
	attempt models.AttemptKey
}

// newFixture takes the DAG's keys, other than tasks.
func newFixture(t *testing.T, keys string) *fixture {
	t.Helper()
	return newFixtureOn(t, filepath.Join(t.TempDir(), "tideway.db"), keys)
}

func newFixtureOn(t *testing.T, url, keys string) *fixture {
	t.Helper()
	f := &fixture{T: t}
	core, logs := observer.New(zap.DebugLevel)
	f.logs, f.Config = logs, Config{
		Store:     storetest.Open(t, store.Options{URL: url, Throwaway: true, Clock: f.now}),
		Languages: template.Languages(), Keys: secret.Keys{Text: secret.NewKey()}, From: "tideway@example.com", Log: zap.New(core),
	}
	parsed := yaml.Parse("d.yaml", []byte(keys+"\ntasks: {load: {run: x}}"), nil)
	require.Empty(t, parsed.Errors)
	f.graph = dag.NewGraph(parsed.Definitions[0].DAG)
	compiled, err := f.graph.Encode()
	require.NoError(t, err)
	version := models.DagVersion{Hash: models.HashOf([]byte(compiled)), DagID: "d", Format: dag.CurrentFormat, Compiled: compiled}
	require.NoError(t, storetest.Lead(t, f.Store).PublishDags(t.Context(), []store.Publication{{Version: version, Project: models.DefaultProject}}, epoch))

	params, err := f.graph.ResolveParams(nil)
	require.NoError(t, err)
	f.run = plan.NewRun(&models.Dag{ID: "d", Version: version.Hash}, models.ManualRun, timetable.Tick{Logical: epoch, IntervalStart: epoch, Fire: epoch}, params, epoch)
	f.run.RunID = "first try"
	require.NoError(t, f.Store.Runs.Create(t.Context(), &f.run, f.graph, 1))
	f.attempt = models.AttemptKey{InstanceKey: models.InstanceKey{RunKey: f.run.Key, TaskID: "load", MapIndex: models.NoIndex}, Number: 1}
	f.write(plan.RunPlan{Start: []models.Attempt{{AttemptKey: f.attempt, State: models.AttemptFailed, QueuedAt: epoch}}})
	require.NoError(t, f.Store.Cluster.SetServerURLs(t.Context(), "https://tideway.example.com", ""))
	return f
}

func (f *fixture) now() time.Time { return epoch.Add(time.Duration(f.elapsed.Load())) }

func (f *fixture) write(p plan.RunPlan) {
	f.Helper()
	require.NoError(f, f.Store.Runs.Change(f.Context(), f.run.Key, func(plan.RunFacts) (plan.RunPlan, error) { return p, nil }))
}

func (f *fixture) print(output string) {
	f.Helper()
	end, err := f.Store.Logs.End(f.Context(), f.attempt)
	require.NoError(f, err)
	require.NoError(f, f.Store.Logs.Append(f.Context(), models.LogChunk{AttemptKey: f.attempt, Position: end, Content: []byte(output)}))
}

func (f *fixture) setSecret(name, value string) {
	f.Helper()
	row := models.Secret{Name: name, SetAt: epoch}
	require.NoError(f, f.Keys.Seal(&row, value))
	require.NoError(f, f.Store.Secrets.Set(f.Context(), row))
}

// failure returns a notice of the run's failure for one of the DAG's rules.
func (f *fixture) failure(rule int, cause string) models.Notification {
	return models.Notification{
		DagID: "d", RunKey: f.run.Key, RunID: f.run.RunID, MapIndex: models.NoIndex, Event: models.EventFailure, FullCause: models.Quote(cause), Attempt: &f.attempt,
		LogicalDate: epoch, Channel: f.graph.Notify[rule].Channel, Rule: f.graph.Notify[rule].Encode(),
		State: models.NotificationPending, NextTryAt: new(f.now()), CreatedAt: f.now(),
	}
}

func (f *fixture) post(notices ...models.Notification) {
	f.Helper()
	f.write(plan.RunPlan{Alerts: plan.Alerts{Notifications: notices}})
}

// dispatch makes all the tries that may be made now.
func (f *fixture) dispatch(d *dispatcher) {
	d.loadDue(f.Context())
	for d.start(f.Context()); d.queues.busy > 0; d.start(f.Context()) {
		d.finish(<-d.ended)
	}
}

// flush has a new sender try all that is due, and returns the newest notification.
func (f *fixture) flush() models.Notification {
	f.Helper()
	f.dispatch(New(f.Config).newDispatcher())
	rows, err := f.Store.Notifications.List(f.Context(), store.NotificationFilter{Window: store.Window{Limit: 1}})
	require.NoError(f, err)
	return rows[0]
}

// send tells of a failure by the first rule.
func (f *fixture) send(cause string) models.Notification {
	f.Helper()
	f.post(f.failure(0, cause))
	return f.flush()
}

// retry moves the clock to a notification's next try, and makes that.
func (f *fixture) retry(row models.Notification) models.Notification {
	f.Helper()
	f.elapsed.Store(int64(row.NextTryAt.Sub(epoch)))
	return f.flush()
}

// endpoint is an HTTP server that notes its requests.
type endpoint struct {
	*httptest.Server
	requests chan received
}

type received struct {
	*http.Request
	body string
}

// newEndpoint answers 200 if answer is nil.
func newEndpoint(t *testing.T, answer http.HandlerFunc) *endpoint {
	t.Helper()
	e := &endpoint{requests: make(chan received, 1000)}
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if e.requests <- (received{r, string(body)}); answer != nil {
			answer(w, r)
		}
	}))
	t.Cleanup(e.Close)
	return e
}

func (e *endpoint) next(t *testing.T) received {
	t.Helper()
	select {
	case r := <-e.requests:
		return r
	case <-time.After(time.Minute):
		require.FailNow(t, "gave up waiting for a request")
		return received{}
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
