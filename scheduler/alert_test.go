package scheduler

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/internal/notify"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

// deliver has the real sender send all notifications that wait.
func (w *world) deliver(smtp *mail.Server) {
	w.Helper()
	w.settle()
	sender := notify.New(notify.Config{Store: w.store, Languages: allLanguages(), SMTP: smtp, From: "tideway@example.com", Log: zap.NewNop()})
	ctx, stop := context.WithCancel(w.ctx)
	var running sync.WaitGroup
	running.Go(func() { sender.Run(ctx) })
	defer running.Wait()
	defer stop()
	require.Eventually(w, func() bool {
		counts, err := w.store.Notifications.Count(w.ctx)
		return err == nil && counts[models.NotificationPending] == 0
	}, time.Minute, 5*time.Millisecond)
}

func TestOneFailureSendsOneAlertToAnAddress(t *testing.T) {
	const dags = `params: {team: parent}
notify:
  - slack: HOST/shared
  - slack: HOST/shared
  - slack: "HOST/{{ params.team }}"
  - {webhook: HOST/results, when: [success, failure]}
tasks: {call: {dag: middle, notify: {slack: HOST/shared}}}
---
{id: middle, tasks: {call: {dag: inner}}}
---
id: inner
params: {team: child}
notify: [{slack: HOST/shared}, {slack: "HOST/{{ params.team }}"}, {webhook: HOST/results, when: [success, failure]}]
tasks:
  allowed: {run: fail, allow_failure: true, notify: {slack: HOST/parent}}
  load: {depends_on: allowed, run: fail, notify: {slack: HOST/shared}}`
	scenario(t, "tasks: {a: }", func(w *world) {
		paths := make(chan string, 100)
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { paths <- r.URL.Path }))
		defer server.Close()
		received := func() (all []string) {
			for w.deliver(nil); len(paths) > 0; {
				all = append(all, <-paths)
			}
			return slices.Sorted(slices.Values(all))
		}
		w.publish(strings.ReplaceAll(dags, "HOST", server.URL))
		run := w.start("d")
		assert.Equal(w, []string{"/child", "/parent", "/parent", "/results", "/results", "/shared"}, received())

		w.jump(time.Second)
		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		assert.Equal(w, []string{"/child", "/parent", "/results", "/results", "/shared"}, received(), "it has failed anew")
	})
}

func TestTheRetriesOfAParentDoNotRepeatTheAlertOfItsSubDag(t *testing.T) {
	const dags = `notify: {slack: HOST}
tasks: {call: {dag: middle, retries: 2, retry_delay: 1s}}
---
{id: middle, tasks: {call: {dag: inner}}}
---
{id: inner, notify: {slack: HOST}, tasks: {a: {run: need mended}, b: {depends_on: a, run: fail}}}`
	scenario(t, "tasks: {a: }", func(w *world) {
		var count atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { count.Add(1) }))
		defer server.Close()
		received := func() int {
			w.advance(5 * time.Second)
			w.deliver(nil)
			return int(count.Swap(0))
		}
		w.publish(strings.ReplaceAll(dags, "HOST", server.URL))
		run := w.start("d")
		assert.Equal(w, 1, received())

		got(w.ops.Runs.Retry(w.ctx, on("inner", "latest"), ops.Retry{})).must(w)
		assert.Equal(w, 1, received(), "a person has retried the sub-DAG")

		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		w.settle()
		w.set("mended")
		assert.Equal(w, 2, received(), "a person has retried the parent, and then another task has failed")
	})
}

func TestAMailOfAFailureGoesToThoseWhoDoNotKnowOfIt(t *testing.T) {
	scenario(t, "notify: {email: [Ann@example.com, raj@example.com]}\ntasks: {a: {run: fail, notify: {email: ann@example.com}}}", func(w *world) {
		server := testenv.StartSMTP(w)
		w.start("d")
		w.deliver(server.Client(w))
		var recipients []string
		for range 2 {
			recipients = append(recipients, server.Next(w).To...)
		}
		assert.ElementsMatch(w, []string{"ann@example.com", "raj@example.com"}, recipients)
	})
}
