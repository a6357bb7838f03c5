package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// trigger begins with the parameters of the run that the query's "like" names, if any.
func (s *site) trigger(r *http.Request) (*view, error) {
	return s.dagView(r, "dag-trigger", false, func(ctx context.Context, d *ops.DagDetail) (any, error) {
		var earlier ops.Params
		if like := models.RunID(r.URL.Query().Get("like")); like != "" {
			run, err := s.Ops.Progress(ctx, ops.RunRef{DagID: d.ID, RunID: like}, false)
			if err := cmp.Or(err, json.Unmarshal(run.Params, &earlier)); err != nil {
				return nil, err
			}
		}
		return paramFields(d.Params, func(name string) (string, bool) { return textOf(models.JSON(earlier[name])), earlier[name] != nil }), nil
	})
}
