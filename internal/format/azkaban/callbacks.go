package azkaban

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
)

// callback is a request for the step to send. Error is set instead if the request could not be built.
type callback struct {
	jobplan.Request
	Error string `json:"fault,omitempty"`
}

func callbacksOf(plan *jobplan.Plan) map[jobplan.Status][]callback {
	byStatus := map[jobplan.Status][]callback{}
	for _, status := range []jobplan.Status{jobplan.Running, jobplan.Succeeded, jobplan.FailedSucceeded, jobplan.Failed, jobplan.Killed} {
		for _, c := range plan.Callbacks {
			if !c.Fires(status) {
				continue
			}
			if request, err := c.Request(status); err != nil {
				byStatus[status] = append(byStatus[status], callback{Error: err.Error()})
			} else {
				byStatus[status] = append(byStatus[status], callback{Request: request})
			}
		}
	}
	return byStatus
}

// sendCallbacks sends the callbacks of a status. A failed callback is logged and never affects the job.
func (in *jobInput) sendCallbacks(ctx context.Context, status jobplan.Status, log io.Writer) {
	for _, c := range in.Callbacks[status] {
		if err := c.send(context.WithoutCancel(ctx)); err != nil {
			fmt.Fprintf(log, "tideway: a callback for the status %s has failed: %v\n", status, err)
		}
	}
}

func (c callback) send(ctx context.Context) error {
	if c.Error != "" {
		return errors.New(c.Error)
	}
	request, err := http.NewRequestWithContext(ctx, c.Method, c.URL, strings.NewReader(c.Body))
	if err != nil {
		return err
	}
	maps.Copy(request.Header, c.Header)
	request.Host = c.Host
	response, err := (&http.Client{Timeout: jobplan.CallbackTimeout}).Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The whole error would quote the URL, which often carries a token.
		return failed.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return errors.New("the answer was " + response.Status)
	}
	return nil
}
