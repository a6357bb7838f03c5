// Package action does what an action of an Oozie workflow says, in the process of a step.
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

// The codes that several types of action fail with.
const (
	codeExpression job.ErrorCode = "EL_ERROR"
	codeNotFound   job.ErrorCode = "JA008"
	codeIO         job.ErrorCode = "JA009"
	codeMainThrew  job.ErrorCode = "JA018"
)

// Request is one action of one job.
type Request struct {
	// Body is the element that names the type, and Global the workflow's, or nil. Neither has been evaluated.
	Body, Global *xmltree.Element
	// Inherited is what a parent workflow has handed down.
	Inherited GlobalSettings
	// Defaults are those of config-default.xml, and Properties the job's.
	Defaults, Properties job.Properties
	Env                  *el.Env
	Files                files.Resolver
	JobID, Name          string
}

// action is a Request while it is carried out. Its Body is evaluated, and its Files know its name node and its user.
type action struct {
	Request
	// settings are the action's own over the global ones.
	settings GlobalSettings
	// configuration is the whole of the action's, as far as it has been read.
	configuration job.Properties
	// preview forbids I/O.
	preview bool
	// scratch holds dir, which is the working directory, and what a program reads but should not find in dir.
	scratch, dir string
	shipped      []shippedFile
	// generated has the contents of files in scratch, by their paths.
	generated map[string][]byte
	env       map[string]string
}

// programs are the types of action that run one.
var programs = map[string]func(*action) (tool.Tool, error){
	"shell": (*action).shell, "java": (*action).java, "map-reduce": (*action).mapReduce, "pig": (*action).pig,
	"hive": (*action).hive, "hive2": (*action).hive2, "sqoop": (*action).sqoop, "spark": (*action).spark,
	"distcp": (*action).distcp, "ssh": (*action).ssh, "git": (*action).git,
}

// Run carries out an action. Its outputs are what it captured, and those of step.RunTool, which come with an error
// too. An error has a fault.Code, and is a dag.FatalError if it fails the job.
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

// Preview returns what Run would do, without passwords. It does no I/O, so it knows nothing of job-xml and lib.
// The work of fs, prepare and email, which needs no program, is written as commands of those names.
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

// Relation says how an action that is yet to be evaluated goes with YARN. Its task must follow what it starts there,
// since Run may return once that is submitted.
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

// invocation returns the command of a type that has one, and notes the files and variables that it needs.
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

// withCode gives an error a code and the name of its element, unless it is nil or has a code.
func withCode(code job.ErrorCode, element string, err error) error {
	if _, has := errors.AsType[*job.Error](err); has || err == nil {
		return err
	}
	return job.Errorf(code, "<%s>: %w", element, err)
}
