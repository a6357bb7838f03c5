//go:build linux

package e2e

import (
	"context"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tideway-scheduler/tideway/internal/sleep"
)

const (
	observeEvery   = 250 * time.Millisecond
	observeTimeout = 3 * time.Second
)

// An observer collects sightings in the background, so that their times are right while the test waits for a server.
type observer struct {
	mu   sync.Mutex
	seen sightings
	// stop returns once seen has stopped changing.
	stop func()
}

func observe(c *chaosCluster) *observer {
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	o := &observer{seen: sightings{}, stop: func() {
		cancel()
		running.Wait()
	}}
	c.t.Cleanup(o.stop)
	for _, n := range c.nodesWith(isScheduler) {
		running.Go(func() { o.probeScheduler(ctx, n) })
	}
	running.Go(func() {
		for sleep.For(ctx, observeEvery) {
			o.followPrimary(ctx, c)
		}
	})
	return o
}

func (o *observer) note(p part, begun time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, known := o.seen.resumed(p, begun.Add(-1)); !known {
		o.seen[p] = append(o.seen[p], sighting{begun, time.Now()})
	}
}

func (o *observer) resumed(p part, after time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, found := o.seen.resumed(p, after)
	return found
}

var listeningLine = regexp.MustCompile(`"listening","address":"(127\.0\.0\.1:\d+)"`)

func (o *observer) probeScheduler(ctx context.Context, n *node) {
	client := http.Client{Timeout: resumeWithin / 3, Transport: &http.Transport{DisableKeepAlives: true}}
	var probed *process
	var address string
	for sleep.For(ctx, 2*observeEvery) {
		if p := n.process.Load(); p != probed {
			found := listeningLine.FindStringSubmatch(p.log())
			if found == nil {
				continue
			}
			probed, address = p, found[1]
		}
		// The port of a process that has exited may belong to another program.
		if probed.exited() {
			continue
		}
		sent := time.Now()
		if reply, err := client.Get("http://" + address + "/readyz"); err == nil {
			_ = reply.Body.Close()
			if reply.StatusCode == http.StatusOK {
				o.note(n.name, sent)
			}
		}
	}
}

// followPrimary reads the workers' successes from the primary, until that fails or another server is promoted.
func (o *observer) followPrimary(ctx context.Context, c *chaosCluster) {
	primary := c.primaryURL.Load()
	conn, err := pgx.Connect(ctx, *primary)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	for err == nil && primary == c.primaryURL.Load() && sleep.For(ctx, observeEvery) {
		err = o.readSuccesses(ctx, conn)
	}
}

func (o *observer) readSuccesses(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()
	// Only open runs are read, which keeps the query as cheap at the end of a long test as at its start.
	rows, _ := conn.Query(ctx, `
		SELECT worker, max(queued_at) FROM attempts
		WHERE state = 'success' AND worker <> '' AND run_key = ANY (ARRAY(SELECT run_key FROM dag_runs WHERE state = 'running'))
		GROUP BY worker`, pgx.QueryExecModeExec)
	var worker part
	var queued time.Time
	_, err := pgx.ForEachRow(rows, []any{&worker, &queued}, func() error {
		o.note(worker, queued)
		o.note(anyWorker, queued)
		return nil
	})
	return err
}
