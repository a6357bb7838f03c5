package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/proc"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/models"
)

// renderError is a fault in a command's templates, which no other try would mend.
type renderError struct{ error }

func (e renderError) Unwrap() error { return e.error }

// execute runs one command. An error says why it could not start, or is the cause for which it was ended.
func (a *attempt) execute(ctx context.Context, command *dag.Command) (exit, error) {
	if ctx.Err() != nil {
		return exit{}, context.Cause(ctx)
	}
	process, err := a.render(ctx, command)
	if err != nil {
		return exit{}, cmp.Or(context.Cause(ctx), error(renderError{err}))
	}
	last := &ring{size: 4096}
	output := a.mask.Writer(io.MultiWriter(last, a.log))
	process.Output = output
	result, err := a.watcher.Run(ctx, process)
	_ = output.Flush() // Neither the ring nor the spool fails.
	end := exit{started: result.Started(), code: result.ExitCode, signal: result.Signal, builtIn: command.Step != nil, lastOutput: string(last.bytes())}
	if end.builtIn && end.started && end.signal == 0 {
		content, _ := readSmallFile(process.Args[3])
		if json.Unmarshal(content, &end.step) != nil || end.step.ExitStatus() != end.code {
			end.step = step.Result{State: step.Failed, ExitCode: max(end.code, 1), Reason: "the step ended without a result: see its log"}
		}
		end.code = max(end.code, end.step.ExitCode)
	}
	a.ran = a.ran || end.started
	if !end.builtIn && a.task.Leftovers == dag.FailOnLeftovers {
		end.leftovers = result.Leftovers
	}
	if end.code != 0 {
		end.hint = a.blameConfinement(end.lastOutput)
	}
	switch {
	case result.Expired:
		return end, errLapsed
	case result.Stopped:
		return end, context.Cause(ctx)
	default:
		return end, err
	}
}

// process returns what all the processes of the attempt have in common.
func (a *attempt) process() proc.Command {
	process := proc.Command{Dir: a.space.dir, Grace: a.KillGrace, Confine: a.confinement()}
	if a.space.user != nil {
		process.User = &a.space.user.credential
	}
	return process
}

// render evaluates a command's templates.
func (a *attempt) render(ctx context.Context, command *dag.Command) (proc.Command, error) {
	process := a.process()
	process.AwaitLeftovers, process.FollowOutput = a.task.Leftovers == dag.AwaitLeftovers, command.Step == nil
	scope, err := a.scope(ctx)
	if err != nil {
		return process, err
	}
	if process.Dir, err = a.workingDir(scope); err != nil {
		return process, err
	}
	scope.Dir = a.space.dir
	scope.ReadFile = func(path string) ([]byte, error) { return a.readAsTask(ctx, within(process.Dir, path)) }
	if process.Env, err = a.environment(scope, process.Dir); err != nil {
		return process, err
	}
	process.Env = withPythonPath(process.Env, command.Shell, a.space.dir)
	if command.Step != nil {
		process.Env = append(process.Env, step.SupervisionVariables(a.clusterKey(a.InstanceKey), a.KillGrace, a.graph.DAG, a.task)...)
	}
	scope.Getenv = getenvOf(process.Env)
	process.Args, err = a.arguments(command, scope)
	return process, err
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (a *attempt) arguments(command *dag.Command, scope *dag.Scope) ([]string, error) {
	rendered, err := a.Languages.Command(command, scope)
	switch {
	case err != nil || len(rendered.Args) > 0:
		return rendered.Args, err
	case rendered.Step != "":
		return a.stepArguments(step.Request{Name: rendered.Step, Check: a.Phase == models.PhaseCheck, Input: rendered.Input, Outputs: scope.Outputs})
	}
	shell, script := command.Shell, rendered.Script
	if len(shell) == 0 {
		shell, script = defaultShell(!a.allowClosedPipes), assignSubstitutionsFirst(script)
	}
	path, err := a.space.writeFile("script", []byte(script))
	return append(slices.Clone(shell), path), err
}

func (a *attempt) stepArguments(request step.Request) ([]string, error) {
	content, err := dag.EncodeValue(request)
	if err != nil {
		return nil, err
	}
	path, err := a.space.writeFile("step", []byte(content))
	if err != nil {
		return nil, err
	}
	result, err := a.space.writeFile("result", nil)
	if err != nil {
		return nil, err
	}
	self, err := proc.Executable()
	return []string{self, step.Subcommand, path, result}, err
}
