package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

type runPage struct {
	*ops.Timeline
	Why     explanation
	Fields  []field
	Counts  []stateCount
	Diagram *taskGraph
	Gantt   gantt
	// Retriable is set when a retry would clear something.
	Retriable bool
}

type stateCount struct {
	State models.TaskState
	Count int
}

func (s *site) run(r *http.Request) (*view, error) {
	ctx := r.Context()
	timeline, err := s.Ops.Runs.Timeline(ctx, runOf(r))
	if err != nil {
		return nil, err
	}
	page := &runPage{
		Timeline: timeline, Fields: fieldsOf(timeline.Params), Diagram: s.drawTasks(r, timeline.Graph, timeline),
		Gantt: ganttOf(timeline, time.Now(), models.TaskState(r.URL.Query().Get("state")), queryNumber(r, "row", 0, 0, math.MaxInt32)),
	}
	counts := map[models.TaskState]int{}
	for i := range timeline.Tasks {
		counts[timeline.Tasks[i].State]++
	}
	for _, state := range statesByUrgency {
		if counts[state] > 0 {
			page.Counts = append(page.Counts, stateCount{state, counts[state]})
		}
	}
	page.Retriable = counts[models.TaskFailed]+counts[models.TaskUpstreamFailed]+counts[models.TaskCancelled] > 0
	if timeline.State != models.RunSuccess {
		page.Why, err = s.explain(ctx, ops.WhyQuery{DagID: timeline.DagID, RunID: timeline.RunID})
	}
	err = cmp.Or(err, s.Ops.Forecasts.ExpectedEnd(ctx, &timeline.Run))
	return &view{Template: "run", Title: fmt.Sprintf("%s %s · %s", glyph(timeline.State), timeline.DagID, timeline.RunID), Live: true, Data: page}, err
}

// runByKey redirects from a run's number, which Azkaban calls execid, to the page of the run or of one of its tasks.
func (s *site) runByKey(r *http.Request) (*view, error) {
	key, err := strconv.ParseInt(r.PathValue("key"), 10, 64)
	if err != nil {
		return nil, errNoPage
	}
	place, err := s.Ops.Runs.Locate(r.Context(), models.RunKey(key))
	if err != nil {
		return nil, err
	}
	ref, err := s.Ops.Runs.Pin(r.Context(), place.RunRef)
	task := models.TaskID(r.FormValue("task"))
	if task == "" {
		return &view{RedirectTo: s.runURL(ref.DagID, ref.RunID)}, err
	}
	address := s.taskURL(ops.TaskRef{RunRef: ref, TaskID: task})
	if try := queryNumber(r, "try", 0, 1, math.MaxInt32); try > 0 {
		address += "?try=" + strconv.Itoa(try)
	}
	return &view{RedirectTo: address}, err
}
