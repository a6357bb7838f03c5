// Package jobplan works out what an Azkaban job runs when it starts: its properties, command lines, environment and
// callbacks. It starts nothing, and gets the time and the files through its arguments.
//
// layers.go and builtins.go merge the properties, and expand.go replaces their ${variables}. expression.go, jexl*.go
// and joda.go evaluate $(...). types.go lists the job types, whose commands command.go and hadoop.go build.
//
// Any property may hold a secret and errors end up in logs, so an error quotes only what is written in the property
// that it is about, never an expanded value.
package jobplan

import (
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// The environment variables that name a job's two files. The caller creates the files and adds these to Plan.Env.
const (
	PropFileVariable   = "JOB_PROP_FILE"
	OutputFileVariable = "JOB_OUTPUT_PROP_FILE"
)

// A Plan is one attempt of a job, ready to run.
type Plan struct {
	// Properties are all of the job's properties, with their variables and expressions replaced.
	Properties Properties
	// Commands run in order, without a shell, until one fails. A noop has none.
	Commands [][]string
	// Tool is set if the job's one command is a tool that is followed on YARN or found through the worker's settings.
	Tool *tool.Invocation
	// Env is added to the worker's environment.
	Env map[string]string
	// Dir is the working directory. Its path lies inside the default directory, but symbolic links are not checked.
	Dir string
	// User is the user that the job asks to run as. The caller decides whether it may.
	User string
	// SucceedOnFailure makes a failed run count as a success.
	SucceedOnFailure bool
	Callbacks        []Callback
	// Dump is the text to log for job.dump.properties, or empty.
	Dump string
}

// commandBuilder holds what the job types build their commands from.
type commandBuilder struct {
	props Properties
	info  RunInfo
	site  Site
	files workspace
	plan  *Plan
}

// useTool records the tool in the plan, and returns its command line with the arguments that Azkaban would give it.
func (b commandBuilder) useTool(in tool.Invocation, args []string) [][]string {
	b.plan.Tool = &in
	return [][]string{append([]string{string(in.Program)}, args...)}
}

// Prepare plans one attempt of a job. Date expressions take now as the current time, in the zone of info.Start. dir
// holds the files under info.Root, and is read only to find jars.
func Prepare(layers Layers, info RunInfo, site Site, now time.Time, dir fs.FS) (*Plan, error) {
	return newResolver(layers.Merge(info), now.In(info.Start.Location())).plan(info, site, dir)
}

// Placeholders lets the converter substitute its own text for values that are known only when a job starts.
type Placeholders interface {
	// Variable is called for each ${name}, with the value that the variable would otherwise have.
	Variable(name, value string, defined bool) (placeholder string, ok bool)
	// Expression is called with the source inside each $(...).
	Expression(source string) (placeholder string, ok bool)
}

// PrepareWithPlaceholders plans a job for the converter. written holds the job's merged, unresolved properties.
func PrepareWithPlaceholders(written Properties, placeholders Placeholders, info RunInfo, site Site, dir fs.FS) (*Plan, error) {
	resolver := newResolver(written, info.Start)
	resolver.placeholders = placeholders
	return resolver.plan(info, site, dir)
}

func (r *resolver) plan(info RunInfo, site Site, dir fs.FS) (*Plan, error) {
	written := r.written
	jobType := written["type"]
	if !site.Knows(jobType) {
		return nil, unknownType(jobType, site)
	}
	props, err := r.resolveAll()
	if err != nil {
		return nil, err
	}
	files, err := newWorkspace(dir, info, props["working.dir"])
	if err != nil {
		return nil, err
	}
	plan := &Plan{
		Properties:       props,
		Dir:              files.dir,
		User:             props["user.to.proxy"],
		SucceedOnFailure: java.IsTrue(props["job.succeed.on.failure"]),
		Callbacks:        callbacks(written, props, info),
	}
	if plan.Env, err = environment(props, info); err != nil {
		return nil, err
	}
	if template, ok := site.Types[jobType]; ok {
		plan.Commands, err = siteCommand(r, jobType, template)
	} else {
		plan.Commands, err = builtinTypes[jobType](commandBuilder{props, info, site, files, plan})
	}
	if err != nil {
		return nil, err
	}
	if java.IsTrue(props["job.dump.properties"]) {
		plan.Dump = dump(written, props)
	}
	return plan, nil
}

func environment(props Properties, info RunInfo) (map[string]string, error) {
	env := map[string]string{}
	for name, value := range props.withPrefix("env.") {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return nil, errorf("env."+name, "this is not the name of an environment variable; write env.NAME=value")
		}
		if strings.ContainsRune(value, 0) {
			return nil, errorf("env."+name, "the environment cannot hold a NUL character; remove it")
		}
		env[name] = value
	}
	env["JOB_NAME"] = info.JobID
	return env, nil
}

// dump lists the properties for the log. A value that contains a secret is
// hidden whole, or command=login ${password_X} would give the password away.
func dump(written, props Properties) string {
	const maxSecrets = 256 // With more, searching every value for every secret costs too much.
	var secrets []string
	for key, value := range props {
		if IsSecret(key) && value != "" {
			secrets = append(secrets, value)
		}
	}
	var text strings.Builder
	for key, value := range props.withPrefix("") {
		holds := func(secret string) bool { return strings.Contains(value, secret) }
		expanded := value != written[key]
		if IsSecret(key) || expanded && (len(secrets) > maxSecrets || slices.ContainsFunc(secrets, holds)) {
			value = mask
		}
		text.WriteString(key + "=" + value + "\n")
	}
	return text.String()
}
