package cli

import (
	"cmp"
	"context"
	"fmt"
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
	maxRunCompletions = 50
)

// completer returns the words that may come next, given the arguments so far.
type completer func(ctx context.Context, args []string) ([]cobra.Completion, error)

// addCompletions sets up shell completion for a command and all commands below it. An argument's name in the usage
// line, such as DAG_ID, selects its completer.
func (a *app) addCompletions(command *cobra.Command) {
	if command.ValidArgsFunction != nil {
		return // It is one of cobra's own, such as help.
	}
	for _, sub := range command.Commands() {
		a.addCompletions(sub)
	}
	names := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(command.Use))[1:]
	completers := a.databaseCompleters(command)
	if slices.Contains(names, "PATH") {
		completers = map[string]completer{"DAG_ID": a.dagsAtPath, "--skip": a.tasksAtPath, "--only": a.tasksAtPath}
	}
	command.ValidArgsFunction = func(command *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		name := optionalArg(names, len(args))
		if slices.Contains([]string{"PATH", "FILE", "DIR", "PROJECT"}, name) {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return a.complete(completers[name])(command, args, begun)
	}
	command.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
		words := completers["--"+flag.Name]
		if choice, ok := flag.Value.(interface{ words() []string }); ok && choice.words() != nil {
			words = fixedWords(choice.words())
		}
		if words != nil {
			_ = command.RegisterFlagCompletionFunc(flag.Name, a.complete(words)) // The flag exists, and is visited once.
		}
	})
}

// databaseCompleters returns the completers that ask the database, by the name of an argument or a flag.
func (a *app) databaseCompleters(command *cobra.Command) map[string]completer {
	dags := listCompleter(a, api.ListDags, func(d *ops.Dag) cobra.Completion { return withDescription(d.ID, d.Description) })
	workers := listCompleter(a, api.ListWorkers, func(w *ops.Worker) cobra.Completion { return withDescription(w.Name, w.State) })
	projects := listCompleter(a, api.ListProjects, func(p *ops.Project) cobra.Completion { return printable(p.Name) })
	users := listCompleter(a, api.ListUsers, func(u *ops.User) cobra.Completion { return printable(u.Name) })
	groups := listCompleter(a, api.ListGroups, func(g *ops.Group) cobra.Completion { return printable(g.Name) })
	completers := map[string]completer{
		"DAG_ID": dags, "RUN_ID": a.viaAPI(recentRuns), "TASK_ID": a.viaAPI(tasksOfRun), "--skip": a.viaAPI(tasksOfDag),
		"STATE": fixedWords(convertAll[string](markStates)),
		"USER":  users, "--user": users, "GROUP": groups, "--group": groups, "--worker": workers, "--project": projects,
	}
	if command.HasParent() && command.Name() != "create" {
		own := map[string]completer{
			"workers": workers, "projects": projects, "users": users,
			"pools":     listCompleter(a, api.ListPools, func(p *ops.Pool) cobra.Completion { return printable(p.Name) }),
			"vars":      listCompleter(a, api.ListVariables, func(v *ops.Variable) cobra.Completion { return printable(v.Name) }),
			"secrets":   listCompleter(a, api.ListSecrets, func(s *ops.Secret) cobra.Completion { return withDescription(s.Name, s.Project) }),
			"tokens":    listCompleter(a, api.ListTokens, func(t *ops.Token) cobra.Completion { return withDescription(fmt.Sprint(t.ID), t.Name) }),
			"backfills": listCompleter(a, api.ListBackfills, func(b *ops.Backfill) cobra.Completion { return withDescription(fmt.Sprint(b.ID), b.DagID) }),
		}[command.Parent().Name()]
		completers["NAME"], completers["ID"] = own, own
	}
	return completers
}

func fixedWords(words []string) completer {
	return func(context.Context, []string) ([]cobra.Completion, error) { return slices.Clone(words), nil }
}

// listCompleter offers a word for each item of a list.
func listCompleter[In, Item any, P client.Paged[In]](a *app, route api.Route[In, ops.Page[Item]], word func(*Item) cobra.Completion) completer {
	return a.viaAPI(func(ctx context.Context, c *client.Client, _ []string) (words []cobra.Completion, err error) {
		var all In
		items, err := client.List[In, Item, P](ctx, c, route, all)
		for i := range items {
			words = append(words, word(&items[i]))
		}
		return words, err
	})
}

// complete adapts a completer to cobra. On any error it offers nothing, and leaves the explanation to the command
// itself.
func (a *app) complete(words completer) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		if words == nil || a.loadSettings(command) != nil {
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

func withDescription[Word, Text ~string](word Word, text Text) cobra.Completion {
	return cobra.CompletionWithDesc(printable(word), printable(text))
}

// viaAPI returns a completer that asks the API. It offers nothing if there is no database, since pressing Tab must
// not create one.
func (a *app) viaAPI(ask func(context.Context, *client.Client, []string) ([]cobra.Completion, error)) completer {
	return func(ctx context.Context, args []string) (words []cobra.Completion, err error) {
		if !a.hasDatabase() {
			return nil, nil
		}
		err = a.withClient(ctx, func(c *client.Client) error {
			words, err = ask(ctx, c, args)
			return err
		})
		return words, err
	}
}

func recentRuns(ctx context.Context, c *client.Client, args []string) ([]cobra.Completion, error) {
	words := []cobra.Completion{withDescription("latest", "the run created last")}
	runs, err := client.List(ctx, c, api.ListRuns, ops.RunQuery{DagID: models.DagID(args[0]), Paging: ops.Paging{Limit: maxRunCompletions}})
	for i := range runs {
		words = append(words, withDescription(runs[i].RunID, runs[i].State))
	}
	return words, err
}

// tasksOfRun completes a task id. It reads the run and not the DAG, whose tasks may have changed since the run began.
func tasksOfRun(ctx context.Context, c *client.Client, args []string) (words []cobra.Completion, err error) {
	run, err := client.Call(ctx, c, api.GetRun, runRef(args))
	for _, task := range run.Tasks {
		words = append(words, printable(task.TaskID))
	}
	// Remove duplicates, since all items of a for_each task have the same task id.
	return slices.Compact(words), err
}

func tasksOfDag(ctx context.Context, c *client.Client, args []string) ([]cobra.Completion, error) {
	if len(args) == 0 {
		return nil, nil
	}
	d, err := client.Call(ctx, c, api.GetDag, ofDag(args))
	return taskWords(d.Tasks), err
}

func taskWords(tasks []ops.TaskDefinition) (words []cobra.Completion) {
	for _, task := range tasks {
		words = slices.Concat(words, []cobra.Completion{withDescription(task.ID, cmp.Or(task.Type, string(task.Kind)))}, taskWords(task.Tasks))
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
		words = append(words, withDescription(entries[i].DAG.ID, entries[i].DAG.Description))
	}
	return words, err
}

func (a *app) tasksAtPath(_ context.Context, args []string) ([]cobra.Completion, error) {
	entries, err := a.entriesAtPath(args)
	if meant := matchingDags(entries, optionalArg(args, 0), models.DagID(optionalArg(args, 1))); len(meant) == 1 {
		return taskWords(ops.TaskDefinitions(meant[0].DAG)), nil
	}
	return nil, err
}
