package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const itemsPerPage = 100

type taskPage struct {
	ops.TaskDetail
	ops.Offers
	Ref ops.TaskRef
	// Whole is Ref without its index. The page of an item uses it to link to the mapped task.
	Whole ops.TaskRef
	Why   explanation
	// Shown is the attempt whose log and outputs are on the page. It is nil before the first attempt.
	Shown   *ops.Attempt
	Outputs []field
	// Child is the sub-DAG's run that the attempt started, if the viewer may see it.
	Child           *ops.Child
	LogURL, TextURL string
	// Rendering is nil for a mapped task. It is also nil if rendering was refused, and Unrendered then says why.
	Rendering  *ops.Rendering
	Unrendered string
	// Mapped holds a page of the items of a mapped task.
	Mapped ops.Page[ops.Item]
}

func (p *taskPage) KindName() string { return kindName(p.Kind, p.Step) }

// JobURL returns a link from the outputs of an external job. It prefers the outputs url and tracking_url.
func (p *taskPage) JobURL() (address string) {
	for _, f := range p.Outputs {
		if f.IsLink && p.Kind == dag.ExternalTask && (address == "" || f.Name == "url" || f.Name == "tracking_url") {
			address = f.Value
		}
	}
	return address
}

func (s *site) task(r *http.Request) (_ *view, err error) {
	ctx, page := r.Context(), &taskPage{}
	if page.Ref, err = s.pinnedRef(r); err != nil {
		return nil, err
	}
	ref := page.Ref
	page.Whole = ops.TaskRef{RunRef: ref.RunRef, TaskID: ref.TaskID}
	if page.TaskDetail, err = s.Ops.Tasks.GetStored(ctx, ref); err != nil {
		return nil, err
	}
	if page.Offers, err = s.Ops.Tasks.Actions(ctx, ref); err != nil {
		return nil, err
	}
	if page.State != models.TaskSuccess && (page.State != models.TaskRunning || page.Items > 0) {
		if page.Why, err = s.explain(ctx, ops.WhyQuery{DagID: ref.DagID, RunID: ref.RunID, TaskID: ref.TaskID, Index: ref.Index}); err != nil {
			return nil, err
		}
	}
	if page.Items > 0 {
		page.Mapped, err = s.Ops.Tasks.Items(ctx, ref, models.TaskState(r.URL.Query().Get("state")), pagingOf(r, itemsPerPage))
	} else {
		err = s.loadAttempt(ctx, page, queryNumber(r, "try", page.Tries, 1, page.Tries))
	}
	return &view{Template: "task", Title: fmt.Sprintf("%s %s · %s", glyph(page.State), ref.Name(), ref.DagID), Live: true, Data: page}, err
}

func (s *site) loadAttempt(ctx context.Context, page *taskPage, try int) error {
	if at := slices.IndexFunc(page.Attempts, func(a ops.Attempt) bool { return a.Try == try }); at >= 0 {
		page.Shown, page.Outputs = &page.Attempts[at], fieldsOf(page.Attempts[at].Outputs)
	}
	if page.Shown != nil && page.Shown.Child != nil {
		if _, refusal := s.Ops.Runs.Pin(ctx, ops.RunRef(*page.Shown.Child)); refusal == nil {
			page.Child = page.Shown.Child
		}
	}
	// The page shows the log itself, so the explanation need not quote it.
	if page.Shown != nil && page.Kind.StartsProcess() && page.State == models.TaskFailed {
		for i := range page.Why.Reasons {
			page.Why.Reasons[i].Log = nil
		}
	}
	logURL, logErr := s.routeURL(api.GetLog.ID, page.Ref)
	textURL, textErr := s.routeURL(api.StreamLog.ID, page.Ref)
	query := "?try=" + strconv.Itoa(try)
	if page.Ref.Index.Given() {
		query = "&" + query[1:]
	}
	page.LogURL, page.TextURL = logURL+query, textURL+query
	rendering, err := s.Ops.Tasks.Render(ctx, page.Ref)
	if page.Unrendered, err = refusalMessage(err); page.Unrendered == "" {
		page.Rendering = &rendering
	}
	return cmp.Or(err, logErr, textErr)
}
