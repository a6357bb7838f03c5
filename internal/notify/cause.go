package notify

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// ellipsis stands for text that is left out.
const ellipsis = "..."

// cause returns as much of the cause as may leave Tideway. That of a failed attempt can repeat the data that the
// attempt failed on, as its log does, so it goes out whole only together with the log.
func (d *delivery) cause(ctx context.Context) string {
	if d.row.Attempt == nil || d.row.Event == models.EventApproval {
		return d.row.Cause
	}
	cause := plan.Conceal(d.row.Cause, func(id models.DagID) bool { return d.mayName(ctx, id) })
	if d.rule.LogLines > 0 {
		return cause
	}
	return withoutData(cause)
}

// mayName keeps the author of an upload, who chooses where its messages go, from learning of the runs of another
// project that it waits for.
func (d *delivery) mayName(ctx context.Context, id models.DagID) bool {
	own, err := d.Store.Dags.Get(ctx, d.row.DagID)
	if err != nil || !own.Dag.Uploaded {
		return err == nil
	}
	other, err := d.Store.Dags.Get(ctx, id)
	return errors.Is(err, store.ErrNotFound) || err == nil && other.Dag.Project == own.Dag.Project
}

// dataInCause matches the ways in which a cause repeats data. The one group of each pattern is the data.
var dataInCause = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, pattern := range []string{
		` gave \d{3}[^:]*: (.+)`,              // The body of an HTTP response.
		` ended as \w+: (.+)`,                 // The diagnostics of a YARN application.
		`\(SQLSTATE \w{5}\)\W+(.+)`,           // Postgres's detail, such as the row that broke a constraint.
		`line \d+: (.+) \(SQLSTATE P0\w{3}\)`, // What a Postgres function has raised.
		`\(45000\): (.+)`,                     // What a MySQL procedure has signalled.
		`\bthe number (-?\d[\d.e+-]*)`,        // A value in the error of a template.
	} {
		patterns = append(patterns, regexp.MustCompile("(?s)"+pattern))
	}
	return patterns
})

// openingQuote is not an apostrophe within a word.
var openingQuote = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"|\B'`) })

func withoutData(cause string) string {
	isCut := strings.HasSuffix(cause, ellipsis)
	for _, pattern := range dataInCause() {
		if at := pattern.FindStringSubmatchIndex(cause); at != nil {
			isCut = isCut && at[3] < len(cause)
			cause = cause[:at[2]] + ellipsis + cause[at[3]:]
		}
	}
	// Databases do not escape the quotes within a value, so all goes from the first quote to the last.
	first := openingQuote().FindStringIndex(cause)
	if first == nil {
		return cause
	}
	last := strings.LastIndexAny(cause, `"'`)
	if isCut || last == first[0] {
		return cause[:first[0]] + ellipsis
	}
	return cause[:first[0]] + `"` + ellipsis + `"` + cause[last+1:]
}
