package azkaban

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// JobStep is the step that runs a job.
const JobStep dag.StepName = "azkaban"

// RunJob implements JobStep. It forwards no signals, since the worker signals the step's whole process group.
func RunJob(ctx context.Context, input dag.Values, log io.Writer) (step.Reply, error) {
	var in jobInput
	if err := dag.Recode(input, &in); err != nil {
		return step.Reply{}, err
	}
	if in.YARNCall != nil {
		return in.pollOrCancel(ctx, log)
	}
	outputs, err := in.runWithCallbacks(ctx, log)
	return step.Reply{Outputs: outputs}, err
}

func (in *jobInput) runWithCallbacks(ctx context.Context, log io.Writer) (dag.Values, error) {
	fmt.Fprint(log, in.Dump)
	in.sendCallbacks(ctx, jobplan.Running, log)
	ofTool, err := in.run(ctx, log)
	switch {
	case err == nil:
		// If the job has started a YARN application, it is still running, and a later poll sends the callbacks.
		if !in.Followed || ofTool[tool.ApplicationOutput] == nil {
			in.sendCallbacks(ctx, jobplan.Succeeded, log)
		}
		return step.WithToolOutputs(in.readOutputs(log), ofTool), nil
	case in.Followed && ctx.Err() != nil || step.IsUnsettled(err):
		return ofTool, err
	case ctx.Err() != nil:
		in.sendCallbacks(ctx, jobplan.Killed, log)
		return nil, err
	case in.reportFailure(ctx, err.Error(), log):
		return nil, step.ForgetJob()
	default:
		return ofTool, err
	}
}

// reportFailure sends the callbacks of a failure, and reports whether the step must present the failure as a success.
func (in *jobInput) reportFailure(ctx context.Context, reason string, log io.Writer) bool {
	if !in.SucceedOnFailure {
		in.sendCallbacks(ctx, jobplan.Failed, log)
		return false
	}
	if in.sendCallbacks(ctx, jobplan.FailedSucceeded, log); in.HideFailure {
		fmt.Fprintf(log, "tideway: job.succeed.on.failure makes a success of this: %s\n", reason)
	}
	return in.HideFailure
}

func (in *jobInput) run(ctx context.Context, log io.Writer) (dag.Values, error) {
	if info, err := os.Stat(in.Dir); err != nil || !info.IsDir() {
		return nil, errors.New("working.dir names no folder: add it to the project, or make it in an earlier job")
	}
	if in.Tool != nil {
		return step.RunTool(ctx, *in.Tool, step.Launch{Dir: in.Dir, Env: in.Env, Log: log, Quiet: true})
	}
	err := in.runCommands(ctx, log)
	if err != nil {
		// The reason is logged next, and a command may have left its last line unfinished.
		fmt.Fprintln(log)
	}
	return nil, err
}

func (in *jobInput) runCommands(ctx context.Context, log io.Writer) error {
	env := append(os.Environ(), "PWD="+in.Dir)
	for name, value := range in.Env {
		env = append(env, name+"="+value)
	}
	for i, args := range in.Commands {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		command := exec.Command(args[0], args[1:]...)
		command.Dir, command.Env, command.Stdout, command.Stderr = in.Dir, env, log, log
		if err := command.Run(); err != nil {
			step.AwaitStop(ctx, err)
			return describeFailure(i, args[0], err)
		}
	}
	return nil
}

func describeFailure(i int, program string, err error) error {
	key := jobplan.CommandKey(i)
	switch _, ran := errors.AsType[*exec.ExitError](err); {
	case ran:
		return fmt.Errorf("%s (%.100s) ended with %w", key, program, err)
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf(`%s: the worker's PATH has no program %.100q: install it, or for a shell's own command write bash -c "..."`, key, program)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s: %.100s may not be executed: give it the execute bit, or write sh %[2]s", key, program)
	default:
		return fmt.Errorf("%s cannot start: %w", key, err)
	}
}

// readOutputs reads JOB_OUTPUT_PROP_FILE. Invalid outputs are only logged, since the job still succeeds in Azkaban.
func (in *jobInput) readOutputs(log io.Writer) dag.Values {
	file, err := os.Open(in.Env[jobplan.OutputFileVariable])
	if err != nil {
		return nil
	}
	defer file.Close()
	content, readErr := io.ReadAll(io.LimitReader(file, jobplan.MaxOutputSize+1))
	properties, err := jobplan.DecodeOutputs(content)
	if err := cmp.Or(readErr, err); err != nil {
		fmt.Fprintf(log, "tideway: the job has no outputs: %v\n", err)
		return nil
	}
	outputs := dag.Values{}
	for key, value := range properties {
		outputs[key] = value
	}
	return outputs
}
