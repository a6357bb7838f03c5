package web

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/models"
)

// trigger shows the form that starts a run. If the query's "like" names a run, the form has that run's parameters.
func (s *site) trigger(r *http.Request) (*view, error) {
	return s.dagView(r, "dag-trigger", false, func(ctx context.Context, d *ops.DagDetail) (any, error) {
		var earlier ops.Params
		if like := models.RunID(r.URL.Query().Get("like")); like != "" {
			run, err := s.Ops.Runs.Progress(ctx, ops.RunRef{DagID: d.ID, RunID: like}, false)
			if err := cmp.Or(err, json.Unmarshal(run.Params, &earlier)); err != nil {
				return nil, err
			}
			// The parameters of a sub-DAG's run may be masked, and a new run must not be given the mask for a value.
			maps.DeleteFunc(earlier, func(_ string, value json.RawMessage) bool {
				return run.Kind == models.SubRun && strings.Contains(string(value), secret.Mask)
			})
		}
		return paramFields(d.Params, func(name string) (string, bool) { return paramText(models.JSON(earlier[name])), earlier[name] != nil }), nil
	})
}
