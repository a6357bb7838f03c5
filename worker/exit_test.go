package worker

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheStatusesOfAShellAreExplained(t *testing.T) {
	for want, end := range map[string]exit{
		"exit status 1":   {code: 1, lastOutput: "cat: x: Permission denied\n"},
		"exit status 126": {code: 126, lastOutput: "./load: Is a directory\n"},
		"exit status 126, which may mean that a script needs chmod +x": {code: 126, lastOutput: "./load.sh: Permission denied\n"},
		"exit status 127, which may mean that a program was not found": {code: 127},
	} {
		assert.Equal(t, want, end.String())
	}
}
