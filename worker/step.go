package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/models"
)

// runStep runs a built-in step, which reads its request from one file and writes its result to another.
func (a *attempt) runStep(ctx context.Context, command runner.Command, request step.Request) (outcome, error) {
	content, errEncode := dag.EncodeValue(request)
	requestFile, errRequest := a.space.WriteFile("step", []byte(content))
	// The worker creates the result file, since a step that runs as another user could not.
	resultFile, errResult := a.space.WriteFile("result", nil)
	if err := cmp.Or(errEncode, errRequest, errResult); err != nil {
		return outcome{}, err
	}
	command.BuiltIn, command.Args = true, []string{step.Subcommand, requestFile, resultFile}
	end, err := a.runLogged(ctx, command)
	if end.builtIn, end.ClosedPipe = true, false; end.Code == nil {
		return end, err
	}
	written, _ := readSmallFile(resultFile)
	if json.Unmarshal(written, &end.step) != nil || end.step.ExitStatus() != *end.Code {
		// The step may have started a job before it died, so a submit must look for that job and not be retried.
		reason := fmt.Sprintf("the %s step ended with exit status %d and no result: see its log", request.Name, *end.Code)
		end.step = step.Result{State: step.Unsettled, Reason: reason, Excerpt: reason, ExitCode: max(*end.Code, 1)}
	}
	if code := end.step.ExitCode; end.step.State != step.Succeeded {
		end.State, end.Reason, end.Code, end.Killed = models.AttemptFailed, end.step.Reason, &code, runner.ReportsKill(code)
	}
	return end, err
}

// runStepAndSendMail runs a step that composes a mail, and sends the mail itself, so that the step needs no password
// for the mail server. A failure to send counts as the step's own.
func (a *attempt) runStepAndSendMail(ctx context.Context, command runner.Command, request step.Request) (outcome, error) {
	path, err := a.space.WriteFile("mail", nil)
	if err != nil {
		return outcome{}, err
	}
	// The file is opened before the step starts, so that no link which the task puts in its place is followed.
	draft, err := os.Open(path)
	if err != nil {
		return outcome{}, err
	}
	defer draft.Close()
	command.Env = append(command.Env, mail.DraftVariable+"="+path, mail.SenderVariable+"="+a.MailFrom)
	end, err := a.runStep(ctx, command, request)
	if err != nil || !end.Succeeded() {
		return end, err
	}
	if err := a.MailServer.SendDraft(ctx, draft); err != nil {
		return end, cmp.Or(context.Cause(ctx), err)
	}
	a.log.note("sent the mail through " + a.MailServer.String())
	return end, nil
}
