package runner

// This file is the only place that reads exit statuses, or looks in a command's output for the cause of a failure.
// Shells and common programs report those causes in no other way. What the output suggests never makes a command
// succeed: it only words a failure, or ends a sensor whose check could never pass.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/proc"
	"github.com/tideway-scheduler/tideway/models"
)

// A shell exits with these statuses if it could not run a command, or if SIGPIPE ended a command.
const (
	notExecutable = 126
	notFound      = 127
	brokenPipe    = 128 + int(syscall.SIGPIPE)
)

// brokenScript matches what bash and dash print for a missing program or a syntax error. The output must be searched,
// since the shell loses the exit status of such an error in a pipeline or a $( ).
var brokenScript = regexp.MustCompile(`(?m)^\S+: (line )?\d+: (.*: (command )?not found|[Ss]yntax error.*|\./\S+\.(sh|py): No such file or directory)$`)

// ReportsKill reports whether code is a status by which a shell says that a signal ended its child.
func ReportsKill(code int) bool { return code > 128 && code <= 128+int(syscall.SIGTERM) }

// diagnose says how a process ended, given the end of its output.
func diagnose(result proc.Result, output string) Exit {
	const mostNamed = 5
	code := result.ExitCode
	exit := Exit{State: models.AttemptFailed, Reason: fmt.Sprint("exit status ", code), ClosedPipe: code == brokenPipe}
	if exit.Killed = result.Signal != 0 || ReportsKill(code); result.Signal == 0 {
		exit.Code = &code
	}
	var complaint []string
	switch code {
	case 0:
		exit.State = models.AttemptSuccess
	case dag.SkipExitCode:
		exit.State, complaint = models.AttemptSkipped, brokenScript.FindStringSubmatch(output)
	default:
		complaint = brokenScript.FindStringSubmatch(output)
		exit.Broken = code == notExecutable || code == notFound || complaint != nil
	}
	switch {
	case exit.State != models.AttemptFailed && len(result.Leftovers) > 0:
		exit.LeftWork = true
		exit.Reason = fmt.Sprintf("the command ended while others that it had started were running, and those were killed (%s): "+
			"end the script with wait, or set leftovers to wait or kill", dag.Join(result.Leftovers[:min(len(result.Leftovers), mostNamed)]))
	case result.Signal == syscall.SIGKILL:
		exit.Reason = "killed by SIGKILL, which may mean that the host ran out of memory"
	case result.Signal != 0:
		exit.Reason = "killed by " + cmp.Or(unix.SignalName(result.Signal), result.Signal.String())
	case code == brokenPipe:
		exit.Reason += ": a command wrote to a pipe that was closed, as head closes it once it has read enough: " +
			"read all of it, as with sed -n 1p, or put set +o pipefail before that pipeline"
	case code == notExecutable && strings.Contains(output, "Permission denied"):
		exit.Reason += ", which may mean that a script needs chmod +x"
	case code == notFound:
		exit.Reason += ", which may mean that a program was not found"
	case complaint != nil:
		exit.Reason += ": " + dag.Shorten(complaint[2], 200)
	}
	return exit
}

// forbidden matches what common programs print when confinement stands in their way.
var forbidden = regexp.MustCompile(`(?im)no new privileges|^(sudo|su|mount|umount|fusermount3?|unshare|newuidmap|chgrp): |` +
	`operation not permitted|cross-device link|/proc/\d+/.*permission denied`)

// confinementHint returns words to add to the reason for a failure, if the output suggests that confinement caused it.
func (l *Local) confinementHint(space *Workspace, output string) string {
	if l.confiner == nil {
		return ""
	}
	// Remove the task's own folders first. They lie within hidden paths, and a shell names its script in every error.
	for _, dir := range space.folders {
		output = strings.ReplaceAll(output, dir, "")
	}
	namesHidden := slices.ContainsFunc(l.confiner.Hidden(), func(path string) bool { return strings.Contains(output, path) })
	metClosedFolder := strings.Contains(strings.ToLower(output), "permission denied") && len(l.confiner.ClosedFolders()) > 0
	if !namesHidden && !metClosedFolder && !forbidden.MatchString(output) {
		return ""
	}
	return "; the cause may be that tasks are confined, which forbids sudo, mounts and Tideway's own files unless the worker has --confine off"
}
