package worker

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/step"
)

// workingDir evaluates the task's cwd. In that template, $PWD is the copy of the DAG's folder.
func (a *attempt) workingDir(scope *dag.Scope) (string, error) {
	scope.Getenv = getenvOf(slices.Concat(a.inheritedEnv(a.dir), a.tidewayEnv(scope)))
	cwd, err := a.Languages.Text(a.task.Cwd, a.Languages.WithEnv(a.Graph.DAG, a.task, scope))
	if err != nil {
		return "", fmt.Errorf("cwd: %w", err)
	}
	return within(a.dir, cwd), nil
}

// environment lists the variables of a command that starts in dir. Of two with one name, the later counts.
func (a *attempt) environment(scope *dag.Scope, command *dag.Command, dir string) ([]string, error) {
	inherited, own := a.inheritedEnv(dir), a.tidewayEnv(scope)
	scope.Getenv = getenvOf(slices.Concat(inherited, own))
	written, err := a.Languages.Env(a.Graph.DAG, a.task, scope)
	env := slices.Concat(inherited, entriesOf(written), own)
	if command.Step != nil {
		env = append(env, step.SupervisionVariables(a.jobKey(a.InstanceKey), a.KillGrace, a.Graph.DAG, a.task)...)
	}
	if slices.ContainsFunc(command.Shell, isPython) {
		// Python imports the modules beside its script, but the script is in a temporary file, away from the DAG's files.
		given, _, _ := getenvOf(env)("PYTHONPATH")
		env = append(env, "PYTHONPATH="+strings.TrimSuffix(a.dir+":"+given, ":"))
	}
	return env, err
}

func isPython(program string) bool {
	name := filepath.Base(program)
	return strings.HasPrefix(name, "python") || strings.HasPrefix(name, "pypy") || name == "uv"
}

// inheritedEnv lists the variables that a task's env may replace.
func (a *attempt) inheritedEnv(dir string) []string {
	// Without PYTHONUNBUFFERED, Python would lose its buffered output when it is killed.
	return slices.Concat([]string{"PYTHONUNBUFFERED=1"}, a.space.Env, []string{"PWD=" + dir})
}

// tidewayEnv lists the TIDEWAY_ variables, which a task's env cannot replace.
func (a *attempt) tidewayEnv(scope *dag.Scope) []string {
	env := append(entriesOf(scope.TaskVariables()), "TIDEWAY_OUTPUT="+a.space.OutputFile)
	if a.task.External != nil {
		env = append(env, "TIDEWAY_SUBMIT_KEY="+a.submitKey())
	}
	return append(env, a.extraEnv...)
}

func entriesOf(variables map[string]string) (env []string) {
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return env
}

// getenvOf returns a function that looks up a variable in env. If a name occurs twice, the last entry wins.
func getenvOf(env []string) func(string) (string, bool, error) {
	return func(name string) (string, bool, error) {
		for _, entry := range slices.Backward(env) {
			if value, found := strings.CutPrefix(entry, name+"="); found {
				return value, true, nil
			}
		}
		return "", false, nil
	}
}
