package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

const shortSilence = 300 * time.Millisecond

// clientOf returns a client of a server that sends first, if it is not empty, and sends "last" after a pause.
func clientOf(t *testing.T, first string, pause time.Duration) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if first != "" {
			_, _ = io.WriteString(w, first)
			_ = http.NewResponseController(w).Flush()
		}
		select {
		case <-time.After(pause):
			_, _ = io.WriteString(w, "last")
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	c := Remote(server.URL, "", nil)
	c.silence = shortSilence
	return c
}

func logOfATask(follow bool) ops.LogStream {
	request := ops.LogStream{Follow: follow}
	request.DagID, request.RunID, request.TaskID = "dag", "run", "task"
	return request
}

type endless struct{}

func (endless) Read(into []byte) (int, error) { return len(into), nil }

func TestSilentServerIsGivenUp(t *testing.T) {
	t.Parallel()
	const silent = "has been silent for"
	_, err := Call(t.Context(), clientOf(t, "", time.Hour), api.GetMe, api.None{})
	assert.ErrorContains(t, err, silent, "before its answer")

	_, err = Call(t.Context(), clientOf(t, "{", time.Hour), api.GetMe, api.None{})
	assert.ErrorContains(t, err, silent, "within its answer")

	err = Copy(t.Context(), clientOf(t, "", time.Hour), api.StreamLog, logOfATask(true), io.Discard)
	assert.ErrorContains(t, err, silent, "before a log that is followed")

	c := clientOf(t, "", time.Hour)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.base, endless{})
	require.NoError(t, err)
	_, err = c.sendWithin(silenceLimit{limit: shortSilence}, request) //nolint:bodyclose // There is no response.
	assert.ErrorContains(t, err, silent, "during an upload")
}

func TestFollowedLogMayBeSilent(t *testing.T) {
	t.Parallel()
	c := clientOf(t, "first ", 2*time.Second)
	c.silence = time.Second
	var log strings.Builder
	require.NoError(t, Copy(t.Context(), c, api.StreamLog, logOfATask(true), &log))
	assert.Equal(t, "first last", log.String())
}
