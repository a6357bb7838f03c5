package ops

import (
	"context"
	"io"
	"time"
)

// LogStream asks for an attempt's log as text.
type LogStream struct {
	LogQuery
	Follow bool   `query:"follow" doc:"Wait for the attempt, and send its output as it comes, until it ends"`
	Search string `query:"search" maxLength:"1000" doc:"Only the first 1,000 lines that hold this text in any case, without colours, each after its number and a colon"`
}

// Stream writes a log as it is read. The first write, which may be empty, says that the request is granted. One
// who follows is cut off once they lose their role or their token.
func (o Logs) Stream(ctx context.Context, request LogStream, to io.Writer) error {
	const pollEvery, recheckEvery = 250 * time.Millisecond, 5 * time.Second
	if request.Search != "" {
		return o.searchLog(ctx, request, to)
	}
	query := request.LogQuery
	for checkedAt := o.store.Now(); ; {
		page, err := o.Read(ctx, query)
		if err != nil {
			return err
		}
		if _, err := to.Write(page.Content); err != nil {
			return err
		}
		query.RunID, query.Try, query.From, query.Tail = page.RunID, page.Try, page.Next, 0
		if page.More {
			continue
		}
		if !request.Follow || query.Before > 0 || page.Ended || page.Try == 0 && page.TaskState.Finished() {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
		if now := o.store.Now(); now.Sub(checkedAt) >= recheckEvery {
			actor, err := o.auth.Refresh(ctx, ActorOf(ctx))
			if err != nil {
				return asRefusal(err)
			}
			ctx, checkedAt = WithActor(ctx, actor), now
		}
	}
}
