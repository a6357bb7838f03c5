package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

const (
	// resendAfter is the least time after which a message that seems lost is sent again.
	resendAfter = 5 * time.Second
	// Once a message has been sent promptResends times, the pause doubles with each send, up to maxResendAfter. The
	// workers may be cut off from Redis, and the copies would only pile up.
	promptResends  = 3
	maxResendAfter = 5 * time.Minute
	// resendCheck is how often the planner looks for messages that were lost or could not be sent.
	resendCheck = 500 * time.Millisecond
)

// Offer is a queue message that tells workers about a queued attempt. It goes on the attempt's queue, or on one
// worker's own queue.
type Offer struct {
	Queue   models.QueueName
	Attempt models.AttemptKey
}

// offers tracks the messages of the queued attempts. None of this is stored: a new State offers them all again.
type offers struct {
	open   map[models.AttemptKey]*offer
	fresh  []*offer
	queues map[models.QueueName]*queueProgress
	// pending counts the open offers by the queue that their latest message was put on.
	pending      map[models.QueueName]int
	unresponsive map[models.WorkerName]missedOffer
	// serial is the last sequence number given out. An offer gets a new one when it is made and each time it is sent.
	serial    int
	checkedAt time.Time
}

type offer struct {
	Offer
	serial, sends int
	sentAt        time.Time
	// via is the queue of the latest message. sentTo is set if the planner chose one worker for that message.
	via    models.QueueName
	sentTo models.WorkerName
}

// queueProgress holds the two signs that a queue has lost a message: a worker stays idle, or a later message arrives
// first.
type queueProgress struct {
	// freeSince is the time since which the queue's workers have had a free slot, or zero if they have none.
	freeSince time.Time
	// claimed is the highest serial of a message, of any queue, that has reached one of this queue's workers.
	claimed int
}

func newOffers() offers {
	return offers{
		open: map[models.AttemptKey]*offer{}, queues: map[models.QueueName]*queueProgress{},
		pending: map[models.QueueName]int{}, unresponsive: map[models.WorkerName]missedOffer{},
	}
}

func (o *offers) count(a *models.Attempt, sign int) {
	if sign < 0 {
		o.withdraw(o.open[a.AttemptKey])
		delete(o.open, a.AttemptKey)
		return
	}
	o.serial++
	made := &offer{Offer: Offer{Queue: a.Queue, Attempt: a.AttemptKey}, serial: o.serial}
	o.open[a.AttemptKey], o.fresh = made, append(o.fresh, made)
	if o.queues[a.Queue] == nil {
		o.queues[a.Queue] = &queueProgress{}
	}
}

// claimed records that a worker has received an attempt's message. worker is nil if the planner has not read that
// worker yet.
func (o *offers) claimed(key models.AttemptKey, worker *models.Worker) {
	// If the message was sent several times, it is unknown which copy arrived, so nothing is learnt.
	taken := o.open[key]
	if taken == nil || taken.sends != 1 || worker == nil {
		return
	}
	for _, queue := range append([]models.QueueName{worker.Name.Queue()}, worker.Queues...) {
		if f := o.queues[queue]; f != nil {
			f.claimed = max(f.claimed, taken.serial)
		}
	}
}

// Offers returns the messages to send once the latest plan is written: the new ones, and those that seem to be
// lost. A backlog that merely waits for busy workers is not sent again.
func (s *State) Offers() []Offer {
	o := &s.offers
	due := slices.DeleteFunc(o.fresh, func(fresh *offer) bool { return o.open[fresh.Attempt] != fresh })
	o.fresh = nil
	if s.now.Sub(o.checkedAt).Abs() >= resendCheck {
		o.checkedAt = s.now
		due = s.overdueOffers()
	}
	list := make([]Offer, len(due))
	for i := range due {
		s.offers.withdraw(due[i])
	}
	// Attempts that only one worker may take are routed first, so that they count when the least busy worker is chosen.
	for _, own := range []bool{true, false} {
		for i := range due {
			if due[i].Queue.IsOwn() == own {
				list[i] = s.routeOffer(due[i])
			}
		}
	}
	return list
}

func (s *State) overdueOffers() []*offer {
	for queue, f := range s.offers.queues {
		switch {
		case len(s.usage.queued[queue]) == 0:
			delete(s.offers.queues, queue)
		case s.freeSlots(queue) == 0:
			f.freeSince = time.Time{}
		case f.freeSince.IsZero():
			f.freeSince = s.now
		}
	}
	var due []*offer
	for _, o := range s.offers.open {
		if o.sends == 0 || s.unanswered(o) || o.seemsLost(s.offers.queues[o.Queue], s.now) {
			due = append(due, o)
		}
	}
	slices.SortFunc(due, func(a, b *offer) int { return cmp.Compare(a.serial, b.serial) })
	return due
}

// seemsLost reports whether the offer's message should be sent again. It should if a later message has arrived first,
// or if a worker of its queue has had a free slot for resendAfter without claiming the attempt.
func (o *offer) seemsLost(f *queueProgress, now time.Time) bool {
	wait := min(resendAfter<<min(max(0, o.sends-promptResends), 8), maxResendAfter)
	if now.Sub(o.sentAt) < wait {
		return false
	}
	return f.claimed > o.serial || !f.freeSince.IsZero() && now.Sub(f.freeSince) >= resendAfter
}

// Sent records that the queue has accepted these offers. now may be well after the start of the pass that made them.
func (s *State) Sent(sent []Offer, now time.Time) {
	for _, message := range sent {
		if o := s.offers.open[message.Attempt]; o != nil {
			s.offers.serial++
			o.serial, o.sentAt = s.offers.serial, stored(now)
			o.sends++
		}
	}
}
