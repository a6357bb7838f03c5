package ops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// scanTimeout limits the wait for a scan. It must exceed the time that a scheduler waits for files to settle.
	scanTimeout = 45 * time.Second
	// The pause between polls for the scheduler's answer starts at minScanPoll, and doubles up to maxScanPoll.
	minScanPoll, maxScanPoll = time.Millisecond, 50 * time.Millisecond
)

// errOutdated is wrapped by the error that refuses a run because the DAG's file is broken, gone or still changing.
var errOutdated = errors.New("the published version is not the saved one")

// awaitPublished asks the active scheduler to publish the saved files of a DAG and its sub-DAGs, so that a run uses
// what was just saved. It refuses if they cannot be published, and returns at once if no scheduler reads the folder.
// The caller must still check the actor's role.
func (o *core) awaitPublished(ctx context.Context, id models.DagID) error {
	if worthwhile, err := o.needsScan(ctx, id); !worthwhile {
		return err
	}
	if offered, err := o.store.Scans.Offered(ctx); !offered {
		return err
	}
	request := &models.ScanRequest{DagID: id}
	if err := o.store.Scans.Request(ctx, request); err != nil {
		return err
	}
	answer, err := o.awaitAnswer(ctx, request.ID)
	if answer == nil && err == nil {
		return nil
	}
	// The error is ignored, since a request that stays in the database does no harm.
	_ = o.store.Scans.Withdraw(context.WithoutCancel(ctx), request.ID)
	if err != nil || answer.Obstacle == "" {
		return err
	}
	if !mayRead(ctx, dagbag.ProjectOf(answer.File)) {
		// Do not reveal a file in a project that the actor may not see: report the DAG as unknown instead.
		if _, err := o.findDag(ctx, id, models.RoleExecute); err != nil {
			return err
		}
	}
	return o.refuseOutdated(ctx, answer)
}

// needsScan reports whether the DAG may be in the DAG folder and the actor may be allowed to run it.
func (o *core) needsScan(ctx context.Context, id models.DagID) (bool, error) {
	d, err := o.store.Dags.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		// An unknown DAG may be in a new file, so scan if the id is valid and the actor may run DAGs somewhere.
		return needAnywhere(ctx, models.RoleExecute) == nil && dag.CheckName(string(id)) == nil, nil
	}
	return err == nil && !d.Dag.Uploaded && ActorOf(ctx).Can(models.RoleExecute, d.Dag.Project), err
}

// awaitVersion waits until a DAG's saved files are published, unless a rerun keeps its original version.
func (o *core) awaitVersion(ctx context.Context, id models.DagID, version VersionChoice) error {
	if version == OriginalVersion {
		return nil
	}
	return o.awaitPublished(ctx, id)
}

// awaitAnswer polls a scan request, and returns nil once the files are published. If they cannot be published, it
// returns the request with Obstacle set. If the scheduler has stopped, it returns the request with no Obstacle.
func (o *core) awaitAnswer(ctx context.Context, id int64) (*models.ScanRequest, error) {
	timeout := time.After(scanTimeout)
	for pause := minScanPoll; ; pause = min(2*pause, maxScanPoll) {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-timeout:
			return nil, refuse(Unavailable, "the scheduler has not read the DAG folder within %s, so nothing was started: see its log", scanTimeout)
		case <-time.After(pause):
		}
		request, err := o.store.Scans.Get(ctx, id)
		if request == nil || request.Obstacle != "" {
			return request, err
		}
		if offered, err := o.store.Scans.Offered(ctx); !offered {
			return request, err
		}
	}
}

func (o *core) refuseOutdated(ctx context.Context, answer *models.ScanRequest) error {
	file, fix := "a file of the DAG", "see `tideway dags errors`"
	if mayRead(ctx, dagbag.ProjectOf(answer.File)) {
		file = answer.File
	}
	fileErrors, err := o.readableErrors(ctx)
	if err != nil {
		return err
	}
	switch fileErrors = dagbag.ErrorsOf(fileErrors, answer.File); {
	case answer.Obstacle == models.FileGone:
		fix = "restore it"
	case answer.Obstacle == models.FileChanging:
		fix = "try again once it is complete"
	case len(fileErrors) > 0:
		fix = problemView(&fileErrors[0]).String()
	}
	return &Error{Refusal: Conflict, kind: errOutdated, Message: fmt.Sprintf("%s %s, so nothing was started: %s", file, answer.Obstacle.Phrase(), fix)}
}

// repinLater handles a run that starts while no scheduler reads the DAG folder, when the published DAG may be out of
// date. It asks the next scheduler to move the run to the version on disk. given holds the parameters of a new run, and
// is nil for a rerun.
func (o *core) repinLater(ctx context.Context, d *models.Dag, run models.RunID, given Params) error {
	if d.Uploaded {
		return nil
	}
	if offered, err := o.store.Scans.Offered(ctx); offered || err != nil {
		return err
	}
	request := &models.ScanRequest{DagID: d.ID, RunID: run}
	if given != nil {
		encoded, err := json.Marshal(given)
		if err != nil {
			return err
		}
		request.Params = models.JSON(encoded)
	}
	return o.store.Scans.Request(ctx, request)
}
