package tool

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// ApplicationID is YARN's name for an application, as in application_1700000000000_0042.
type ApplicationID string

var (
	// Only these phrases count, since a program's own output may mention other applications.
	announcement = regexp.MustCompile(`(?:Submitted application|Application report for|Running job:|Created job|Starting Job =|` +
		`HadoopJobId:|DistCp job-id:|App id|ApplicationId:|Application [Ii][Dd]:) (?:application|job)(_\d+_\d+)`)
	trackingLine = regexp.MustCompile(`(?i)(?:tracking URL ?[:=]|url to track the (?:job|Tez Session):) (\S+)`)
	localJob     = regexp.MustCompile(`(?:Running job:|Created job) job_local`)
)

// Sightings are what a client's output has shown of its work.
type Sightings struct {
	// Relation starts as the Invocation's, and is corrected by what the client does.
	Relation Relation
	// Applications are in the order in which they appeared. TrackingURL is the latest seen.
	Applications []ApplicationID
	TrackingURL  string
}

// What Spark's driver logs.
const (
	driverStarts  = "Running Spark version"
	driverIsLocal = "Starting executor ID driver on host"
	driverOnYARN  = "YarnClientSchedulerBackend"
)

// Read takes in one line of output, and reports whether it was news.
func (s *Sightings) Read(line string) bool {
	relation, count, link := s.Relation, len(s.Applications), s.TrackingURL
	switch {
	case !s.Relation.Followed():
	case count == 0 && (strings.Contains(line, driverIsLocal) || s.Relation == Submitted && localJob.MatchString(line)):
		s.Relation = Local
	// Once there is an application, the same words may come from its diagnostics.
	case count == 0 && strings.Contains(line, driverStarts), strings.Contains(line, driverOnYARN):
		s.Relation = Driven
	}
	if match := announcement.FindStringSubmatch(line); match != nil {
		if id := ApplicationID("application" + match[1]); !slices.Contains(s.Applications, id) {
			s.Applications = append(s.Applications, id)
		}
	}
	if match := trackingLine.FindStringSubmatch(line); match != nil && len(s.Applications) > 0 && IsLink(match[1]) {
		s.TrackingURL = match[1]
	}
	return s.Relation != relation || len(s.Applications) != count || s.TrackingURL != link
}

// IsLink reports whether text is an http or https URL, and so is safe to link to.
func IsLink(text string) bool {
	link, err := url.Parse(text)
	return err == nil && (link.Scheme == "http" || link.Scheme == "https") && link.Host != ""
}
