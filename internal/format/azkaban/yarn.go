package azkaban

import (
	"context"
	"io"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// yarnCall turns a jobInput into a request to poll or cancel the job's YARN applications. The built-in poll and cancel
// steps would not do, because the job's callbacks and environment are needed too.
type yarnCall struct {
	Cancel   bool          `json:"cancel,omitempty"`
	Relation tool.Relation `json:"relation"`
	Outputs  dag.Values    `json:"outputs,omitempty"`
}

// followYARN returns the poll and cancel steps of a job, or nil if the job starts nothing on YARN.
func followYARN(relation tool.Relation, source string) *dag.External {
	external := relation.External()
	if external != nil {
		external.Poll.Step = &dag.Step{Name: JobStep, InputObject: dag.Expr{Language: pollLanguage, Source: source}}
		external.Cancel.Step = &dag.Step{Name: JobStep, InputObject: dag.Expr{Language: cancelLanguage, Source: source}}
	}
	return external
}

func (s Site) yarnEvaluator(cancel bool) evaluator {
	return func(source string, scope *dag.Scope) (dag.Value, error) {
		// The job must still be followed if resolving it fails this time, as when its jars are gone.
		in, _ := s.resolve(source, scope)
		return jobInput{
			Env: in.Env, SucceedOnFailure: in.SucceedOnFailure, HideFailure: in.HideFailure, Callbacks: in.Callbacks,
			YARNCall: &yarnCall{Cancel: cancel, Relation: s.Relation(scope.Graph.Task(scope.TaskID).Type), Outputs: scope.Outputs},
		}, nil
	}
}

func (in *jobInput) pollOrCancel(ctx context.Context, log io.Writer) (step.Reply, error) {
	launch := step.Launch{Env: in.Env, Log: log}
	if in.YARNCall.Cancel {
		err := step.CancelYARN(ctx, in.YARNCall.Outputs, launch)
		in.sendCallbacks(ctx, jobplan.Killed, log)
		return step.Reply{}, err
	}
	answer, outputs, err := step.PollYARN(ctx, in.YARNCall.Relation, in.YARNCall.Outputs, launch)
	if err != nil {
		return step.Reply{Outputs: outputs}, err
	}
	switch answer.State {
	case dag.JobSucceeded:
		in.sendCallbacks(ctx, jobplan.Succeeded, log)
	case dag.JobFailed, dag.JobUnknown:
		if in.reportFailure(ctx, answer.Cause().String(), log) {
			answer = dag.JobAnswer{State: dag.JobSucceeded}
		}
	default:
	}
	return step.Reply{Outputs: outputs, Job: answer}, nil
}
