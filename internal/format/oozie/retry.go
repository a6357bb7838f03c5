package oozie

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

// retryAttributes are an action's retry-* attributes as written. They may refer to properties.
type retryAttributes struct {
	Max      string `json:"max,omitempty"`
	Interval string `json:"interval,omitempty"`
	Policy   string `json:"policy,omitempty"`
}

func (r retryAttributes) evaluate(properties job.Properties) (dag.Retry, error) {
	const defaultMinutes = "10"
	number := func(attribute, text string) (int, error) {
		value, err := strconv.ParseInt(strings.TrimSpace(properties.Substitute(text)), 10, 24)
		if err != nil {
			return 0, fmt.Errorf("%s is %.60q: give a whole number, or a property that holds one", attribute, properties.Substitute(text))
		}
		return max(0, int(value)), nil
	}
	limit, errLimit := number("retry-max", r.Max)
	minutes, errMinutes := number("retry-interval", cmp.Or(r.Interval, defaultMinutes))
	retry := dag.Retry{Limit: limit, Delay: time.Duration(minutes) * time.Minute, LostLimit: dag.DefaultLostLimit}
	if strings.EqualFold(strings.TrimSpace(properties.Substitute(r.Policy)), "exponential") {
		retry.Backoff, retry.NoJitter = 2, true
	}
	return retry, cmp.Or(errLimit, errMinutes)
}

func (r *runScope) retry(string) (dag.Value, error) {
	stored, err := r.node(r.TaskID)
	if err != nil {
		return nil, err
	}
	retry, err := stored.Retry.evaluate(r.properties)
	if err != nil {
		return nil, err // Return no Retry here, since the planner would use it despite the error.
	}
	return retry, nil
}
