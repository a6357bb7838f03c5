package notify

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

// runSender returns a sender that runs, and a function that stops it and waits for that.
func (f *fixture) runSender() (sender *Sender, stop func()) {
	ctx, cancel := context.WithCancel(f.Context())
	sender, stopped := New(f.Config), make(chan struct{})
	go func() {
		defer close(stopped)
		sender.Run(ctx)
	}()
	stop = func() {
		cancel()
		<-stopped
	}
	f.Cleanup(stop)
	return sender, stop
}

func TestAFailedTryIsRepeatedWithTheSameID(t *testing.T) {
	sqlite := func(tb testing.TB) string { tb.Helper(); return filepath.Join(tb.TempDir(), "tideway.db") }
	for name, url := range map[string]func(testing.TB) string{"sqlite": sqlite, "postgres": testenv.Postgres} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			hook := newEndpoint(t, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader([]int{503, 429, 500, 204}[calls.Add(1)-1])
			})
			f := newFixtureOn(t, url(t), "notify: {webhook: '"+hook.URL+"'}")
			row := f.send("")
			assert.Contains(t, row.LastError, "503 Service Unavailable")
			assert.Equal(t, 1, f.flush().Tries, "it is not due yet")
			for _, pause := range []time.Duration{5 * time.Second, 10 * time.Second, 20 * time.Second} {
				require.Equal(t, pause, row.NextTryAt.Sub(f.now()))
				row = f.retry(row)
			}
			assert.Equal(t, models.NotificationSent, row.State)
			assert.Equal(t, 4, f.flush().Tries)

			first := hook.next(t)
			for range 3 {
				again := hook.next(t)
				assert.Equal(t, first.Header.Get(deliveryHeader), again.Header.Get(deliveryHeader))
				assert.JSONEq(t, first.body, again.body)
			}
		})
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	for header, pause := range map[string]time.Duration{
		"90": 90 * time.Second, "59.2": time.Minute, epoch.Add(time.Hour).Format(http.TimeFormat): time.Hour, "99999999999999": giveUpAfter,
		"1": firstPause, "-7": firstPause, "soon": firstPause, "NaN": firstPause, epoch.Add(-time.Hour).Format(http.TimeFormat): firstPause,
	} {
		hook := newEndpoint(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		assert.Equal(t, pause, newFixture(t, "notify: {slack: '"+hook.URL+"'}").send("").NextTryAt.Sub(epoch), header)
	}
}

func TestRetryAfterHoldsBackAllMessagesToItsDestination(t *testing.T) {
	var calls atomic.Int64
	hook := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/busy" && calls.Add(1) == 1 {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	f := newFixture(t, fmt.Sprintf("notify: [{slack: '%s/busy'}, {slack: '%[1]s/other'}]", hook.URL))
	f.post(f.failure(0, ""), f.failure(0, ""), f.failure(0, ""), f.failure(1, ""))
	d := New(f.Config).newDispatcher()
	f.dispatch(d)
	assert.Len(t, hook.requests, 2)
	assert.Equal(t, epoch.Add(2*time.Second), d.wakeAt)

	f.elapsed.Store(int64(2 * time.Second))
	f.dispatch(d)
	assert.Len(t, hook.requests, 4)
}

func TestADeadEndpointIsGivenUpAfterADay(t *testing.T) {
	hook := newEndpoint(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	f := newFixture(t, "notify: {webhook: '"+hook.URL+"'}")
	row := f.send("")
	for row.State == models.NotificationPending {
		require.LessOrEqual(t, row.NextTryAt.Sub(f.now()), longestPause)
		row = f.retry(row)
	}
	assert.Equal(t, models.NotificationFailed, row.State)
	assert.WithinRange(t, f.now(), epoch.Add(giveUpAfter), epoch.Add(giveUpAfter+longestPause))
	assert.Equal(t, 1, f.logs.FilterMessage("notification given up").Len())
}

func TestARefusalIsGivenUpSoonAndShowsNoSecret(t *testing.T) {
	hook := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprintf("no_service at %s for %s:%s with %s", r.URL.Path, user, password, r.Header.Get("X-Key")), http.StatusNotFound)
	})
	host := hook.Listener.Addr().String()
	f := newFixture(t, "notify: {webhook: {url: '{{ secrets.URL }}', headers: {X-Key: 'Key {{ secrets.KEY }}'}}}")
	row := f.send("")
	assert.Contains(t, row.LastError, `no such secret "URL"`)

	f.setSecret("URL", "http://ann:passw0rd@"+host+"/services/T0KEN")
	f.setSecret("KEY", "k3y-value")
	row = f.retry(f.retry(row))
	assert.Equal(t, models.NotificationFailed, row.State)
	assert.Equal(t, "POST to "+host+": 404 Not Found: no_service at *** for ann:*** with ***", row.LastError)
	assert.NotRegexp(t, "T0KEN|passw0rd|k3y", fmt.Sprint(f.logs.All()))
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := newEndpoint(t, nil)
	hook := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	})
	assert.Contains(t, newFixture(t, "notify: {webhook: '"+hook.URL+"'}").send("").LastError, "give the final URL")
	assert.Empty(t, elsewhere.requests)
}

func TestATryHasATimeout(t *testing.T) {
	f := newFixture(t, "notify: {webhook: '"+newEndpoint(t, hang).URL+"'}")
	f.Timeout = 50 * time.Millisecond
	row := f.send("")
	assert.Equal(t, models.NotificationPending, row.State)
	assert.Contains(t, row.LastError, "no answer within 50ms")
}

func TestWhatHangsDelaysNoOtherDestination(t *testing.T) {
	dead := newEndpoint(t, hang)
	mixed := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hangs" {
			hang(w, r)
		}
	})
	f := newFixture(t, fmt.Sprintf("notify: [{webhook: '%s/{{ notification.cause }}'}, {webhook: '%s/hangs'}, {webhook: '%[2]s/works'}]", dead.URL, mixed.URL))
	f.Timeout = time.Hour
	var backlog []models.Notification
	for i := range 300 {
		backlog = append(backlog, f.failure(0, fmt.Sprint(i)), f.failure(1, ""))
	}
	f.post(backlog...)
	sender, stop := f.runSender()
	require.Equal(t, "/hangs", mixed.next(t).URL.Path)
	for range maxPerHost {
		dead.next(t)
	}

	for _, cause := range []string{"first", "second", "third"} {
		f.post(f.failure(2, cause))
		sender.Wake()
	}
	for _, cause := range []string{"first", "second", "third"} {
		assert.Contains(t, mixed.next(t).body, `"cause":"`+cause)
	}
	stop()
	assert.Empty(t, dead.requests)
	assert.Empty(t, mixed.requests)
}

func TestASenderThatIsStoppedLeavesItsTryToTheNext(t *testing.T) {
	var calls atomic.Int64
	hook := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			hang(w, r)
		}
	})
	f := newFixture(t, "notify: {webhook: '"+hook.URL+"'}")
	f.post(f.failure(0, ""))
	_, stop := f.runSender()
	first := hook.next(t)
	stop()

	row := f.flush()
	assert.Equal(t, models.NotificationSent, row.State)
	assert.Equal(t, 1, row.Tries)
	assert.JSONEq(t, first.body, hook.next(t).body)
}

func TestASenderWakesItselfForWhatFallsDue(t *testing.T) {
	hook := newEndpoint(t, nil)
	f := newFixture(t, "notify: {webhook: '"+hook.URL+"'}")
	later := f.failure(0, "later")
	later.NextTryAt = new(epoch.Add(10 * time.Millisecond))
	f.post(later, f.failure(0, "now"))
	_, stop := f.runSender()
	assert.Contains(t, hook.next(t).body, `"cause":"now"`)
	f.elapsed.Add(int64(time.Second))
	assert.Contains(t, hook.next(t).body, `"cause":"later"`)
	stop()

	rows, err := f.Store.Notifications.List(t.Context(), store.NotificationFilter{State: models.NotificationSent})
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(rows, func(n models.Notification) bool { return n.Cause == "now" }))
}
