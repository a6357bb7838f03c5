package azkaban

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// Site holds the settings of an Azkaban server.
type Site struct {
	jobplan.Site
	// Properties are inherited by every job. ReadSite also fills the fields below from Azkaban's keys among them.
	Properties jobplan.Properties
	Zone       *time.Location
	Proxying   Proxying
	// Eager lets a run's parameters override a job's own keys.
	Eager bool
	// MaxConcurrentJobs is counted per run, and MaxConcurrentRuns per flow.
	MaxConcurrentJobs, MaxConcurrentRuns int
	// MaxRunTime limits how long a run may take. 0 means no limit.
	MaxRunTime time.Duration
	// MaxXms and MaxXmx limit the JVM memory that a job may ask for, in bytes. 0 means Azkaban's default.
	MaxXms, MaxXmx uint64
	// URL is the address of the ajax API, which the azkaban.link.* properties point to.
	URL string
}

// Proxying says which jobs run as their user.to.proxy.
type Proxying int

const (
	// ProxyNamed applies when execute.as.user is unset: only the jobs that set user.to.proxy run as that user.
	ProxyNamed Proxying = iota
	// ProxyAll also runs all other jobs as the user who submitted the run.
	ProxyAll
	ProxyNone
)

// DefaultSite returns the settings that Azkaban ships with, except that the zone is UTC.
func DefaultSite() Site {
	return Site{Zone: time.UTC, MaxConcurrentJobs: 10, MaxConcurrentRuns: 30, MaxRunTime: 10 * 24 * time.Hour}
}

// ReadSite reads the settings from a file of server-wide properties.
func ReadSite(path string) (Site, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return Site{}, err
	}
	keys, problems := java.ReadProperties(path, content)
	var errs []error
	for _, problem := range problems {
		errs = append(errs, errors.New(problem.String()))
	}
	site := DefaultSite()
	site.Properties = keys.Values()
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if err := site.set(key, strings.TrimSpace(keys[key].Value)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %s: %w", keys[key].At, key, err))
		}
	}
	return site, errors.Join(errs...)
}

func (s *Site) set(key, value string) (err error) {
	switch key {
	case "default.timezone.id":
		s.Zone, err = timetable.LoadZone(value)
	case "execute.as.user":
		var all bool
		all, err = parseBool(value)
		s.Proxying = map[bool]Proxying{true: ProxyAll, false: ProxyNone}[all]
	case "azkaban.executor.runtimeProps.override.eager":
		s.Eager, err = parseBool(value)
	case threadsParameter:
		s.MaxConcurrentJobs, err = parseLimit(value)
	case "azkaban.max.concurrent.runs.oneflow":
		s.MaxConcurrentRuns, err = parseLimit(value)
	case "azkaban.server.flow.max.running.minutes":
		var minutes int
		minutes, err = parseLimit(value)
		s.MaxRunTime = time.Duration(min(minutes, 100_000_000)) * time.Minute
	case "job.max.Xms":
		s.MaxXms, err = project.ParseMemory(value)
	case "job.max.Xmx":
		s.MaxXmx, err = project.ParseMemory(value)
	case "azkaban.webserver.url":
		s.URL = value
	}
	return err
}

func parseBool(value string) (bool, error) {
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, fmt.Errorf("write true or false, not %.60q", value)
	}
	return on, nil
}

// parseLimit turns Azkaban's -1 for no limit into 0.
func parseLimit(value string) (int, error) {
	limit, err := strconv.Atoi(value)
	if err != nil {
		return 0, fmt.Errorf("write a whole number, or -1 for no limit, not %.60q", value)
	}
	return max(0, limit), nil
}
