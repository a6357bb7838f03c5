package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

const (
	// usualSilence is how long a server may neither read nor send a byte. A request as a whole has no time limit, since
	// a large upload or log takes as long as the network needs.
	usualSilence = 5 * time.Minute
	// deletionSilence replaces usualSilence for a request that deletes history, since the server answers only when it has
	// finished.
	deletionSilence = 6 * time.Hour
)

// silenceLimit says how long a request waits for a silent server.
type silenceLimit struct {
	limit time.Duration
	// following lifts the limit once the response has begun, since a task may print nothing for days. TCP's keep-alive
	// still notices a host that has gone.
	following bool
}

func (c *Client) silenceLimitFor(routeID string) silenceLimit {
	switch routeID {
	case api.Clean.ID, api.DeleteDag.ID, api.DeleteProject.ID:
		return silenceLimit{limit: deletionSilence}
	default:
		return silenceLimit{limit: c.silence}
	}
}

// sendWithin sends a request, and cuts it off if the server stays silent for longer than p allows.
func (c *Client) sendWithin(p silenceLimit, request *http.Request) (*http.Response, error) {
	if c.silence == 0 {
		return c.send(request)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(p.limit, func() {
		cancel(api.NewProblem(http.StatusGatewayTimeout, "the server at %s has been silent for %s: see its log, and check "+
			"whether the request was carried out before you repeat it", c.base, timetable.FormatDuration(p.limit)))
	})
	defer timer.Stop()
	request = request.WithContext(ctx)
	if request.Body != http.NoBody {
		request.Body = upload{request.Body, timer, p.limit}
	}
	response, err := c.send(request)
	if err != nil {
		defer cancel(nil)
		return nil, causeOr(ctx, err)
	}
	response.Body = download{response.Body, ctx, cancel, timer, p}
	return response, nil
}

// upload restarts the timer whenever the server has taken more of the request.
type upload struct {
	io.ReadCloser
	timer *time.Timer
	limit time.Duration
}

func (u upload) Read(into []byte) (int, error) {
	u.timer.Reset(u.limit)
	return u.ReadCloser.Read(into)
}

// download runs the timer only during a read, so that a slow reader, such as a pager, does not count as silence.
type download struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	silenceLimit
}

func (d download) Read(into []byte) (int, error) {
	if !d.following {
		d.timer.Reset(d.limit)
		defer d.timer.Stop()
	}
	n, err := d.ReadCloser.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = causeOr(d.ctx, err)
	}
	return n, err
}

func (d download) Close() error {
	defer d.cancel(nil)
	return d.ReadCloser.Close()
}

// causeOr returns the problem for which the timer has ended ctx, or else err.
func causeOr(ctx context.Context, err error) error {
	if silent, ok := errors.AsType[*api.Problem](context.Cause(ctx)); ok {
		return silent
	}
	return err
}
