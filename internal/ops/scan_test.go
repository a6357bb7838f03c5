package ops_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

// answerScan plays a scheduler that answers one request to read the DAG folder, and returns the error of ask.
func answerScan(e *env, obstacle models.Obstacle, file string, ask func() error) error {
	term := storetest.Lead(e, e.Store)
	require.NoError(e, term.OfferScans(e.Ctx))
	asked := make(chan error, 1)
	go func() { asked <- ask() }()
	var requests []models.ScanRequest
	require.Eventually(e, func() bool {
		requests, _ = e.Store.Scans.Open(e.Ctx)
		return len(requests) > 0
	}, time.Minute, time.Millisecond)
	requests[0].Obstacle, requests[0].File = obstacle, file
	require.NoError(e, term.AnswerScanRequests(e.Ctx, requests))
	return <-asked
}

func TestATriggerWaitsForTheSavedFile(t *testing.T) {
	e := withSales(t)
	syncFolder(e, t.TempDir(), "f/a.yaml", oneTask)
	trigger := func() error { return errOf(e.Runs.Trigger(e.Ctx, "f.a", ops.Trigger{})) }
	checkRefusals(e,
		refusal{answerScan(e, models.FileGone, "f/a.yaml", trigger), ops.Conflict, "nothing was started: restore it"},
		refusal{answerScan(e, models.FileChanging, "f/a.yaml", trigger), ops.Conflict, "try again once it is complete"},
		refusal{answerScan(e, models.FileBroken, "f/a.yaml", trigger), ops.Conflict, "see `tideway dags errors`"},
	)
	assert.Empty(t, must(e.Runs.List(e.Ctx, ops.RunQuery{}))(e).Items)
	assert.NoError(t, answerScan(e, "", "", trigger))
}

func TestATriggerWithoutASchedulerLeavesARequestForTheNext(t *testing.T) {
	e := withSales(t)
	syncFolder(e, t.TempDir(), "f/a.yaml", oneTask)
	queueRuns(e, "f.a", 1)
	queueRuns(e, "hr.a", 1)
	requests := must(e.Store.Scans.Open(e.Ctx))(e)
	require.Len(t, requests, 1, "an upload is not in the folder")
	assert.Equal(t, []any{models.DagID("f.a"), models.RunID("r0")}, []any{requests[0].DagID, requests[0].RunID})
}

func TestABrokenFileOfAnotherProjectAnswersAsIfItDidNotExist(t *testing.T) {
	e := withSales(t)
	backfill := func() error {
		return errOf(e.Backfills.Create(as(e, "hr", execute), "takeover", ops.NewBackfill{DateRange: newYear}))
	}
	want := backfill()
	assert.Equal(t, ops.NotFound, ops.RefusalOf(want))
	assert.Equal(t, want, answerScan(e, models.FileBroken, "sales/takeover.yaml", backfill))
}
