package web

import (
	"net/http"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	dagsPerPage = 50
	runsInStrip = 12
	// maxAttentionItems limits each list under "Needs attention".
	maxAttentionItems = 50
)

type homePage struct {
	ops.Attention
	Dags ops.Page[ops.Dag]
	Runs map[models.DagID][]ops.Run
	// Filtered is set if the query has a search or a filter.
	Filtered bool
}

// Quiet reports whether nothing needs attention.
func (p *homePage) Quiet() bool {
	return !p.NoScheduler && !p.NoWorker && len(p.Outages) == 0 && p.Summary() == ""
}

// Late returns the missed deadlines, one for each DAG.
func (p *homePage) Late() []perDag[models.MissedDeadline] {
	return firstPerDag(p.Missed, func(missed *models.MissedDeadline) models.DagID { return missed.DagID })
}

// Summary counts each kind of problem, since the list may be too long to see at once.
func (p *homePage) Summary() string {
	var parts []string
	for _, kind := range []struct {
		count int
		noun  string
	}{
		{len(p.Stranded), "worker problem"}, {len(p.Failed), "failure"}, {len(p.Missed), "missed deadline"},
		{len(p.Errors), "file error"}, {len(p.Unsent), "unsent alert"}, {len(p.Approvals), "approval"},
	} {
		if kind.count >= maxAttentionItems {
			parts = append(parts, "at least "+plural(kind.count, kind.noun))
		} else if kind.count > 0 {
			parts = append(parts, plural(kind.count, kind.noun))
		}
	}
	return strings.Join(parts, ", ")
}

// perDag collapses the list entries of one DAG into the first entry and a count of the others.
type perDag[T any] struct {
	First T
	More  int
}

func firstPerDag[T any](list []T, dagOf func(*T) models.DagID) (result []perDag[T]) {
	places := map[models.DagID]int{}
	for i := range list {
		if at, seen := places[dagOf(&list[i])]; seen {
			result[at].More++
		} else {
			places[dagOf(&list[i])], result = len(result), append(result, perDag[T]{First: list[i]})
		}
	}
	return result
}

func (s *site) home(r *http.Request) (_ *view, err error) {
	ctx, query := r.Context(), r.URL.Query()
	filter := ops.DagQuery{
		OfProject: ops.OfProject{Project: models.ProjectName(query.Get("project"))},
		Search:    strings.TrimSpace(query.Get("search")), Tag: query.Get("tag"), Status: ops.DagStatus(query.Get("status")),
	}
	page := &homePage{Filtered: filter != ops.DagQuery{}}
	filter.Paging = pagingOf(r, dagsPerPage)
	if page.Attention, err = s.Ops.Cluster.Attention(ctx, maxAttentionItems); err != nil {
		return nil, err
	}
	if page.Dags, err = s.Ops.Dags.List(ctx, filter); err != nil {
		return nil, err
	}
	page.Runs, err = s.Ops.Runs.Recent(ctx, page.Dags.Items, runsInStrip)
	return &view{Template: "home", Title: "DAGs", Live: true, Data: page}, err
}
