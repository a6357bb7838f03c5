package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	runsInChart = 50
	// slowestShown is how many of the slowest tasks get a chart.
	slowestShown = 30
)

type durationsTab struct {
	Runs     []ops.Run
	Older    string
	Whole    series
	Tasks    []series
	AllTasks int
}

// series holds the durations of one task across runs, or of the runs themselves.
type series struct {
	Name                  models.TaskID
	Median, Longest, Last time.Duration
	chart
}

func (s *site) durations(r *http.Request) (*view, error) {
	return s.dagView(r, "dag-durations", true, func(ctx context.Context, d *ops.DagDetail) (any, error) {
		history, err := s.Ops.Dags.History(ctx, d.ID, pagingOf(r, runsInChart))
		tab := durationsTab{Runs: history.Runs, Older: history.Older, AllTasks: len(history.Tasks)}
		whole := ops.TaskHistory{}
		for i, took := range runDurations(history.Runs) {
			whole.Outcomes = append(whole.Outcomes, ops.Outcome{State: models.TaskState(history.Runs[i].State), Took: took})
		}
		tab.Whole = s.seriesOf(&whole, history.Runs)
		medians := map[models.TaskID]time.Duration{}
		for i := range history.Tasks {
			medians[history.Tasks[i].ID] = summarize(&history.Tasks[i]).Median
		}
		slices.SortStableFunc(history.Tasks, func(a, b ops.TaskHistory) int { return cmp.Compare(medians[b.ID], medians[a.ID]) })
		for i := range history.Tasks[:min(len(history.Tasks), slowestShown)] {
			tab.Tasks = append(tab.Tasks, s.seriesOf(&history.Tasks[i], history.Runs))
		}
		return &tab, err
	})
}

func summarize(task *ops.TaskHistory) series {
	var ended []time.Duration
	for _, outcome := range task.Outcomes {
		if outcome.Took > 0 {
			ended = append(ended, outcome.Took)
		}
	}
	if len(ended) == 0 {
		return series{Name: task.ID}
	}
	last := ended[len(ended)-1]
	slices.Sort(ended)
	return series{Name: task.ID, Last: last, Median: ended[len(ended)/2], Longest: ended[len(ended)-1]}
}

func (s *site) seriesOf(task *ops.TaskHistory, runs []ops.Run) series {
	const fewestPlaces = 20
	result := summarize(task)
	result.Top = duration(result.Longest)
	for i, outcome := range task.Outcomes {
		if outcome.Took <= 0 {
			continue
		}
		b := barAt(i, max(len(runs), fewestPlaces), 0, max(2, 100*float64(outcome.Took)/float64(result.Longest)))
		b.Class, b.Title = string(outcome.State), fmt.Sprintf("%s: %s, %s", runs[i].RunID, duration(outcome.Took), outcome.State)
		b.URL = s.runURL(runs[i].DagID, runs[i].RunID)
		if task.ID != "" {
			b.URL = s.taskURL(ops.TaskRef{RunRef: runs[i].Ref(), TaskID: task.ID})
		}
		if outcome.State != models.TaskSuccess {
			b.Glyph = glyph(outcome.State)
		}
		result.Bars = append(result.Bars, b)
	}
	return result
}
