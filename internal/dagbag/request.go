package dagbag

import (
	"context"
	"errors"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// requestPatience is how long a scan request waits for files to settle. It is longer than a scan waits for
	// files that keep changing.
	requestPatience = patience + 3*settleTime
	// requestPoll is the longest pause between two looks at a request that waits.
	requestPoll = 250 * time.Millisecond
)

// Wake tells Watch that there is a new scan request.
func (b *Bag) Wake() {
	select {
	case b.woken <- struct{}{}:
	default:
	}
}

// AnswerBacklog answers the scan requests that were made before this scheduler became active. Call it after Sync and
// before any run starts, since it may move runs to another version.
func (b *Bag) AnswerBacklog(ctx context.Context, term *store.Term) error {
	backlog, err := b.store.Scans.Open(ctx)
	if len(backlog) == 0 {
		return err
	}
	last := backlog[len(backlog)-1].ID
	for {
		_, waiting, err := b.serve(ctx, term)
		if err != nil || len(waiting) == 0 || waiting[0].ID > last {
			return err
		}
		if !sleep.For(ctx, requestPoll) {
			return ctx.Err()
		}
	}
}

// serve scans the folder, and answers the requests that were made before the scan. It returns those that must wait.
func (b *Bag) serve(ctx context.Context, term *store.Term) (scanned bool, waiting []models.ScanRequest, err error) {
	requests, err := b.store.Scans.Open(ctx)
	if err == nil {
		scanned, err = b.refresh(ctx, term)
	}
	if err != nil {
		return false, nil, err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	var answers []models.ScanRequest
	now, receivedAt := b.now(), map[int64]time.Time{}
	for _, request := range requests {
		received, known := b.receivedAt[request.ID]
		if !known {
			received = now
		}
		l, err := b.lagFor(ctx, request.DagID, received)
		if err != nil {
			return false, nil, err
		}
		if l.obstacle == models.FileChanging && now.Sub(received) < requestPatience {
			waiting, receivedAt[request.ID] = append(waiting, request), received
			continue
		}
		// A lag without a file was only a reason to wait.
		if l.file != "" {
			request.Obstacle, request.File = l.obstacle, l.file
		}
		if request.RunID != "" {
			if err := b.repin(ctx, request); err != nil {
				return false, nil, err
			}
			request.Obstacle = ""
		}
		answers = append(answers, request)
	}
	b.receivedAt = receivedAt
	return scanned, waiting, term.AnswerScanRequests(ctx, answers)
}

// lagFor returns the first lag among a DAG and those that it may run. It passes over shipped files that began to
// change only after the request was received, or a folder into which files keep coming would hold it up for ever.
func (b *Bag) lagFor(ctx context.Context, id models.DagID, received time.Time) (lag, error) {
	if b.listing == nil && b.trouble == "" {
		// The folder was swapped during the scan.
		return lag{obstacle: models.FileChanging}, nil
	}
	if len(b.lags.byDag) == 0 && !b.lags.settling {
		return lag{}, nil
	}
	seen, unknown := map[models.DagID]bool{id: true}, false
	for queue := []models.DagID{id}; len(queue) > 0; queue = queue[1:] {
		if l, lagging := b.lags.byDag[queue[0]]; lagging && !l.since.After(received) {
			return l, nil
		}
		row, exists := b.published.dags[queue[0]]
		if !exists || row.Missing {
			unknown = true
			continue
		}
		graph, err := b.store.Versions.Graph(ctx, row.Version)
		if err != nil {
			return lag{}, err
		}
		for i := range graph.Tasks {
			callee, literal := calledBy(&graph.Tasks[i])
			unknown = unknown || b.needsUnknownDag(&graph.Tasks[i])
			if literal && !seen[callee] {
				queue, seen[callee] = append(queue, callee), true
			}
		}
	}
	if unknown && b.lags.settling {
		return lag{obstacle: models.FileChanging}, nil
	}
	return lag{}, nil
}

// needsUnknownDag reports whether a task runs a DAG that a template names, or waits for one that is not there.
func (b *Bag) needsUnknownDag(task *dag.Task) bool {
	if task.SubDag != nil {
		_, literal := calledBy(task)
		return !literal
	}
	if task.Kind() != dag.DagWait {
		return false
	}
	row, exists := b.published.dags[task.Wait.Dag.ID]
	return !exists || row.Missing
}

// repin moves the run of a request to the version that is published now.
func (b *Bag) repin(ctx context.Context, request models.ScanRequest) error {
	run, err := b.store.Runs.Newest(ctx, store.RunFilter{Dag: request.DagID, RunID: request.RunID})
	if run == nil {
		return err
	}
	latest, err := b.store.Dags.Get(ctx, request.DagID)
	if err == nil && (request.Obstacle != "" || run.Version != latest.Dag.Version || run.Tree != latest.Dag.Tree) {
		err = b.store.Runs.Change(ctx, run.Key, func(facts plan.RunFacts) (plan.RunPlan, error) { return plan.Repin(facts, latest, request, b.now()) })
	}
	if _, tooLate := errors.AsType[plan.StateError](err); tooLate || errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
