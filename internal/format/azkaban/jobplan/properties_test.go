package jobplan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
)

func TestRetries(t *testing.T) {
	for _, c := range []struct {
		props   jobplan.Properties
		retries int
		backoff time.Duration
		err     string
	}{
		{},
		{props: props("retries= 3 ", "retry.backoff=1500"), retries: 3, backoff: 1500 * time.Millisecond},
		{props: props("retries=-1")},
		{props: props("retries=${n}", "n=3"), err: `"retries": variables and expressions are not expanded`},
		{props: props("retry.backoff=5s"), err: `"retry.backoff": cannot read "5s"; write a whole number of milliseconds`},
		{props: props("retry.backoff=9223372036854775807"), err: "at most 9223372036854"},
	} {
		retries, backoff, err := jobplan.Retries(c.props)
		if c.err != "" {
			assert.ErrorContains(t, err, c.err)
			continue
		}
		assert.NoError(t, err)
		assert.Equal(t, c.retries, retries)
		assert.Equal(t, c.backoff, backoff)
	}
}

func TestRecipients(t *testing.T) {
	success, failure := jobplan.Recipients(props("success.emails=Bo@x.test, ,all@x.test", "failure.emails=ops@x.test", "notify.emails=ALL@x.test"))
	assert.Equal(t, []string{"all@x.test", "bo@x.test"}, success)
	assert.Equal(t, []string{"all@x.test", "ops@x.test"}, failure)
}
