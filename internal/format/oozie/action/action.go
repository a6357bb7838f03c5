// Package action carries out one action of an Oozie workflow, in the process of a step.
//
// action.go is the entry. settings.go evaluates the action and merges its configuration, ship.go and unpack.go fill its
// working directory, launch.go runs its program, and capture.go reads the output. The other files hold the types of action.
package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// These Oozie error codes are shared by several types of action.
const (
	codeExpression job.ErrorCode = "EL_ERROR"
	codeNotFound   job.ErrorCode = "JA008"
	codeIO         job.ErrorCode = "JA009"
	codeMainThrew  job.ErrorCode = "JA018"
)

// Request describes one action of a workflow job.
type Request struct {
	// Body is the element that names the action's type. Global is the workflow's <global>, or nil. Both are unevaluated.
	Body, Global *xmltree.Element
	// Inherited holds the global settings that a parent workflow propagated.
	Inherited GlobalSettings
	// Defaults are the properties of config-default.xml, and Properties are the job's.
	Defaults, Properties job.Properties
	Env                  *el.Env
	Files                files.Resolver
	JobID, Name          string
}

// action is a Request being carried out. Its Body is evaluated, and its Files has the action's name node and user.
type action struct {
	Request
	// settings are the global settings, overridden by the action's own.
	settings GlobalSettings
	// configuration is the action's merged Hadoop configuration. configure sets it.
	configuration job.Properties
	// preview is set when the commands are only displayed, and forbids I/O.
	preview bool
	// scratch is a temporary folder. It holds the working directory, dir, and the files that a program reads but should
	// not find in dir.
	scratch, dir string
	shipped      []shippedFile
	// generated maps paths in scratch to the content that setUp writes there.
	generated map[string][]byte
	env       map[string]string
}

// programs maps each type of action that runs a program to the function that builds its command.
var programs = map[string]func(*action) (tool.Tool, error){
	"shell": (*action).shell, "java": (*action).java, "map-reduce": (*action).mapReduce, "pig": (*action).pig,
	"hive": (*action).hive, "hive2": (*action).hive2, "sqoop": (*action).sqoop, "spark": (*action).spark,
	"distcp": (*action).distcp, "ssh": (*action).ssh, "git": (*action).git,
}

// Run carries out an action, and returns its captured output or the outputs of step.RunTool. The latter are returned
// even with an error. An error carries a job.ErrorCode, and is a dag.FatalError if it fails the whole workflow.
func Run(ctx context.Context, r Request, log io.Writer) (dag.Values, error) {
	a, err := newAction(r)
	switch {
	case err != nil:
		return nil, err
	case a.Body.Name == "fs":
		return nil, a.runFS(ctx, log)
	case a.Body.Name == "email":
		return nil, a.sendEmail(ctx, log)
	default:
		return a.launch(ctx, log)
	}
}

// Preview returns the commands that Run would run, with passwords masked. It does no I/O, so it leaves out job-xml and
// lib. fs, prepare and email run no program, and are shown as commands of those names.
func Preview(r Request) (commands [][]string, env map[string]string, err error) {
	a, err := newAction(r)
	if err != nil {
		return nil, nil, err
	}
	a.preview, a.scratch, a.dir = true, "..", "."
	switch a.Body.Name {
	case "fs":
		return describeOperations(a.Body), nil, nil
	case "email":
		return [][]string{a.describeEmail()}, nil, nil
	}
	a.configure(nil)
	if err := a.listShipped(); err != nil {
		return nil, nil, err
	}
	in, err := a.invocation()
	if err != nil {
		return nil, nil, err
	}
	env = job.Merge(a.env, in.Env)
	for name := range env {
		if strings.Contains(strings.ToLower(name), "password") {
			env[name] = tool.Mask
		}
	}
	return append(describeOperations(a.Body.Child("prepare")), in.Shown()), env, nil
}

// Relation says whether an unevaluated action starts applications on YARN, and how. Its task must follow those
// applications, since Run may return as soon as they are submitted.
func Relation(body *xmltree.Element) tool.Relation {
	known := func(name string) string {
		if text := body.TextOf(name); !strings.Contains(text, "${") {
			return text
		}
		return ""
	}
	switch body.Name {
	case "spark":
		return tool.SparkRelation(known("master"), known("mode"))
	case "map-reduce", "distcp":
		return tool.Submitted
	case "pig", "hive", "sqoop":
		return tool.Driven
	default:
		return tool.Local
	}
}

func newAction(r Request) (*action, error) {
	kind := r.Body.Name
	if programs[kind] == nil && kind != "fs" && kind != "email" {
		types := append(slices.Sorted(maps.Keys(programs)), "fs", "email")
		return nil, fatal("E0723", fmt.Errorf("there is no action <%s>: %s", kind, dag.Suggest(kind, types)))
	}
	body, err := evaluate(r.Body, r.Env)
	if err != nil {
		return nil, err
	}
	a := &action{Request: r, generated: map[string][]byte{}, env: map[string]string{}}
	if a.Body = body; kind != "ssh" && kind != "email" {
		if a.settings, err = EvaluateGlobal(withoutOverridden(body, r.Global), r.Inherited, r.Env); err != nil {
			return nil, err
		}
		a.settings = a.settings.overriddenBy(body)
	}
	a.Files.NameNode = cmp.Or(a.settings.NameNode, r.Files.NameNode)
	a.Files.User = cmp.Or(r.Files.User, r.Properties.Get(job.UserName))
	return a, nil
}

// invocation builds the command of an action that runs a program, and records the files and variables that it needs.
func (a *action) invocation() (in tool.Invocation, err error) {
	command, err := programs[a.Body.Name](a)
	if err == nil {
		in, err = command.Invocation()
	}
	return in, withCode(a.failureCode(), a.Body.Name, err)
}

func (a *action) failureCode() job.ErrorCode {
	if a.Body.Name == "ssh" {
		return "E1111"
	}
	return codeMainThrew
}

func fatal(code job.ErrorCode, err error) error {
	return dag.FatalError{Err: job.Errorf(code, "%w", err)}
}

// withCode adds an error code and the name of an element to err, unless err is nil or already has a code.
func withCode(code job.ErrorCode, element string, err error) error {
	if _, has := errors.AsType[*job.Error](err); has || err == nil {
		return err
	}
	return job.Errorf(code, "<%s>: %w", element, err)
}
