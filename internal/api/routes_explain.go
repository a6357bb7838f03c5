package api

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// EditedFiles is a request for a forecast that uses the DAG files of a zip archive in place of the stored DAGs.
type EditedFiles struct {
	ops.ForecastQuery
	Archive io.Reader
}

// Resolve implements huma.Resolver, so that the archive is streamed and not read into memory.
func (e *EditedFiles) Resolve(ctx huma.Context) []error { return openArchive(ctx, &e.Archive) }

// Preview is a response that describes in words what an action would do if it were carried out.
type Preview struct {
	Text string `json:"text"`
}

var (
	GetWhy         = Route[ops.WhyQuery, ops.Why]{"get-why", http.MethodGet, dagPath + "/why", "Say why a DAG, a run or a task is not running"}
	GetClusterWhy  = Route[ops.ClusterWhyQuery, ops.Why]{"get-cluster-why", http.MethodGet, Prefix + "/why", "Say whether the installation can run tasks, and if not, why"}
	PreviewUnpause = Route[OfDag, Preview]{"preview-unpause", http.MethodGet, dagPath + "/unpause-preview", "Say what unpausing a DAG would start"}
	GetForecast    = Route[ops.ForecastQuery, ops.Forecast]{"get-forecast", http.MethodGet, Prefix + "/forecast", "Forecast the coming runs"}
	ForecastUpload = Route[EditedFiles, ops.Forecast]{"forecast-upload", http.MethodPost, Prefix + "/forecast", "Forecast with a zip file of an edited DAG folder or project"}
)

func serveExplanations(a *API, explanations ops.Explanations, forecasts ops.Forecasts) {
	serve(a, GetWhy, explanations.Why)
	serve(a, GetClusterWhy, explanations.WhyCluster)
	serve(a, PreviewUnpause, func(ctx context.Context, in OfDag) (Preview, error) {
		text, err := explanations.UnpausePreview(ctx, in.DagID)
		return Preview{Text: text}, err
	})
	serve(a, GetForecast, forecasts.OfSchedule)
	serve(a, ForecastUpload, func(ctx context.Context, in EditedFiles) (ops.Forecast, error) {
		return forecasts.OfUpload(ctx, in.ForecastQuery, in.Archive)
	})
}
