package step

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// The worker tells a step through these variables how to treat a script on another host.
const (
	taskKeyVariable   = "TIDEWAY_TASK_KEY"
	graceVariable     = "TIDEWAY_TASK_GRACE"
	leftoversVariable = "TIDEWAY_LEFTOVERS"
	ownNamesVariable  = "TIDEWAY_TASK_VARIABLES"
)

// SupervisionVariables returns what the worker adds to the environment of a step. The key is the same in all attempts
// of the task.
func SupervisionVariables(taskKey string, grace time.Duration, d *dag.DAG, t *dag.Task) []string {
	names := slices.Sorted(maps.Keys((&dag.Scope{}).TaskVariables()))
	for _, entry := range slices.Concat(d.Env, t.Env) {
		names = append(names, entry.Name)
	}
	return []string{
		taskKeyVariable + "=" + taskKey, graceVariable + "=" + grace.String(), leftoversVariable + "=" + string(t.Leftovers),
		ownNamesVariable + "=" + strings.Join(names, " "),
	}
}

func supervision() tool.Supervision {
	// The host kills the script this much earlier than the worker would kill the step, so that the step sees it end.
	const margin = 2 * time.Second
	grace, _ := time.ParseDuration(os.Getenv(graceVariable)) // An unset variable gives no grace period.
	env := tool.Properties{}
	for name := range strings.FieldsSeq(os.Getenv(ownNamesVariable)) {
		env[name] = os.Getenv(name)
	}
	return tool.Supervision{
		TaskKey: cmp.Or(os.Getenv(taskKeyVariable), rand.Text()), Grace: max(grace-margin, grace/2),
		Leftovers: dag.Leftovers(os.Getenv(leftoversVariable)), Env: env,
	}
}

// runRemote runs ssh and sends it the script. When ctx ends, runRemote closes ssh's input, which makes the host stop
// the script, and waits for ssh to exit. To live that long, ssh ignores the SIGTERM that the worker sends.
func runRemote(ctx context.Context, ssh *exec.Cmd, script tool.RemoteScript) error {
	ssh.Args = slices.Concat([]string{"sh", "-c", `trap '' TERM; exec "$0" "$@"`}, ssh.Args, []string{tool.RemoteBootstrap})
	ssh.Path = "/bin/sh"
	input, err := ssh.StdinPipe()
	if err != nil {
		return err
	}
	if err := ssh.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go sendScript(ctx, input, script.Input(supervision()))
	return ssh.Wait()
}

// sendScript writes the script's line, and then heartbeats until ctx ends. A write fails only after ssh has ended, and
// ssh reports why.
func sendScript(ctx context.Context, input io.WriteCloser, first string) {
	defer input.Close()
	for line := first; ctx.Err() == nil; line = "\n" {
		if _, err := io.WriteString(input, line); err != nil {
			return
		}
		sleep.For(ctx, tool.RemoteHeartbeat)
	}
}
