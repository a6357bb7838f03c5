package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/models"
)

type outcome struct {
	runner.Exit
	// If builtIn is set, step is the built-in step's result, and Exit has been changed to agree with it.
	builtIn bool
	step    step.Result
	// lastOutput is the end of what the command printed, with secrets masked.
	lastOutput string
}

// cause returns a Cause that says how the command ended, with prefix before its text.
func (end outcome) cause(prefix string) *models.Cause {
	return models.QuoteAround(prefix+end.String(), &models.Cause{Outside: end.step.Reason, Excerpt: end.step.Excerpt})
}

// renderError is an error in a command's templates, which would fail again on every try.
type renderError struct{ error }

func (e renderError) Unwrap() error { return e.error }

// execute runs one command of the task. An error says why the command could not start, or why it was ended.
func (a *attempt) execute(ctx context.Context, command *dag.Command) (outcome, error) {
	if ctx.Err() != nil {
		return outcome{}, context.Cause(ctx)
	}
	rendered, request, err := a.render(ctx, command)
	switch {
	case err != nil:
		return outcome{}, cmp.Or(context.Cause(ctx), error(renderError{err}))
	case request.Name == "":
		return a.runLogged(ctx, rendered)
	case a.MailServer != nil && slices.Contains(a.MailSteps, request.Name):
		return a.runStepAndSendMail(ctx, rendered, request)
	default:
		return a.runStep(ctx, rendered, request)
	}
}

// runLogged hands a command to the runner, with its output going to the attempt's log.
func (a *attempt) runLogged(ctx context.Context, command runner.Command) (outcome, error) {
	last := &ring{size: 4096}
	output := a.mask.Writer(io.MultiWriter(last, a.log))
	command.Output = output
	command.LastOutput = sync.OnceValue(func() string {
		_ = output.Flush() // Neither the ring nor the spool fails.
		return string(last.bytes())
	})
	if !command.BuiltIn {
		a.workspace.Store(a.space)
	}
	exit, err := a.Runner.Run(ctx, a.space, command)
	a.ran = a.ran || exit.Started()
	end := outcome{Exit: exit, lastOutput: command.LastOutput()}
	if len(exit.LeftBehind) > 0 {
		a.log.note("stopped what the command had left running: " + a.mask.Text(dag.JoinFew(exit.LeftBehind, 10)))
	}
	return end, err
}

// render evaluates a command's templates. The request has a name only if the command is a built-in step.
func (a *attempt) render(ctx context.Context, command *dag.Command) (rendered runner.Command, request step.Request, err error) {
	rendered = runner.Command{Shell: command.Shell, AllowClosedPipes: a.allowClosedPipes, Grace: a.KillGrace, Leftovers: a.task.Leftovers}
	if external := a.task.External; external != nil {
		rendered.SubmitsJob = command != &external.Poll && command != external.Cancel
	}
	scope, err := a.scope(ctx)
	if err != nil {
		return rendered, request, err
	}
	if rendered.Dir, err = a.workingDir(scope); err != nil {
		return rendered, request, err
	}
	scope.Dir = a.dir
	scope.ReadFile = func(path string) ([]byte, error) { return a.readAsTask(ctx, within(rendered.Dir, path)) }
	if rendered.Env, err = a.environment(scope, command, rendered.Dir); err != nil {
		return rendered, request, err
	}
	scope.Getenv = getenvOf(rendered.Env)
	values, err := a.Languages.Command(command, scope)
	rendered.Args, rendered.Script = values.Args, values.Script
	return rendered, step.Request{Name: values.Step, Check: a.Phase == models.PhaseCheck, Input: values.Input, Outputs: scope.Outputs}, err
}

// scope returns what the attempt's templates can read. Other tasks, variables and secrets are read only when named.
func (a *attempt) scope(ctx context.Context) (*dag.Scope, error) {
	query := func(call func(context.Context) error) error { return a.persist(ctx, call) }
	secrets := &secret.Lookup{Store: a.DB.Secrets, Keys: a.Keys, Dag: a.Run.DagID, Masker: a.mask, Query: query}
	scope, err := a.DB.Tasks.Scope(a.Run, a.Graph, a.AttemptKey, a.Item, secrets, query)
	if err != nil {
		return nil, err
	}
	if a.task.External != nil || a.Phase == models.PhaseCheck {
		scope.Outputs, err = dag.OpenValues(secrets, a.Outputs)
	}
	scope.Secret = secrets.Secret
	scope.HoldsSecret = func(text string) bool { return a.mask.Text(text) != text }
	scope.WriteFile = func(content []byte) (string, error) { return a.space.WriteFile("file", content) }
	return scope, err
}

// within resolves a path that may be relative to dir.
func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// readTimeout bounds the reading of a file that a template names, which may be a pipe or lie on a dead mount.
const readTimeout = 2 * time.Minute

// readAsTask reads a file that a template names. A command does the reading, since the worker itself may read files
// that the task may not.
func (a *attempt) readAsTask(ctx context.Context, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var content bytes.Buffer
	complaint := func() string { return lastLine(content.String()) }
	exit, err := a.Runner.Run(ctx, a.space, runner.Command{
		Args: []string{"head", "-c", strconv.Itoa(maxSmallFile + 1), "--", path},
		Dir:  "/", Env: a.space.Env, Grace: a.KillGrace, Output: &content, LastOutput: complaint,
	})
	switch {
	case err != nil:
		return nil, err
	case !exit.Succeeded():
		line := complaint()
		return nil, errors.New(strings.TrimSpace(line[strings.LastIndex(line, ":")+1:]) + exit.Hint)
	case content.Len() > maxSmallFile:
		return nil, fmt.Errorf("it holds more than %s", humanize.IBytes(maxSmallFile))
	default:
		return content.Bytes(), nil
	}
}

func lastLine(output string) string {
	output = strings.TrimSpace(output)
	return output[strings.LastIndexByte(output, '\n')+1:]
}
