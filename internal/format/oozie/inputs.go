package oozie

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/coordinator"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// inputCheck is the input of inputsStep.
type inputCheck struct {
	coordinator.Action
	Files files.Resolver `json:"files"`
}

// inputs returns the input of inputsStep. Outside a worker it returns, for display, the paths that the action would
// wait for if none existed.
func (r *runScope) inputs(string) (dag.Value, error) {
	in, err := r.inputCheck()
	if err != nil || r.Dir != "" {
		return in, err
	}
	readiness, err := in.Check(func(uris []string) ([]bool, error) { return make([]bool, len(uris)), nil }, in.Actual, in.Actual)
	return previewCommand("wait-for", readiness.Missing), err
}

func (r *runScope) inputCheck() (*inputCheck, error) {
	c, err := loadJSON[*coordinator.Coordinator](r.Graph.DAG, definitionTable, "")
	if err != nil {
		return nil, err
	}
	action := coordinator.Action{Nominal: nominalTime(r.Run, c.Schedule), Actual: r.Run.CreatedAt, JobID: r.jobID(), Properties: r.properties, Coordinator: c}
	return &inputCheck{Action: action, Files: r.files()}, nil
}

// nominalTime returns the nominal time of a run, which is normally its logical date. A run that was triggered without a
// date gets the coordinator's latest nominal time so far, or its first if none has come yet.
func nominalTime(run *models.DagRun, schedule timetable.Spec) time.Time {
	table, err := timetable.New(schedule)
	if err != nil || run.Kind != models.ManualRun || run.LogicalDate.Sub(run.CreatedAt).Abs() > time.Second {
		return run.LogicalDate
	}
	first, _ := table.Next(time.Time{})
	switch until := run.LogicalDate; {
	case until.Before(first.Fire):
		return first.Fire
	case until.After(schedule.End):
		return table.At(schedule.End).Fire
	default:
		return table.At(until).Fire
	}
}

// coordinatorAction returns the run's coordinator action. Its Inputs are set once the inputs task has succeeded.
func (r *runScope) coordinatorAction() (*coordinator.Action, error) {
	in, err := r.inputCheck()
	if err != nil {
		return nil, err
	}
	in.Budget = r.Budget
	found, _, err := r.Task(inputsTask)
	if err == nil && found.State == models.TaskSuccess {
		err = dag.Recode(found.Outputs, &in.Inputs)
	}
	return &in.Action, err
}

func (r *runScope) coordinatorWorkflow() (string, job.Properties, error) {
	a, err := r.coordinatorAction()
	if err != nil {
		return "", nil, err
	}
	properties, err := r.resolvedProperties()
	if err != nil {
		return "", nil, err
	}
	configuration, err := a.Configuration()
	return a.Coordinator.AppPath, job.Merge(properties, configuration), err
}

// checkInputs implements inputsStep. Once all inputs exist, it outputs the URIs of each.
func checkInputs(ctx context.Context, in *inputCheck, _ io.Writer) (dag.Values, error) {
	const shown = 5
	exists := func(uris []string) ([]bool, error) {
		found, err := in.Files.Exists(ctx, uris)
		if err != nil && !errors.As(err, new(filesys.MissingProgramError)) {
			// The file system may be down for a while, so keep waiting.
			err = stepio.NotYet(err)
		}
		return found, err
	}
	since := in.Actual
	if in.Nominal.After(since) {
		since = in.Nominal
	}
	readiness, err := in.Check(exists, time.Now(), since)
	switch {
	case err != nil:
		return nil, err
	case !readiness.Ready:
		return nil, stepio.NotYet(fmt.Errorf("it waits for %s", dag.JoinFew(readiness.Missing, shown)))
	}
	outputs := dag.Values{}
	for name, uris := range readiness.Inputs {
		outputs[name] = append([]string{}, uris...)
	}
	return outputs, nil
}
