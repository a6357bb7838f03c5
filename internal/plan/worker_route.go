package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// Workers that compete for the messages of a shared queue get unequal shares, and each message wakes them all. So an
// attempt's first message goes only to the least busy worker that has a free slot. Any worker may still claim the
// attempt: if the chosen worker does not do so soon, the message is sent again on the shared queue.
const (
	// answerWithin is how long the chosen worker has to claim an attempt before the others are told.
	answerWithin = time.Second
	// avoidFor is the least time for which a worker that missed an offer is not chosen again.
	avoidFor = 10 * time.Second
)

// missedOffer records when a worker failed to claim an attempt in time, and its latest heartbeat at that moment.
type missedOffer struct{ at, heartbeatAt time.Time }

// routeOffer decides which queue an offer's next message goes on.
func (s *State) routeOffer(o *offer) Offer {
	o.via = o.Queue
	r, workers := s.runs[o.Attempt.RunKey], s.workers.serving(o.Queue)
	if unfit := func(w *models.Worker) bool { return !r.readableBy(w) }; slices.ContainsFunc(workers, unfit) {
		// A worker of an earlier release would take the message from the common queue, and drop it.
		if fit := slices.DeleteFunc(slices.Clone(workers), unfit); len(fit) > 0 {
			o.via = cmp.Or(s.leastBusy(fit), fit[o.serial%len(fit)]).Name.Queue()
		}
	} else if o.sends == 0 && !o.Queue.IsOwn() && s.offers.pending[o.Queue] == 0 {
		// A worker is chosen only while the common queue is empty, so that this attempt cannot overtake older ones.
		if w := s.leastBusy(workers); w != nil {
			o.via, o.sentTo = w.Name.Queue(), w.Name
		}
	}
	addTo(s.offers.pending, o.via, +1)
	return Offer{Queue: o.via, Attempt: o.Attempt}
}

// withdraw removes an offer's latest message from the pending counts.
func (o *offers) withdraw(one *offer) {
	if one.via != "" {
		addTo(o.pending, one.via, -1)
		one.via, one.sentTo = "", ""
	}
}

// leastBusy returns the worker that uses the smallest share of its slots, or nil if none has a free one.
func (s *State) leastBusy(workers []*models.Worker) (best *models.Worker) {
	least := 1.0
	for _, w := range workers {
		if share := float64(len(s.usage.running[w.Name])+s.offers.pending[w.Name.Queue()]) / float64(w.Slots); share < least && !s.avoids(w) {
			best, least = w, share
		}
	}
	return best
}

// avoids reports whether a worker has missed an offer lately. It stays true until the worker sends a new heartbeat,
// because a dead worker's lease may run for a while yet.
func (s *State) avoids(w *models.Worker) bool {
	last, found := s.offers.unresponsive[w.Name]
	if found && s.now.Sub(last.at) >= avoidFor && !w.HeartbeatAt.Equal(last.heartbeatAt) {
		delete(s.offers.unresponsive, w.Name)
		return false
	}
	return found
}

// unanswered reports whether the chosen worker has failed to claim an offer in time, and records that against the
// worker.
func (s *State) unanswered(o *offer) bool {
	if o.sentTo == "" || s.now.Sub(o.sentAt) < answerWithin {
		return false
	}
	if w := s.workers.byName[o.sentTo]; w != nil {
		s.offers.unresponsive[w.Name] = missedOffer{at: s.now, heartbeatAt: w.HeartbeatAt}
	}
	return true
}
