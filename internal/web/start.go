package web

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"net/http"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// paramPrefix begins the names of the fields that hold parameters. The script knows it too.
const paramPrefix = "param."

// paramField is the input for one parameter. Each sends text, which the server reads as the parameter's type.
type paramField struct {
	dag.Param
	Value     string
	Choices   []string
	Multiline bool
}

// textOf returns a value as it is typed.
func textOf(value models.JSON) string {
	decoded, _ := dag.DecodeValue(value) // It was checked when it was stored.
	text, _ := dag.FormatValue(decoded)
	return text
}

// paramFields fills each with what given has for it, or else its default.
func paramFields(params []dag.Param, given func(name string) (string, bool)) (fields []paramField) {
	for _, param := range params {
		f := paramField{Param: param}
		if param.Default != "" {
			f.Value = textOf(param.Default)
		}
		if value, found := given(param.Name); found {
			f.Value = value
		}
		for _, choice := range param.Enum {
			f.Choices = append(f.Choices, textOf(choice))
		}
		if param.Type == dag.BooleanParam && f.Choices == nil {
			f.Choices = []string{"true", "false"}
		}
		f.Multiline = param.Type == dag.ArrayParam || param.Type == dag.ObjectParam || strings.Contains(f.Value, "\n")
		fields = append(fields, f)
	}
	return fields
}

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

type backfillTab struct {
	Fields []paramField
	// Preview is nil until dates are given, or if there is a Refusal. Request would carry it out.
	Preview *ops.Backfill
	Request string
	Refusal string
	// More counts the dates that Preview no longer lists.
	More    int
	Earlier []ops.Backfill
}

func (s *site) backfill(r *http.Request) (*view, error) {
	const datesShown, earlierShown = 200, 20
	query := r.URL.Query()
	asked := query.Get("from") != "" && query.Get("to") != ""
	return s.dagView(r, "dag-backfill", !asked, func(ctx context.Context, d *ops.DagDetail) (any, error) {
		earlier, err := s.Ops.Backfills(ctx, ops.BackfillsQuery{DagID: d.ID, Paging: ops.Paging{Limit: earlierShown}})
		tab := backfillTab{Earlier: earlier.Items, Fields: paramFields(d.Params, func(name string) (string, bool) {
			// A form sends line breaks as CRLF.
			return strings.ReplaceAll(query.Get(paramPrefix+name), "\r\n", "\n"), query.Has(paramPrefix + name)
		})}
		if err != nil || !asked {
			return &tab, err
		}
		request := ops.NewBackfill{
			DateRange: ops.DateRange{From: query.Get("from"), To: query.Get("to")}, Reprocess: models.Reprocess(query.Get("reprocess")),
			Reverse: query.Has("reverse"), MaxActiveRuns: numberOf(r, "max_active_runs", 0, 1, math.MaxInt16), Params: ops.Params{},
		}
		for _, f := range tab.Fields {
			request.Params[f.Name], _ = json.Marshal(f.Value) // A string always encodes.
		}
		tab.Request, request.DryRun = bodyOf(request), true
		preview, err := s.Ops.CreateBackfill(ctx, d.ID, request)
		if tab.Refusal, err = shown(err); tab.Refusal == "" {
			tab.More = max(0, len(preview.Dates)-datesShown)
			preview.Dates, tab.Preview = preview.Dates[:len(preview.Dates)-tab.More], &preview
		}
		return &tab, err
	})
}

// bodyOf returns a request for a form to send.
func bodyOf(request any) string {
	body, _ := json.Marshal(request) // The requests of the API are plain data.
	return string(body)
}
