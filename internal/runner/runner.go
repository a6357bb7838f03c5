// Package runner runs the commands of an attempt for the worker. This file and workspace.go hold what every runner
// takes and returns. The other files make up Local, which runs each command as a process on the worker's host.
package runner

import (
	"errors"
	"io"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// ErrLeaseExpired says that a command was killed, or never started, because the worker's lease had run out.
var ErrLeaseExpired = errors.New("was cut off from the database for longer than its lease")

// Command is one command of a task, with its templates evaluated.
type Command struct {
	// Args is the program and its arguments. If it is empty, Shell runs Script.
	Args []string
	// BuiltIn says that the program is Tideway's own binary, and is left out of Args.
	BuiltIn bool
	Script  string
	// Shell is empty for the runner's default, which stops at the first command that fails, even within a pipeline
	// unless AllowClosedPipes is set.
	Shell            []string
	AllowClosedPipes bool

	Dir string
	// Env is the whole environment. Of two values for one name, the last counts.
	Env []string
	// Grace is how long the command may take to end when asked, before it is killed.
	Grace     time.Duration
	Leftovers dag.Leftovers
	// SubmitsJob says that a process which a script detaches may be an external job, and so must outlive the command.
	SubmitsJob bool
	// Output receives stdout and stderr in the order in which they were written.
	Output io.Writer
	// LastOutput is called once the command has ended. It returns the end of the output with secrets masked, which
	// is the only part that an Exit may quote.
	LastOutput func() string
}

type Exit struct {
	// State is success, skipped or failed. It is empty if the command never started.
	State models.AttemptState
	// Code is the exit status, or nil if there is none, as after a signal.
	Code *int
	// Reason puts the exit into words. Hint is "", or a guess at the cause that is to follow the reason.
	Reason, Hint string
	// LeftWork says that the command did not fail, but left processes running that had to be killed.
	LeftWork bool
	// LeftBehind names the processes that outlived the command and were stopped, whether or not they count as LeftWork.
	LeftBehind []string
	// Killed says that a signal ended the command or a program in it.
	Killed bool
	// ClosedPipe says that a program in a pipeline failed only because the next program had stopped reading.
	ClosedPipe bool
	// Broken says that the command cannot work as it is written, so that trying it again is of no use.
	Broken bool
}

func (e Exit) Started() bool   { return e.State != "" }
func (e Exit) Succeeded() bool { return e.State == models.AttemptSuccess }
func (e Exit) String() string  { return e.Reason + e.Hint }
