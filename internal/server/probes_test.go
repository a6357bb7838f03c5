package server

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/outage"
)

func TestProbesShowTheCauseAndNoDetails(t *testing.T) {
	t.Parallel()
	private := errors.New("dial db.internal as ann")
	handler := Monitor{Log: zap.NewNop(), Probes: Probes{
		Alive: func() error { return private },
		Ready: func(context.Context) error { return &outage.Error{Cause: "the database is read-only", Err: private} },
	}}.Handler()
	for path, want := range map[string]string{"/healthz": "not healthy: the log says why", "/readyz": "not ready: the database is read-only"} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		assert.Equal(t, http.StatusServiceUnavailable, response.Code)
		assert.Contains(t, response.Body.String(), want)
		assert.NotContains(t, response.Body.String(), "db.internal")
	}
}
