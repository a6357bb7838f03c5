package scheduler

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
)

const (
	// pollEvery is the longest pause between two passes, and between two readings of the workers.
	pollEvery = time.Second
	// When all workers are busy, the loop rests after a pass for restShare times the length of that pass, up to
	// longestRest. The next pass then handles more results with the same number of statements.
	restShare   = 3
	longestRest = 10 * time.Millisecond
)

// passLoop makes the passes of one term. Each pass reads the changes, asks the planner for a plan, commits the plan,
// and sends the queue messages.
type passLoop struct {
	*Config
	term          *store.Term
	planner       *plan.State
	keyring       secret.Keyring
	workersReadAt time.Time
	// backfillsDue wakes runBackfills when a backfill was created or one of its runs has ended.
	backfillsDue chan struct{}
	// skipped holds the runs and DAGs that the planner is not given, because they have made a pass fail.
	skipped map[plan.Subject]bool
	// failedAt holds when a run or a DAG last made a pass fail.
	failedAt map[plan.Subject]time.Time
	// changes counts the rows of the changes table that were read and deleted.
	changes atomic.Int64
}

func newPassLoop(ctx context.Context, config *Config, term *store.Term) (*passLoop, error) {
	p := &passLoop{
		Config: config, term: term, backfillsDue: make(chan struct{}, 1),
		skipped: map[plan.Subject]bool{}, failedAt: map[plan.Subject]time.Time{},
	}
	return p, p.recoverFrom(ctx, p.load(ctx))
}

// load builds a new planner from the database.
func (p *passLoop) load(ctx context.Context) error {
	facts, err := p.Store.Planner.Snapshot(ctx)
	if err != nil {
		return err
	}
	now := p.Store.Now()
	p.planner, p.workersReadAt = plan.New(plan.Facts{}, p.Languages, now), now
	p.planner.UseSealers(p.newSealer)
	return p.apply(ctx, facts)
}

// apply gives the planner rows that were read.
func (p *passLoop) apply(ctx context.Context, facts plan.Facts) error {
	if err := p.readKeys(ctx, &facts); err != nil {
		return err
	}
	facts, err := p.withoutUnusable(ctx, facts)
	if err != nil {
		return err
	}
	return catchPanic(func() { p.planner.Apply(facts) })
}

func (p *passLoop) loop(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-p.Store.Planner.Wakeups():
		case <-timer.C:
		}
		p.Health.beginStep()
		pause, err := p.pass(ctx)
		if err != nil {
			return err
		}
		p.Health.notePass()
		timer.Reset(pause)
	}
}

// pass makes one pass, and returns how long to wait for the next one if nothing changes.
func (p *passLoop) pass(ctx context.Context) (pause time.Duration, err error) {
	d, err := p.decide(ctx)
	if err == nil {
		err = p.commit(ctx, d)
	}
	if err != nil {
		return 0, p.recoverFrom(ctx, err)
	}
	if backlog := p.offer(ctx); backlog {
		time.Sleep(min(restShare*time.Since(d.began), longestRest))
	}
	return p.pause(d), nil
}

// decision is a plan and the changes that it was made from.
type decision struct {
	plan    *plan.Plan
	changes *store.Changes
	began   time.Time
}

// decide reads what has changed and plans what follows from it.
func (p *passLoop) decide(ctx context.Context) (decision, error) {
	began := time.Now()
	changes, err := p.Store.Planner.Changes(ctx)
	if err != nil {
		return decision{}, err
	}
	if changes.Scans && p.Folder != nil {
		p.Folder.Wake()
	}
	// The workers are read regularly, because a lease runs out without any change to a row.
	if now := p.Store.Now(); now.Sub(p.workersReadAt).Abs() >= pollEvery {
		if changes.Facts.Workers, err = p.Store.Workers.List(ctx); err != nil {
			return decision{}, err
		}
		p.workersReadAt = now
	}
	p.noteUnlocked(changes.Facts.Dags)
	if err := p.apply(ctx, changes.Facts); err != nil {
		return decision{}, err
	}
	d := decision{changes: changes, began: began}
	err = catchPanic(func() { d.plan = p.planner.Next(p.Store.Now()) })
	return d, err
}

func (p *passLoop) commit(ctx context.Context, d decision) error {
	facts, err := p.term.Commit(ctx, d.plan, d.changes)
	if err != nil {
		return p.findCause(ctx, d.plan, err)
	}
	p.Metrics.Passed(d.plan, &facts, time.Since(d.began))
	if err := p.apply(ctx, facts); err != nil {
		return err
	}
	// A run that has ended outside the planner wakes the notifier too, since a person's cancel writes notifications.
	if p.Notifier != nil && (d.plan.Notifies() || len(d.changes.Facts.GoneRuns) > 0) {
		p.Notifier.Wake()
	}
	p.changes.Add(int64(d.changes.Count()))

	backfillsDue := d.changes.Backfills
	for i := range d.plan.Runs {
		if run := &d.plan.Runs[i].Run; run.State.Finished() {
			backfillsDue = backfillsDue || run.Backfill != 0
			p.Log.Info("run ended", zap.String("dag", string(run.DagID)), zap.String("run", string(run.RunID)),
				zap.String("state", string(run.State)), reasonField(run.Cause.String()))
		}
	}
	if backfillsDue && len(p.backfillsDue) == 0 {
		p.backfillsDue <- struct{}{}
	}
	return nil
}

func reasonField(reason string) zap.Field {
	if reason == "" {
		return zap.Skip()
	}
	return zap.String("reason", reason)
}

// offer sends the queue messages that are due. A failure is ignored: the queue logs it, and the planner offers the
// attempts again. backlog reports whether any message went to a common queue, as happens when all workers are busy.
func (p *passLoop) offer(ctx context.Context) (backlog bool) {
	offers := p.planner.Offers()
	if len(offers) == 0 {
		return false
	}
	messages := make([]queue.Message, len(offers))
	for i, offer := range offers {
		messages[i] = queue.Message(offer)
		backlog = backlog || !offer.Queue.IsOwn()
	}
	if p.Queue.Send(ctx, messages) == nil {
		p.planner.Sent(offers, p.Store.Now())
	}
	return backlog
}

func (p *passLoop) pause(last decision) time.Duration {
	if last.changes.More {
		return 0
	}
	if wakeAt, ok := p.planner.WakeAt(); ok {
		return min(pollEvery, wakeAt.Sub(p.Store.Now()))
	}
	return pollEvery
}

// readKeys reloads the encryption keys if the facts hold an encrypted value, since a worker may have used a new key.
// The keys must be loaded before the pass, because the planner does no I/O.
func (p *passLoop) readKeys(ctx context.Context, facts *plan.Facts) error {
	if !facts.AnySealed() {
		return nil
	}
	retired, err := p.Store.Secrets.RetiredKeys(ctx)
	if err == nil {
		p.keyring = p.Keys.Keyring(retired)
	}
	return err
}

func (p *passLoop) newSealer() dag.Sealer {
	return secret.Sealer{Keyring: &p.keyring, Masker: &secret.Masker{}}
}
