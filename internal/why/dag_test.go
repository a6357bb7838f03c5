package why_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/why"
	"github.com/tideway-scheduler/tideway/models"
)

func TestWhatStartsTheNextRunOfADag(t *testing.T) {
	t.Parallel()
	e := opstest.New(t)
	cases := map[string]struct{ file, want string }{
		"hourly": {`schedule: "@hourly"`, "its next tick is at 2026-01-05T11:00:00Z"},
		"manual": {``, "it has no schedule, so it runs only when it is asked to"},
		"early":  {`schedule: "@daily", start_date: 2026-02-01`, "its start_date is 2026-02-01T00:00:00Z, so its first tick is at 2026-02-01T00:00:00Z"},
		"over":   {`schedule: "@daily", end_date: 2025-02-01`, "its schedule has no more ticks, as its end_date is 2025-02-01T23:59:59Z"},
		"fed":    {`schedule: {assets: [one, two]}`, "it waits for these assets to be produced: two"},
		"off":    {`schedule: "@daily", paused: true`, "the DAG has been paused since it was first seen, as its file says paused: true"},
		"locked": {`schedule: "@daily"`, "the DAG has been locked by root (moving) since 2026-01-05T10:30:00Z, and gets no new runs"},
		"stored": {`schedule: "@daily"`, "its next tick is at 2026-01-05T12:00:00Z, by the schedule that root has set"},
	}
	files := []string{"maker.yaml", "tasks: {a: {produces: one}}", "idle.yaml", "tasks: {a: {produces: two}}"}
	for name, c := range cases {
		files = append(files, name+".yaml", "{tasks: {a: }, "+c.file+"}")
	}
	e.Deploy("p", files...)
	must(e.Dags.Lock(e.Ctx, "p.locked", ops.NewLock{Reason: "moving"}))(e)
	must(e.Schedules.Set(e.Ctx, "p.stored", ops.NewSchedule{At: "2026-01-05T12:00"}))(e)
	e.Start("p.maker", "r")
	for name, c := range cases {
		assert.Equal(t, "DAG p."+name+" is not running: "+c.want+".", ask(e, "p."+name).Summary)
	}
}

func TestAPauseAndTheTicksThatItDropped(t *testing.T) {
	opstest.Each(t, func(e *env) {
		e.Deploy("p", "d.yaml", `{schedule: "@hourly", tasks: {a: }}`)
		e.Advance(30 * time.Minute)
		e.Settle()
		must(e.Dags.SetPaused(e.Ctx, "p.d", true))(e)
		e.Advance(2 * time.Hour)
		e.Settle()
		assert.Equal(e, []string{"the DAG was paused by root at 2026-01-05T11:00:00Z"}, texts(ask(e, "p.d")))

		must(e.Dags.SetPaused(e.Ctx, "p.d", false))(e)
		e.Settle()
		assert.Equal(e, []string{
			"its next tick is at 2026-01-05T14:00:00Z",
			"the ticks from 2026-01-05T12:00:00Z to 2026-01-05T13:00:00Z got no run: the DAG was paused, locked or missing, or had another schedule",
		}, texts(ask(e, "p.d")))

		for range 2 {
			e.Advance(time.Hour)
			e.Settle()
		}
		assert.Len(e, ask(e, "p.d").Reasons, 1, "later ticks have run")
	})
}

func TestTheFileOfADagIsGoneOrBroken(t *testing.T) {
	t.Parallel()
	e := opstest.New(t)
	e.Deploy("p", "d.yaml", "tasks: {a: }")
	e.Deploy("p", "other.yaml", "tasks: {a: }")
	fileErrors := slices.Repeat([]models.DagError{{File: "p/_defaults.yaml", Line: 2, Message: "bad default"}}, 5)
	const broken = "the file p/_defaults.yaml has an error at line 2: bad default"

	answer := must(explainer(e).Dag(e.Ctx, must(e.Store.Dags.Get(e.Ctx, "p.d"))(e), fileErrors[:1]))(e)
	assert.Equal(t, []string{"no scheduler is running", "its file p/d.yaml is gone, or no longer defines it", broken}, texts(answer))
	assert.Equal(t, "deploy a version of project p that has it", answer.Reasons[1].Remedy)

	answer = why.Unloaded("p.new", fileErrors)
	assert.Equal(t, "DAG p.new has not been loaded: "+broken+".", answer.Summary)
	assert.Equal(t, []string{broken, broken, broken, "it has 2 more errors: see `tideway dags errors`"}, texts(answer))
}

func TestAStoredScheduleThatTheDagHasOutgrown(t *testing.T) {
	t.Parallel()
	e := opstest.New(t)
	e.Deploy("p", "d.yaml", "tasks: {a: , b: }")
	must(e.Schedules.Set(e.Ctx, "p.d", ops.NewSchedule{Cron: "@daily", Skip: []models.TaskID{"b"}}))(e)
	e.Deploy("p", "d.yaml", "{params: {region: {type: string}}, tasks: {a: }}")
	e.Settle()
	assert.Regexp(t, `its next tick .* each tick fails: .*region.* which is passed over: .*b`, texts(ask(e, "p.d")))
}

func TestOnlySoManyOpenRunsAreLookedAt(t *testing.T) {
	t.Parallel()
	e := opstest.New(t)
	e.Deploy("p", "d.yaml", "{max_active_runs: 35, tasks: {ask: {wait: {approval: Ready?}}}}")
	for i := range 40 {
		must(e.Runs.Trigger(e.Ctx, "p.d", ops.Trigger{RunID: models.RunID(fmt.Sprint("r", i))}))(e)
	}
	e.Settle()
	answer := ask(e, "p.d")
	assert.Equal(t, "DAG p.d has 40 open runs: task ask: it waits for an approval: Ready? (the same in 31 more runs).", answer.Summary)
	assert.Regexp(t, `^max_active_runs is 35.*\(the same in 4 more runs\)`, answer.Reasons[1].Text)
	assert.Equal(t, "the tasks of 8 newer runs were not looked at", answer.Reasons[2].Text)
}

func TestUnpausingStartsWhatItsPreviewSays(t *testing.T) {
	opstest.Each(t, func(e *env) {
		e.Deploy("p",
			"none.yaml", `{schedule: "@hourly", paused: true, tasks: {a: }}`,
			"latest.yaml", `{schedule: "@hourly", catchup: latest, paused: true, tasks: {a: }}`,
			"all.yaml", `{schedule: "@hourly", catchup: true, start_date: 2026-01-05T09:00, max_active_runs: 2, paused: true, tasks: {a: }}`,
			"held.yaml", `{schedule: "0 11 * * *", tasks: {a: {run: x}, b: {depends_on: a}}}`,
			"locked.yaml", `{schedule: "@hourly", catchup: latest, paused: true, tasks: {a: }}`)
		must(e.Dags.Lock(e.Ctx, "p.locked", ops.NewLock{}))(e)
		e.AddWorker(1)
		e.Advance(30 * time.Minute)
		e.Settle()
		running := e.Claim("a")
		must(e.Dags.SetPaused(e.Ctx, "p.held", true))(e)
		e.Advance(90 * time.Minute)
		e.End(running)
		preview := func(id models.DagID) string {
			return must(explainer(e).Unpause(e.Ctx, must(e.Store.Dags.Get(e.Ctx, id))(e)))(e)
		}
		for _, c := range []struct {
			id        models.DagID
			want      string
			successes int
		}{
			{"p.none", "starts nothing: its next tick is at 2026-01-05T13:00:00Z", 0},
			{"p.locked", "starts nothing: it is locked", 0},
			{"p.latest", "starts 1 run, for the missed tick at 2026-01-05T12:00:00Z", 1},
			{"p.all", "starts 4 runs, for the ticks from 2026-01-05T09:00:00Z to 2026-01-05T12:00:00Z, 2 at a time", 4},
			{"p.held", "lets 1 held run go on", 1},
		} {
			assert.Equal(e, "Unpausing now "+c.want+".", preview(c.id))
			must(e.Dags.SetPaused(e.Ctx, c.id, false))(e)
			e.Settle()
			assert.Len(e, must(e.Store.Runs.List(e.Ctx, store.RunFilter{Dag: c.id}))(e), c.successes, c.id)
			assert.Len(e, must(e.Store.Runs.List(e.Ctx, store.RunFilter{Dag: c.id, State: models.RunSuccess}))(e), c.successes, c.id)
			assert.Equal(e, "The DAG is not paused.", preview(c.id))
		}
	})
}
