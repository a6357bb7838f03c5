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
	// mostAsked bounds the applications of one task that are asked after or killed by their ids. A client starts
	// them more or less in turn, so earlier ones have ended.
	mostAsked = 10

	everyState = "ALL"
	openStates = "NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING"
)

// FollowYARN returns what a task needs whose step calls RunTool. It is nil if there is nothing to follow.
// Its poll and its cancel also serve a Spark driver on another cluster, since only the submit can tell where that runs.
func FollowYARN(relation tool.Relation) *dag.External { return relation.External() }

func (j *job) pollYARN(ctx context.Context) (err error) {
	j.answer, j.outputs, err = PollYARN(ctx, tool.Relation(j.input.Text("relation")), j.earlier, Launch{Log: j.log})
	return err
}

func applicationsIn(outputs dag.Values) (ids []tool.ApplicationID) {
	for _, id := range slices.Concat(stepio.Input(outputs).Texts(ApplicationsOutput), stepio.Input(outputs).Texts(ApplicationOutput)) {
		if !slices.Contains(ids, tool.ApplicationID(id)) {
			ids = append(ids, tool.ApplicationID(id))
		}
	}
	return ids
}

// PollYARN is the work of FollowYARN's poll, given the attempt's outputs so far. It returns those that it adds.
// After an error the poll is worth repeating.
func PollYARN(ctx context.Context, relation tool.Relation, outputs dag.Values, l Launch) (dag.JobAnswer, dag.Values, error) {
	ids := applicationsIn(outputs)
	switch driver := outputs[driverOutput]; {
	case driver == driverDeployed || relation == tool.Deployed && len(outputs) == 0:
		answer, err := driverIn(stepio.Input(outputs), l).poll(ctx)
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
		if ids, err = l.tagged(ctx, everyState); err != nil {
			return dag.JobAnswer{}, nil, err
		} else if len(ids) == 0 {
			return dag.JobAnswer{State: dag.JobUnknown, Reason: "submit was cut off, and YARN has no application with the tag " + submitKey()}, nil, nil
		}
	}
	added := applicationOutputs(ids)
	answer, link, err := l.resultOf(ctx, ids)
	// The client's link goes through YARN's proxy, and so outlives the application's own.
	if link != "" && outputs[TrackingURLOutput] == nil {
		added[TrackingURLOutput] = link
	}
	if err != nil && len(applicationsIn(outputs)) == 0 {
		// The job has been found, which a failed poll would deny.
		l.logf("%v", err)
		return dag.JobAnswer{State: dag.JobRunning}, added, nil
	}
	return answer, added, err
}

// resultOf waits for all of the applications, and then fails if any has. The link is the latest one's.
func (l Launch) resultOf(ctx context.Context, ids []tool.ApplicationID) (answer dag.JobAnswer, link string, err error) {
	answer.State = dag.JobSucceeded
	for i, id := range latestFirst(ids) {
		output, err := l.ask(ctx, tool.YARNProgram, "application", "-status", string(id))
		report, ok := tool.ParseReport(output)
		if i == 0 {
			link = report.TrackingURL
		}
		switch forgotten := !ok && tool.Forgotten(fmt.Sprint(output, err)); {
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
	latest := slices.Clone(ids[max(0, len(ids)-mostAsked):])
	slices.Reverse(latest)
	return latest
}

// CancelYARN is the work of FollowYARN's cancel, given the attempt's outputs so far.
func CancelYARN(ctx context.Context, outputs dag.Values, l Launch) error {
	ids := applicationsIn(outputs)
	switch driver := outputs[driverOutput]; {
	case driver == driverLocal && len(ids) == 0:
		return nil
	case driver == driverDeployed:
		return driverIn(stepio.Input(outputs), l).kill(ctx)
	default:
		return l.killApplications(ctx, ids)
	}
}

// killApplications also kills those that have the attempt's tag, since the client may not have named them all.
func (l Launch) killApplications(ctx context.Context, known []tool.ApplicationID) error {
	open, err := l.tagged(ctx, openStates)
	// Hadoop before 2.8 cannot list by tag.
	if err != nil && len(known) == 0 {
		return err
	}
	ids := slices.Concat(open, latestFirst(known))
	slices.Sort(ids)
	var faults []error
	for _, id := range slices.Compact(ids) {
		l.logf("tideway: killing %s", id)
		if output, err := l.ask(ctx, tool.YARNProgram, "application", "-kill", string(id)); err != nil && !tool.Forgotten(fmt.Sprint(output, err)) {
			faults = append(faults, err)
		}
	}
	return errors.Join(faults...)
}

// tagged lists the attempt's applications, oldest first.
func (l Launch) tagged(ctx context.Context, states string) ([]tool.ApplicationID, error) {
	// With no tag, yarn would list everyone's.
	if submitKey() == "" {
		return nil, errors.New("the task has no submit key")
	}
	output, err := l.ask(ctx, tool.YARNProgram, "application", "-list", "-appStates", states, "-appTags", submitKey())
	if err != nil {
		return nil, err
	}
	return tool.ParseList(output), nil
}
