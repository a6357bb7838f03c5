package plan

import (
	"cmp"
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// NewestOfEachDate returns, by date, the runs of a DAG that no newer run for the same logical date has replaced. Runs
// that dag tasks started with different parameters, as for the items of a list, do different work, so none of them
// replaces another.
func NewestOfEachDate(runs []models.DagRun) []models.DagRun {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b models.DagRun) int {
		return cmp.Or(a.LogicalDate.Compare(b.LogicalDate), cmp.Compare(b.Key, a.Key))
	})
	var kept []models.DagRun
	var newest models.DagRun
	var seen map[models.JSON]bool
	for i, run := range runs {
		switch {
		case i == 0 || !run.LogicalDate.Equal(newest.LogicalDate):
			newest, seen = run, map[models.JSON]bool{}
		case run.Kind != models.SubRun || seen[run.Params]:
			continue
		}
		kept, seen[run.Params] = append(kept, run), true
	}
	return kept
}
