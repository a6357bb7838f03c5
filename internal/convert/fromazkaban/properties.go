package fromazkaban

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
)

const (
	workingDirKey = "working.dir"
	proxyUserKey  = "user.to.proxy"
	executionKey  = "azkaban.flow.execid"
	// projectRoot is the made-up path of the project while a job is planned. No real path can contain it.
	projectRoot = "/" + markEnd + "project"
)

func isBuiltIn(key string) bool {
	return strings.HasPrefix(key, "azkaban.flow.") || strings.HasPrefix(key, "azkaban.job.") || key == workingDirKey
}

func (f *flowTranslator) layersOf(n *node) jobplan.Layers {
	layers := jobplan.Layers{
		Server: f.site.Properties, Folder: n.Inherited.Merged().Values(), FlowConfig: f.root.Config.Values(),
		Parameters: f.root.Parameters.Values(), Job: jobplan.Properties{"type": n.Type}, Eager: f.site.Eager,
	}
	maps.Copy(layers.Job, n.Own.Values())
	for at := n.parentFlow.embeddedBy; at != nil; at = at.parentFlow.embeddedBy {
		layers.Enclosing = slices.Insert(layers.Enclosing, 0, jobplan.Embedded{Node: at.Own.Values()})
	}
	return layers
}

// runInfo returns stand-in values for a job's built-in properties. propertiesOf replaces the values that differ between
// runs with placeholders.
func (f *flowTranslator) runInfo(n *node) jobplan.RunInfo {
	stem := "_job." + string(n.task.ID)
	info := jobplan.RunInfo{
		Project: string(f.name), ProjectID: azkaban.ProjectID(f.name), ProjectVersion: 1, Flow: f.root.ID, User: "tideway", Source: "adhoc",
		Start: time.Unix(0, 0).In(f.site.Zone), JobID: n.Name, InNodes: n.DependsOn, OutNodes: n.parentFlow.children[n.Name],
		LogFile: stem + ".log", AttachmentFile: stem + ".attach", MetadataFile: stem + ".meta",
		Root: projectRoot, Folder: n.Dir, ServerURL: f.site.URL,
	}
	if n.parentFlow.embeddedBy != nil {
		info.NestedPath = n.nestedID()
	}
	return info
}

// propertiesOf returns a job's merged properties, with placeholders for the built-ins and for the site's secrets.
func (f *flowTranslator) propertiesOf(layers jobplan.Layers, info jobplan.RunInfo, ps *placeholders) jobplan.Properties {
	layers.Server = maps.Clone(layers.Server)
	for key := range layers.Server {
		if jobplan.IsSecret(key) {
			layers.Server[key] = ps.mark(placeholder{name: key, source: convert.Member("secrets", key), note: fmt.Sprintf(
				"the site's %s is not written into the DAG: store it with `tideway secrets set %[1]s`", key)})
		}
	}
	written := layers.Merge(info)
	for key, value := range (jobplan.Layers{}).Merge(info) {
		if p, ok := builtIn(key, value); ok && written[key] == value {
			written[key] = ps.mark(p)
		}
	}
	return written
}

// builtIn returns the placeholder for a built-in property, or false if its value is the same in every run.
func builtIn(key, value string) (placeholder, bool) {
	fields := map[string]string{"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "second": "%S", "milliseconds": "%L"}
	if format, ok := fields[strings.TrimPrefix(key, "azkaban.flow.start.")]; ok {
		return placeholder{kind: timePlaceholder, source: now, format: format}, true
	}
	switch key {
	case "azkaban.flow.start.timestamp":
		return isoPlaceholder(now, ""), true
	case "azkaban.job.attempt":
		return placeholder{source: "try_number - 1"}, true
	case executionKey, "azkaban.flow.uuid":
		return placeholder{name: key, source: "run_id", note: key + " is now the run's id, which is text that is unique only within the DAG"}, true
	case proxyUserKey, "azkaban.flow.submituser", "azkaban.flow.executionsource", "azkaban.flow.projectversion",
		"azkaban.flow.projectlastchangedby", "azkaban.flow.projectlastchangeddate", "azkaban.job.log.file", "azkaban.job.attachment.file",
		"azkaban.job.metadata.file", "azkaban.link.execution.url", "azkaban.link.jobexec.url", "azkaban.link.attempt.url":
		return placeholder{kind: constantPlaceholder, name: key, source: value}, true
	default:
		return placeholder{}, false
	}
}

// markRuntimeValues replaces the job's folder and the execution id in text with placeholders. Package jobplan writes
// these two values directly, and not through a variable.
func (j *jobPlanner) markRuntimeValues(text string) string {
	if text == "-Dazkaban.execid=0" && hasMark(j.written[executionKey]) {
		return "-Dazkaban.execid=" + j.written[executionKey]
	}
	return strings.ReplaceAll(text, path.Join(projectRoot, j.node.Dir), j.mark(placeholder{kind: directoryPlaceholder}))
}
