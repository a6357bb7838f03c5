package worker

import (
	"cmp"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/internal/step"
)

// exit is how a command ended.
type exit struct {
	// started is false if no process can have run.
	started bool
	code    int
	signal  syscall.Signal
	builtIn bool
	// lastOutput is the end of what the command printed.
	lastOutput string
}

func (e exit) String() string {
	switch {
	case e.signal == syscall.SIGKILL:
		return "killed by SIGKILL, which may mean that the host ran out of memory"
	case e.signal != 0:
		return "killed by " + cmp.Or(unix.SignalName(e.signal), e.signal.String())
	case e.builtIn && lastLine(e.lastOutput) != "":
		return lastLine(e.lastOutput)
	case e.code == 126 && strings.Contains(e.lastOutput, "Permission denied"):
		return "exit status 126, which may mean that a script needs chmod +x"
	case e.code == 127:
		return "exit status 127, which may mean that a program was not found"
	default:
		return "exit status " + strconv.Itoa(e.code)
	}
}

// killed includes the status by which a shell says that its child was.
func (e exit) killed() bool {
	return e.signal != 0 || e.code > 128 && e.code <= 128+int(syscall.SIGTERM)
}

func (e exit) unsettled() bool { return e.builtIn && e.code == step.Unsettled }

func lastLine(output string) string {
	output = strings.TrimSpace(output)
	return output[strings.LastIndexByte(output, '\n')+1:]
}
