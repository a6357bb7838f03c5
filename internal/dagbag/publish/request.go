package publish

import (
	"context"
	"errors"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// MaxRequestWait is how long a scan request waits for files to settle. It is longer than a DAG waits for its bundle.
const MaxRequestWait = scan.MaxSettleWait + 3*scan.SettleTime

// Answer answers scan requests that were made before the last scan, and returns those that must wait for files to stop
// changing. rescan says that the last scan was abandoned and is about to be repeated, so every request waits.
func (p *Publisher) Answer(ctx context.Context, term *store.Term, requests []models.ScanRequest, rescan bool) (waiting []models.ScanRequest, err error) {
	var answers []models.ScanRequest
	now, receivedAt := p.now(), map[int64]time.Time{}
	for _, request := range requests {
		received, known := p.receivedAt[request.ID]
		if !known {
			received = now
		}
		o := obstacle{kind: models.FileChanging}
		if !rescan {
			if o, err = p.firstObstacle(ctx, request.DagID, received); err != nil {
				return nil, err
			}
		}
		if o.kind == models.FileChanging && now.Sub(received) < MaxRequestWait {
			waiting, receivedAt[request.ID] = append(waiting, request), received
			continue
		}
		if o.file != "" {
			request.Obstacle, request.File = o.kind, o.file
		}
		if request.RunID != "" {
			if err := p.repin(ctx, request); err != nil {
				return nil, err
			}
			request.Obstacle = ""
		}
		answers = append(answers, request)
	}
	p.receivedAt = receivedAt
	if err := p.verifyRequested(ctx, term, answers); err != nil {
		return nil, err
	}
	return waiting, term.AnswerScanRequests(ctx, answers)
}

// firstObstacle returns the first obstacle of a DAG or of a sub-DAG that it may run. It ignores shipped files that
// began to change after the request was received, or a steady stream of new files would hold up the request for ever.
func (p *Publisher) firstObstacle(ctx context.Context, id models.DagID, received time.Time) (obstacle, error) {
	if len(p.obstacles.byDag) == 0 && !p.obstacles.settling {
		return obstacle{}, nil
	}
	seen, needsUnknown := map[models.DagID]bool{id: true}, false
	for queue := []models.DagID{id}; len(queue) > 0; queue = queue[1:] {
		if o, found := p.obstacles.byDag[queue[0]]; found && !o.since.After(received) {
			return o, nil
		}
		if !p.stored.isScheduled(queue[0]) {
			needsUnknown = true
			continue
		}
		graph, err := p.store.Versions.Graph(ctx, p.stored.dags[queue[0]].Version)
		if err != nil {
			return obstacle{}, err
		}
		for i := range graph.Tasks {
			task := &graph.Tasks[i]
			callee, literal := compile.CalledBy(task)
			if literal && !seen[callee] {
				queue, seen[callee] = append(queue, callee), true
			}
			needsUnknown = needsUnknown || task.SubDag != nil && !literal || task.Kind() == dag.DagWait && !p.stored.isScheduled(task.Wait.Dag.ID)
		}
	}
	// A DAG that is not published, or that a template names, may be in any of the files that are still settling.
	if needsUnknown && p.obstacles.settling {
		return obstacle{kind: models.FileChanging}, nil
	}
	return obstacle{}, nil
}

// repin moves the run of a request to the version that is published now.
func (p *Publisher) repin(ctx context.Context, request models.ScanRequest) error {
	run, err := p.store.Runs.Newest(ctx, store.RunFilter{Dag: request.DagID, RunID: request.RunID})
	if run == nil {
		return err
	}
	latest, err := p.store.Dags.Get(ctx, request.DagID)
	if err == nil && (request.Obstacle != "" || run.Version != latest.Dag.Version || run.Tree != latest.Dag.Tree) {
		err = p.store.Runs.Change(ctx, run.Key, func(facts plan.RunFacts) (plan.RunPlan, error) { return plan.Repin(facts, latest, request, p.now()) })
	}
	if _, tooLate := errors.AsType[plan.StateError](err); tooLate || errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
