package job

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Facts describe a run and one attempt of a job in it. The built-in azkaban.*
// properties are made of them.
type Facts struct {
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
	// Start is when the run started. Its location is the server's zone, and
	// should be loaded by name: jobs are shown that name.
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

	// ServerURL is where the web pages are. Without it there are no links.
	ServerURL string
}

func (f Facts) defaultDir() string { return filepath.Join(f.Root, f.Folder) }

// defaults are the values that are filled in when no layer has them.
func (f Facts) defaults() Properties {
	return Properties{"working.dir": f.defaultDir(), "user.to.proxy": f.User}
}

func (f Facts) flowBuiltins() Properties {
	changed := int64(-1)
	if !f.ChangedAt.IsZero() {
		changed = f.ChangedAt.UnixMilli()
	}
	return Properties{
		"azkaban.flow.flowid":                 f.Flow,
		"azkaban.flow.execid":                 strconv.FormatInt(f.ExecutionID, 10),
		"azkaban.flow.projectid":              strconv.FormatInt(f.ProjectID, 10),
		"azkaban.flow.projectname":            f.Project,
		"azkaban.flow.projectversion":         strconv.Itoa(f.ProjectVersion),
		"azkaban.flow.submituser":             f.User,
		"azkaban.flow.uuid":                   f.UUID,
		"azkaban.flow.projectlastchangedby":   f.ChangedBy,
		"azkaban.flow.projectlastchangeddate": strconv.FormatInt(changed, 10),
		"azkaban.flow.executionsource":        f.Source,
		"azkaban.flow.start.year":             f.Start.Format("2006"),
		"azkaban.flow.start.month":            f.Start.Format("01"),
		"azkaban.flow.start.day":              f.Start.Format("02"),
		"azkaban.flow.start.hour":             f.Start.Format("15"),
		"azkaban.flow.start.minute":           f.Start.Format("04"),
		"azkaban.flow.start.second":           f.Start.Format("05"),
		"azkaban.flow.start.milliseconds":     fmt.Sprintf("%03d", millisOfSecond(f.Start)),
		"azkaban.flow.start.timestamp":        f.Start.Format(isoLayout),
		"azkaban.flow.start.timezone":         f.Start.Location().String(),
	}
}

func (f Facts) jobBuiltins() Properties {
	p := Properties{
		"azkaban.job.id":              f.JobID,
		"azkaban.job.attempt":         strconv.Itoa(f.Attempt),
		"azkaban.job.innodes":         strings.Join(f.InNodes, ","),
		"azkaban.job.outnodes":        strings.Join(f.OutNodes, ","),
		"azkaban.job.log.file":        f.LogFile,
		"azkaban.job.attachment.file": f.AttachmentFile,
		"azkaban.job.metadata.file":   f.MetadataFile,
	}
	if f.NestedPath != "" {
		p["azkaban.flow.nested.path"] = f.NestedPath
	}
	if f.ServerURL == "" {
		return p
	}
	base := strings.TrimRight(f.ServerURL, "/")
	execution := fmt.Sprintf("%s/executor?execid=%d", base, f.ExecutionID)
	jobExecution := execution + "&job=" + url.QueryEscape(cmp.Or(f.NestedPath, f.JobID))
	flow := base + "/manager?project=" + url.QueryEscape(f.Project) + "&flow=" + url.QueryEscape(f.Flow)
	p["azkaban.url"] = base
	p["azkaban.webserverhost"] = f.server().Hostname()
	p["azkaban.link.execution.url"] = execution
	p["azkaban.link.jobexec.url"] = jobExecution
	p["azkaban.link.attempt.url"] = jobExecution + "&attempt=" + strconv.Itoa(f.Attempt)
	p["azkaban.link.workflow.url"] = flow
	p["azkaban.link.job.url"] = flow + "&job=" + url.QueryEscape(f.JobID)
	return p
}

// server is empty for a malformed URL: a bad link is no reason to fail a job.
func (f Facts) server() *url.URL {
	if parsed, err := url.Parse(f.ServerURL); err == nil {
		return parsed
	}
	return &url.URL{}
}
