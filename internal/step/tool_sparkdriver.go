package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// driverPollInterval is how often the step itself asks for a driver's state while it waits for the driver to end.
const driverPollInterval = 2 * time.Second

var errDriverUnnamed = errors.New("spark-submit named no driver, though it may have started one")

// sparkDriver is a driver in cluster mode on a standalone cluster or on Kubernetes.
type sparkDriver struct {
	id     tool.DriverID
	target tool.SparkTarget
	launch Launch
}

// driverIn returns the driver that a submit has left in its outputs.
func driverIn(outputs stepio.Input, l Launch) sparkDriver {
	target := tool.SparkTarget{Master: outputs.Text(masterOutput), Options: outputs.Texts(accessOutput)}
	return sparkDriver{tool.DriverID(outputs.Text(driverIDOutput)), target, l}
}

// driverResult returns the task's result after spark-submit has exited, for a Spark driver in cluster mode.
func (l Launch) driverResult(ctx context.Context, w *clientWatcher, failure error) error {
	d := sparkDriver{w.Driver.ID, w.target, l}
	answer := d.answer(w.Driver.State)
	switch {
	case w.Driver.State.Ended():
	case d.id == "" && failure != nil && !wasKilled(failure):
		return failure
	case submitKey() != "":
		return unsettledError{errors.New("spark-submit has ended without the driver's result, so the cluster will be asked for it")}
	default:
		// No poll will follow this task, so the step itself waits for the driver.
		answer.State = dag.JobRunning
	}
	for answer.State == dag.JobRunning {
		var err error
		if answer, err = d.poll(ctx); err != nil {
			return err
		}
		if answer.State == dag.JobRunning && !sleep.For(ctx, driverPollInterval) {
			return context.Cause(ctx)
		}
	}
	if answer.State != dag.JobSucceeded {
		return errors.New(answer.Reason)
	}
	return nil
}

func (d sparkDriver) answer(state tool.DriverState) dag.JobAnswer {
	name := "the driver " + cmp.Or(string(d.id), "of Spark")
	switch {
	case state.Succeeded():
		return dag.JobAnswer{State: dag.JobSucceeded}
	case state.Ended():
		return dag.JobAnswer{State: dag.JobFailed, Reason: fmt.Sprintf("%s ended as %s", name, state)}
	case state == tool.DriverGone:
		return dag.JobAnswer{State: dag.JobUnknown, Reason: name + " no longer runs, and the cluster does not tell how it ended"}
	default:
		return dag.JobAnswer{State: dag.JobRunning}
	}
}

// poll asks the cluster for the state of a driver whose client has exited. The caller may retry after an error.
func (d sparkDriver) poll(ctx context.Context) (dag.JobAnswer, error) {
	if d.id == "" {
		return dag.JobAnswer{State: dag.JobUnknown, Reason: errDriverUnnamed.Error()}, nil
	}
	state, err := d.state(ctx)
	if err == nil || d.id.IsPod() {
		return d.answer(state), err
	}
	// The REST port has failed. The master's main port reveals the state only to a client that kills the driver.
	if state, err = d.killThroughMainPort(ctx); err == nil && state == "KILLED" {
		reason := fmt.Sprintf("the driver %s was killed, since its client had ended and it can be followed only through the master's REST port", d.id)
		return dag.JobAnswer{State: dag.JobLost, Reason: reason}, nil
	}
	return d.answer(state), err
}

// kill returns nil only once the driver no longer runs.
func (d sparkDriver) kill(ctx context.Context) error {
	if d.id == "" {
		return errDriverUnnamed
	}
	d.launch.logf("tideway: killing %s", d.id)
	if d.id.IsPod() {
		if _, err := d.sparkSubmit(ctx, d.target.PodRequest("--kill", d.id)); err != nil {
			return err
		}
	} else if _, err := d.request(ctx, http.MethodPost, "kill"); err != nil {
		_, err = d.killThroughMainPort(ctx)
		return err
	}
	for {
		if state, err := d.state(ctx); err != nil || state.Ended() || state == tool.DriverGone {
			return err
		}
		if !sleep.For(ctx, driverPollInterval) {
			return context.Cause(ctx)
		}
	}
}

func (d sparkDriver) state(ctx context.Context) (tool.DriverState, error) {
	if !d.id.IsPod() {
		return d.request(ctx, http.MethodGet, "status")
	}
	state, err := d.sparkSubmit(ctx, d.target.PodRequest("--status", d.id))
	if err == nil && state == "" {
		err = fmt.Errorf("spark-submit --status printed no phase of %s", d.id)
	}
	return state, err
}

func (d sparkDriver) killThroughMainPort(ctx context.Context) (tool.DriverState, error) {
	if d.target.Master == "" {
		return "", fmt.Errorf("the master of %s is not known: give the task its master", d.id)
	}
	state, err := d.sparkSubmit(ctx, d.target.StandaloneKill(d.id))
	if state.Ended() || state == tool.DriverGone {
		return state, nil
	}
	return state, cmp.Or(err, fmt.Errorf("the master has not confirmed the end of %s", d.id))
}

// sparkSubmit runs spark-submit and returns the driver's state that it printed, even if it failed.
func (d sparkDriver) sparkSubmit(ctx context.Context, args []string) (tool.DriverState, error) {
	stdout, stderr, err := d.launch.capture(ctx, tool.Invocation{Program: tool.SparkSubmitProgram, Args: args, Env: tool.SparkLogging(d.launch.getenv)})
	var printed tool.Driver
	printed.Read(stdout + "\n" + stderr)
	return printed.State, err
}

// request uses the REST port of a standalone master directly, since spark-submit --status does not print the answer.
// Of several masters only the active one knows the driver.
func (d sparkDriver) request(ctx context.Context, method, action string) (tool.DriverState, error) {
	var faults []error
	for _, master := range d.target.StandaloneMasters() {
		state, err := askMaster(ctx, method, "http://"+master+"/v1/submissions/"+action+"/"+url.PathEscape(string(d.id)))
		if err == nil {
			return state, nil
		}
		faults = append(faults, err)
	}
	return "", cmp.Or(errors.Join(faults...), errors.New("the master is not known"))
}

func askMaster(ctx context.Context, method, address string) (tool.DriverState, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return "", err
	}
	// This transport ignores the proxy settings in the environment, as Spark's own client does.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 20 * time.Second}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var reply tool.MasterReply
	if err := json.NewDecoder(io.LimitReader(response.Body, stepio.Mebibyte)).Decode(&reply); err != nil {
		return "", fmt.Errorf("read the answer of %s: %w", address, err)
	}
	return reply.State()
}
