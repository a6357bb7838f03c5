package web

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// explanation is the answer of `tideway why`, with links to the runs and tasks that it mentions.
type explanation struct {
	Summary string
	Reasons []reason
}

type reason struct {
	ops.Reason
	// Links are ordered like a path: the run, its task, and the sub-DAG's run that the task started.
	Links []link
}

type link struct{ Text, URL string }

func (s *site) explain(ctx context.Context, query ops.WhyQuery) (explanation, error) {
	query.WithHeading = true
	why, err := s.Ops.Explanations.Why(ctx, query)
	result := explanation{Summary: why.Heading}
	for _, cause := range why.Reasons {
		linked, run := reason{Reason: cause}, ops.RunRef{DagID: query.DagID, RunID: query.RunID}
		if cause.RunID != "" {
			run.RunID = cause.RunID
			linked.Links = append(linked.Links, link{string(run.RunID), s.runURL(run.DagID, run.RunID)})
		}
		if cause.Task != nil {
			linked.Links = append(linked.Links, link{cause.Task.String(), s.taskURL(cause.Task.In(run))})
		}
		if cause.Child != nil {
			linked.Links = append(linked.Links, link{string(cause.Child.DagID), s.runURL(cause.Child.DagID, cause.Child.RunID)})
		}
		result.Reasons = append(result.Reasons, linked)
	}
	return result, err
}
