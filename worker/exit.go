package worker

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/step"
)

// exit is how a command ended.
type exit struct {
	// started is false if no process can have run.
	started bool
	code    int
	signal  syscall.Signal
	builtIn bool
	// step is the result of a built-in step.
	step step.Result
	// lastOutput is the end of what the command printed.
	lastOutput string
	// leftovers names the processes that outlived it and were killed, unless the task allows that.
	leftovers []string
	// hint is added to the words for a failure.
	hint string
}

// The statuses by which a shell says that it could not run a command, and that SIGPIPE ended one.
const (
	notExecutable = 126
	notFound      = 127
	brokenPipe    = 128 + int(syscall.SIGPIPE)
)

// cutWorkOff reports whether a command that would count as done has left work behind that was killed.
func (e exit) cutWorkOff() bool {
	return len(e.leftovers) > 0 && (e.code == 0 || e.code == dag.SkipExitCode)
}

// brokenScript matches the words of bash and dash for a script that cannot work. In a pipeline or a $( ), the status
// that goes with them is lost.
var brokenScript = regexp.MustCompile(`(?m)^\S+: (line )?\d+: (.*: (command )?not found|[Ss]yntax error.*|\./\S+\.(sh|py): No such file or directory)$`)

// neverPasses reports whether a sensor's check has failed for a cause that waiting does not mend.
func (e exit) neverPasses() bool {
	return e.code == notExecutable || e.code == notFound || brokenScript.MatchString(e.lastOutput)
}

func (e exit) String() string { return e.describe() + e.hint }

func (e exit) describe() string {
	const mostNamed = 5
	switch {
	case e.cutWorkOff():
		return fmt.Sprintf("the command ended while others that it had started were running, and those were killed (%s): "+
			"end the script with wait, or set leftovers to wait or kill", dag.Join(e.leftovers[:min(len(e.leftovers), mostNamed)]))
	case e.signal == syscall.SIGKILL:
		return "killed by SIGKILL, which may mean that the host ran out of memory"
	case e.signal != 0:
		return "killed by " + cmp.Or(unix.SignalName(e.signal), e.signal.String())
	case e.step.Reason != "":
		return e.step.Reason
	case e.code == brokenPipe:
		return "exit status 141: a command wrote to a pipe that was closed, as head closes it once it has read enough: " +
			"read all of it, as with sed -n 1p, or put set +o pipefail before that pipeline"
	case e.code == notExecutable && strings.Contains(e.lastOutput, "Permission denied"):
		return "exit status 126, which may mean that a script needs chmod +x"
	case e.code == notFound:
		return "exit status 127, which may mean that a program was not found"
	case e.code != 0 && brokenScript.MatchString(e.lastOutput):
		return fmt.Sprintf("exit status %d: %s", e.code, dag.Shorten(brokenScript.FindStringSubmatch(e.lastOutput)[2], 200))
	default:
		return "exit status " + strconv.Itoa(e.code)
	}
}

// killed includes the status by which a shell says that its child was.
func (e exit) killed() bool {
	return e.signal != 0 || e.code > 128 && e.code <= 128+int(syscall.SIGTERM)
}

func (e exit) unsettled() bool { return e.step.State == step.Unsettled }

func lastLine(output string) string {
	output = strings.TrimSpace(output)
	return output[strings.LastIndexByte(output, '\n')+1:]
}
