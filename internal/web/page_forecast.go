package web

import (
	"cmp"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const forecastRunsShown = 300

type forecastPage struct {
	ops.Forecast
	Hours   int
	Choices []int
	Chart   chart
	Ticks   []tick
	Rows    []forecastRow
	// Late are the runs that will miss their deadline.
	Late []perDag[ops.ForecastRun]
	// Tried is the file name of the uploaded archive, if any. Refusal is set if the upload was rejected.
	Tried   string
	Refusal *api.Problem
}

type forecastRow struct {
	ops.ForecastRun
	Segments []segment
}

func forecastQuery(r *http.Request) ops.ForecastQuery {
	return ops.ForecastQuery{Hours: queryNumber(r, "hours", ops.DefaultForecastHours, 1, ops.MaxForecastHours), DagID: models.DagID(strings.TrimSpace(r.URL.Query().Get("dag")))}
}

func (s *site) forecast(r *http.Request) (*view, error) {
	query := forecastQuery(r)
	forecast, err := s.Ops.Forecasts.OfSchedule(r.Context(), query)
	return &view{Template: "forecast", Title: "Forecast", Data: forecastPageOf(forecast, query)}, err
}

// forecastUpload forecasts with an uploaded archive. The form sends the project first, so the file can be streamed.
func (s *site) forecastUpload(r *http.Request) (*view, error) {
	const maxNameLength = 1000
	query := forecastQuery(r)
	form, err := r.MultipartReader()
	var project, file *multipart.Part
	var name []byte
	if err == nil {
		project, err = form.NextPart()
	}
	if err == nil {
		name, err = io.ReadAll(io.LimitReader(project, maxNameLength))
	}
	if err == nil {
		file, err = form.NextPart()
	}
	if err != nil {
		return nil, &ops.Error{Refusal: ops.Invalid, Message: "the form did not arrive whole: send it again"}
	}
	if !api.Storable(string(name)) {
		return nil, &ops.Error{Refusal: ops.Invalid, Message: "the project's name holds a NUL byte, or is not UTF-8 text"}
	}
	query.Project = models.ProjectName(strings.TrimSpace(string(name)))
	forecast, err := s.Ops.Forecasts.OfUpload(r.Context(), query, file)
	page := forecastPageOf(forecast, query)
	page.Tried = cmp.Or(file.FileName(), "the upload")
	if err != nil {
		page.Refusal = s.Problem(r.Context(), err)
	}
	return &view{Template: "forecast", Title: "Forecast", Data: page}, nil
}

func forecastPageOf(forecast ops.Forecast, query ops.ForecastQuery) *forecastPage {
	page := &forecastPage{Forecast: forecast, Hours: query.Hours, Choices: []int{1, 6, ops.DefaultForecastHours, 72, ops.MaxForecastHours}}
	axis := scale{from: forecast.From, to: forecast.To}
	step := tickStep(axis.to.Sub(axis.from))
	for at := axis.from.Truncate(step).Add(step); axis.at(at) < 92; at = at.Add(step) {
		page.Ticks = append(page.Ticks, tick{X: axis.at(at), At: at})
	}
	top := 1
	for _, load := range forecast.Load {
		top = max(top, load.Running+load.Waiting)
	}
	page.Chart.Top = plural(top, "task")
	for i, load := range forecast.Load {
		running := barAt(i, len(forecast.Load), 0, 100*float64(load.Running)/float64(top))
		waiting := barAt(i, len(forecast.Load), running.Height, 100*float64(load.Waiting)/float64(top))
		running.Class, waiting.Class = "running", "waited"
		running.Title = fmt.Sprintf("%d running, %d waiting", load.Running, load.Waiting)
		waiting.Title = running.Title
		page.Chart.Bars = append(page.Chart.Bars, running, waiting)
	}
	page.Chart.Bars = slices.DeleteFunc(page.Chart.Bars, func(b bar) bool { return b.Height == 0 })
	late := slices.DeleteFunc(slices.Clone(forecast.Runs), func(run ops.ForecastRun) bool { return !run.MissesDeadline })
	page.Late = firstPerDag(late, func(run *ops.ForecastRun) models.DagID { return run.DagID })
	for i, run := range forecast.Runs {
		if i >= forecastRunsShown {
			page.MoreRuns++
			continue
		}
		row := forecastRow{ForecastRun: run, Segments: []segment{axis.segment(run.Due, *cmp.Or(run.Start, &axis.to), "waited")}}
		if run.Start != nil {
			row.Segments = append(row.Segments, axis.segment(*run.Start, *cmp.Or(run.End, &axis.to), "running"))
		}
		page.Rows = append(page.Rows, row)
	}
	return page
}
