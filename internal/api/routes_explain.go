package api

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// EditedFiles is the input of a forecast for an archive.
type EditedFiles struct {
	ops.ForecastQuery
	Archive io.Reader
}

// Resolve is called by huma. It leaves the body unread.
func (e *EditedFiles) Resolve(ctx huma.Context) []error { return openArchive(ctx, &e.Archive) }

// Preview says what an action would do.
type Preview struct {
	Text string `json:"text"`
}

// The routes that explain and predict.
var (
	GetWhy         = Route[ops.WhyQuery, ops.Why]{"get-why", http.MethodGet, dagPath + "/why", "Say why a DAG, a run or a task is not running"}
	PreviewUnpause = Route[OfDag, Preview]{"preview-unpause", http.MethodGet, dagPath + "/unpause-preview", "Say what unpausing a DAG would start"}
	GetForecast    = Route[ops.ForecastQuery, ops.Forecast]{"get-forecast", http.MethodGet, Prefix + "/forecast", "Forecast the coming runs"}
	ForecastUpload = Route[EditedFiles, ops.Forecast]{"forecast-upload", http.MethodPost, Prefix + "/forecast", "Forecast with a zip file of an edited DAG folder or project"}
)

func serveExplanations(a *API, o *ops.Ops) {
	serve(a, GetWhy, o.Explanations.Why)
	serve(a, PreviewUnpause, func(ctx context.Context, in OfDag) (Preview, error) {
		text, err := o.Explanations.UnpausePreview(ctx, in.DagID)
		return Preview{Text: text}, err
	})
	serve(a, GetForecast, o.Forecasts.OfSchedule)
	register(a, ForecastUpload, acceptZip, func(ctx context.Context, in EditedFiles) (*response[ops.Forecast], error) {
		forecast, err := o.Forecasts.OfUpload(ctx, in.ForecastQuery, in.Archive)
		return &response[ops.Forecast]{Body: forecast}, err
	})
}
