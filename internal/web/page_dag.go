package web

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// dagPage is the data of a page about one DAG. DagDetail fills the shared heading, and Tab holds the rest.
type dagPage struct {
	ops.DagDetail
	Tab any
}

// dagView loads a page of a DAG. tab loads the data that is particular to the template.
func (s *site) dagView(r *http.Request, template string, live bool, tab func(context.Context, *ops.DagDetail) (any, error)) (_ *view, err error) {
	var page dagPage
	if page.DagDetail, err = s.Ops.Dags.Get(r.Context(), dagOf(r)); err == nil {
		page.Tab, err = tab(r.Context(), &page.DagDetail)
	} else if why, refusal := s.explain(r.Context(), ops.WhyQuery{DagID: dagOf(r)}); refusal == nil {
		// The DAG is not stored because its file has never compiled, so show the file's errors.
		return &view{Template: "unloaded", Title: string(dagOf(r)), Live: true, Data: struct{ Why explanation }{why}}, nil
	}
	return &view{Template: template, Title: string(page.ID), Live: live, Data: &page}, err
}

func (s *site) dagGraph(r *http.Request) (*view, error) {
	return s.dagView(r, "dag-graph", true, func(ctx context.Context, d *ops.DagDetail) (any, error) {
		graph, err := s.Ops.Dags.Definition(ctx, d.ID)
		if err != nil {
			return nil, err
		}
		return s.drawTasks(r, graph, nil), nil
	})
}

func (s *site) unpause(r *http.Request) (*view, error) {
	return s.dagView(r, "dag-unpause", true, func(ctx context.Context, d *ops.DagDetail) (any, error) {
		return s.Ops.Explanations.UnpausePreview(ctx, d.ID)
	})
}
