package cli

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// completionTimeout keeps a database that does not answer from freezing the shell.
	completionTimeout = 2 * time.Second
	runsOffered       = 50
)

// offer lists the words that may come next, given the arguments so far.
type offer func(ctx context.Context, args []string) ([]cobra.Completion, error)

// teachCompletion has a command and all below it complete their arguments, by the names in their usage lines, and
// their flags.
func (a *app) teachCompletion(command *cobra.Command) {
	for _, sub := range command.Commands() {
		a.teachCompletion(sub)
	}
	names := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(command.Use))[1:]
	offers := map[string]offer{"DAG_ID": a.storedDags, "RUN_ID": a.storedRuns, "TASK_ID": a.tasksOfRun, "--skip": a.tasksOfDag}
	if slices.Contains(names, "PATH") {
		offers = map[string]offer{"DAG_ID": a.dagsAtPath, "--skip": a.tasksAtPath, "--only": a.tasksAtPath}
	}
	command.ValidArgsFunction = func(command *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		name := optional(names, len(args))
		if slices.Contains([]string{"PATH", "FILE", "DIR", "PROJECT"}, name) {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return a.complete(offers[name])(command, args, begun)
	}
	command.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
		words := offers["--"+flag.Name]
		if choice, ok := flag.Value.(interface{ words() []string }); ok {
			words = func(context.Context, []string) ([]cobra.Completion, error) { return choice.words(), nil }
		}
		if words != nil {
			_ = command.RegisterFlagCompletionFunc(flag.Name, a.complete(words)) // The flag exists, and is visited once.
		}
	})
}

// complete offers nothing when anything goes wrong: the command itself will say what.
func (a *app) complete(words offer) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		if words == nil || a.resolve(command) != nil {
			return nil, directive
		}
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		all, err := words(ctx, args)
		if err != nil {
			return nil, directive
		}
		return slices.DeleteFunc(all, func(word string) bool { return !strings.HasPrefix(word, begun) }), directive
	}
}

func described[Word, Text ~string](word Word, text Text) cobra.Completion {
	return cobra.CompletionWithDesc(printable(word), printable(text))
}

// lookUp is withClient, except that a key press creates no database.
func (a *app) lookUp(ctx context.Context, read func(*client.Client) error) error {
	if a.server == "" && a.db == "" {
		file, err := a.defaultDatabase()
		if err == nil {
			_, err = os.Stat(file)
		}
		if err != nil {
			return err
		}
	}
	return a.withClient(ctx, read)
}

func (a *app) storedDags(ctx context.Context, _ []string) (words []cobra.Completion, err error) {
	err = a.lookUp(ctx, func(c *client.Client) error {
		dags, err := client.List(ctx, c, api.ListDags, ops.DagQuery{})
		for i := range dags {
			words = append(words, described(dags[i].ID, dags[i].Description))
		}
		return err
	})
	return words, err
}

func (a *app) storedRuns(ctx context.Context, args []string) (words []cobra.Completion, err error) {
	words = []cobra.Completion{described("latest", "the run created last")}
	err = a.lookUp(ctx, func(c *client.Client) error {
		runs, err := client.List(ctx, c, api.ListRuns, ops.RunQuery{DagID: models.DagID(args[0]), Paging: ops.Paging{Limit: runsOffered}})
		for i := range runs {
			words = append(words, described(runs[i].RunID, runs[i].State))
		}
		return err
	})
	return words, err
}

// tasksOfRun asks the run and not the DAG, whose tasks may have changed since.
func (a *app) tasksOfRun(ctx context.Context, args []string) (words []cobra.Completion, err error) {
	err = a.lookUp(ctx, func(c *client.Client) error {
		run, err := client.Call(ctx, c, api.GetRun, runRef(args))
		for i, task := range run.Tasks {
			// The items of a for_each share an id.
			if i == 0 || run.Tasks[i-1].TaskID != task.TaskID {
				words = append(words, described(task.TaskID, task.Kind))
			}
		}
		return err
	})
	return words, err
}

func (a *app) tasksOfDag(ctx context.Context, args []string) (words []cobra.Completion, err error) {
	if len(args) == 0 {
		return nil, nil
	}
	err = a.lookUp(ctx, func(c *client.Client) error {
		d, err := client.Call(ctx, c, api.GetDag, ofDag(args))
		words = taskWords(d.Tasks)
		return err
	})
	return words, err
}

func taskWords(tasks []ops.TaskDefinition) (words []cobra.Completion) {
	for _, task := range tasks {
		words = slices.Concat(words, []cobra.Completion{described(task.ID, task.Kind)}, taskWords(task.Tasks))
	}
	return words
}

func (a *app) entriesAtPath(args []string) ([]dagbag.Entry, error) {
	if len(args) == 0 {
		return nil, nil
	}
	report, err := a.loadPath(args[0], false, nil)
	if err != nil {
		return nil, err
	}
	return report.Dags, nil
}

func (a *app) dagsAtPath(_ context.Context, args []string) (words []cobra.Completion, err error) {
	entries, err := a.entriesAtPath(args)
	for i := range entries {
		words = append(words, described(entries[i].DAG.ID, entries[i].DAG.Description))
	}
	return words, err
}

func (a *app) tasksAtPath(_ context.Context, args []string) ([]cobra.Completion, error) {
	entries, err := a.entriesAtPath(args)
	if meant := dagsMeant(entries, optional(args, 0), models.DagID(optional(args, 1))); len(meant) == 1 {
		return taskWords(ops.TaskDefinitions(meant[0].DAG)), nil
	}
	return nil, err
}
