package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/proc"
	"github.com/tideway-scheduler/tideway/models"
)

func exited(code int, output string) Exit { return diagnose(proc.Result{ExitCode: code}, output) }

func TestOnlyAFailureMayLeaveProcessesBehind(t *testing.T) {
	for code, state := range map[int]models.AttemptState{0: models.AttemptSuccess, 99: models.AttemptSkipped, 1: models.AttemptFailed} {
		exit := diagnose(proc.Result{ExitCode: code, Leftovers: []string{"sleep"}}, "")
		assert.Equal(t, state, exit.State)
		assert.Equal(t, code != 1, exit.LeftWork)
	}
}

func TestTheStatusesOfAShellAreExplained(t *testing.T) {
	for want, end := range map[string]Exit{
		"exit status 1":   exited(1, "cat: x: Permission denied\n"),
		"exit status 126": exited(126, "./load: Is a directory\n"),
		"exit status 126, which may mean that a script needs chmod +x": exited(126, "./load.sh: Permission denied\n"),
		"exit status 127, which may mean that a program was not found": exited(127, ""),
		"exit status 1: psqll: command not found":                      exited(1, "/w/script-1: line 1: psqll: command not found\n"),
	} {
		assert.Equal(t, want, end.String())
	}
}

func TestAClosedPipeIsNamedWithItsCure(t *testing.T) {
	assert.Regexp(t, "pipe that was closed.*set \\+o pipefail", exited(141, "").String())
}

func TestOnlyABrokenCheckNeverPasses(t *testing.T) {
	for output, broken := range map[string]bool{
		"/w/script-1: line 1: psqll: command not found\n":                true,
		"/w/script-1: 1: psqll: not found\n":                             true,
		"/w/script-1: line 3: syntax error: unexpected end of file\n":    true,
		"/w/script-1: line 1: ./ready.sh: No such file or directory\n":   true,
		"/w/script-1: line 1: /data/in.csv: No such file or directory\n": false,
		"ERROR: partition not found\ncurl: (22) The URL returned 404\n":  false,
	} {
		assert.Equal(t, broken, exited(1, output).Broken, output)
	}
	assert.True(t, exited(126, "").Broken)
	assert.True(t, exited(127, "").Broken)
}
