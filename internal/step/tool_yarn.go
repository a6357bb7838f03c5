package step

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

const (
	// maxAskedApplications bounds how many of a task's applications are polled or killed by their ids. A client starts
	// its applications more or less in turn, so the earlier ones have ended.
	maxAskedApplications = 10

	everyState = "ALL"
	openStates = "NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING"
)

func applicationsIn(outputs stepio.Input) (ids []tool.ApplicationID) {
	for _, id := range slices.Concat(outputs.Texts(ApplicationsOutput), outputs.Texts(tool.ApplicationOutput)) {
		if !slices.Contains(ids, tool.ApplicationID(id)) {
			ids = append(ids, tool.ApplicationID(id))
		}
	}
	return ids
}

// PollYARN finds out the state of a task's job, given the attempt's outputs so far. It also returns new outputs. After
// an error the poll is worth repeating.
func PollYARN(ctx context.Context, relation tool.Relation, outputs dag.Values, l Launch) (dag.JobAnswer, dag.Values, error) {
	ids := applicationsIn(outputs)
	switch driver := outputs[driverOutput]; {
	case driver == driverDeployed || relation == tool.Deployed && len(outputs) == 0:
		answer, err := driverIn(outputs, l).poll(ctx)
		return answer, nil, err
	case driver == driverLocal && len(ids) == 0:
		return dag.JobAnswer{State: dag.JobLost, Reason: "its job was cut off on the worker, and was not on YARN"}, nil, nil
	case driver == driverInClient || relation == tool.Driven && len(outputs) == 0:
		reason := "the client that ran the job was cut off, and what it had on YARN is killed"
		if err := l.killApplications(ctx, ids); err != nil {
			reason = "the client that ran the job was cut off, and what it had on YARN may still be running: " + err.Error()
		}
		return dag.JobAnswer{State: dag.JobUnknown, Reason: reason}, nil, nil
	case len(ids) == 0:
		var err error
		if ids, err = l.taggedApplications(ctx, everyState); err != nil {
			return dag.JobAnswer{}, nil, err
		} else if len(ids) == 0 {
			return dag.JobAnswer{State: dag.JobUnknown, Reason: "submit was cut off, and YARN has no application with the tag " + submitKey()}, nil, nil
		}
	}
	added := applicationOutputs(ids)
	answer, link, err := l.resultOf(ctx, ids)
	// A tracking URL from the client is kept, since it goes through YARN's proxy and works after the job ends.
	if link != "" && outputs[TrackingURLOutput] == nil {
		added[TrackingURLOutput] = link
	}
	if err != nil && len(applicationsIn(outputs)) == 0 {
		// The error is only logged, since a failed poll would not save the ids that were just found by their tag.
		l.logf("%v", err)
		return dag.JobAnswer{State: dag.JobRunning}, added, nil
	}
	return answer, added, err
}

// resultOf combines the states of the applications. The job is running until all have ended, and has then failed if any
// application has. link is the tracking URL of the latest application.
func (l Launch) resultOf(ctx context.Context, ids []tool.ApplicationID) (answer dag.JobAnswer, link string, err error) {
	answer.State = dag.JobSucceeded
	for i, id := range latestFirst(ids) {
		output, err := l.ask(ctx, tool.YARNProgram, "application", "-status", string(id))
		report, ok := tool.ParseReport(output)
		if i == 0 {
			link = report.TrackingURL
		}
		switch forgotten := !ok && tool.IsUnknownApplication(fmt.Sprint(output, err)); {
		case forgotten && i == 0:
			return dag.JobAnswer{State: dag.JobUnknown, Reason: "YARN does not know " + string(id)}, link, nil
		case forgotten:
		case err != nil:
			return answer, link, err
		case !ok:
			return answer, link, fmt.Errorf("yarn printed no report on %s, but %.200q", id, causeIn(output))
		case !report.Ended():
			return dag.JobAnswer{State: dag.JobRunning}, link, nil
		case !report.Succeeded():
			answer = dag.JobAnswer{State: dag.JobFailed, Reason: fmt.Sprintf("%s ended as %s", id, report.Outcome()), Diagnostics: report.Diagnostics}
		}
	}
	return answer, link, nil
}

func latestFirst(ids []tool.ApplicationID) []tool.ApplicationID {
	latest := slices.Clone(ids[max(0, len(ids)-maxAskedApplications):])
	slices.Reverse(latest)
	return latest
}

// CancelYARN kills a task's job, given the attempt's outputs so far.
func CancelYARN(ctx context.Context, outputs dag.Values, l Launch) error {
	ids := applicationsIn(outputs)
	switch driver := outputs[driverOutput]; {
	case driver == driverLocal && len(ids) == 0:
		return nil
	case driver == driverDeployed:
		return driverIn(outputs, l).kill(ctx)
	default:
		return l.killApplications(ctx, ids)
	}
}

// killApplications kills the known applications and all with the attempt's tag, which the client may not have named.
func (l Launch) killApplications(ctx context.Context, known []tool.ApplicationID) error {
	open, err := l.taggedApplications(ctx, openStates)
	// Listing by tag fails before Hadoop 2.8, so that error is ignored if any application is known by its id.
	if err != nil && len(known) == 0 {
		return err
	}
	ids := slices.Concat(open, latestFirst(known))
	slices.Sort(ids)
	var faults []error
	for _, id := range slices.Compact(ids) {
		l.logf("tideway: killing %s", id)
		if output, err := l.ask(ctx, tool.YARNProgram, "application", "-kill", string(id)); err != nil && !tool.IsUnknownApplication(fmt.Sprint(output, err)) {
			faults = append(faults, err)
		}
	}
	return errors.Join(faults...)
}

// taggedApplications lists the attempt's applications, oldest first.
func (l Launch) taggedApplications(ctx context.Context, states string) ([]tool.ApplicationID, error) {
	// With an empty tag, yarn would list the applications of all users.
	if submitKey() == "" {
		return nil, errors.New("the task has no submit key")
	}
	output, err := l.ask(ctx, tool.YARNProgram, "application", "-list", "-appStates", states, "-appTags", submitKey())
	if err != nil {
		return nil, err
	}
	return tool.ParseList(output), nil
}
