package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// dagPage is what all pages of a DAG show at their top.
type dagPage struct {
	ops.DagDetail
	// Tab is what the page itself shows.
	Tab any
}

// dagView loads a page of a DAG. tab is given the DAG, and returns what the template of that name shows.
func (s *site) dagView(r *http.Request, template string, live bool, tab func(context.Context, *ops.DagDetail) (any, error)) (_ *view, err error) {
	var page dagPage
	if page.DagDetail, err = s.Ops.Dag(r.Context(), dagOf(r)); err == nil {
		page.Tab, err = tab(r.Context(), &page.DagDetail)
	} else if why, refusal := s.explain(r.Context(), ops.WhyQuery{DagID: dagOf(r)}); refusal == nil {
		// Its file has never been without errors.
		return &view{Template: "unloaded", Title: string(dagOf(r)), Live: true, Data: struct{ Why explanation }{why}}, nil
	}
	return &view{Template: template, Title: string(page.ID), Live: live, Data: &page}, err
}

func (s *site) dagGraph(r *http.Request) (*view, error) {
	return s.dagView(r, "dag-graph", true, func(ctx context.Context, d *ops.DagDetail) (any, error) {
		graph, err := s.Ops.Definition(ctx, d.ID)
		if err != nil {
			return nil, err
		}
		return s.drawTasks(r, graph, nil), nil
	})
}

type sourceTab struct {
	Versions []ops.DagVersion
	// Shown is the version on the page, and Against the one that it is compared with, if any.
	Shown, Against models.Hash
	Lines          []sourceLine
}

type sourceLine struct {
	Text string
	// Class is added, removed or hunk in a comparison.
	Class string
}

func (s *site) source(r *http.Request) (*view, error) {
	return s.dagView(r, "dag-source", false, func(ctx context.Context, d *ops.DagDetail) (_ any, err error) {
		query := r.URL.Query()
		tab := sourceTab{Shown: cmp.Or(models.Hash(query.Get("version")), d.Version), Against: models.Hash(query.Get("against"))}
		if tab.Versions, err = s.Ops.DagVersions(ctx, d.ID); err != nil {
			return nil, err
		}
		text, err := s.Ops.Source(ctx, d.ID, tab.Shown)
		if err == nil && tab.Against != "" {
			var before string
			before, err = s.Ops.Source(ctx, d.ID, tab.Against)
			text = udiff.Unified("", "", before, text)
		}
		classes := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}
		for line := range strings.Lines(strings.ToValidUTF8(text, "\uFFFD")) {
			tab.Lines = append(tab.Lines, sourceLine{Text: strings.TrimRight(line, "\r\n")})
			if tab.Against != "" {
				tab.Lines[len(tab.Lines)-1].Class = classes[line[0]]
			}
		}
		if tab.Against != "" {
			// They would name the two files.
			tab.Lines = tab.Lines[min(2, len(tab.Lines)):]
		}
		return tab, err
	})
}

func (s *site) unpause(r *http.Request) (*view, error) {
	return s.dagView(r, "dag-unpause", true, func(ctx context.Context, d *ops.DagDetail) (any, error) { return s.Ops.UnpausePreview(ctx, d.ID) })
}
