package jobplan

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/java"
)

// RunInfo describes a run and one attempt of a job in it. The built-in azkaban.* properties come from it.
type RunInfo struct {
	Project        string
	ProjectID      int64
	ProjectVersion int
	ChangedBy      string    // who last changed the project
	ChangedAt      time.Time // zero gives -1, Azkaban's unset time

	Flow        string // the root flow
	ExecutionID int64
	User        string // who submitted the run
	UUID        string
	Source      string // how the run started, such as "schedule"
	// Start is when the run started, in the server's time zone. Load that zone by its name, because jobs see the name
	// in azkaban.flow.start.timezone.
	Start time.Time

	JobID      string // the short name
	NestedPath string // such as "node:job"; empty outside an embedded flow
	Attempt    int    // from 0
	InNodes    []string
	OutNodes   []string

	LogFile        string // absolute
	AttachmentFile string // absolute
	MetadataFile   string // a bare name

	// Root is the absolute path of the run's copy of the project.
	Root string
	// Folder is the default working directory below Root: the folder of the
	// .job file in Flow 1.0, and empty in Flow 2.0.
	Folder string

	// ServerURL is the address of the web pages. The azkaban.link.* properties exist only if it is set.
	ServerURL string
}

func (r RunInfo) defaultDir() string { return filepath.Join(r.Root, r.Folder) }

// defaults returns the properties that are filled in when no layer sets them.
func (r RunInfo) defaults() Properties {
	return Properties{"working.dir": r.defaultDir(), "user.to.proxy": r.User}
}

func (r RunInfo) flowBuiltins() Properties {
	changed := int64(-1)
	if !r.ChangedAt.IsZero() {
		changed = r.ChangedAt.UnixMilli()
	}
	return Properties{
		"azkaban.flow.flowid":                 r.Flow,
		"azkaban.flow.execid":                 strconv.FormatInt(r.ExecutionID, 10),
		"azkaban.flow.projectid":              strconv.FormatInt(r.ProjectID, 10),
		"azkaban.flow.projectname":            r.Project,
		"azkaban.flow.projectversion":         strconv.Itoa(r.ProjectVersion),
		"azkaban.flow.submituser":             r.User,
		"azkaban.flow.uuid":                   r.UUID,
		"azkaban.flow.projectlastchangedby":   r.ChangedBy,
		"azkaban.flow.projectlastchangeddate": strconv.FormatInt(changed, 10),
		"azkaban.flow.executionsource":        r.Source,
		"azkaban.flow.start.year":             r.Start.Format("2006"),
		"azkaban.flow.start.month":            r.Start.Format("01"),
		"azkaban.flow.start.day":              r.Start.Format("02"),
		"azkaban.flow.start.hour":             r.Start.Format("15"),
		"azkaban.flow.start.minute":           r.Start.Format("04"),
		"azkaban.flow.start.second":           r.Start.Format("05"),
		"azkaban.flow.start.milliseconds":     fmt.Sprintf("%03d", java.Millis(r.Start)),
		"azkaban.flow.start.timestamp":        r.Start.Format(java.JodaLayout),
		"azkaban.flow.start.timezone":         r.Start.Location().String(),
	}
}

func (r RunInfo) jobBuiltins() Properties {
	p := Properties{
		"azkaban.job.id":              r.JobID,
		"azkaban.job.attempt":         strconv.Itoa(r.Attempt),
		"azkaban.job.innodes":         strings.Join(r.InNodes, ","),
		"azkaban.job.outnodes":        strings.Join(r.OutNodes, ","),
		"azkaban.job.log.file":        r.LogFile,
		"azkaban.job.attachment.file": r.AttachmentFile,
		"azkaban.job.metadata.file":   r.MetadataFile,
	}
	if r.NestedPath != "" {
		p["azkaban.flow.nested.path"] = r.NestedPath
	}
	if r.ServerURL == "" {
		return p
	}
	base := strings.TrimRight(r.ServerURL, "/")
	execution := fmt.Sprintf("%s/executor?execid=%d", base, r.ExecutionID)
	jobExecution := execution + "&job=" + url.QueryEscape(cmp.Or(r.NestedPath, r.JobID))
	flow := base + "/manager?project=" + url.QueryEscape(r.Project) + "&flow=" + url.QueryEscape(r.Flow)
	p["azkaban.url"] = base
	p["azkaban.webserverhost"] = r.server().Hostname()
	p["azkaban.link.execution.url"] = execution
	p["azkaban.link.jobexec.url"] = jobExecution
	p["azkaban.link.attempt.url"] = jobExecution + "&attempt=" + strconv.Itoa(r.Attempt)
	p["azkaban.link.workflow.url"] = flow
	p["azkaban.link.job.url"] = flow + "&job=" + url.QueryEscape(r.JobID)
	return p
}

// server parses ServerURL. It returns an empty URL if that fails, since a bad link is no reason to fail a job.
func (r RunInfo) server() *url.URL {
	if parsed, err := url.Parse(r.ServerURL); err == nil {
		return parsed
	}
	return &url.URL{}
}
