package ops

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/internal/step/sqlstep"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

// Rendering holds the commands and the environment that a task would run with, after its templates are evaluated.
type Rendering struct {
	TaskName
	Kind      dag.Kind          `json:"kind"`
	Commands  []RenderedCommand `json:"commands,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	Inherited []string          `json:"inherited,omitempty" doc:"The variables that only the worker knows. Each stands in the rest as ${NAME}"`
	Values    dag.Values        `json:"values,omitempty" doc:"The task's other templates, by key"`
}

// RenderedCommand is a command and what it is for: run, check, submit, poll or cancel.
type RenderedCommand struct {
	Role string `json:"role"`
	dag.Rendered
	Readable string `json:"readable,omitempty" doc:"The script or the SQL with its values written in: for reading, and not for running"`
	Error    string `json:"error,omitempty" doc:"Why a poll or cancel cannot be rendered yet"`
}

// Render evaluates a task's templates as its latest attempt would, and runs nothing. Secrets are never decrypted: a
// mask stands in for each secret, including a secret within a task's output.
func (o Tasks) Render(ctx context.Context, ref TaskRef) (Rendering, error) {
	found, err := o.findTask(ctx, ref, itemIfMapped, models.RoleRead)
	if err != nil {
		return Rendering{}, err
	}
	key := models.AttemptKey{InstanceKey: found.row.InstanceKey, Number: max(1, found.row.Tries)}
	scope, err := o.store.Tasks.Scope(found.run, found.graph, key, found.row.Item, dag.MaskingSealer{}, func(query func(context.Context) error) error { return query(ctx) })
	if err == nil {
		scope.Outputs, err = dag.DecodeValues(dag.Masked(found.row.Outputs))
	}
	if err != nil {
		return Rendering{}, err
	}
	scope.Secret = func(name string) (string, bool, error) {
		_, found, err := o.store.Secrets.For(ctx, ref.DagID, name)
		return secret.Mask, found, err
	}
	known, inherited := scope.TaskVariables(), map[string]bool{}
	scope.Getenv = func(name string) (string, bool, error) {
		if value, found := known[name]; found {
			return value, true, nil
		}
		inherited[name] = true
		return "${" + name + "}", true, nil
	}
	scope.WriteFile = func([]byte) (string, error) { return "/temporary/file", nil }
	scope.ReadFile = func(name string) ([]byte, error) { return o.readBundled(ctx, found.run.Tree, name) }

	rendering := Rendering{TaskName: nameOf(key.InstanceKey), Kind: found.task.Kind(), Values: dag.Values{}}
	if len(found.task.Commands) > 0 {
		rendering.Env, err = o.languages.Env(found.graph.DAG, found.task, scope)
		scope = o.languages.WithEnv(found.graph.DAG, found.task, scope)
	}
	if err == nil {
		err = o.renderCommands(&rendering, found, scope)
	}
	if err == nil {
		err = o.renderValues(rendering.Values, found.task, scope)
	}
	if err != nil {
		return Rendering{}, refuse(Conflict, "task %s cannot be rendered: %v", rendering.TaskName, err)
	}
	rendering.Inherited = slices.Sorted(maps.Keys(inherited))
	return rendering, nil
}

func (o Tasks) renderCommands(rendering *Rendering, found *foundTask, scope *dag.Scope) error {
	task := found.task
	role := map[dag.Kind]string{dag.RunTask: "run", dag.SensorTask: "check", dag.ExternalTask: "submit"}[task.Kind()]
	for i := range task.Commands {
		rendered, err := o.languages.Command(&task.Commands[i], scope)
		if err != nil {
			return err
		}
		commands, env := rendered.Programs()
		if invocation, err := step.InvocationOf(rendered.Step, rendered.Input); err != nil {
			return err
		} else if invocation != nil {
			commands = []dag.Rendered{{Args: invocation.Tagged("SUBMIT_KEY").Shown()}}
		}
		maps.Copy(rendering.Env, env)
		for _, command := range commands {
			readable := o.readableScript(task.Commands[i].Script, scope)
			if command.Step == dag.SQLStep {
				if address, isText := command.Input["url"].(string); isText {
					command.Input["url"] = dburl.Redacted(address)
				}
				readable = sqlstep.Readable(command.Input)
			}
			rendering.Commands = append(rendering.Commands, RenderedCommand{Role: role, Rendered: command, Readable: readable})
		}
	}
	later := func(role string, command *dag.Command) {
		rendered, err := o.languages.Command(command, scope)
		rendering.Commands = append(rendering.Commands, RenderedCommand{Role: role, Rendered: rendered})
		if err != nil {
			rendering.Commands[len(rendering.Commands)-1].Error = err.Error()
		}
	}
	// Omit the poll and cancel commands of a job with a JobKey, such as a Spark job. They are built-in steps, and would
	// tell the user nothing.
	if job := task.External; job != nil && job.JobKey == "" {
		later("poll", &job.Poll)
		if job.Cancel != nil {
			later("cancel", job.Cancel)
		}
	}
	return nil
}

// readableScript returns a shell script with the values of its templates written in, or "" for any other command.
func (o Tasks) readableScript(script dag.Expr, scope *dag.Scope) string {
	if script.Language != template.Script {
		return ""
	}
	script.Language = template.Text
	// The error is ignored. It can come from a template in a shell comment, which the script itself does not evaluate.
	text, _ := o.languages.Text(script, scope)
	return text
}

func (o Tasks) renderValues(values dag.Values, task *dag.Task, scope *dag.Scope) (err error) {
	expressions := map[string]dag.Expr{"cwd": task.Cwd, "run_as": task.RunAs}
	switch {
	case task.Wait != nil && task.Wait.Approval != nil:
		expressions["message"] = task.Wait.Approval.Message
	case task.Wait != nil:
		expressions["until"], expressions["delay"] = task.Wait.Until, task.Wait.Delay
	case task.End != nil:
		expressions["message"] = task.End.Message
	case task.SubDag != nil:
		expressions["dag"] = task.SubDag.ID
		values["params"], err = o.languages.Params(task.SubDag, scope)
	}
	for key, e := range expressions {
		if err == nil && !e.IsZero() {
			values[key], err = o.languages.Value(e, scope)
		}
	}
	if values["run_as"] == nil {
		delete(values, "run_as")
	}
	return err
}

// readBundled reads one of the files that are bundled with a run.
func (o Tasks) readBundled(ctx context.Context, hash models.Hash, name string) ([]byte, error) {
	notShipped := fmt.Errorf("%s is not among the DAG's files, so only a worker can read it", name)
	if hash == "" || path.IsAbs(name) {
		return nil, notShipped
	}
	tree, err := o.store.Files.Tree(ctx, hash)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(tree.Files, func(file models.TreeFile) bool { return file.Path == path.Join(tree.Dir, name) && file.Blob != "" })
	if at < 0 {
		return nil, notShipped
	}
	return o.store.Files.Blob(ctx, tree.Files[at].Blob)
}
