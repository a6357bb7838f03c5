package web

import (
	"context"
	"fmt"
	"html/template"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

const runsInGrid = 25

type gridTab struct {
	ops.History
	Why explanation
	// Heights are the heights of the runs' duration bars, in percent.
	Heights []float64
	// Dates are the runs' logical dates, in the DAG's zone.
	Dates []time.Time
	Rows  template.HTML
}

func (s *site) grid(r *http.Request) (*view, error) {
	return s.dagView(r, "dag-grid", true, func(ctx context.Context, d *ops.DagDetail) (_ any, err error) {
		var tab gridTab
		if tab.History, err = s.Ops.Dags.History(ctx, d.ID, pagingOf(r, runsInGrid)); err != nil {
			return nil, err
		}
		zone, err := timetable.LoadZone(d.Timezone)
		if err != nil {
			return nil, err
		}
		for i := range tab.Runs {
			tab.Dates = append(tab.Dates, tab.Runs[i].LogicalDate.In(zone))
		}
		wanted := strings.ToLower(strings.TrimSpace(r.URL.Query().Get("task")))
		tab.Tasks = slices.DeleteFunc(tab.Tasks, func(t ops.TaskHistory) bool {
			return !strings.Contains(strings.ToLower(t.Group+" "+string(t.ID)), wanted)
		})
		durations := runDurations(tab.Runs)
		for _, d := range durations {
			tab.Heights = append(tab.Heights, max(3, math.Round(100*float64(d)/float64(max(1, slices.Max(durations))))))
		}
		tab.Rows = s.gridRows(&tab.History)
		tab.Why, err = s.explain(ctx, ops.WhyQuery{DagID: d.ID})
		return &tab, err
	})
}

// gridRows builds the HTML directly, because a template takes a second for tens of thousands of cells.
func (s *site) gridRows(history *ops.History) template.HTML {
	escape := template.HTMLEscapeString
	links := make([]string, len(history.Runs))
	for i, run := range history.Runs {
		links[i] = escape(s.runURL(run.DagID, run.RunID)) + "/tasks/"
	}
	var out strings.Builder
	// Rows are grouped so that the browser can skip the layout of the groups that are out of view.
	const rowsPerBlock = 50
	for block := range slices.Chunk(history.Tasks, rowsPerBlock) {
		out.WriteString(`<div role="rowgroup">`)
		for _, task := range block {
			id, path := escape(string(task.ID)), escape(url.PathEscape(string(task.ID)))
			fmt.Fprintf(&out, `<div role="row"><span role="rowheader" title="%s">%s <small>%s</small></span>`, id, id, escape(task.Group))
			for i, outcome := range task.Outcomes {
				if state := displayState(outcome.State, outcome.Excused); state == "" {
					out.WriteString(`<i role="gridcell"></i>`)
				} else {
					out.WriteString(`<a role="gridcell" tabindex="-1" class="` + state + `" title="` + state + `" href="` + links[i] + path + `">` + glyphs[state] + `</a>`)
				}
			}
			out.WriteString(`</div>`)
		}
		out.WriteString(`</div>`)
	}
	return template.HTML(out.String())
}

// runDurations returns 0 for a run that has not ended.
func runDurations(runs []ops.Run) []time.Duration {
	durations := make([]time.Duration, len(runs))
	for i, run := range runs {
		if run.StartedAt != nil && run.EndedAt != nil {
			durations[i] = run.EndedAt.Sub(*run.StartedAt)
		}
	}
	return durations
}
