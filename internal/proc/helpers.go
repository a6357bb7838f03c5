package proc

import (
	"regexp"
	"strings"
)

// helperCommand matches the command lines of the programs that common tools start by themselves and leave running.
// Stopping them loses none of a task's work. The list is short on purpose: an unknown helper fails a task, which its
// author sees, whereas work that is taken for a helper is lost unnoticed.
var helperCommand = regexp.MustCompile(`^(\S*/)?(` + strings.Join([]string{
	`gpg-agent|dirmngr|keyboxd|ssh-agent|dbus-daemon|dbus-launch`,
	`ssh: .* \[mux\]`, // This is the title that a ControlPersist master gives itself.
	`git (gc --auto|maintenance run --auto|credential-cache--daemon|fsmonitor--daemon)`,
	`java .* org\.gradle\.launcher\.daemon\.bootstrap\.GradleDaemon`,
}, "|") + `)( |$)`)

func isHelperCommand(args []string) bool { return helperCommand.MatchString(strings.Join(args, " ")) }

// isWork reports whether stopping the process may lose work of the task. The processes of a session that a helper leads
// belong to that helper, as `git repack` does to `git gc`.
func (p process) isWork() bool {
	return !isHelperCommand(commandLine(p.pid)) && !isHelperCommand(commandLine(int(p.session)))
}
