package tool

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// ApplicationID is YARN's name for an application, as in application_1700000000000_0042.
type ApplicationID string

var (
	// applicationLine matches only the phrases of the clients, since a job's own output may mention other applications.
	applicationLine = lazy.Regexp(`(?:Submitted application|Application report for|Running job:|Created job|Starting Job =|` +
		`HadoopJobId:|DistCp job-id:|App id|ApplicationId:|Application [Ii][Dd]:) (?:application|job)(_\d+_\d+)`)
	trackingLine = lazy.Regexp(`(?i)(?:tracking URL ?[:=]|url to track the (?:job|Tez Session):) (\S+)`)
	localJob     = lazy.Regexp(`(?:Running job:|Created job) job_local`)
)

// ClientState is what a client's output has shown of its work so far.
type ClientState struct {
	// Relation starts as Invocation.Relation, and changes if the client's output shows that the job runs elsewhere.
	Relation Relation
	// Applications are in the order in which they appeared. TrackingURL is the latest seen.
	Applications []ApplicationID
	TrackingURL  string
	// Driver is filled in for the relation Deployed.
	Driver Driver
	// RemoteError is why the supervisor of a remote script has failed.
	RemoteError string

	program Program
	// mayDeploy is set while Spark's driver may yet turn out to be on a standalone cluster or on Kubernetes.
	mayDeploy bool
	hive      beelineSigns
}

// NewClientState returns the state of a client that has printed nothing yet.
func (in Invocation) NewClientState() ClientState {
	return ClientState{Relation: in.Relation, program: in.Program, mayDeploy: in.Spark != nil && in.Spark.mayDeploy()}
}

// These lines of a Spark driver's log tell where the driver runs.
const (
	driverStarts  = "Running Spark version"
	driverIsLocal = "Starting executor ID driver on host"
	driverOnYARN  = "YarnClientSchedulerBackend"
)

// Read takes in one line of output, and reports whether the state has changed.
func (s *ClientState) Read(line string) bool {
	relation, count, link, driver := s.Relation, len(s.Applications), s.TrackingURL, s.Driver.ID
	if s.mayDeploy = s.mayDeploy && count == 0 && !strings.Contains(line, driverStarts); s.mayDeploy {
		s.Driver.Read(line)
	}
	if s.program == HiveProgram {
		s.hive.read(line)
	}
	if complaint, found := strings.CutPrefix(line, remoteErrorPrefix); found && s.program == SSHProgram {
		s.RemoteError = strings.TrimSpace(complaint)
	}
	s.Relation = s.relationAfter(line)
	if match := applicationLine().FindStringSubmatch(line); match != nil {
		if id := ApplicationID("application" + match[1]); !slices.Contains(s.Applications, id) {
			s.Applications = append(s.Applications, id)
		}
	}
	if match := trackingLine().FindStringSubmatch(line); match != nil && len(s.Applications) > 0 && IsLink(match[1]) {
		s.TrackingURL = match[1]
	}
	return s.Relation != relation || len(s.Applications) != count || s.TrackingURL != link || s.Driver.ID != driver
}

func (s *ClientState) relationAfter(line string) Relation {
	// A line of the driver's log counts only until an application is named. Later it may be a quote in diagnostics.
	switch unnamed := len(s.Applications) == 0; {
	case s.Driver.ID != "":
		return Deployed
	case !s.Relation.Followed():
		return s.Relation
	case s.program == HiveProgram && serverConnection().MatchString(line):
		return Served
	case unnamed && (strings.Contains(line, driverIsLocal) || (s.Relation == Submitted || s.program == HadoopProgram) && localJob().MatchString(line)):
		return Local
	case unnamed && strings.Contains(line, driverStarts), strings.Contains(line, driverOnYARN):
		return Driven
	case s.Relation == Undecided && applicationLine().MatchString(line):
		return Submitted
	default:
		return s.Relation
	}
}

// IsLink reports whether text is an http or https URL, and so is safe to link to.
func IsLink(text string) bool {
	link, err := url.Parse(text)
	return err == nil && (link.Scheme == "http" || link.Scheme == "https") && link.Host != ""
}
