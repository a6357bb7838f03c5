// Package step does the work of the built-in steps. Each runs as a hidden subcommand of the tideway binary, so that
// timeouts, kills and logs work as for any other task. It reads a Request from one file and writes a Result to another.
//
// job.do picks the step. The files of each step begin with its name: http, email, fs, file (the sensor), and tool for
// all steps that run a program such as spark-submit or ssh. A large step is a package of its own, as sqlstep is, and
// stepio has what the steps share. A format can bring a step as an Extra.
package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/step/sqlstep"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/tool"
	"github.com/tideway-scheduler/tideway/models"
)

// Subcommand is the first argument of a step's process. The second is the path of its Request, and the third the path
// for its Result. The paths are not in the environment, so the tools that a step starts do not learn of them.
const Subcommand = "__step"

const outputVariable = "TIDEWAY_OUTPUT"

// Request is one step with its evaluated input.
type Request struct {
	Name dag.StepName `json:"name"`
	// Check is set when the step is the check of a sensor.
	Check bool       `json:"check,omitempty"`
	Input dag.Values `json:"input"`
	// Outputs holds the attempt's outputs so far, for a poll, a cancel or a sensor's next check.
	Outputs dag.Values `json:"outputs,omitempty"`
}

// Extra is a step that is implemented outside this package, by the package of a DAG file format.
type Extra struct {
	Name dag.StepName
	// If Run fails because a command did, the error wraps that command's exec.ExitError. A sensor's check that has not
	// found what it waits for returns stepio.NotYet.
	Run func(ctx context.Context, input dag.Values, log io.Writer) (Reply, error)
}

// Reply is the result of an Extra's Run. Its outputs are saved even if Run also returns an error.
type Reply struct {
	Outputs dag.Values
	// Job is the state of the external job. Only a step that polls sets it.
	Job dag.JobAnswer
}

// RunIfStep runs a step and exits if a worker started this process for one. Otherwise it returns at once.
func RunIfStep(extras ...Extra) {
	if len(os.Args) != 4 || os.Args[1] != Subcommand {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	result := run(ctx, os.Args[2], os.Getenv(outputVariable), os.Stdout, extras...)
	content, _ := json.Marshal(result) // It holds only text and numbers.
	if err := os.WriteFile(os.Args[3], content, 0o600); err != nil {
		fmt.Println("write the step's result:", err)
	}
	stop()
	os.Exit(result.ExitStatus())
}

// AwaitStop is for an Extra whose command has failed. If SIGTERM ended the command, the step may have been sent the
// same signal and not have noticed yet, so AwaitStop gives ctx a moment to be cancelled.
func AwaitStop(ctx context.Context, failure error) {
	exit, ran := errors.AsType[*exec.ExitError](failure)
	if ran && (exit.ExitCode() < 0 || exit.ExitCode() == 128+int(syscall.SIGTERM)) {
		sleep.For(ctx, time.Second)
	}
}

// job holds the input, the log and the outputs of the step that this process runs.
type job struct {
	input   stepio.Input
	check   bool
	log     io.Writer
	outputs dag.Values
	// earlier holds the outputs of the attempt so far: those of the submit and of earlier polls or checks.
	earlier dag.Values
	// answer is the state of the external job. Only a step that polls sets it.
	answer dag.JobAnswer
}

// run carries out a request. It ends the log with the reason or the answer, for people to read.
func run(ctx context.Context, requestFile, outputFile string, log io.Writer, extras ...Extra) Result {
	j := &job{log: log, outputs: dag.Values{}}
	name, err := j.readRequest(requestFile)
	if err == nil {
		err = j.do(ctx, name, extras)
	}
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the %s step was stopped before it finished", name)
	}
	if stepio.IsNotYet(err) && j.check {
		j.logf("%v", err)
		// Only the file sensor passes outputs on to its next check, to tell how long the files have been unchanged.
		if name == dag.FileStep {
			_ = j.writeOutputs(outputFile)
		}
		return Result{State: NotYet, RecheckIn: settlingIn(j.outputs).Recheck}.because(err)
	}
	if err = errors.Join(err, j.writeOutputs(outputFile)); err != nil {
		j.logf("%v", err)
		return failure(err)
	}
	if j.answer.State != "" {
		j.logf("%s", j.answer)
	}
	return Result{State: Succeeded, Job: dag.JobAnswer{State: j.answer.State, Reason: oneLine(j.answer.Reason), Diagnostics: oneLine(j.answer.Diagnostics)}}
}

// readRequest returns the name of the step, and fills in the rest of its Request. It does not use json.Unmarshal, which
// would round large whole numbers.
func (j *job) readRequest(path string) (dag.StepName, error) {
	content, err := os.ReadFile(path)
	var fields dag.Values
	if err == nil {
		fields, err = dag.DecodeValues(models.JSON(content))
	}
	if err != nil {
		return "", fmt.Errorf("read the step's request: %w", err)
	}
	name, _ := fields["name"].(string)
	j.input, _ = fields["input"].(dag.Values)
	j.earlier, _ = fields["outputs"].(dag.Values)
	j.check = fields["check"] == true
	return dag.StepName(name), nil
}

func (j *job) do(ctx context.Context, name dag.StepName, extras []Extra) error {
	if at := slices.IndexFunc(extras, func(extra Extra) bool { return extra.Name == name }); at >= 0 {
		reply, err := extras[at].Run(ctx, j.input, j.log)
		j.outputs, j.answer = reply.Outputs, reply.Job
		return err
	}
	if toolReaders[name] != nil {
		return j.runTool(ctx, name)
	}
	switch name {
	case dag.SQLStep:
		return sqlstep.Run(ctx, sqlstep.Task{Input: j.input, Sensor: j.check, Outputs: j.outputs, Logf: j.logf})
	case dag.HTTPStep:
		return j.callHTTP(ctx)
	case dag.EmailStep:
		return j.sendEmail(ctx)
	case dag.FSStep:
		return j.changeFiles(ctx)
	case dag.FileStep:
		return j.findFile(ctx)
	case dag.YARNPollStep:
		var err error
		j.answer, j.outputs, err = PollYARN(ctx, tool.Relation(j.input.Text("relation")), j.earlier, Launch{Log: j.log})
		return err
	case dag.YARNCancelStep:
		return CancelYARN(ctx, j.earlier, Launch{Log: j.log})
	default:
		return fmt.Errorf("this binary has no step %q: upgrade tideway on the worker", name)
	}
}

func (j *job) logf(format string, args ...any) { logLine(j.log, format, args...) }

func logLine(log io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(log, oneLine(fmt.Sprintf(format, args...)))
}

// oneLine makes a message fit to be shown as a reason: one line of limited length, with no password in it.
func oneLine(message string) string {
	const longest = 900
	return dag.Shorten(strings.Join(strings.FieldsFunc(secret.HidePasswords(message), unicode.IsControl), " "), longest)
}
