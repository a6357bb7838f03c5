package tool

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// Report is what YARN says about an application.
type Report struct {
	State, FinalState, TrackingURL, Diagnostics string
}

// Ended ignores FinalState, since an application that has named its final state may yet be tried again.
func (r Report) Ended() bool {
	return r.State == "FINISHED" || r.State == "FAILED" || r.State == "KILLED"
}

func (r Report) Succeeded() bool { return r.State == "FINISHED" && r.FinalState == "SUCCEEDED" }

// Outcome is the final state, or the state if the application was ended before it could name one.
func (r Report) Outcome() string {
	if r.State == "FINISHED" {
		return r.FinalState
	}
	return r.State
}

var reportField = lazy.Regexp(`^\s*([A-Z][\w -]*?) :(?: (.*))?$`)

// ParseReport reads what `yarn application -status` prints.
func ParseReport(output string) (report Report, ok bool) {
	fields, current := map[string]string{}, ""
	for line := range strings.SplitSeq(output, "\n") {
		if match := reportField().FindStringSubmatch(strings.TrimSuffix(line, "\r")); match != nil && (current != "Diagnostics" || line[0] == '\t') {
			if current = match[1]; fields[current] == "" {
				fields[current] = strings.TrimSpace(match[2])
			}
		} else if current == "Diagnostics" {
			fields[current] += " " + line
		}
	}
	report = Report{State: fields["State"], FinalState: fields["Final-State"], Diagnostics: strings.Join(strings.Fields(fields["Diagnostics"]), " ")}
	if IsLink(fields["Tracking-URL"]) {
		report.TrackingURL = fields["Tracking-URL"]
	}
	return report, report.State != ""
}

var listRow = lazy.Regexp(`(?m)^\s*(application_\d+_\d+)\s`)

// ParseList reads what `yarn application -list` prints, and puts the oldest first.
func ParseList(output string) (ids []ApplicationID) {
	for _, row := range listRow().FindAllStringSubmatch(output, -1) {
		ids = append(ids, ApplicationID(row[1]))
	}
	// A longer id is a later one, since the counter at its end grows past four digits.
	slices.SortFunc(ids, func(a, b ApplicationID) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return ids
}

// IsUnknownApplication reports whether the yarn command has said that it knows of no such application.
func IsUnknownApplication(output string) bool { return strings.Contains(output, "doesn't exist in RM") }
