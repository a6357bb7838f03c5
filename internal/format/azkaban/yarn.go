package azkaban

import (
	"context"
	"fmt"
	"io"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/job"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// sequel makes an order one to poll or cancel what its job has on YARN. These are the job's own steps, and not
// the built-in ones, because the job's callbacks and its env are needed there too.
type sequel struct {
	Cancel   bool          `json:"cancel,omitempty"`
	Relation tool.Relation `json:"relation"`
	Outputs  dag.Values    `json:"outputs,omitempty"`
}

// followYARN returns nil for a job that has nothing on YARN.
func followYARN(relation tool.Relation, source string) *dag.External {
	external := step.FollowYARN(relation)
	if external != nil {
		external.Poll.Step = &dag.Step{Name: JobStep, Whole: dag.Expr{Language: pollLanguage, Source: source}}
		external.Cancel.Step = &dag.Step{Name: JobStep, Whole: dag.Expr{Language: cancelLanguage, Source: source}}
	}
	return external
}

func (s Site) sequel(cancel bool) evaluator {
	return func(source string, scope *dag.Scope) (dag.Value, error) {
		// A job that no longer resolves, as when its jars are gone, must still be followed.
		o, _ := s.resolve(source, scope)
		return order{
			Env: o.Env, Forgiven: o.Forgiven, Hidden: o.Hidden, Callbacks: o.Callbacks,
			Sequel: &sequel{Cancel: cancel, Relation: s.Relation(scope.Graph.Task(scope.TaskID).Type), Outputs: scope.Outputs},
		}, nil
	}
}

func (o *order) follow(ctx context.Context, log io.Writer) (dag.Values, error) {
	launch := step.Launch{Env: o.Env, Log: log}
	if o.Sequel.Cancel {
		err := step.CancelYARN(ctx, o.Sequel.Outputs, launch)
		o.call(ctx, job.Killed, log)
		return nil, err
	}
	answer, outputs, err := step.PollYARN(ctx, o.Sequel.Relation, o.Sequel.Outputs, launch)
	if err != nil {
		return outputs, err
	}
	switch answer.State {
	case dag.JobSucceeded:
		o.call(ctx, job.Succeeded, log)
	case dag.JobFailed, dag.JobUnknown:
		if o.fail(ctx, answer.Reason, log) {
			answer = dag.JobAnswer{State: dag.JobSucceeded}
		}
	default:
	}
	fmt.Fprintf(log, "%.900s\n", answer)
	return outputs, nil
}
