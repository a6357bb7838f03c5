package ops_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/models"
)

func TestReadsThatBuildAPlannerHideOtherProjects(t *testing.T) {
	e := withSales(t)
	must(e.Pools.Set(e.Ctx, "one", ops.PoolSize{Slots: 1}))(e)
	e.AddWorker(4)
	e.Deploy("hr", "layoffs.yaml", "tasks: {a: {pool: one, run: x}}", "layoffs2.yaml", "tasks: {a: {end: failed}}")
	e.Deploy("sales", "daily.yaml", "tasks: {load: {pool: one, run: x}, fast: {wait: {dag: hr.layoffs2, fail_fast: true}}}")
	e.Start("hr.layoffs2", "r")
	e.Start("hr.layoffs", "r")
	run := e.Start("sales.daily", "r")
	for project, shown := range map[models.ProjectName]string{all: "hr.layoffs", "sales": "another project"} {
		ctx := as(e, project, read)
		for _, answer := range []any{
			must(e.Runs.Get(ctx, run))(e),
			must(e.Runs.Progress(ctx, run, true))(e),
			must(e.Tasks.Get(ctx, taskOf(run, "load")))(e),
			must(e.Tasks.GetStored(ctx, taskOf(run, "fast")))(e),
			must(e.Explanations.Why(ctx, ops.WhyQuery{DagID: run.DagID, RunID: run.RunID, TaskID: "fast"}))(e),
			must(e.Explanations.Why(ctx, ops.WhyQuery{DagID: run.DagID}))(e),
			must(e.Forecasts.OfSchedule(ctx, ops.ForecastQuery{Hours: 1}))(e),
		} {
			text := string(must(json.Marshal(answer))(e))
			assert.Contains(t, text, shown)
			assert.Equal(t, project == all, strings.Contains(text, "layoffs"), text)
		}
	}

	runs := must(e.Runs.List(e.Ctx, ops.RunQuery{}))(e).Items
	require.Eventually(t, func() bool {
		return e.Forecasts.ExpectedEnds(as(e, "sales", read), runs) == nil && runs[0].ExpectedEnd != nil
	}, time.Minute, time.Millisecond)
	assert.Equal(t, opstest.Epoch.Add(2*time.Minute), runs[0].ExpectedEnd.UTC())
	assert.Nil(t, runs[1].ExpectedEnd)
}

func TestTheHeadingOfAnAnswerLacksItsFirstReason(t *testing.T) {
	e := withSales(t)
	run := e.Start("sales.daily", "r")
	query := ops.WhyQuery{DagID: run.DagID, RunID: "latest"}
	assert.Empty(t, must(e.Explanations.Why(e.Ctx, query))(e).Heading, "it must be asked for")
	query.WithHeading = true
	why := must(e.Explanations.Why(e.Ctx, query))(e)
	assert.Equal(t, "Run r of sales.daily is running", why.Heading)
	assert.Equal(t, &ops.TaskName{TaskID: "ask"}, why.Reasons[0].Task)
}
