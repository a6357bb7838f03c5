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

// office is a sender on a real store with a fake clock, and a run of DAG d whose task load has failed.
type office struct {
	*testing.T
	Config
	elapsed atomic.Int64
	logs    *observer.ObservedLogs
	graph   *dag.Graph
	run     models.DagRun
	attempt models.AttemptKey
}

// newOffice takes the DAG's keys, other than tasks.
func newOffice(t *testing.T, keys string) *office {
	t.Helper()
	return newOfficeOn(t, filepath.Join(t.TempDir(), "tideway.db"), keys)
}

func newOfficeOn(t *testing.T, url, keys string) *office {
	t.Helper()
	o := &office{T: t}
	core, logs := observer.New(zap.DebugLevel)
	o.logs, o.Config = logs, Config{
		Store:     storetest.Open(t, store.Options{URL: url, Throwaway: true, Clock: o.now}),
		Languages: template.Languages(), Keys: secret.Keys{Text: secret.NewKey()}, From: "tideway@example.com", Log: zap.New(core),
	}
	parsed := yaml.Parse("d.yaml", []byte(keys+"\ntasks: {load: {run: x}}"), nil)
	require.Empty(t, parsed.Errors)
	o.graph = dag.NewGraph(parsed.Definitions[0].DAG)
	compiled, err := o.graph.Encode()
	require.NoError(t, err)
	version := models.DagVersion{Hash: models.HashOf([]byte(compiled)), DagID: "d", Format: dag.CurrentFormat, Compiled: compiled}
	require.NoError(t, storetest.Lead(t, o.Store).PublishDags(t.Context(), []store.Publication{{Version: version, Project: models.DefaultProject}}, epoch))

	params, err := o.graph.ResolveParams(nil)
	require.NoError(t, err)
	o.run = plan.NewRun(&models.Dag{ID: "d", Version: version.Hash}, models.ManualRun, timetable.Tick{Logical: epoch, IntervalStart: epoch, Fire: epoch}, params, epoch)
	o.run.RunID = "first try"
	require.NoError(t, o.Store.Runs.Create(t.Context(), &o.run, o.graph, 1))
	o.attempt = models.AttemptKey{InstanceKey: models.InstanceKey{RunKey: o.run.Key, TaskID: "load", MapIndex: models.NoIndex}, Number: 1}
	o.write(plan.RunPlan{Start: []models.Attempt{{AttemptKey: o.attempt, State: models.AttemptFailed, QueuedAt: epoch}}})
	require.NoError(t, o.Store.Cluster.SetServerURLs(t.Context(), "https://tideway.example.com", ""))
	return o
}

func (o *office) now() time.Time { return epoch.Add(time.Duration(o.elapsed.Load())) }

func (o *office) write(p plan.RunPlan) {
	o.Helper()
	require.NoError(o, o.Store.Runs.Change(o.Context(), o.run.Key, func(plan.RunFacts) (plan.RunPlan, error) { return p, nil }))
}

func (o *office) print(output string) {
	o.Helper()
	end, err := o.Store.Logs.End(o.Context(), o.attempt)
	require.NoError(o, err)
	require.NoError(o, o.Store.Logs.Append(o.Context(), models.LogChunk{AttemptKey: o.attempt, Position: end, Content: []byte(output)}))
}

func (o *office) setSecret(name, value string) {
	o.Helper()
	row := models.Secret{Name: name, SetAt: epoch}
	require.NoError(o, o.Keys.Seal(&row, value))
	require.NoError(o, o.Store.Secrets.Set(o.Context(), row))
}

// failure returns a notice of the run's failure for one of the DAG's rules.
func (o *office) failure(rule int, cause string) models.Notification {
	return models.Notification{
		DagID: "d", RunKey: o.run.Key, RunID: o.run.RunID, MapIndex: models.NoIndex, Event: models.EventFailure, FullCause: models.Quote(cause), Attempt: &o.attempt,
		LogicalDate: epoch, Channel: o.graph.Notify[rule].Channel, Rule: o.graph.Notify[rule].Encode(),
		State: models.NotificationPending, NextTryAt: new(o.now()), CreatedAt: o.now(),
	}
}

func (o *office) post(notices ...models.Notification) {
	o.Helper()
	o.write(plan.RunPlan{Alerts: plan.Alerts{Notifications: notices}})
}

// dispatch makes all the tries that may be made now.
func (o *office) dispatch(d *dispatcher) {
	d.look(o.Context())
	for d.start(o.Context()); d.lanes.busy > 0; d.start(o.Context()) {
		d.finish(<-d.ended)
	}
}

// flush has a new sender try all that is due, and returns the newest notification.
func (o *office) flush() models.Notification {
	o.Helper()
	o.dispatch(New(o.Config).newDispatcher())
	rows, err := o.Store.Notifications.List(o.Context(), store.NotificationFilter{Window: store.Window{Limit: 1}})
	require.NoError(o, err)
	return rows[0]
}

// send tells of a failure by the first rule.
func (o *office) send(cause string) models.Notification {
	o.Helper()
	o.post(o.failure(0, cause))
	return o.flush()
}

// retry moves the clock to a notification's next try, and makes that.
func (o *office) retry(row models.Notification) models.Notification {
	o.Helper()
	o.elapsed.Store(int64(row.NextTryAt.Sub(epoch)))
	return o.flush()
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
