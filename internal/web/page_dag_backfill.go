package web

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

type backfillTab struct {
	Fields []paramField
	// Preview is the result of a dry run. It is nil if no dates are given yet, or if the dry run was refused.
	Preview *ops.Backfill
	// Request is the JSON body that starts the previewed backfill.
	Request string
	Refusal string
	// More counts the dates that were cut from Preview.
	More    int
	Earlier []ops.Backfill
}

func (s *site) backfill(r *http.Request) (*view, error) {
	const datesShown, earlierShown = 200, 20
	query := r.URL.Query()
	asked := query.Get("from") != "" && query.Get("to") != ""
	return s.dagView(r, "dag-backfill", !asked, func(ctx context.Context, d *ops.DagDetail) (any, error) {
		earlier, err := s.Ops.Backfills.List(ctx, ops.BackfillsQuery{DagID: d.ID, Paging: ops.Paging{Limit: earlierShown}})
		tab := backfillTab{Earlier: earlier.Items, Fields: paramFields(d.Params, func(name string) (string, bool) {
			// A form sends line breaks as CRLF.
			return strings.ReplaceAll(query.Get(paramPrefix+name), "\r\n", "\n"), query.Has(paramPrefix + name)
		})}
		if err != nil || !asked {
			return &tab, err
		}
		request := ops.NewBackfill{
			DateRange: ops.DateRange{From: query.Get("from"), To: query.Get("to")}, Reprocess: models.Reprocess(query.Get("reprocess")),
			Reverse: query.Has("reverse"), MaxActiveRuns: queryNumber(r, "max_active_runs", 0, 1, math.MaxInt16), Params: ops.Params{},
		}
		for _, f := range tab.Fields {
			request.Params[f.Name], _ = json.Marshal(f.Value) // A string always encodes.
		}
		tab.Request, request.DryRun = jsonBody(request), true
		preview, err := s.Ops.Backfills.Create(ctx, d.ID, request)
		if tab.Refusal, err = refusalMessage(err); tab.Refusal == "" {
			tab.More = max(0, len(preview.Dates)-datesShown)
			preview.Dates, tab.Preview = preview.Dates[:len(preview.Dates)-tab.More], &preview
		}
		return &tab, err
	})
}
