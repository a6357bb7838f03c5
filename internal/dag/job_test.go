package dag

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFindJobAnswer(t *testing.T) {
	for output, want := range map[string]JobAnswer{
		"running\n SUCCESS \nwarning\n":    {State: JobSucceeded},
		"failed: out of memory: 2 GiB\n":   {State: JobFailed, Reason: "out of memory: 2 GiB"},
		"running\nFAILED: cannot renew\n":  {State: JobRunning},
		"success: of something else\nlost": {},
	} {
		assert.Equal(t, want, FindJobAnswer(output), output)
	}
}
