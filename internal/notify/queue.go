package notify

import (
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// maxPerHost and maxInFlight limit concurrent tries. Each destination has at most one try at a time, so one that hangs
// blocks only a single try, however many notifications wait for it.
const (
	maxPerHost  = 4
	maxInFlight = 64
)

// destination is the host and path of a URL, or for mail the recipients in path. It may hold a secret.
type destination struct{ host, path string }

// queued is a notification that has been taken from its queue.
type queued struct {
	to destination
	id models.NotificationID
}

// queues keeps the notifications of each destination in order, and serves the destinations round-robin.
type queues struct {
	// waiting has a key for each destination that is ready or has a try under way.
	waiting map[destination][]models.NotificationID
	ready   []destination
	perHost map[string]int
	busy    int
	// paused holds the time until which a destination has asked, with Retry-After, to get no request.
	paused map[destination]time.Time
}

func newQueues() queues {
	return queues{waiting: map[destination][]models.NotificationID{}, perHost: map[string]int{}, paused: map[destination]time.Time{}}
}

func (q *queues) add(to destination, id models.NotificationID) {
	if _, known := q.waiting[to]; !known {
		q.ready = append(q.ready, to)
	}
	q.waiting[to] = append(q.waiting[to], id)
}

// take returns the next notification that the limits allow. The caller must release its destination after the try.
func (q *queues) take(now time.Time) (queued, bool) {
	maps.DeleteFunc(q.paused, func(_ destination, until time.Time) bool { return !until.After(now) })
	if q.busy == maxInFlight {
		return queued{}, false
	}
	at := slices.IndexFunc(q.ready, func(to destination) bool { return q.perHost[to.host] < maxPerHost && q.paused[to].IsZero() })
	if at < 0 {
		return queued{}, false
	}
	to := q.ready[at]
	next := queued{to, q.waiting[to][0]}
	q.ready, q.waiting[to] = slices.Delete(q.ready, at, at+1), q.waiting[to][1:]
	q.perHost[to.host]++
	q.busy++
	return next, true
}

// release ends a try. The destination gets no other try before pauseUntil, which may be zero.
func (q *queues) release(to destination, pauseUntil time.Time) {
	if !pauseUntil.IsZero() {
		q.paused[to] = pauseUntil
	}
	q.busy--
	q.perHost[to.host]--
	if q.perHost[to.host] == 0 {
		delete(q.perHost, to.host)
	}
	if len(q.waiting[to]) == 0 {
		delete(q.waiting, to)
	} else {
		q.ready = append(q.ready, to)
	}
}
